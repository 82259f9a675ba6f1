package trial

import (
	"context"
	"time"
)

// A Fleet runs many batches of trials at a time, on machines that may differ. One goroutine drives it.
type Fleet interface {
	// Start asks for a batch. If one of that number is under way from an earlier process, it is adopted.
	Start(Batch)
	// Wait returns one or more batches that have ended. An error means that the fleet has failed, or that ctx ended.
	Wait(ctx context.Context) ([]BatchResult, error)
	// Drop gives a batch up, or lets go of what an ended one has left.
	Drop(number int)
}

// A Batch is trials that run one after another on one machine.
type Batch struct {
	// Number is the batch's own within its experiment, from 1.
	Number int
	Specs  []Spec
	// Node, if set, is the machine that it should have.
	Node string
}

// A BatchResult is what came of a batch.
type BatchResult struct {
	Number int
	Node   string
	// Trials go with the batch's specs. They are fewer, but never none, if the last one took the batch down with it.
	Trials []Finished
}

// A Finished is one trial of a batch.
type Finished struct {
	Started time.Time
	Result  Result
}
