//go:build !go1.25

package goprocs

import "runtime"

// SetDefault restores the GOMAXPROCS that the runtime chooses by itself. Before Go 1.25 that is the number of CPUs
// when the process started.
func SetDefault() { runtime.GOMAXPROCS(runtime.NumCPU()) }
