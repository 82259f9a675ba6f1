package main

import "time"

// The benchmark makes its revisions by editing these.
const (
	// units is the work of a command, and a fifth of it that of a benchmark's iteration or of a request.
	units = 250
	// garbage is the bytes that are allocated beside each unit.
	garbage = 0
	// pause is slept halfway through a command.
	pause time.Duration = 0
)
