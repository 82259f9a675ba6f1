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
	// args returns its command line, with spaces between the words.
	args func() string
}

// add takes in the processes of one sample.
func (c *GoProcesses) add(programs []program) {
	var sizes []int64
	for _, p := range programs {
		b, isGo := buildOf(p.path)
		if !isGo {
			continue
		}
		if b.isTest && c.TestArgs == "" {
			c.TestArgs = p.args()
		}
		sizes = append(sizes, p.own)
		if version.IsValid(b.release) && (c.Oldest == "" || version.Compare(b.release, c.Oldest) < 0) {
			c.Oldest = b.release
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

// A build is what an executable tells of itself. Its release is empty if it is not Go.
type build struct {
	release string
	isTest  bool
}

// builds holds each executable that the supervisor has met.
var builds = map[fileID]build{}

// buildOf returns how an executable was built. One that cannot be looked at counts as Go of
// no known release, since a process too many only makes a recommendation more careful.
func buildOf(path string) (b build, isGo bool) {
	info, err := os.Stat(path)
	if err != nil {
		return b, path == "" || errors.Is(err, fs.ErrPermission) // or else the process has ended
	}
	id := fileID{size: info.Size(), changed: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		id.inode = stat.Ino
	}
	b, known := builds[id]
	if !known {
		read, err := buildinfo.ReadFile(path)
		if err == nil {
			b.release, _, _ = strings.Cut(read.GoVersion, " ") // experiments may follow
			b.isTest = strings.HasSuffix(read.Path, ".test")
		} else if now, statErr := os.Stat(path); statErr != nil || !os.SameFile(info, now) {
			return b, false // it ended, or became another program, while it was being read
		} else if errors.Is(err, fs.ErrPermission) {
			return b, true
		}
		builds[id] = b
	}
	return b, b.release != ""
}
