package trial

import "time"

// A Batch is trials that run one after another on one machine.
type Batch struct {
	// Number identifies the batch within its experiment, from 1.
	Number int
	Specs  []Spec
	// Node, if set, is the machine that it should run on.
	Node string
}

// A BatchResult is what came of a batch.
type BatchResult struct {
	Number int
	Node   string
	// Trials holds a result for each of the batch's specs, in order. If a trial took its machine down, it is the last.
	Trials []Finished
}

// A Finished is one trial of a batch.
type Finished struct {
	Started time.Time
	Result  Result
}

// A Capacity describes the machines that run batches. Studies plan by it, and so need not know what those are.
type Capacity struct {
	// Parallel is the most batches that can run at a time.
	Parallel int
	// MaxBatch is the most trials in a batch. Zero means any number.
	MaxBatch int
	// Overhead is the time that a batch takes beside its trials, as for starting a pod.
	Overhead time.Duration
	// Disposable says that each batch gets a fresh machine, which is thrown away afterwards. Every batch then starts
	// with cold caches, and a trial that is killed can damage nothing.
	Disposable bool
	// Detached says that batches go on if gotune dies. They are stored before they start, and a resume adopts them.
	Detached bool
	// Turns says that a batch may hold pairs that run [InTurns].
	Turns bool
}

// OneMachine is the capacity of a single machine that stays. It takes one trial at a time, so each is chosen with
// all earlier results known, and is stored as soon as it ends.
var OneMachine = Capacity{Parallel: 1, MaxBatch: 1}

// Pods returns the capacity of a cluster that runs up to n pods at a time. The overhead is a first guess.
func Pods(n int) Capacity {
	return Capacity{Parallel: n, Overhead: 5 * time.Second, Disposable: true, Detached: true}
}
