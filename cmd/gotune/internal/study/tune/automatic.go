package tune

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/policy"
)

// percents are the automatic choices of GOGC. They are close together where a large live heap leaves room for
// little more, and far apart where the collector already costs next to nothing.
var percents = []int{25, 50, 75, 100, 125, 150, 200, 250, 300, 400, 600, 800, 1200, 1600, 3200, 6400, 12800, 25600}

// limitShares are the automatic choices of GOMEMLIMIT, as shares of the highest safe one.
var limitShares = []float64{0.25, 0.5, 0.75, 1}

// space returns the user's knobs and the automatic ones. The values of those depend on what the baseline showed,
// but their names and baselines do not.
func (s *session) space() space.Space {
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
	case s.base.squeezed:
		// The baseline's runs had no such knob, so its value is left to the environment, as theirs was.
		knobs = append(knobs, space.Knob{Name: space.GOMEMLIMIT, Kind: space.Size, Values: slices.Compact(s.higherLimits())})
	}
	knobs = slices.DeleteFunc(knobs, func(k space.Knob) bool { return len(k.Values) == 0 || !slices.Contains(automatic, k.Name) })
	return slices.Concat(s.Plan.Knobs, knobs)
}

// needlesslyTight reports whether a GOMEMLIMIT below the container's would make the collector thrash on an input only a few
// times as large, although the baseline holds and the user asked for no less memory.
func (s *session) needlesslyTight(limit float64) bool {
	const fewTimes = 4
	return !s.frugal() && s.base.gc != nil && s.base.program.MostLive(limit) < fewTimes*s.base.program.Live
}

// higherLimits returns the choices of GOMEMLIMIT for a baseline that thrashes under its own. The first leaves Go's
// default GOGC its room on the larger input. Where that is too little for a higher GOGC on this one, there is a second.
func (s *session) higherLimits() []string {
	const higherPercent = 400
	least := s.base.program.LimitFor(gcmodel.Defaults().Percent, s.factor())
	return []string{wholeMiB(least + space.MiB), wholeMiB(max(least, s.base.program.LimitFor(higherPercent, 1)) + space.MiB)}
}

// frugal reports whether less memory than the baseline's is wanted or needed.
func (s *session) frugal() bool {
	return s.base.broken != "" || s.Plan.Objective.Metric == trial.RSS || s.sizesMemory() || slices.ContainsFunc(s.Plan.Constraints, trial.Constraint.PerRun)
}

// percents returns the automatic choices of GOGC. Where growth leaves the search few high ones, it would spend its
// runs on the lowest, which are slow and can win nothing but memory.
func (s *session) percents() []int {
	if s.factor() == 1 || s.frugal() || s.base.gc == nil {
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

// runtime returns what the program's runtime goes by when no knob is set.
func (s *session) runtime() search.Runtime {
	r := search.Runtime{Percent: cmp.Or(s.base.ownPercent, gcmodel.Defaults().Percent), Limit: math.Inf(1), IgnoresLimit: ignoresLimit(s.goVersion())}
	if percent, ok := policy.ParseGCPercent(s.Host.Runtime[space.GOGC]); ok && percent < 0 {
		r.Percent = math.Inf(1)
	} else if ok {
		r.Percent = max(float64(percent), 1)
	}
	if limit, ok := policy.ParseMemoryLimit(s.Host.Runtime[space.GOMEMLIMIT]); ok && limit < math.MaxInt64 {
		r.Limit = float64(limit)
	}
	procs, ok := policy.ParseMaxProcs(s.Host.Runtime[space.GOMAXPROCS])
	if k, _ := s.Plan.Knobs.Find(space.GOMAXPROCS); !ok && k.Baseline == "" && s.base.gc != nil {
		procs = s.base.gc.Procs
	} else if !ok {
		procs = s.defaultProcs()
	}
	r.Procs = float64(max(procs, 1))
	return r
}

// goVersion returns the oldest Go that the program or one of its processes was built with, or "" if that is unknown.
func (s *session) goVersion() string { return cmp.Or(s.base.goVersion, s.Program.GoVersion) }

func ignoresLimit(goVersion string) bool {
	return goVersion != "" && !gobin.HonoursMemoryLimit(goVersion)
}

// defaultProcs returns the GOMAXPROCS that the program's Go would choose.
func (s *session) defaultProcs() int {
	quota, _ := s.Limits()
	return policy.GoMaxProcs(s.Host.CPUs, quota, s.Program.ContainerAware)
}
