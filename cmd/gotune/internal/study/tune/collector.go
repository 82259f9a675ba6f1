package tune

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/policy"
)

// This file finds out what the program's collector does, by looking and not by assuming Go's defaults.

const (
	// percentSlack is the factor by which a trace's GOGC must differ from another to be told from it.
	percentSlack = 1.2
)

// learnCollector adds to the baseline's facts what its traces show.
func (s *subject) learnCollector() {
	s.base.ownPercent = s.ownPercent()
	scenario := s.newMemoryModel(s.base.runs).scenario(s.Plan.Knobs.Baseline())
	s.base.program = scenario.Program
	s.base.limitTooLow = !math.IsInf(s.baseRuntime().Limit, 1) && scenario.LimitTooTight()
}

// ownPercent returns the GOGC that the baseline went by with the variable unset, or zero if that may have been Go's.
func (s *subject) ownPercent() float64 {
	settings := s.Host.Runtime.With(s.Plan.Knobs.Baseline())
	if _, adaptive := s.adaptiveCeiling(settings, 0); adaptive || settings[space.GOGC] != "" {
		return 0
	}
	usual, own := gcmodel.Defaults().Percent, 0.0
	for _, r := range s.base.runs {
		gc := r.Result.GC
		if gc == nil {
			continue
		}
		low, high := gc.Percent[0], gc.Percent[1]
		switch {
		case low > 1e6:
			own = math.Inf(1) // only its own calls of runtime.GC were traced
		case low > percentSlack*usual:
			own = max(own, math.Round(math.Sqrt(low*min(high, 2*low))))
		case high > 0 && high < usual/percentSlack && settings[space.GOMEMLIMIT] == "":
			own = max(own, math.Round(math.Sqrt(high*max(low, high/2))))
		default:
			return 0
		}
	}
	return own
}

// describeCollector says what the baseline's traces showed.
func (s *inspector) describeCollector() {
	c, traced := record.Collector(s.base.runs)
	switch {
	case !s.tunes(space.GOGC, space.GOMEMLIMIT, policy.TargetVariable) || s.base.killed:
	case probe{s.subject}.lacksTrace():
		s.tell("collector", "The baseline wrote no GC trace. A run with GOGC=%s will tell why.", probePercent)
	case !traced && math.IsInf(s.baseRuntime().Percent, 1):
		s.tell("collector", "The collector is off in the baseline.")
	case !traced && s.whole.base.gc != nil && s.subject != s.whole: // another input has shown that the trace works
		s.tell("collector", "It ends before its first collection.")
	case !traced && s.goVersion() == "":
		s.warn("trace", "The baseline wrote no GC trace, so its heap is unknown: it may not be Go, may hide its stderr, or may never collect.")
	case !traced:
		s.warn("trace", "The baseline wrote no GC trace, so its heap is unknown: it may hide its stderr, turn the collector off itself, or end before its first collection.")
	case !s.base.program.Traced:
		s.warn("trace", "The GC trace accounts for only a part of the program's memory, as when it or its children send their stderr elsewhere. The rest is taken for live heap, which keeps GOGC low; with stderr left alone, more may be safe.")
	default:
		s.tell("collector", "Collector: %s.", c)
		if c.Share < littleShare && s.subject == s.whole && s.base.broken == "" && s.Plan.Objective.Metric != trial.RSS {
			s.warn("little", "The collector takes only about %.1f%% of the time, so there is little to gain from GOGC.", 100*c.Share)
		}
	}
	if n := len(s.base.program.Shares); n > 1 {
		s.tell("processes", "%d Go processes run at once, and each of them gets the settings.", n)
	}
	if own := s.base.ownPercent; own != 0 && s.tunes(space.GOGC) {
		s.tell("own GOGC", "With GOGC unset the program collects as if it were %s: it has a default, or a memory limit, of its own.", describePercent(own, own))
	}
	if s.base.limitTooLow {
		s.warnOfThrashing()
	}
}

func (s *inspector) warnOfThrashing() {
	p, usual := s.base.program, gcmodel.Defaults().Percent
	need := wholeMiB(p.LimitFor(usual, 1) + space.MiB)
	if s.factor() > 1 {
		need += " for this input, or " + s.higherLimits()[0] + " for the larger one"
	}
	s.warn("thrashing", "The baseline's GOMEMLIMIT of %s is too low for its live heap of %s, so the collector thrashes. If there is memory to spare, raise it to %s.",
		space.Bytes.Format(s.baseRuntime().Limit), space.Bytes.Format(p.Live), need)
}
