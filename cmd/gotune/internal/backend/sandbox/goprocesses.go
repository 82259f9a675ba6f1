//go:build unix

package sandbox

import (
	"debug/buildinfo"
	"errors"
	"go/version"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// A program is a process as one sample saw it.
type program struct {
	// path leads to its executable, and is empty if that could not be found.
	path string
	// own is the resident memory that it shares with no other.
	own int64
}

// add takes in the processes of one sample.
func (c *GoProcesses) add(programs []program) {
	var sizes []int64
	for _, p := range programs {
		release, isGo := builtWith(p.path)
		if !isGo {
			continue
		}
		sizes = append(sizes, p.own)
		if version.IsValid(release) && (c.Oldest == "" || version.Compare(release, c.Oldest) < 0) {
			c.Oldest = release
		}
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	for i, size := range sizes {
		if i == len(c.Sizes) {
			c.Sizes = append(c.Sizes, 0)
		}
		c.Sizes[i] = max(c.Sizes[i], size)
	}
}

// A fileID tells one executable from another, also after a rebuild.
type fileID struct {
	inode         uint64
	size, changed int64
}

// releases holds the Go version of each executable that the supervisor has met, and "" for one that
// is not Go.
var releases = map[fileID]string{}

// builtWith returns the Go release of an executable. One that cannot be looked at counts as Go of
// no known release, since a process too many only makes a recommendation more careful.
func builtWith(path string) (release string, isGo bool) {
	info, err := os.Stat(path)
	if err != nil {
		return "", path == "" || errors.Is(err, fs.ErrPermission) // or else the process has ended
	}
	id := fileID{size: info.Size(), changed: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		id.inode = stat.Ino
	}
	release, known := releases[id]
	if !known {
		build, err := buildinfo.ReadFile(path)
		if err == nil {
			release, _, _ = strings.Cut(build.GoVersion, " ") // experiments may follow
		} else if now, statErr := os.Stat(path); statErr != nil || !os.SameFile(info, now) {
			return "", false // it ended, or became another program, while it was being read
		} else if errors.Is(err, fs.ErrPermission) {
			return "", true
		}
		releases[id] = release
	}
	return release, release != ""
}
