package tune

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/policy"
)

// A subject is the program that is being tuned, as its plan and its baseline describe it. Every phase goes by it.
type subject struct {
	*study.State
	*notes
	// base is empty until the baseline's runs have ended.
	base facts
	// inputs holds the program on each input, and whole on all of them. With one input, all three are the same subject.
	// See inputs.go.
	inputs []*subject
	whole  *subject
	input  int
}

// facts are what the baseline runs showed.
type facts struct {
	// runs leaves out a first run that was cold.
	runs    []record.Run
	slowest time.Duration
	// rss is the highest peak of any run, killed or not.
	rss float64
	// gc is one run's trace, or nil.
	gc     *gctrace.Summary
	killed bool
	// broken says why the baseline does not hold, or is empty.
	broken string
	// program is what the runs show of its memory, and limitTooLow says that its own GOMEMLIMIT makes it thrash.
	program     growth.Program
	limitTooLow bool
	// ownPercent is the GOGC that the program goes by when the variable is unset, if that is not Go's. Off is infinite.
	ownPercent float64
	// liveGrowth is how many times its live heap is on the larger input, or zero if the inputs do not show that.
	liveGrowth float64
	// goVersion is the oldest among its processes, if they told.
	goVersion string
}

func (f facts) geoMean(metric string) float64 { return stats.GeoMean(record.Values(f.runs, metric)) }

// baselineRun returns a run of the program as the user has it.
func (s *subject) baselineRun(stage record.Stage) record.Run {
	return record.Run{Stage: stage, Input: s.input, Settings: s.space().Baseline()}
}

// runsPerPair is one where the baseline is killed, which leaves nothing to compare with.
func (s *subject) runsPerPair() int {
	if s.base.killed {
		return 1
	}
	return 2
}

// killCanDamage reports whether a run that is killed may leave the user's files half written. That is so for a
// command on a machine that stays. A service is stopped after each run in any case.
func (s *subject) killCanDamage() bool { return !s.Fleet.Disposable && s.Plan.Target.Service == nil }

// tunes reports whether any of these names is a knob.
func (s *subject) tunes(names ...string) bool {
	return slices.ContainsFunc(s.space(), func(k space.Knob) bool { return slices.Contains(names, k.Name) })
}

// timed reports whether the objective is one of the times that a cold cache or a short run distorts.
func (s *subject) timed() bool {
	return slices.Contains([]string{trial.Time, trial.CPU, trial.SecPerOp}, s.Plan.Objective.Metric)
}

// factor returns how many times the measured input the answer must hold on.
func (s *subject) factor() float64 { return max(s.Plan.Growth, 1) }

// runtime returns what the program's runtime goes by when no knob is set.
func (s *subject) runtime() search.Runtime {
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

// baseRuntime returns what the runtime goes by in the baseline.
func (s *subject) baseRuntime() search.Runtime { return s.runtime().Under(s.Plan.Knobs.Baseline()) }

// goVersion returns the oldest Go that the program or one of its processes was built with, or "" if that is unknown.
func (s *subject) goVersion() string { return cmp.Or(s.base.goVersion, s.Program.GoVersion) }

func ignoresLimit(goVersion string) bool {
	return goVersion != "" && !gobin.HonoursMemoryLimit(goVersion)
}

// defaultProcs returns the GOMAXPROCS that the program's Go would choose.
func (s *subject) defaultProcs() int {
	quota, _ := s.Limits()
	return policy.GoMaxProcs(s.Host.CPUs, quota, s.Program.ContainerAware)
}
