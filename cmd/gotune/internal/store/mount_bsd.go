//go:build darwin || freebsd

package store

import "golang.org/x/sys/unix"

// mountOf returns the file system that holds path, without its options.
func mountOf(path string) fileSystem {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return fileSystem{}
	}
	return fileSystem{kind: unix.ByteSliceToString(stat.Fstypename[:])}
}
