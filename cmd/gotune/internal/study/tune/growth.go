package tune

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/internal/policy"
)

// leakGrowth is the growth that a setting must hold through where the live heap has not stopped growing. By then any
// heap is so large that only its ratio to the baseline's counts.
const leakGrowth = 1000

// factor returns how many times the measured input the answer must hold on.
func (s *session) factor() float64 { return max(s.Plan.Growth, 1) }

// judge returns the judge of the plan's growth.
func (m *memoryModel) judge() *growth.Checker {
	base := m.judged(ownKnobs(m.baseline), m.baseline)
	rule := growth.Rule{Factor: m.factor(), Baseline: base, Priced: m.sizesMemory(), BaselineFails: m.base.broken != ""}
	if m.leak != nil {
		rule.Factor = max(rule.Factor, leakGrowth)
	}
	if base.Memory > 0 {
		rule.SafeLimit = math.Floor(m.safeLimit(int64(base.Memory))/space.MiB) * space.MiB
	}
	for _, c := range m.Plan.Constraints {
		switch {
		case c.PerRun() && c.Relative:
			rule.Times = policy.Tightest(rule.Times, c.Bound)
		case c.PerRun():
			rule.Bytes = policy.Tightest(rule.Bytes, c.Bound)
		}
	}
	return growth.NewChecker(rule)
}

// judged returns a side as the rule sees it. Where a program chooses its own GOGC, the guard must not rest on that.
func (m *memoryModel) judged(knobs string, settings space.Settings) growth.Scenario {
	side := m.sideOf(knobs, settings)
	if m.selfPaced(settings) {
		return side.AtMostDefault()
	}
	return side
}

// predictable reports whether the model can tell one setting from another. Of a program that is not Go it knows nothing,
// but one that is tuned with Go's variables is taken at its word.
func (m *memoryModel) predictable() bool {
	return m.isGo || m.tunes(space.GOGC, space.GOMEMLIMIT)
}

// outlooks returns the function that tells the search how a setting does on the larger input, or nil if that is unknown.
func (m *memoryModel) outlooks() func(space.Settings) search.Projection {
	if !m.predictable() {
		return nil
	}
	judge, usual, known := m.judge(), ownKnobs(m.baseline), map[string]search.Projection{}
	return func(settings space.Settings) search.Projection {
		knobs := ownKnobs(settings)
		if len(m.runs[knobs]) == 0 {
			knobs = usual
		}
		// Settings that differ only in what has not been run have one outlook.
		cpus, memory := m.LimitsUnder(settings)
		key := fmt.Sprint(knobs, m.defaults.Under(settings), m.selfPaced(settings), cpus, memory)
		o, found := known[key]
		if !found {
			side := m.judged(knobs, settings)
			strain := judge.Check(side).Violation
			o = search.Projection{Violation: strain, PriorViolation: strain, SteadyRSS: side.Peak(1), GrownRSS: side.Peak(m.factor())}
			if knobs != usual {
				o.PriorViolation = judge.Check(m.judged(usual, settings)).Violation
			}
			known[key] = o
		}
		return o
	}
}

// outgrown says how a setting fails on a larger input by more than slack, as these runs show it, or returns "".
func (s *session) outgrown(settings space.Settings, runs []record.Run, slack float64) string {
	if s.factor() == 1 {
		return ""
	}
	m := s.newMemoryModel(runs)
	if !m.predictable() {
		return ""
	}
	f := m.judge().Check(m.judged(ownKnobs(settings), settings))
	if f.Violation <= slack {
		return ""
	}
	where := fmt.Sprintf("with %.1f times the live heap", f.Growth)
	if f.Growth == 1 {
		where = "once its heap has filled"
	}
	switch {
	case m.leak != nil && f.Growth > m.factor() && f.Cause != growth.Slower:
		return "is predicted to take more memory than the guard allows if the live heap goes on growing"
	case f.Cause == growth.Slower:
		return "is predicted to be slowed by its GOMEMLIMIT " + where
	case f.Peak >= endless:
		return "never collects, so its memory grows with the input"
	}
	return fmt.Sprintf("is predicted to take %s %s, where %s is allowed", space.Bytes.Format(f.Peak), where, space.Bytes.Format(f.Allowed))
}

// explainOutgrown names a setting that held in its runs, if nothing was picked because of the larger input.
func (s *session) explainOutgrown() {
	for _, g := range record.Groups(s.Stage(record.Search)) {
		if g.Failed() > 0 || s.breach(g.Runs, s.bounds()) != "" {
			continue
		}
		if reason := s.outgrown(g.Settings, s.evidence(), 0); reason != "" {
			s.warn("outgrown", "%s held in the search, but %s. If this input is the largest there will be, tune with --growth 1.",
				shell.Line(s.space().Changes(g.Settings).Entries(), nil), reason)
			return
		}
	}
}

// predict fills in what is known of the candidate's memory beyond its runs, from all the runs that there are.
func (s *session) predict(outcome *record.Outcome) {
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
	before, after := m.side(baseline), m.side(candidate)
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
		}
		g.Longer = &record.Peaks{Baseline: m.peak(baseline, 1), Candidate: m.peak(candidate, 1)}
		g.Larger = &record.Peaks{Baseline: m.peak(baseline, g.Factor), Candidate: m.peak(candidate, g.Factor)}
	}
	if before.Memory > 0 && after.Memory > 0 && after.Traced {
		g.RunsOut = &record.RunsOut{Baseline: before.GrowthWithin(before.Memory), Candidate: after.GrowthWithin(after.Memory)}
	}
	outcome.Growth = g
	s.checkSettledBaseline(before)
	if !m.honoursLimit && len(s.probes()) > 0 && !s.needsProbe() {
		s.warn("ignores "+space.GOMEMLIMIT, "No run showed GOMEMLIMIT holding the program's heap. It may set a limit of its own, so nothing here counts on the variable.")
	}
}

// peak returns the RSS that is predicted on the plan's larger input, when the live heap grows by so much with it. It
// returns zero for a heap that nothing stops.
func (m *memoryModel) peak(settings space.Settings, liveGrowth float64) int64 {
	side := m.side(settings)
	peak := side.Peak(liveGrowth)
	// Whatever GOGC such a program chooses, its heap cannot grow faster than its input.
	if m.selfPaced(settings) && m.Plan.Target.Service == nil && side.Measured() > 0 {
		peak = min(peak, max(side.AtMostDefault().Peak(liveGrowth), m.factor()*side.Measured()))
	}
	if peak >= endless {
		return 0
	}
	return int64(peak)
}

// checkSettledBaseline warns of a baseline that held in its runs only because they ended before its heap had filled.
func (s *session) checkSettledBaseline(base growth.Scenario) {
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

// headroom returns how far the live heap can grow on a side, or nil if no trace has shown it.
func headroom(side growth.Scenario) *record.Headroom {
	soft := side.Settings.Limit
	h := &record.Headroom{Live: int64(side.Live) / space.MiB * space.MiB}
	thrashesAt := side.MostLive(soft)
	switch {
	case !side.Traced:
		return nil
	case !math.IsInf(soft, 1) && (side.Memory == 0 || side.Peak(max(thrashesAt/side.Live, 1)) <= side.Memory):
		h.Most, h.Limit, h.Thrashes = int64(thrashesAt), int64(soft), true
	case side.Peak(1) >= endless:
		return nil // what grows is not the live heap but the garbage, which has a warning of its own
	case side.Memory > 0:
		h.Most, h.Limit = int64(side.Live*side.GrowthWithin(side.Memory)), int64(side.Memory)
	default:
		const far = 100 // past the smallest heap goal, which hides the slope
		h.Growth = (side.Peak(2*far) - side.Peak(far)) / (far * side.Live)
	}
	return h
}
