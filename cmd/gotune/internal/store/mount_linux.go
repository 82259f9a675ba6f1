package store

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mountOf returns the file system that holds path.
func mountOf(path string) fileSystem {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return fileSystem{}
	}
	device := uint64(stat.Dev)                          //nolint:unconvert // it has 32 bits on MIPS
	mountinfo, _ := os.ReadFile("/proc/self/mountinfo") // without it the kind is unknown
	return findMount(string(mountinfo), fmt.Sprintf("%d:%d", unix.Major(device), unix.Minor(device)))
}
