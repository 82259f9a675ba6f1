//go:build !unix

package store

import (
	"io/fs"
	"os"
)

// tryLock finds no other holder, since experiments run only on Unix.
func tryLock(*os.File, bool) bool { return true }

func probeLock(string) error { return nil }

func lockWhenFree(*os.File) {}

// isProtected leaves the question to the file's mode.
func isProtected(string) bool { return false }

// isPrivate leaves the question to the access list of the user's folder.
func isPrivate(fs.FileInfo) bool { return true }
