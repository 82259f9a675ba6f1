package tune

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/internal/policy"
)

// predict fills in what is known of the candidate's memory beyond its runs, from all the runs that there are.
func (s *searcher) predict(outcome *record.Outcome) {
	m := s.newMemoryModel(s.Runs)
	if outcome.Leak = m.leak; m.leak != nil {
		s.warn("leak", "The server's live heap was still growing when its runs ended: from %s to %s in %s. It may be a leak, or a cache that is yet to fill, so nothing is known of the memory that it needs.",
			space.Bytes.Format(float64(m.leak.From)), space.Bytes.Format(float64(m.leak.To)), space.Seconds.Format(m.leak.Seconds))
		return
	}
	if !m.isGo {
		return
	}
	baseline := outcome.Space.Baseline()
	candidate := baseline.With(outcome.Candidate)
	before, after := m.scenario(baseline), m.scenario(candidate)
	outcome.Headroom = headroom(after)
	g := &record.Growth{Factor: s.factor(), Measured: int64(s.MeasuredPeak(candidate)), Untraced: !after.Traced}
	if n := len(after.Shares); n > 1 {
		g.Processes = n
	}
	if g.Untraced && s.Plan.Target.Service != nil { // its heap may be growing unseen
		outcome.Growth = g
		return
	}
	if g.Factor > 1 {
		g.Outside = int64(after.Other)
		liveGrowth := s.liveGrowth(ownKnobs(candidate))
		if liveGrowth == s.base.liveGrowth {
			g.Live = liveGrowth
		}
		for _, f := range []*record.Forecast{outcome.NextStep, outcome.MoreMemory} {
			if f == nil {
				continue
			}
			switch settings := baseline.With(f.Settings); {
			case len(m.runs[ownKnobs(settings)]) == 0: // the model has only the baseline's heap to go by
				f.Grown = 0
			case len(s.soaks) > 0: // which may have shown more than the search knew
				f.RSS, f.Grown, f.Outgrows = m.peak(settings, 1), m.peak(settings, g.Factor), s.outgrown(settings, s.Runs, 0) != ""
			}
			if f.Outgrows {
				f.Objection = s.outgrown(baseline.With(f.Settings), s.Runs, 0)
			}
		}
		g.Longer = &record.Peaks{Baseline: m.peak(baseline, 1), Candidate: m.peak(candidate, 1)}
		g.Larger = &record.Peaks{Baseline: m.peak(baseline, liveGrowth), Candidate: m.peak(candidate, liveGrowth)}
	}
	if before.Memory > 0 && after.Memory > 0 && after.Traced {
		g.RunsOut = &record.RunsOut{Baseline: before.GrowthWithin(before.Memory), Candidate: after.GrowthWithin(after.Memory)}
	}
	outcome.Growth = g
	s.checkSettledBaseline(before)
	if p := (probe{s.subject}); !m.honoursLimit && p.settings() != nil && !p.lacksTrace() {
		s.warn("ignores "+space.GOMEMLIMIT, "No run showed GOMEMLIMIT holding the program's heap. It may set a limit of its own, so nothing here counts on the variable.")
	}
}

// peak returns the RSS that is predicted on the plan's larger input, when the live heap grows by so much with it. It
// returns zero for a heap that nothing stops.
func (m *memoryModel) peak(settings space.Settings, liveGrowth float64) int64 {
	scenario := m.scenario(settings)
	peak := scenario.Peak(liveGrowth)
	// Whatever GOGC such a program chooses, its heap cannot grow faster than its input.
	if m.selfPaced(settings) && m.Plan.Target.Service == nil && scenario.Measured() > 0 {
		peak = min(peak, max(scenario.AtMostDefault().Peak(liveGrowth), m.factor()*scenario.Measured()))
	}
	if peak >= endless {
		return 0
	}
	return int64(peak)
}

// checkSettledBaseline warns of a baseline that held in its runs only because they ended before its heap had filled.
func (s *subject) checkSettledBaseline(base growth.Scenario) {
	if s.factor() == 1 || s.base.broken != "" || !base.Traced || s.base.ownPercent != 0 {
		return
	}
	most := base.Memory
	if i := slices.IndexFunc(s.Plan.Constraints, func(c trial.Constraint) bool { return c.PerRun() && !c.Relative }); i >= 0 {
		most = policy.Tightest(most, s.Plan.Constraints[i].Bound)
	}
	if peak := base.Peak(1); most > 0 && peak > most && peak < endless {
		s.warn("settled baseline", "The baseline kept within %s in its runs, but is predicted to take up to %s if it runs for longer.",
			space.Bytes.Format(most), space.Bytes.Format(peak))
	}
}

// headroom returns how far the live heap can grow on a scenario, or nil if no trace has shown it.
func headroom(scenario growth.Scenario) *record.Headroom {
	soft := scenario.Settings.Limit
	h := &record.Headroom{Live: int64(scenario.Live) / space.MiB * space.MiB}
	thrashesAt := scenario.MostLive(soft)
	switch {
	case !scenario.Traced:
		return nil
	case !math.IsInf(soft, 1) && (scenario.Memory == 0 || scenario.Peak(max(thrashesAt/scenario.Live, 1)) <= scenario.Memory):
		h.Most, h.Limit, h.Thrashes = int64(thrashesAt), int64(soft), true
	case scenario.Peak(1) >= endless:
		return nil // what grows is not the live heap but the garbage, which has a warning of its own
	case scenario.Memory > 0:
		h.Most, h.Limit = int64(scenario.Live*scenario.GrowthWithin(scenario.Memory)), int64(scenario.Memory)
	default:
		const far = 100 // past the smallest heap goal, which hides the slope
		h.Growth = (scenario.Peak(2*far) - scenario.Peak(far)) / (far * scenario.Live)
	}
	return h
}
