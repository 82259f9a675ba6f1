package compare

import (
	"cmp"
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
	// A service's short window, and its warm-up, are one in shortWindows of the usual ones. It must
	// still hold fewRequests.
	shortWindows = 4
	fewRequests  = 50

	// Two sides allocate unevenly if one collects unevenFactor times as often as the other, and by
	// over fewCycles. A benchmark's bytes count likewise, once a full round allocates smallHeap.
	unevenFactor = 1.2
	fewCycles    = 2
	smallHeap    = 1 << 20
)

// sharper returns the pairing that the case uses if nothing is in the way.
func (h *history) sharper() trial.Pairing {
	if h.Plan.Target.KindName() == trial.CommandKind {
		return trial.InTurns
	}
	return trial.ShortRounds
}

// findObstacle returns why the case must keep to plain pairs from now on, or "".
func (h *history) findObstacle(fleet trial.Capacity) record.Obstacle {
	if h.sharper() == trial.InTurns && !fleet.Turns || fleet.Disposable {
		return record.Unobservable
	}
	if o := h.planObstacle(); o != "" || h.plain.len() < evidencePairs {
		return o
	}
	find := h.obstacleToTurns
	if h.Plan.Target.Benchmark != nil {
		find = h.obstacleToRounds
	} else if h.Plan.Target.Service != nil {
		find = h.obstacleToWindows
	}
	return cmp.Or(find(), h.check())
}

// planObstacle returns an obstacle that shows without any run.
func (h *history) planObstacle() record.Obstacle {
	t, usual := h.target(), trial.NewService()
	quota, _ := h.Limits()
	timed := []string{trial.Time, trial.CPU}
	if h.sharper() == trial.ShortRounds {
		timed = []string{trial.SecPerOp, "MB/s", trial.CPUPerRequest, trial.Throughput}
	}
	untimed := []string{trial.RSS, trial.Errors, "B/op", "allocs/op"}
	switch s := t.Service; {
	case quota > 0 && s == nil: // even a short window has several of its periods
		return record.HasQuota
	case t.Prepare != "" || t.Cleanup != "" || t.Check != "" || len(t.Scripts) > 0:
		return record.HasLines
	case len(t.Metrics) > 0 || !slices.Contains(timed, h.Plan.Objective.Metric):
		return record.OwnMetric
	case slices.ContainsFunc(h.Plan.Constraints, func(c trial.Constraint) bool { return !slices.Contains(untimed, c.Metric) }):
		return record.HasBound
	case t.Benchmark != nil && h.Plan.BenchTime > 0, s != nil && (s.Load != "" || s.Duration != usual.Duration || s.Warmup != usual.Warmup):
		return record.FixedLength
	}
	return ""
}

func (h *history) obstacleToTurns() record.Obstacle {
	var cycles [2]float64
	for _, r := range h.runs {
		switch a := r.Result.Activity; {
		case r.Result.Status != trial.OK:
		case a == nil:
			return record.Unobservable
		case memoryRoom*r.Result.PeakRSS > h.Host.FreeMemory:
			return record.TooLarge
		case a.Sockets:
			return record.OpensSockets
		case a.Wrote || a.Files && r.Stage != record.Warmup: // a first read changes the disk too, by its access time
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

// obstacleToWindows is obstacleToRounds for a service.
func (h *history) obstacleToWindows() record.Obstacle {
	first, s := h.plain.first(evidencePairs), h.target().Service
	if slices.ContainsFunc(slices.Concat(first.before, first.after), func(r *record.Run) bool {
		return r.Result.Window == nil || r.Result.Window.Requests < shortWindows*fewRequests || r.Result.Wall > 2*(s.Warmup+s.Duration)
	}) {
		return record.TooSlow
	}
	cycles := func(r *record.Run) float64 { return float64(r.Result.Window.Cycles) }
	if uneven(stats.Median(each(first.before, cycles)), stats.Median(each(first.after, cycles)), fewCycles) {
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
