package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// coldFactor is how many times slower than all the others a first run must be to be put down to cold caches.
	coldFactor = 1.5
	// agreement is how far apart two baseline runs may lie, as a share, to need no third.
	agreement = 0.15
	// rssJitter is how far the RSS of even the smallest program moves between runs.
	rssJitter = 2 * space.MiB
)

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
	// program is what the runs show of its memory, and squeezed says that its own GOMEMLIMIT makes it thrash.
	program  growth.Program
	squeezed bool
	// ownPercent is the GOGC that the program goes by when the variable is unset, if that is not Go's. Off is infinite.
	ownPercent float64
	// goVersion is the oldest among its processes, if they told.
	goVersion string
}

func (f facts) centre(metric string) float64 { return stats.GeoMean(record.Values(f.runs, metric)) }

// baseline runs the program as the user has it, and learns from that.
func (s *session) baseline(ctx context.Context) error {
	run := s.runBaseline
	if s.fleet != nil {
		run = s.fleetBaseline
	}
	if err := run(ctx); err != nil {
		return err
	}
	if err := s.learn(); err != nil {
		return err
	}
	s.describeBaseline()
	for _, r := range s.Runs {
		s.inspect(r)
	}
	return nil
}

func (s *session) runBaseline(ctx context.Context) error {
	wanted := map[record.Stage]int{record.Warmup: s.Plan.Warmup, record.Baseline: baselineRuns(s.Plan)}
	for _, stage := range []record.Stage{record.Warmup, record.Baseline} {
		for len(s.Stage(record.Search, record.Confirm)) == 0 {
			done := len(s.Stage(stage)) - s.invalid(stage)
			if done >= wanted[stage] || stage == record.Baseline && s.baselineIsPlain() || (done > 0 || stage == record.Warmup) && !s.affords(stage, 1) {
				break
			}
			r, err := s.run(ctx, record.Run{Stage: stage, Settings: s.space().Baseline()})
			if err == nil {
				err = s.baselineError(r)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// baselineIsPlain reports whether two runs have shown all that a third would: the first was not cold, and they agree on
// what the constraints go by. The search can always come back to the baseline.
func (s *session) baselineIsPlain() bool {
	runs := s.Stage(record.Baseline)
	if len(runs) != 2 || max(s.Plan.BaselineRuns, s.Plan.Repeats) > 2 {
		return false
	}
	return !slices.ContainsFunc(append(s.Plan.Metrics(), trial.RSS), func(metric string) bool {
		values := record.Values(runs, metric)
		if len(values) < 2 {
			return true
		}
		gap := math.Abs(values[0] - values[1])
		return gap > agreement*math.Abs(values[1]) && (metric != trial.RSS || gap > rssJitter)
	})
}

// rescuable reports whether a baseline run with that status still teaches something.
func rescuable(status trial.Status) bool {
	return status == trial.OK || status == trial.OutOfMemory || status == trial.Overloaded
}

// baselineError explains a baseline run that nothing can be compared with. One that ran out of memory or fell
// behind its load is not such a run: it turns the job into a rescue.
func (s *session) baselineError(r record.Run) error {
	result := r.Result
	if rescuable(result.Status) || result.Status == trial.Invalid && s.invalid(r.Stage) <= mostInvalid {
		return nil
	}
	for _, name := range s.Plan.Metrics() {
		_, reported := result.Metrics[name]
		defined := slices.ContainsFunc(s.Plan.Target.Metrics, func(m trial.Metric) bool { return m.Name == name })
		switch {
		case reported || defined || result.Status != trial.BadMetric:
		case name == trial.Throttled:
			return hint.Usage(hint.With(fmt.Errorf("a run has no metric %s without a CPU quota of its own", name), "set one with --cpus"))
		case result.Cases != nil:
			return hint.Usage(unknownMetric(name, slices.Collect(maps.Keys(result.Metrics))))
		}
	}
	text := "the baseline failed: " + result.Reason
	if output := strings.TrimRight(result.Output, "\n"); output != "" {
		text += "\n    " + strings.ReplaceAll(output, "\n", "\n    ")
	}
	err := fmt.Errorf("%s", text)
	switch {
	case result.Status == trial.TimedOut && s.Plan.Target.Service != nil && strings.Contains(result.Reason, "not ready"):
		err = hint.With(err, "check that the server listens where --url says; if it is only slow to start, raise --ready-timeout")
	case result.Status == trial.TimedOut && r.Result.Wall < s.Plan.Timeout || result.Status == trial.TimedOut && s.Plan.Timeout == 0:
		return hint.With(err, "raise --budget, or give the program less work: an experiment takes tens of runs")
	case result.Status == trial.TimedOut:
		return hint.With(err, "raise --timeout, or give the program less work")
	case result.Status == trial.BadMetric && strings.Contains(result.Reason, "stdout"):
		err = hint.With(err, "a metric is the first group of its pattern's last match on stdout, and must be a number")
	case result.Status == trial.WrongOutput && s.Plan.Target.SameOutput && s.Plan.Target.Check == "":
		return hint.With(err, "the output changes from run to run, so test it with --check COMMAND instead of --same-output")
	}
	// Where a shell line is at fault, running the program alone would show nothing wrong.
	t := s.Plan.Target
	for what, line := range map[string]string{"the prepare command": t.Prepare, "the clean-up command": t.Cleanup, "the check": t.Check} {
		if line != "" && strings.HasPrefix(result.Reason, what+" ") {
			return hint.With(err, "make this work first: %s", line)
		}
	}
	return hint.With(err, "see it for yourself: %s", s.Plan.Target.Repeat(s.Host.Runtime.With(r.Settings)))
}

func (s *session) learn() error {
	f := facts{}
	for _, r := range s.Stage(record.Baseline) {
		if !rescuable(r.Result.Status) {
			continue // from an earlier sitting, which stopped for it
		}
		f.runs = append(f.runs, r)
		f.slowest, f.rss = max(f.slowest, r.Result.Wall), max(f.rss, r.Result.Metrics[trial.RSS])
		f.goVersion = cmp.Or(r.Result.GoVersion, f.goVersion)
		f.killed = f.killed || r.Result.Status == trial.OutOfMemory
		if r.Result.GC != nil && (f.gc == nil || r.Result.Status == trial.OK) {
			f.gc = r.Result.GC
		}
	}
	if len(f.runs) == 0 {
		return cmp.Or(s.baselineError(s.Stage(record.Baseline)[0]), errors.New("the baseline gave no valid sample"))
	}
	if times := record.Values(f.runs, trial.Time); !f.killed && len(times) > 2 && s.timed() && times[0] > coldFactor*slices.Max(times[1:]) {
		advice := "--warmup 1 avoids that"
		if s.Plan.Warmup > 0 {
			advice = fmt.Sprintf("a --warmup above %d may avoid that", s.Plan.Warmup)
		}
		s.warn("cold", "The first run was %.1f times slower than the next ones and is left out; %s.", times[0]/stats.GeoMean(times[1:]), advice)
		f.runs = f.runs[1:]
	}
	if overloaded(f.runs) == "" && overloaded(slices.DeleteFunc(slices.Clone(f.runs), succeeded)) != "" {
		s.warn("behind", "The baseline fell behind the rate in one of its runs, so the server is close to saturation or the machine is busy.")
	}
	s.base = f
	s.learnCollector()
	s.base.broken = cmp.Or(overloaded(f.runs), s.breach(f.runs, s.bounds()))
	return s.checkUnits()
}

func succeeded(r record.Run) bool { return r.Result.Status == trial.OK }

// timed reports whether the objective is one of the times that a cold cache or a short run distorts.
func (s *session) timed() bool {
	return slices.Contains([]string{trial.Time, trial.CPU, trial.SecPerOp}, s.Plan.Objective.Metric)
}

// checkUnits refuses a bound such as 20ms on a metric that is printed as a size.
func (s *session) checkUnits() error {
	for _, c := range s.Plan.Constraints {
		if unit := s.Unit(c.Metric); unit != space.Number && c.Unit != space.Number && unit != c.Unit {
			return hint.Usage(hint.With(fmt.Errorf("%s is in %s, but %s is in %s", c, c.Unit, c.Metric, unit),
				"write the bound in the metric's own unit"))
		}
	}
	return nil
}

// breach says how runs of one setting fail absolute constraints, or returns "" if they hold.
func (s *session) breach(runs []record.Run, constraints []trial.Constraint) string {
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
func (s *session) hardBreach(runs []record.Run, constraints []trial.Constraint) string {
	for _, r := range runs {
		if r.Result.Status == trial.OutOfMemory {
			return "ran out of memory (" + r.Result.Reason + ")"
		}
	}
	for _, c := range constraints {
		if values := record.Values(runs, c.Metric); c.PerRun() && len(values) > 0 && !c.Holds(slices.Max(values)) {
			predicted := slices.ContainsFunc(runs, func(r record.Run) bool { return r.Result.Window != nil && r.Result.Window.Predicted })
			return s.describeBreach(c, slices.Max(values)) + map[bool]string{true: " (a prediction)"}[predicted]
		}
	}
	return ""
}

func (s *session) describeBreach(c trial.Constraint, value float64) string {
	return fmt.Sprintf("breaks %s with %s", c, s.Unit(c.Metric).Format(value))
}
