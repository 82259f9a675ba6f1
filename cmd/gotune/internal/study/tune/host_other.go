//go:build !linux && !darwin

package tune

// availableMemory is unknown here.
func availableMemory() int64 { return 0 }
