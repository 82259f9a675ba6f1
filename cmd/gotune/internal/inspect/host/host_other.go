//go:build !linux && !darwin

package host

// availableMemory is unknown here.
func availableMemory() int64 { return 0 }
