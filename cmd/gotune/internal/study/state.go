package study

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	// A batch is filled until its runs take workPerOverhead times as long as its overhead, up to usualBatch runs.
	// Longer batches waste less time, but are chosen on less knowledge, and lose more to an eviction.
	workPerOverhead = 3
	usualBatch      = 16
)

// State is all that a study sees: the experiment, with its finished runs and pending batches, and the machines.
type State struct {
	*record.Experiment
	// Fleet describes the machines. The engine updates its Overhead as batches end.
	Fleet trial.Capacity
	// Spent returns the real time that the experiment has used, before any resume too.
	Spent func() time.Duration
	// Say shows a finding or a warning.
	Say func(Message)
	// Watched says that progress is shown, so that working out the leader is worth its time.
	Watched bool
}

// Launch queues runs as one batch, on the given node if that is not empty. If the fleet's batches are smaller, it
// takes only the first runs, and the study asks for the rest when it is next called.
func (s *State) Launch(runs []record.Run, node string) {
	s.LaunchWhole(runs[:s.Fit(len(runs))], node)
}

// LaunchWhole queues all of the runs as one batch. They are stored together, or not at all.
func (s *State) LaunchWhole(runs []record.Run, node string) {
	if len(runs) == 0 {
		return
	}
	batch := record.Batch{Runs: runs, Node: node, ConfirmFrom: s.ConfirmFrom}
	if s.Fleet.Parallel > 1 || s.Fleet.Detached { // one batch at a time in one process needs no number
		s.Launched++
		batch.Number = s.Launched
	}
	s.Pending = append(s.Pending, batch)
}

// Cancel takes back the pending batches that match.
func (s *State) Cancel(match func(record.Batch) bool) {
	s.Pending = slices.DeleteFunc(s.Pending, match)
}

// Add records a finished run.
func (s *State) Add(r record.Run) record.Run {
	r.Index = len(s.Runs)
	s.Runs = append(s.Runs, r)
	return r
}

// InFlight returns the pending runs of these stages.
func (s *State) InFlight(stages ...record.Stage) (runs []record.Run) {
	for _, b := range s.Pending {
		runs = append(runs, b.Runs...)
	}
	return slices.DeleteFunc(runs, func(r record.Run) bool { return !slices.Contains(stages, r.Stage) })
}

// Room returns how many more batches can run now.
func (s *State) Room() int { return s.Fleet.Parallel - len(s.Pending) }

// Fit returns how many of n runs the fleet takes in one batch.
func (s *State) Fit(n int) int { return min(n, cmp.Or(s.Fleet.MaxBatch, n)) }

// FullBatch returns the most runs that are worth putting in one batch.
func (s *State) FullBatch() int { return s.Fit(usualBatch) }

// PerBatch returns how many pieces of work of that length make a batch worth its overhead. It is at least one.
func (s *State) PerBatch(each time.Duration) int {
	n := math.Ceil(workPerOverhead * s.Fleet.Overhead.Seconds() / max(each.Seconds(), 1e-3))
	return max(int(min(n, float64(s.FullBatch()))), 1)
}

// Share returns how many of n pieces of work the next batch gets, if they are spread evenly over the room there is.
func (s *State) Share(n int) int { return (n + s.Room() - 1) / s.Room() }

// BudgetLeft returns what remains of the plan's budget. It means nothing if the plan has none.
func (s *State) BudgetLeft() time.Duration { return s.Plan.Budget - s.Spent() }

// WithoutNeedlessWait returns a service whose window does not wait for collections, if no run has traced any.
func (s *State) WithoutNeedlessWait(service trial.Service) *trial.Service {
	if len(s.Runs) > 0 && !slices.ContainsFunc(s.Runs, func(r record.Run) bool { return r.Result.GC != nil }) {
		service.MaxDuration = service.Duration
	}
	return &service
}
