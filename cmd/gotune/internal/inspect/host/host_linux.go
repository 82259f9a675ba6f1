package host

import (
	"fmt"
	"os"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// availableMemory returns the kernel's estimate of what can be had without swapping, or 0 if it gives none.
func availableMemory() int64 {
	text, _ := os.ReadFile("/proc/meminfo") // unreadable is unknown
	_, rest, _ := strings.Cut(string(text), "MemAvailable:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib)
	return kib * space.KiB
}
