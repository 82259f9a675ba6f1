package main

import "testing"

func BenchmarkDecode(b *testing.B) {
	for b.Loop() {
		small(decode)
	}
}

func BenchmarkMatch(b *testing.B) {
	for b.Loop() {
		small(match)
	}
}
