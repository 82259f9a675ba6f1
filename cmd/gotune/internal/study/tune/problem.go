package tune

import (
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
)

// This file describes the experiment to package search.

const (
	// minCycles is the fewest collections that a benchmark's round must hold for a raised GOGC to be tried. A round
	// starts with a clean heap, so with fewer it neither pays for its garbage nor reaches its full size.
	minCycles = 2
	// shortRun is the real time below which starting the process is much of what is measured.
	shortRun = 50 * time.Millisecond
)

// problem returns what the search is to solve, given the runs so far.
func (s *searcher) problem() search.Problem {
	if s.hasInputs() {
		return s.jointProblem()
	}
	automatic := len(s.Plan.AutomaticKnobs()) > 0
	p := search.Problem{
		Space: s.space(), Objective: s.Plan.Objective, Constraints: s.searchBounds(), Seed: s.Plan.Seed,
		Runs:          len(s.history()) + s.RunLimit() - s.SearchRuns(),
		BaselineFails: s.base.broken != "", Optional: automatic, Complete: s.completer(), Ceiling: s.Host.FreeMemory,
		Runtime: s.runtime(), CPUs: float64(s.Host.CPUs), Server: s.Plan.Target.Service != nil, Exact: s.price(),
	}
	if s.factor() > 1 {
		p.Projection = s.newMemoryModel(s.evidence()).projections()
	}
	// What a soak has shown may rule out all that was tried. Another soak and the confirmation test what is picked then.
	p.PickUntried = len(s.failedSoaks)+min(s.attempt.number, len(s.soaks)) > 0 && len(s.Plan.Knobs) == 0
	// A metric that the program prints may cover another span than the one that gotune measured.
	if len(s.Plan.Target.Metrics) == 0 && !p.Server && !s.base.killed && s.base.slowest > shortRun {
		p.Busy = min(s.base.geoMean(trial.CPU)/s.base.geoMean(trial.Time), p.CPUs)
	}
	if automatic && s.Plan.Target.Benchmark != nil {
		p.MinCycles = minCycles
	}
	return p
}

// searchBounds returns the bounds with some slack on errors. A model cannot be sure that a share stays at zero,
// and confirmation has the last word. Other relative ones stay so, which lets the search allow for drift.
func (s *searcher) searchBounds() (bounds []trial.Constraint) {
	for _, c := range s.constraints() {
		bound, applies := s.bound(c)
		switch {
		case !applies:
			continue
		case c.Metric == trial.Errors && !c.AtLeast:
			bound.Bound = errorNoise*bound.Bound + strayErrors
		case !c.PerRun():
			bound = c
		}
		bounds = append(bounds, bound)
	}
	return bounds
}

// history returns what the search goes by: its runs and the baseline's, and the settings that have been ruled out since.
func (s *searcher) history() []search.Observation {
	var history []search.Observation
	var runs []record.Run
	for _, in := range s.inputs {
		runs = slices.Concat(runs, in.base.runs, withoutChanceInvalids(in.Stage(record.Search)))
	}
	if s.hasInputs() {
		slices.SortFunc(runs, func(a, b record.Run) int { return a.Index - b.Index })
	}
	for _, r := range runs {
		history = append(history, observe(r))
	}
	for _, settings := range s.failedSoaks {
		history = append(history, ruledOut(settings))
	}
	return append(history, s.attempt.rejections()...)
}

func observe(r record.Run) search.Observation {
	return search.Observation{Settings: r.Settings, Result: r.Result, Node: r.Node, Input: r.Input}
}

// ruledOut returns an observation that keeps the search from picking these settings.
func ruledOut(settings space.Settings) search.Observation {
	return search.Observation{Settings: settings, Result: trial.Result{Status: trial.Crashed}}
}

// completer returns what the search's settings pass through before they are run. It leaves out a setting that the
// baseline's trace shows to be the default, and puts a GOMEMLIMIT under a raised GOGC where a limit is known, and
// in a container that is smaller than the baseline's.
func (s *searcher) completer() func(space.Settings) space.Settings {
	knobs, defaults, base := s.space(), s.runtime(), s.baseRuntime()
	redundant := space.Settings{}
	if gc := s.base.gc; gc != nil {
		if s.base.ownPercent == 0 && gc.Percent[0] <= 100 && 100 <= gc.Percent[1] && gc.Percent[1] < 200 {
			redundant[space.GOGC] = "100"
		}
		redundant[space.GOMAXPROCS] = decimal([]int{gc.Procs})[0]
	}
	for name := range redundant {
		if k, ok := knobs.Find(name); !ok || k.Baseline != "" || s.Plan.Target.HasPlaceholder(name) {
			delete(redundant, name)
		}
	}
	_, baseMemory := s.Limits()
	_, limitIsKnob := knobs.Find(space.GOMEMLIMIT)
	_, limitIsNamed := s.Plan.Knobs.Find(space.GOMEMLIMIT)
	notWorthARun, idle := s.notWorthARun(), probe{s.subject}.idleKnobs()
	safeLimits := map[int64]float64{}

	return func(settings space.Settings) space.Settings {
		for _, k := range idle {
			settings[k.Name] = k.Baseline
			if k.Baseline == "" {
				delete(settings, k.Name)
			}
		}
		for name, value := range redundant {
			if settings[name] == value {
				delete(settings, name)
			}
		}
		if !limitIsKnob {
			delete(settings, space.GOMEMLIMIT)
		}
		r := defaults.Under(settings)
		_, limit := s.LimitsUnder(settings)
		tighter := r.Percent > base.Percent || limit < baseMemory
		if limit > 0 && !limitIsNamed && !r.IgnoresLimit && tighter {
			if safeLimits[limit] == 0 {
				safeLimits[limit] = s.safeLimit(limit)
			}
			if r.Limit > safeLimits[limit]*record.GuardShare/(record.GuardShare-growth.LimitMargin) {
				settings[space.GOMEMLIMIT] = wholeMiB(safeLimits[limit])
			}
		}
		if notWorthARun(settings) {
			return nil
		}
		return settings
	}
}
