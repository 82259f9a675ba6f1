//go:build unix

package store

import (
	"io/fs"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestIsToken(t *testing.T) {
	shortest := strings.Repeat("a", 16)
	for text, want := range map[string]bool{shortest: true, shortest[1:]: false, shortest + " a": false, shortest + "é": false} {
		if IsToken(text) != want {
			t.Errorf("IsToken(%q) = %v", text, !want)
		}
	}
}

func TestAnUnsafeTokenFileIsRefused(t *testing.T) {
	s := open(t, t.TempDir())
	_, err := s.Token()
	check(t, err)
	for _, mode := range []fs.FileMode{0o640, 0o602} {
		check(t, os.Chmod(s.TokenPath(), mode))
		_, err = s.Token()
		says(t, err, "other users can read or change")
	}
	check(t, os.Chmod(s.TokenPath(), 0o600))
	check(t, os.WriteFile(s.TokenPath(), []byte("short\n"), 0o600))
	_, err = s.Token()
	says(t, err, "holds no token")
}

func TestAnotherUsersFileIsNotPrivate(t *testing.T) {
	info, err := os.Stat(open(t, t.TempDir()).Path())
	check(t, err)
	own := isPrivate(info)
	info.Sys().(*syscall.Stat_t).Uid++
	if others := isPrivate(info); !own || others {
		t.Errorf("private as this user's: %v; as another's: %v", own, others)
	}
}

func TestAReadOnlyStoreDoesNotUseItsToken(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	shared, err := s.Token()
	check(t, err)
	check(t, s.Close())
	check(t, os.Chmod(s.Path(), 0o400))
	if token, err := open(t, dir).Token(); err != nil || token == shared || !IsToken(token) {
		t.Errorf("got %q, %v; the file has %q", token, err, shared)
	}
}

// A server that was killed leaves its file behind, and anyone may listen at its address afterwards.
func TestAKilledServersAddressGetsNoToken(t *testing.T) {
	s, addr := open(t, t.TempDir()), netip.MustParseAddrPort("127.0.0.1:7788")
	_, err := s.Token()
	check(t, err)
	file, err := s.openServing(s.servingName(addr))
	check(t, err)
	lockWhenFree(file)
	_, whileRunning := s.TokenFor(addr)
	check(t, file.Close())
	if _, afterwards := s.TokenFor(addr); !whileRunning || afterwards {
		t.Errorf("found while it runs: %v; afterwards: %v", whileRunning, afterwards)
	}
}
