//go:build unix

package store

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// tryLock locks f until it is closed, and reports false if another holder is in the way. On a file system
// without locks it reports true.
func tryLock(f *os.File, exclusive bool) bool {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	return !errors.Is(syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// probeLock returns the file system's reason if it cannot lock the file at path, which it makes.
func probeLock(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil //nolint:nilerr // this says nothing of locks, and a full disk must not keep experiments from being removed
	}
	defer f.Close()
	return syscall.Flock(int(f.Fd()), syscall.LOCK_SH)
}

// lockWhenFree locks f until it is closed, once no other holder is in the way.
func lockWhenFree(f *os.File) {
	for again := true; again; {
		again = errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX), syscall.EINTR)
	}
}

// isProtected reports whether this user may not write to path. It does not open it, since closing a database drops
// the locks that this process holds on it.
func isProtected(path string) bool {
	err := unix.Access(path, unix.W_OK)
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// isPrivate reports whether a file is this user's alone.
func isPrivate(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode()&0o077 == 0
}
