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
	// ShortRounds runs one benchmark or server after the other, each for a small part of its usual time.
	ShortRounds Pairing = "rounds"
)

// A TurnRunner is a [Runner] that can also run two trials [InTurns]. The first has the first turn.
type TurnRunner interface {
	RunInTurns(ctx context.Context, specs [2]Spec) ([2]Result, error)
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
