package tune

import (
	"math"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/gcmodel"
)

// percents are the automatic choices of GOGC. They are close together where a large live heap leaves room for
// little more, and far apart where the collector already costs next to nothing.
var percents = []int{25, 50, 75, 100, 125, 150, 200, 250, 300, 400, 600, 800, 1200, 1600, 3200, 6400, 12800, 25600}

// limitShares are the automatic choices of GOMEMLIMIT, as shares of the highest safe one.
var limitShares = []float64{0.25, 0.5, 0.75, 1}

// space returns the user's knobs and the automatic ones. The values of those depend on what the baseline showed,
// but their names and baselines do not.
func (s *subject) space() space.Space {
	if s != s.whole {
		return s.whole.space()
	}
	automatic := s.Plan.AutomaticKnobs()
	if len(automatic) == 0 {
		return s.Plan.Knobs
	}
	defaults := s.runtime()
	knob := func(name string, kind space.Kind, values []string, current float64) space.Knob {
		k := space.Knob{Name: name, Kind: kind, Baseline: s.Host.Runtime[name]}
		// The value in force is a choice already, as the baseline.
		k.Values = slices.DeleteFunc(slices.Compact(values), func(v string) bool { n, _ := k.Number(v); return n == current })
		return k
	}
	quota, memory := s.Limits()
	knobs := space.Space{
		knob(space.GOGC, space.Integer, decimal(s.percents()), defaults.Percent),
		knob(space.GOMAXPROCS, space.Integer, decimal(procsLadder(s.Host.CPUs, quota)), defaults.Procs),
	}
	switch {
	case ignoresLimit(s.Program.GoVersion) || s.sizesMemory(): // in the second case it follows the container
	case memory > 0:
		var limits []string
		for _, share := range limitShares {
			if limit := share * s.safeLimit(memory); share == 1 || !s.needlesslyTight(limit) {
				limits = append(limits, wholeMiB(limit))
			}
		}
		knobs = append(knobs, knob(space.GOMEMLIMIT, space.Size, limits, defaults.Limit))
	case s.base.limitTooLow:
		// The baseline's runs had no such knob, so its value is left to the environment, as theirs was.
		knobs = append(knobs, space.Knob{Name: space.GOMEMLIMIT, Kind: space.Size, Values: slices.Compact(s.higherLimits())})
	}
	knobs = slices.DeleteFunc(knobs, func(k space.Knob) bool { return len(k.Values) == 0 || !slices.Contains(automatic, k.Name) })
	return slices.Concat(s.Plan.Knobs, knobs)
}

// needlesslyTight reports whether a GOMEMLIMIT below the container's would make the collector thrash on an input only a few
// times as large, although the baseline holds and the user asked for no less memory.
func (s *subject) needlesslyTight(limit float64) bool {
	const fewTimes = 4
	return !s.wantsLessMemory() && s.base.gc != nil && s.base.program.MostLive(limit) < fewTimes*s.base.program.Live
}

// higherLimits returns the choices of GOMEMLIMIT for a baseline that thrashes under its own. The first leaves Go's
// default GOGC its room on the larger input. Where that is too little for a higher GOGC on this one, there is a second.
func (s *subject) higherLimits() []string {
	const higherPercent = 400
	least := s.base.program.LimitFor(gcmodel.Defaults().Percent, s.factor())
	return []string{wholeMiB(least + space.MiB), wholeMiB(max(least, s.base.program.LimitFor(higherPercent, 1)) + space.MiB)}
}

// wantsLessMemory reports whether less memory than the baseline's is wanted or needed.
func (s *subject) wantsLessMemory() bool {
	return s.base.broken != "" || s.Plan.Objective.Metric == trial.RSS || s.sizesMemory() || slices.ContainsFunc(s.Plan.Constraints, trial.Constraint.PerRun)
}

// percents returns the automatic choices of GOGC. Where growth leaves the search few high ones, it would spend its
// runs on the lowest, which are slow and can win nothing but memory.
func (s *subject) percents() []int {
	if s.factor() == 1 || s.wantsLessMemory() || s.base.gc == nil {
		return percents
	}
	lowest := min(s.runtime().Percent, gcmodel.Defaults().Percent) / 2
	return slices.DeleteFunc(slices.Clone(percents), func(percent int) bool { return float64(percent) <= lowest })
}

// procsLadder returns the choices of GOMAXPROCS from 1 to twice the CPUs: all the small ones, then steps of
// about a quarter, with the CPU count and both sides of the quota among them.
func procsLadder(cpus int, quota float64) []int {
	ladder := []int{cpus, 2 * cpus}
	for n := 1; n < 2*cpus; n += max(1, 1<<int(math.Log2(float64(n)))/4) {
		ladder = append(ladder, n)
	}
	if quota > 0 && quota < float64(cpus) {
		ladder = append(ladder, max(int(quota), 1), int(math.Ceil(quota)))
	}
	slices.Sort(ladder)
	return slices.Compact(ladder)
}

func decimal(numbers []int) []string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	return texts
}

func wholeMiB(bytes float64) string {
	return space.FormatSize(max(int64(bytes/space.MiB), 1) * space.MiB)
}
