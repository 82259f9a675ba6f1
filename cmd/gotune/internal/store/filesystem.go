package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A fileSystem is the mount that holds a store.
type fileSystem struct {
	kind    string // such as ext4 or nfs4; empty if it is not known
	options []string
}

// These are variables so that tests can stand in for a network.
var (
	fileSystemOf = mountOf
	hostname     = os.Hostname
)

var (
	// sharedKinds can be reached from more than one kernel: over a network, or from a virtual machine and its host.
	sharedKinds = []string{"nfs", "nfs4", "cifs", "smb3", "smbfs", "ceph", "lustre", "gpfs", "gfs2", "ocfs2", "panfs", "wekafs",
		"9p", "virtiofs", "vboxsf", "prl_fs", "fakeowner"}
	// unlockedKinds are shared over a network, and keep locks to the machine that takes them.
	unlockedKinds = []string{"afs", "beegfs", "coda", "pvfs2", "webdav",
		"fuse.sshfs", "fuse.rclone", "fuse.s3fs", "fuse.gcsfuse", "fuse.gvfsd-fuse"}
	// unlockedOptions have that effect on the other kinds; see nfs(5) and mount.cifs(8).
	unlockedOptions = []string{"nolock", "local_lock=all", "local_lock=posix", "local_lock=flock", "nobrl", "localflock", "localflocks"}
)

// isShared reports whether another kernel may have the same files open. Nothing is known of what is behind FUSE.
func (f fileSystem) isShared() bool {
	return slices.Contains(sharedKinds, f.kind) || slices.Contains(unlockedKinds, f.kind) || strings.Contains(f.kind, "fuse")
}

// checkLocks returns an error if a lock in dir would not keep another machine from writing at the same time.
func (f fileSystem) checkLocks(dir string) error {
	if !f.isShared() {
		return nil
	}
	if slices.Contains(unlockedKinds, f.kind) {
		return fmt.Errorf("other machines do not see locks on %s", f.kind)
	}
	for _, option := range f.options {
		if slices.Contains(unlockedOptions, option) {
			return fmt.Errorf("other machines do not see locks on %s that is mounted with %s", f.kind, option)
		}
	}
	// SQLite takes a server with no lock service for a busy database, and would wait for it.
	if err := probeLock(filepath.Join(dir, probeFile)); err != nil {
		return fmt.Errorf("this %s mount grants no locks: %w", f.kind, err)
	}
	return nil
}

// findMount returns the mount of a device, such as 0:53, in the text of Linux's mountinfo.
func findMount(mountinfo, device string) fileSystem {
	for line := range strings.Lines(mountinfo) {
		// ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE SUPER-OPTIONS
		head, tail, _ := strings.Cut(line, " - ")
		before, after := strings.Fields(head), strings.Fields(tail)
		if len(before) > 2 && before[2] == device && len(after) > 1 {
			return fileSystem{after[0], strings.Split(strings.Join(after[1:], ","), ",")}
		}
	}
	return fileSystem{}
}
