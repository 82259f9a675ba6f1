package tune

import (
	"fmt"
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/internal/policy"
)

// leakGrowth is the growth that a setting must hold through where the live heap has not stopped growing. By then any
// heap is so large that only its ratio to the baseline's counts.
const leakGrowth = 1000

// liveGrowth returns how many times the live heap must be able to grow, with those values of the user's knobs. That is
// as much as the input, unless inputs of several sizes have shown otherwise. They show it only for the baseline's
// values: another may keep what the baseline streams.
func (s *subject) liveGrowth(knobs string) float64 {
	if s.base.liveGrowth == 0 {
		return s.factor()
	}
	if knobs != ownKnobs(s.Plan.Knobs.Baseline()) {
		return max(s.base.liveGrowth, s.factor())
	}
	return s.base.liveGrowth
}

// checker returns the checker of the plan's growth, for settings with those values of the user's knobs.
func (m *memoryModel) checker(knobs string) *growth.Checker {
	base := m.checkedScenario(ownKnobs(m.baseline), m.baseline)
	rule := growth.Rule{Factor: m.liveGrowth(knobs), Baseline: base, Priced: m.sizesMemory(), BaselineFails: m.base.broken != ""}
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

// checkedScenario returns a scenario as the rule sees it. Where a program chooses its own GOGC, the guard must not rest on that.
func (m *memoryModel) checkedScenario(knobs string, settings space.Settings) growth.Scenario {
	scenario := m.scenarioOf(knobs, settings)
	if m.selfPaced(settings) {
		return scenario.AtMostDefault()
	}
	return scenario
}

// predictable reports whether the model can tell one setting from another. Of a program that is not Go it knows nothing,
// but one that is tuned with Go's variables is taken at its word.
func (m *memoryModel) predictable() bool {
	return m.isGo || m.tunes(space.GOGC, space.GOMEMLIMIT)
}

// projections returns the function that tells the search how a setting does on the larger input, or nil if that is unknown.
func (m *memoryModel) projections() func(space.Settings) search.Projection {
	if !m.predictable() {
		return nil
	}
	usual, checkers, known := ownKnobs(m.baseline), map[float64]*growth.Checker{}, map[string]search.Projection{}
	return func(settings space.Settings) search.Projection {
		knobs := ownKnobs(settings)
		liveGrowth := m.liveGrowth(knobs)
		if checkers[liveGrowth] == nil {
			checkers[liveGrowth] = m.checker(knobs)
		}
		checker := checkers[liveGrowth]
		if len(m.runs[knobs]) == 0 {
			knobs = usual
		}
		// Settings that differ only in what has not been run have one projection.
		cpus, memory := m.LimitsUnder(settings)
		key := fmt.Sprint(knobs, m.defaults.Under(settings), m.selfPaced(settings), cpus, memory, liveGrowth)
		o, found := known[key]
		if !found {
			scenario := m.checkedScenario(knobs, settings)
			violation := checker.Check(scenario).Violation
			o = search.Projection{Violation: violation, PriorViolation: violation, SteadyRSS: scenario.Peak(1), GrownRSS: scenario.Peak(liveGrowth)}
			if knobs != usual {
				o.PriorViolation = checker.Check(m.checkedScenario(usual, settings)).Violation
			}
			known[key] = o
		}
		return o
	}
}

// outgrown says how a setting fails on a larger input by more than slack, as these runs show it, or returns "".
func (s *subject) outgrown(settings space.Settings, runs []record.Run, slack float64) string {
	if s.factor() == 1 {
		return ""
	}
	m := s.newMemoryModel(runs)
	if !m.predictable() {
		return ""
	}
	f := m.checker(ownKnobs(settings)).Check(m.checkedScenario(ownKnobs(settings), settings))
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
