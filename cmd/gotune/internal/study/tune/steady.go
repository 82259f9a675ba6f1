package tune

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	// fullCycles is how many collections show that a heap has reached its full size. The first may still have had
	// the goal of a server that was starting.
	fullCycles = 2
	// endless stands for a heap with no goal. JSON has no infinity.
	endless = space.TiB
)

// extrapolate makes a service's run stand for the server's whole life, which a short window may not show.
func (s *subject) extrapolate(r *record.Run) {
	res := &r.Result
	if res.Status != trial.OK || res.Window == nil || !res.Window.Traced {
		return
	}
	scenario := s.newMemoryModel(append(slices.Clone(s.Runs), *r)).scenario(r.Settings)
	if !scenario.Traced && !slices.Contains(s.Plan.Metrics(), trial.Collections) {
		delete(res.Metrics, trial.Collections) // no trace is not no collections
	}
	under, base := s.runtime().Under(r.Settings), s.baseRuntime()
	if under.Limit < base.Limit && scenario.Traced && scenario.Thrashes(under.Pacing()) {
		res.Status = trial.Overloaded
		res.Reason = fmt.Sprintf("a live heap of %s leaves the collector too little room under GOMEMLIMIT, and it thrashes", space.Bytes.Format(scenario.Live))
		return
	}
	if !res.Window.Short(fullCycles) || !scenario.Traced && under.Percent <= base.Percent {
		return
	}
	peak := min(scenario.Peak(1), endless)
	if peak > res.Metrics[trial.RSS] && !s.Plan.Target.Defines(trial.RSS) {
		res.Metrics[trial.RSS], res.Window.Predicted = peak, true
	}
	if r.Stage == record.Baseline || r.Stage == record.Warmup || r.Stage != record.Search && !r.Candidate {
		return // a gain must never come of a prediction
	}
	if scenario.Memory > 0 && peak > scenario.Memory {
		res.Status, res.Cause = trial.OutOfMemory, trial.NotKilled
		res.Reason = fmt.Sprintf("its heap was still growing, and is predicted to pass the memory limit of %s", space.Bytes.Format(scenario.Memory))
	}
	if r.Stage != record.Soak { // whose CPU time is no evidence
		s.chargeGarbage(res, min(scenario.Goal(scenario.Settings), endless)-scenario.Live)
	}
}

// chargeGarbage adds to a run's CPU time what it will cost to collect the garbage that its window left behind, at
// the baseline's price for a cycle.
func (s *subject) chargeGarbage(res *trial.Result, room float64) {
	gc, w := s.base.gc, res.Window
	if gc == nil || gc.Cycles == 0 || res.Metrics[trial.CPU] <= 0 {
		return
	}
	unpaid := min(gc.AllocationRate()*w.Length.Seconds()/room-float64(w.Cycles), 1)
	used := res.Metrics[trial.CPU]
	if s.Plan.Target.Service.Load == "" {
		used *= w.Length.Seconds() / s.Plan.Target.Service.Duration.Seconds()
	}
	for _, name := range []string{trial.CPU, trial.CPUPerRequest} {
		if _, has := res.Metrics[name]; has && unpaid > 0 && !s.Plan.Target.Defines(name) {
			res.Metrics[name] *= 1 + unpaid*gc.SteadyCycleCost()/used
		}
	}
}

// findLeak returns a service's live heap that was still growing when its runs ended, or nil. A soak with enough cycles
// has the last word, since it outlasts a cache that fills. Without one, most of the windows must agree.
func findLeak(runs []record.Run) *record.Leak {
	const enoughCycles, leastWindows = 6, 2
	var soaks, windows []gctrace.Trend
	for _, r := range runs {
		if w := r.Result.Window; w != nil && r.Result.GC != nil && r.Result.Status != trial.Overloaded {
			switch trend := r.Result.GC.Trend(w.Length.Seconds()); {
			case r.Stage == record.Soak && (trend.Cycles >= enoughCycles || trend.Rising):
				soaks = append(soaks, trend)
			case trend.Cycles > 0:
				windows = append(windows, trend)
			}
		}
	}
	rising := func(trends []gctrace.Trend) []gctrace.Trend {
		return slices.DeleteFunc(slices.Clone(trends), func(t gctrace.Trend) bool { return !t.Rising })
	}
	found := rising(soaks)
	if n := len(rising(windows)); len(soaks) == 0 && n >= leastWindows && 2*n >= len(windows) {
		found = rising(windows)
	}
	if len(found) == 0 {
		return nil
	}
	return &record.Leak{From: found[0].From, To: found[0].To, Seconds: found[0].Seconds}
}
