package policy

import (
	"math"
	"strconv"
	"strings"
)

// ParseMaxProcs parses GOMAXPROCS as the runtime does. The runtime silently ignores an invalid
// value.
func ParseMaxProcs(text string) (procs int, ok bool) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n <= 0 {
		return 0, false
	}
	return int(n), true
}

// ParseGCPercent parses GOGC as the runtime does, which silently uses 100 for an invalid value.
// "off" gives -1.
func ParseGCPercent(text string) (percent int, ok bool) {
	if text == "off" {
		return -1, true
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 100, false
	}
	return int(n), true
}

// ParseMemoryLimit parses GOMEMLIMIT as the runtime does, which crashes at start-up on an invalid
// value. "off" gives [math.MaxInt64].
func ParseMemoryLimit(text string) (bytes int64, ok bool) {
	if text == "" || text == "off" {
		return math.MaxInt64, true
	}
	digits, shift := strings.TrimSuffix(text, "B"), 0
	for i, unit := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if rest, found := strings.CutSuffix(text, unit); found {
			digits, shift = rest, 10*(i+1)
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < 0 || n > math.MaxInt64>>shift {
		return 0, false
	}
	return n << shift, true
}
