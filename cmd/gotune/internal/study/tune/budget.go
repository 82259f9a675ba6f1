package tune

import (
	"cmp"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// Without --timeout, a run counts as hanging once it has taken slowFactor times the baseline's real time or CPU time,
	// whichever is more, plus slowGrace. A run that is only slow must be left to finish what it writes, and one
	// processor takes as long as the CPU time of many.
	slowFactor = 10
	slowGrace  = 30 * time.Second
	// killedGrace replaces slowGrace when the baseline never got to its end.
	killedGrace = time.Minute
	// recentRuns is how many of the latest runs tell how long the next will take.
	recentRuns = 15
)

// A budget predicts how long runs take, and shares the plan's time among the stages.
type budget struct{ *subject }

// runLength returns how long a run's program lasts, or zero before the first.
func (b budget) runLength() time.Duration {
	if b.hasInputs() {
		return b.meanOfInputs(budget.runLength)
	}
	return recentMedian(b.Runs, func(r record.Run) time.Duration { return r.Result.Wall })
}

// meanOfInputs returns the mean of a time over the inputs that have run.
func (b budget) meanOfInputs(length func(budget) time.Duration) time.Duration {
	var sum, n time.Duration
	for _, in := range b.inputs {
		if len(in.Runs) > 0 {
			sum, n = sum+length(budget{in}), n+1
		}
	}
	return sum / max(n, 1)
}

func recentMedian(runs []record.Run, length func(record.Run) time.Duration) time.Duration {
	var lengths []float64
	for _, r := range runs[max(len(runs)-recentRuns, 0):] {
		lengths = append(lengths, float64(length(r)))
	}
	return time.Duration(stats.Median(lengths))
}

// pace returns the real time that one more run adds to the experiment, or zero before the first.
func (b budget) pace() time.Duration {
	switch {
	case len(b.Runs) == 0:
		return 0
	case b.Fleet.Disposable: // the time of one round of confirmation, shared among its runs
		most := max(b.Plan.Confirm, 1)
		pairs := min(b.pairsPerBatch(), ceilDiv(most, b.Fleet.Parallel))
		return b.batchTime(2*pairs) / time.Duration(2*min(pairs*b.Fleet.Parallel, most))
	case b.hasInputs():
		return b.meanOfInputs(budget.pace)
	case len(b.Runs) == 1:
		return b.runLength()
	}
	// The first run's Took holds the build too.
	return recentMedian(b.Runs[1:], func(r record.Run) time.Duration { return r.Took })
}

// batchTime returns how long it takes to make so many runs on one machine.
func (b budget) batchTime(runs int) time.Duration {
	if b.Fleet.Disposable {
		return b.Fleet.Overhead + time.Duration(b.Plan.Warmup+runs)*b.runLength()
	}
	return time.Duration(runs) * b.pace()
}

// pairsPerBatch returns the most pairs that belong in one batch.
func (b budget) pairsPerBatch() int {
	return max(min(b.PerBatch(time.Duration(b.runsPerPair())*b.runLength()), b.FullBatch()/2), 1)
}

// left returns the part of the budget that a stage may still use. The stages before confirmation must leave what its
// pairs and a soak would take, up to half of the budget.
func (b budget) left(stage record.Stage) time.Duration {
	if stage == record.Confirm || stage == record.Single || stage == record.Recheck {
		return b.BudgetLeft()
	}
	runs := 2*b.Plan.Confirm + b.soakRounds()*len(b.whole.soaked())
	return b.BudgetLeft() - min(b.Plan.Budget/2, time.Duration(runs)*budget{b.whole}.pace())
}

// affords reports whether so many more runs, on all machines together, fit in a stage's part of the budget.
func (b budget) affords(stage record.Stage, runs int) bool {
	return b.Plan.Budget == 0 || b.left(stage) >= time.Duration(runs)*b.pace()
}

// affordsBatch is [budget.affords] for runs that are made on one machine.
func (b budget) affordsBatch(stage record.Stage, runs int) bool {
	return b.Plan.Budget == 0 || b.left(stage) >= b.batchTime(runs)
}

// hangTime returns the time after which a run is taken to hang.
func (b budget) hangTime() time.Duration {
	longest := b.base.slowest
	for _, r := range b.base.runs {
		longest = max(longest, r.Result.CPU)
	}
	if b.base.killed {
		return slowFactor*longest + killedGrace
	}
	return slowFactor*longest + slowGrace
}

// timeout returns the time after which a run of that stage is killed, or zero for never.
func (b budget) timeout(stage record.Stage) time.Duration {
	limit := b.Plan.Timeout
	if limit == 0 && len(b.base.runs) > 0 {
		limit = b.hangTime()
	}
	switch {
	case stage == record.Soak:
		return time.Duration(b.soakRounds()) * limit
	case b.Plan.Budget == 0:
		return limit
	case b.killCanDamage():
		// The budget decides whether such a run is started, and not whether it is finished. Only a baseline that takes
		// far more than all of it counts as hanging.
		return cmp.Or(limit, max(2*b.Plan.Budget, slowFactor*b.pace())+slowGrace)
	}
	// A run that was started in good time is not failed for being a little slow.
	allowed := max(b.left(stage), 3*b.pace(), 3*b.runLength(), time.Second)
	return min(cmp.Or(limit, allowed), allowed)
}
