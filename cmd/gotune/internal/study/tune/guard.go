package tune

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/internal/policy"
)

const (
	// ceilingFactor and ceilingExtra say how far past the guard a trial may grow before it is ended. Up to there
	// it still teaches what more memory would buy.
	ceilingFactor = 2
	ceilingExtra  = 64 * space.MiB
)

// constraints returns the user's, with the memory guard unless one of theirs is on RSS.
func (s *subject) constraints() []trial.Constraint {
	constraints := slices.DeleteFunc(slices.Clone(s.Plan.Constraints), func(c trial.Constraint) bool {
		// A rescue may cost time, and a very short run's is mostly that of starting a process.
		return c.Default && (s.whole.base.broken != "" || s.base.slowest < shortRun && !s.Plan.Target.Defines(c.Metric))
	})
	for i, c := range constraints {
		// With no baseline to compare with, a server must not be rescued by failing its requests.
		if c.Metric == trial.Errors && c.Relative && !c.AtLeast && len(record.Values(s.base.runs, c.Metric)) == 0 {
			constraints[i] = trial.Constraint{Metric: c.Metric, Bound: strayErrors, Unit: space.Share}
		}
	}
	if !s.guarded() {
		return constraints
	}
	guard := growth.Guard(s.base.rss)
	if limit := s.largestMemory(); s.sizesMemory() {
		guard = record.GuardShare * float64(limit) // memory has its price
	} else if limit > 0 {
		guard = min(guard, record.GuardShare*float64(limit))
	}
	return append(constraints, trial.Constraint{Metric: trial.RSS, Bound: float64(int64(guard)), Unit: space.Bytes})
}

// bounds returns the constraints with the relative ones worked out from the baseline runs. Those that the baseline
// has no value for, because it was killed, are left out.
func (s *subject) bounds() []trial.Constraint {
	var bounds []trial.Constraint
	for _, c := range s.constraints() {
		if bound, applies := s.bound(c); applies {
			bounds = append(bounds, bound)
		}
	}
	return bounds
}

func (s *subject) bound(c trial.Constraint) (bound trial.Constraint, applies bool) {
	switch {
	case c.PerRun():
		return c.Absolute(s.base.rss), true
	case c.Relative && len(record.Values(s.base.runs, c.Metric)) == 0:
		return c, false
	}
	return c.Absolute(s.base.geoMean(c.Metric)), true
}

// baselineCaps returns the caps on RSS that the baseline itself can break. One that is a multiple of its first few
// peaks is not among them: a later run that passes it shows noise, and no need of a rescue.
func (s *subject) baselineCaps() []trial.Constraint {
	var caps []trial.Constraint
	for _, c := range s.Plan.Constraints {
		if c.PerRun() && (!c.Relative || c.Bound < 1) {
			caps = append(caps, c.Absolute(s.base.rss))
		}
	}
	if limit := s.largestMemory(); limit > 0 && s.guarded() {
		caps = append(caps, trial.Constraint{Metric: trial.RSS, Bound: float64(int64(record.GuardShare * float64(limit))), Unit: space.Bytes})
	}
	return caps
}

// guarded reports whether the memory guard applies.
func (s *subject) guarded() bool {
	return !slices.ContainsFunc(s.Plan.Constraints, func(c trial.Constraint) bool { return c.Metric == trial.RSS })
}

// ceiling returns the RSS at which a trial is ended, whatever was predicted of it.
func (s *subject) ceiling() int64 {
	replaced := slices.ContainsFunc(s.Plan.Target.Metrics, func(m trial.Metric) bool { return m.Name == trial.RSS })
	ceiling := s.Host.FreeMemory
	// A command that is killed may leave its work half done, so it is ended only when the machine needs that.
	finishes := s.killCanDamage() && !s.Plan.CutShort && ceiling > 0
	if len(s.base.runs) == 0 || replaced || finishes {
		return ceiling
	}
	for _, c := range s.bounds() {
		if c.PerRun() {
			ceiling = policy.Tightest(ceiling, int64(min(ceilingFactor*max(c.Bound, s.base.rss)+ceilingExtra, 1<<62)))
		}
	}
	return ceiling
}

// safeLimit returns the highest GOMEMLIMIT that keeps the program inside the guard under a memory limit. Each of its Go
// processes inherits the variable, so they share what there is.
func (s *subject) safeLimit(limit int64) float64 {
	safe := math.Inf(1)
	for _, in := range s.whole.inputs {
		safe = min(safe, in.safeLimitOnInput(limit))
	}
	return safe
}

func (s *subject) safeLimitOnInput(limit int64) float64 {
	p, outside := s.base.program, 0.0
	if s.base.gc != nil && !s.base.killed {
		outside = p.Outside
	}
	return p.SharedLimit(growth.SafeLimit(float64(limit), outside))
}

// breach says how runs of one setting fail absolute constraints, or returns "" if they hold.
func (s *subject) breach(runs []record.Run, constraints []trial.Constraint) string {
	if reason := s.hardBreach(runs, constraints); reason != "" {
		return reason
	}
	for _, c := range constraints {
		if values := record.Values(runs, c.Metric); len(values) > 0 && !c.Holds(stats.GeoMean(values)) {
			return s.describeBreach(c, stats.GeoMean(values))
		}
	}
	return ""
}

// hardBreach is breach for what one run settles: a kill, or a peak above a cap on memory.
func (s *subject) hardBreach(runs []record.Run, constraints []trial.Constraint) string {
	for _, r := range runs {
		if r.Result.Status == trial.OutOfMemory {
			return "ran out of memory (" + r.Result.Reason + ")"
		}
	}
	for _, c := range constraints {
		if values := record.Values(runs, c.Metric); c.PerRun() && len(values) > 0 && !c.Holds(slices.Max(values)) {
			text := s.describeBreach(c, slices.Max(values))
			if slices.ContainsFunc(runs, func(r record.Run) bool { return r.Result.Window != nil && r.Result.Window.Predicted }) {
				text += " (a prediction)"
			}
			return text
		}
	}
	return ""
}

func (s *subject) describeBreach(c trial.Constraint, value float64) string {
	return fmt.Sprintf("breaks %s with %s", c, s.Unit(c.Metric).Format(value))
}
