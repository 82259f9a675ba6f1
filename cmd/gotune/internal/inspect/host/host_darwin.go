package host

import "golang.org/x/sys/unix"

// availableMemory returns half of the machine's memory. macOS keeps almost none free, and makes room on demand.
func availableMemory() int64 {
	total, _ := unix.SysctlUint64("hw.memsize") // unreadable is unknown
	return int64(total / 2)
}
