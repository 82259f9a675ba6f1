package trial

import (
	"context"
	"time"
)

// A Pairing is a way to run the two trials of a pair.
type Pairing string

// The pairings. All but the first are sharper on a noisy machine, and are right only for some programs.
const (
	// Plain runs one trial after the other.
	Plain Pairing = ""
	// InTurns starts two commands, and lets them run in turns of a few milliseconds.
	InTurns Pairing = "turns"
	// ShortRounds runs two benchmarks one after the other, each for a few milliseconds.
	ShortRounds Pairing = "rounds"
	// Together runs two servers at once, each under a load of its own.
	Together Pairing = "together"
)

// Overlaps reports whether both programs are alive at once.
func (p Pairing) Overlaps() bool { return p == InTurns || p == Together }

// A PairRunner is a [Runner] that can also run two trials whose [Pairing] overlaps. The first of
// them has the first turn.
type PairRunner interface {
	RunPair(ctx context.Context, specs [2]Spec) ([2]Result, error)
}

// Activity is the evidence on whether a program can share the machine with a second copy of itself.
type Activity struct {
	// Waited is the time in which no thread was running or ready to run.
	Waited time.Duration `json:"waited"`
	// Files says that it was seen to write to a file, and Sockets that it had a socket open.
	Files   bool `json:"files,omitempty"`
	Sockets bool `json:"sockets,omitempty"`
	// Wrote says that it wrote to something other than stdout and stderr, be it a file, a socket or a pipe.
	Wrote bool `json:"wrote,omitempty"`
	// LeftGroup says that one of its processes left the process group.
	LeftGroup bool `json:"left_group,omitempty"`
}
