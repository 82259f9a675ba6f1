package experiment

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/internal/gctrace"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/search"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/stats"
	"github.com/gotune/gotune/internal/trial"
)

const (
	// fullCycles is how many collections show that a heap has reached its full size. The first may still have had
	// the goal of a server that was starting.
	fullCycles = 2
	// leastRoom is the room that GOMEMLIMIT must leave above the live heap, as a share of it. With a fifth the
	// collector works five times as hard as by default, and below that its cost climbs without bound.
	leastRoom = 0.2
	// heapOverhead is the RSS that a byte of heap takes, with the runtime's metadata.
	heapOverhead = 1.05
	// bareRSS is the least that a Go server holds beside its heap.
	bareRSS = 8 * space.MiB
	// endless stands for a heap with no goal. JSON has no infinity.
	endless = space.TiB
)

// A steadyState is what the traces say of a program that goes on with its largest live heap.
type steadyState struct {
	// heap is nil, and live is a guess, if no run has shown a collection.
	heap *gctrace.Heap
	// live is the largest live heap, and outside the part of the RSS that is not heap.
	live, outside float64
	// honoursLimit says that GOMEMLIMIT is known to work, from the program's Go version or from a trace.
	honoursLimit bool
}

// steadyState reads the runs so far, and any that is not yet among them.
func (s *session) steadyState(more ...record.Run) steadyState {
	runs := slices.Concat(s.Runs, more)
	st := steadyState{honoursLimit: s.Program.GoVersion != ""}
	var largest *gctrace.Summary
	// A server that fell behind held its backlog too, so its heap counts only for want of another.
	healthy := slices.ContainsFunc(runs, func(r record.Run) bool { return r.Result.Status == trial.OK && r.Result.GC != nil })
	for _, r := range runs {
		backlogged := healthy && r.Result.Status == trial.Overloaded
		if gc := r.Result.GC; gc != nil && !backlogged && (largest == nil || gc.Live > largest.Live) {
			largest = gc
		}
	}
	if largest != nil {
		st.heap, st.live = gctrace.NewHeap([]gctrace.Sample{{Summary: largest}}), float64(largest.Live)
	}
	if st.heap == nil {
		st.live = s.base.rss // at the worst
		return st
	}
	var outside []float64
	for _, r := range runs {
		gc, under := r.Result.GC, s.runtime().Under(r.Settings)
		if gc == nil || r.Result.Status != trial.OK {
			continue
		}
		if r.Stage == record.Baseline || s.base.killed {
			goal := st.heap.Goal(gctrace.Pacing{Percent: under.Percent, Limit: under.Limit})
			outside = append(outside, float64(r.Result.PeakRSS)-heapOverhead*max(goal, float64(gc.Heap)))
		}
		free := st.heap.Goal(gctrace.Pacing{Percent: under.Percent, Limit: math.Inf(1)})
		if heap := float64(gc.Heap); under.Limit/2 < heap && heap <= under.Limit && free > 1.2*under.Limit && !r.Result.Window.Short(fullCycles) {
			st.honoursLimit = true
		}
	}
	st.outside = max(stats.Median(outside), bareRSS)
	return st
}

// limit returns the GOMEMLIMIT that can be counted on.
func (st steadyState) limit(r search.Runtime) float64 {
	if !st.honoursLimit {
		return math.Inf(1)
	}
	return r.Limit
}

// goal returns the size that the heap grows to between collections.
func (st steadyState) goal(r search.Runtime) float64 {
	if st.heap == nil {
		return min(max(st.live*(1+r.Percent/100), 4*space.MiB*r.Percent/100), st.limit(r), endless)
	}
	return min(st.heap.Goal(gctrace.Pacing{Percent: r.Percent, Limit: st.limit(r)}), endless)
}

func (st steadyState) peak(r search.Runtime) float64 {
	return min(st.outside+heapOverhead*st.goal(r), endless)
}

// mostLive returns the live heap from which the collector thrashes under a GOMEMLIMIT. About 8% of that, and a few
// MiB, go to the runtime's own needs.
func mostLive(limit float64) float64 { return (0.92*limit - 4*space.MiB) / (1 + leastRoom) }

// cramped reports whether r's GOMEMLIMIT leaves too little room.
func (st steadyState) cramped(r search.Runtime) bool {
	return st.heap != nil && st.live > mostLive(r.Limit)
}

// brittle reports whether, with no GOMEMLIMIT to hold it, a heap would pass a memory limit if its live part grew by
// an eighth of that limit. A high GOGC multiplies every MiB of growth, and a test's data is seldom production's.
func (st steadyState) brittle(r search.Runtime, memory int64) bool {
	return memory > 0 && st.outside+heapOverhead*(st.live+float64(memory)/8)*(1+r.Percent/100) > float64(memory)
}

// extrapolate makes a service's run stand for the server's whole life, which a short window may not show.
func (s *session) extrapolate(r *record.Run) {
	res := &r.Result
	if res.Status != trial.OK || res.Window == nil || !res.Window.Traced {
		return
	}
	st, under, base := s.steadyState(*r), s.runtime().Under(r.Settings), s.baseRuntime()
	if under.Limit < base.Limit && st.cramped(under) {
		res.Status = trial.Overloaded
		res.Reason = fmt.Sprintf("a live heap of %s leaves the collector too little room under GOMEMLIMIT, and it thrashes", space.Bytes.Format(st.live))
		return
	}
	if !res.Window.Short(fullCycles) || st.heap == nil && under.Percent <= base.Percent {
		return
	}
	peak := st.peak(under)
	if peak > res.Metrics[trial.RSS] && !s.Plan.Target.Defines(trial.RSS) {
		res.Metrics[trial.RSS], res.Window.Predicted = peak, true
	}
	if r.Stage == record.Baseline || r.Stage == record.Warmup || r.Stage == record.Confirm && !r.Candidate {
		return // a gain must never come of a prediction
	}
	if _, limit := s.LimitsUnder(r.Settings); limit > 0 && peak > float64(limit) {
		res.Status = trial.OutOfMemory
		res.Reason = fmt.Sprintf("its heap was still growing, and is predicted to pass the memory limit of %s", space.Bytes.Format(float64(limit)))
	}
	s.chargeGarbage(res, st.goal(under)-st.live)
}

// chargeGarbage adds to a run's CPU time what it will cost to collect the garbage that its window left behind, at
// the baseline's price for a cycle.
func (s *session) chargeGarbage(res *trial.Result, room float64) {
	gc, w := s.base.gc, res.Window
	if gc == nil || gc.Cycles == 0 || res.Metrics[trial.CPU] <= 0 {
		return
	}
	owed := min(gc.AllocationRate()*w.Length.Seconds()/room-float64(w.Cycles), 1)
	used := res.Metrics[trial.CPU]
	if s.Plan.Target.Service.Load == "" {
		used *= w.Length.Seconds() / s.Plan.Target.Service.Duration.Seconds()
	}
	for _, name := range []string{trial.CPU, trial.CPUPerRequest} {
		if _, has := res.Metrics[name]; has && owed > 0 && !s.Plan.Target.Defines(name) {
			res.Metrics[name] *= 1 + owed*gc.SteadyCycleCost()/used
		}
	}
}

// headroom returns how far the live heap can grow under these settings, or nil if no trace has shown it.
func (s *session) headroom(settings space.Settings) *record.Headroom {
	st, r := s.steadyState(), s.runtime().Under(settings)
	if h, adaptive := s.adaptiveHeadroom(st, settings); adaptive {
		return h
	}
	_, memory := s.LimitsUnder(settings)
	soft, growth := st.limit(r), heapOverhead*(1+r.Percent/100)
	h := &record.Headroom{Live: int64(st.live)}
	switch {
	case st.heap == nil:
		return nil
	case soft < math.Inf(1) && (memory == 0 || soft+st.outside <= float64(memory)):
		h.Most, h.Limit, h.Thrashes = int64(mostLive(soft)), int64(soft), true
	case math.IsInf(growth, 1):
		return nil // what grows is not the live heap but the garbage, which has a warning of its own
	case memory > 0:
		h.Most, h.Limit = int64((float64(memory)-st.outside)/growth), memory
	default:
		h.Growth = growth
	}
	return h
}
