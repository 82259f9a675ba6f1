//go:build !linux || portable

package local

// ps rounds CPU time to 10 ms on macOS, and to seconds on Linux.
const exactCPU = false
