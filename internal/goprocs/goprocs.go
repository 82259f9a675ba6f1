//go:build go1.25

// Package goprocs gives GOMAXPROCS back to the runtime, on any release of Go. Call [SetDefault] to undo a call of
// [runtime.GOMAXPROCS].
package goprocs

import "runtime"

// SetDefault restores the GOMAXPROCS that the runtime chooses by itself, and restarts the runtime's updates of it.
func SetDefault() { runtime.SetDefaultGOMAXPROCS() }
