package trie

import "testing"

func TestAddLeavesTheOldTrieAlone(t *testing.T) {
	old := new(Trie).Add(7)
	if next := old.Add(7).Add(4103); old.Count(7) != 1 || old.Count(4103) != 0 || next.Count(7) != 2 || next.Count(4103) != 1 {
		t.Errorf("7 is counted %d times, and then %d", old.Count(7), next.Count(7))
	}
}

func BenchmarkUpdate(b *testing.B) {
	const keys = 20000
	var t *Trie
	for key := range uint16(keys) {
		t = t.Add(key)
	}
	b.ResetTimer()
	for i := range b.N {
		t = t.Add(uint16(i * 7919 % keys))
	}
}
