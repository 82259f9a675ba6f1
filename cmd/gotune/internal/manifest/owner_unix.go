//go:build unix

package manifest

import (
	"os"
	"syscall"
)

// keepOwner gives f the owner and the group of another file, as far as this user may.
func keepOwner(f *os.File, like os.FileInfo) {
	if stat, ok := like.Sys().(*syscall.Stat_t); ok && f.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = f.Chown(-1, int(stat.Gid)) // only root can give a file away
	}
}
