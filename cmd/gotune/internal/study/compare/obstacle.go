package compare

import (
	"math"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// briefRun is the time below which a command has too few turns to gain by them.
	briefRun = 20 * time.Millisecond
	// mostWaiting is the share of its time that a command may wait, and still take turns. It keeps its
	// turn meanwhile, so the wait is counted, but the other side's noise is no longer the same.
	mostWaiting = 0.15
	// memoryRoom is how many times its largest run must be free, for two at once.
	memoryRoom = 3

	// shortRound is the least time of a benchmark's short round. Shorter ones share the noise better,
	// but more of them is a cold start. A round also lasts at least as long as starting it takes.
	shortRound = 20 * time.Millisecond

	// Two sides allocate unevenly if one collects unevenFactor times as often as the other, and by
	// over fewCycles. A benchmark's bytes count likewise, once a full round allocates smallHeap.
	unevenFactor = 1.2
	fewCycles    = 2
	smallHeap    = 1 << 20
)

// sharper returns the pairing that the case uses if nothing is in the way.
func (h *history) sharper() trial.Pairing {
	switch h.Plan.Target.KindName() {
	case trial.CommandKind:
		return trial.InTurns
	case trial.BenchmarkKind:
		return trial.ShortRounds
	}
	return trial.Together
}

// findObstacle returns why the case must keep to plain pairs from now on, or "".
func (h *history) findObstacle(fleet trial.Capacity) record.Obstacle {
	if h.sharper().Overlaps() && !fleet.Overlaps || fleet.Disposable {
		return record.Unobservable
	}
	if o := h.planObstacle(); o != "" || h.plain.len() < evidencePairs {
		return o
	}
	find := h.obstacleToTurns
	switch h.sharper() {
	case trial.ShortRounds:
		find = h.obstacleToRounds
	case trial.Together:
		find = func() record.Obstacle { return record.OpensSockets }
	}
	if o := find(); o != "" {
		return o
	}
	return h.check()
}

// planObstacle returns an obstacle that shows without any run.
func (h *history) planObstacle() record.Obstacle {
	t, overlaps := h.target(), h.sharper().Overlaps()
	quota, _ := h.Limits()
	timed := []string{trial.Time, trial.CPU, trial.CPUPerRequest}
	if !overlaps {
		timed = []string{trial.SecPerOp, "MB/s"}
	}
	untimed := []string{trial.RSS, trial.Errors, "B/op", "allocs/op"}
	switch {
	case quota > 0:
		return record.HasQuota
	case t.Prepare != "" || t.Cleanup != "" || t.Check != "" || len(t.Scripts) > 0:
		return record.HasLines
	case len(t.Metrics) > 0 || !slices.Contains(timed, h.Plan.Objective.Metric):
		return record.OwnMetric
	case slices.ContainsFunc(h.Plan.Constraints, func(c trial.Constraint) bool { return !slices.Contains(untimed, c.Metric) }):
		return record.HasBound
	case t.Benchmark != nil && h.Plan.BenchTime > 0:
		return record.FixedLength
	}
	return ""
}

// obstacleToOverlap returns why two copies of the program must not be alive at once.
func (h *history) obstacleToOverlap() record.Obstacle {
	for _, r := range h.runs {
		switch a := r.Result.Activity; {
		case !r.Succeeded():
		case a == nil && r.Pairing == trial.Plain:
			return record.Unobservable
		case memoryRoom*r.Result.PeakRSS > h.Host.FreeMemory:
			return record.TooLarge
		case a == nil:
		case a.Files:
			return record.WritesFiles
		case a.Sockets:
			return record.OpensSockets
		}
	}
	return ""
}

func (h *history) obstacleToTurns() record.Obstacle {
	if o := h.obstacleToOverlap(); o != "" {
		return o
	}
	var cycles [2]float64
	for _, r := range h.runs {
		switch a := r.Result.Activity; {
		case a == nil:
		case a.Wrote:
			return record.WritesFiles
		case a.LeftGroup:
			return record.LeavesGroup
		case len(r.Result.Cases) > 0:
			return record.OwnMetric
		case r.Result.GC != nil && r.Candidate:
			cycles[1] = float64(r.Result.GC.Cycles)
		case r.Result.GC != nil:
			cycles[0] = float64(r.Result.GC.Cycles)
		}
	}
	for _, side := range h.plain.sides() {
		switch wall := stats.Median(each(side, wall)); {
		case wall < briefRun.Seconds():
			return record.TooBrief
		case stats.Median(each(side, waited)) > mostWaiting*wall:
			return record.Waits
		}
	}
	if uneven(cycles[0], cycles[1], fewCycles) {
		return record.AllocatesUnevenly
	}
	return ""
}

func uneven(a, b, slack float64) bool { return max(a, b) > unevenFactor*min(a, b)+slack }

// obstacleToRounds returns why short rounds would not do. A process that has just started has a
// small heap, and its first collections are not typical, so both sides must allocate alike.
func (h *history) obstacleToRounds() record.Obstacle {
	full := float64(h.Plan.Comparison.Cases[h.index].Benchmark.Iterations)
	allocated := func(side record.CaseRuns) float64 { return full * stats.Median(side.Values("B/op")) }
	switch {
	case 2*float64(h.shortRound()) > full:
		return record.TooSlow
	case uneven(allocated(h.plain.before), allocated(h.plain.after), smallHeap):
		return record.AllocatesUnevenly
	}
	return ""
}

// shortRound returns the iterations of a short round. It goes by the first pairs, and so never changes.
func (h *history) shortRound() int {
	first := h.plain.first(evidencePairs)
	full := float64(h.Plan.Comparison.Cases[h.index].Benchmark.Iterations)
	iteration, start := math.Inf(1), math.Inf(1)
	for _, r := range slices.Concat(first.before, first.after) {
		timed := r.Result.Metrics[trial.SecPerOp]
		iteration, start = min(iteration, timed), min(start, wall(r)-full*timed)
	}
	return int(min(math.Ceil(max(shortRound.Seconds(), start)/iteration), full))
}

// each returns a figure of each run.
func each(runs record.CaseRuns, figure func(*record.Run) float64) []float64 {
	values := make([]float64, len(runs))
	for i, r := range runs {
		values[i] = figure(r)
	}
	return values
}

func wall(r *record.Run) float64 { return r.Result.Wall.Seconds() }

func cpu(r *record.Run) float64 { return r.Result.CPU.Seconds() }

func waited(r *record.Run) float64 {
	if r.Result.Activity == nil {
		return 0
	}
	return r.Result.Activity.Waited.Seconds()
}
