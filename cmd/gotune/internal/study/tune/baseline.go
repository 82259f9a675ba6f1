package tune

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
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

// scheduleBaseline queues the warm-ups and the baseline's runs, and reports whether they have all ended.
func (t *tuner) scheduleBaseline() (done bool) {
	if len(t.Stage(record.Search, record.Confirm))+len(t.InFlight(record.Search, record.Confirm)) > 0 {
		return true
	}
	for _, in := range t.inputs {
		t.scheduleBaselineOn(in)
	}
	return len(t.Pending) == 0
}

func (t *tuner) scheduleBaselineOn(in *subject) {
	ran := func(stage record.Stage) int { return len(in.Stage(stage)) - countInvalid(in.Stage(stage)) } // invalid ones are taken again
	needsWarmup := !t.Fleet.Disposable && ran(record.Warmup) < t.Plan.Warmup && len(in.Stage(record.Baseline)) == 0
	if needsWarmup && t.Room() > 0 && t.budget.affords(record.Warmup, 1) {
		t.queue.launch(in.baselineRun(record.Warmup))
		return
	}
	// One run on each parallel machine costs no more time, and shows how the machines differ.
	wanted := max(baselineRuns(t.Plan), min(t.Fleet.Parallel, t.Plan.Runs/usualRounds)/len(t.inputs))
	missing := wanted - ran(record.Baseline) - len(in.InFlight(record.Baseline))
	for missing > 0 && t.Room() > 0 && !in.baselineIsPlain() {
		n := min(t.Share(missing*(len(t.inputs)-in.input)), missing, t.FullBatch())
		if ran(record.Baseline) > 0 && !t.budget.affordsBatch(record.Baseline, n) {
			break
		}
		t.queue.launch(slices.Repeat([]record.Run{in.baselineRun(record.Baseline)}, n)...)
		missing -= n
	}
}

// baselineIsPlain reports whether two runs have shown all that a third would: the first was not cold, and they agree on
// what the constraints go by. The search can always come back to the baseline.
func (s *subject) baselineIsPlain() bool {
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

// learnBaseline sets the facts from the baseline's runs.
func (s *subject) learnBaseline() error {
	if s.Fleet.Disposable && slices.ContainsFunc(s.Stage(record.Baseline), func(r record.Run) bool { return r.Result.OOMKills > 0 }) {
		s.warn("agent", "gotune's agent takes some MiB of the container's memory, so a baseline that only just fits without it is killed here.")
	}
	f := facts{}
	for _, r := range s.Stage(record.Baseline) {
		if !rescuable(r.Result.Status) {
			continue // an earlier process stopped for it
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
	if overloaded(f.runs) == "" && overloaded(slices.DeleteFunc(slices.Clone(f.runs), record.Run.Succeeded)) != "" {
		s.warn("behind", "The baseline fell behind the rate in one of its runs, so the server is close to saturation or the machine is busy.")
	}
	s.base = f
	s.learnCollector()
	for _, c := range s.constraints() {
		if _, applies := s.bound(c); !applies {
			s.warn("relative "+c.Metric, "%s is not applied, since the baseline never finished.", c)
		}
	}
	s.base.broken = cmp.Or(overloaded(f.runs), s.breach(f.runs, s.bounds()))
	return s.checkUnits()
}

// checkUnits refuses a bound such as 20ms on a metric that is printed as a size.
func (s *subject) checkUnits() error {
	for _, c := range s.Plan.Constraints {
		if unit := s.Unit(c.Metric); unit != space.Number && c.Unit != space.Number && unit != c.Unit {
			return hint.Usage(hint.With(fmt.Errorf("%s is in %s, but %s is in %s", c, c.Unit, c.Metric, unit),
				"write the bound in the metric's own unit"))
		}
	}
	return nil
}
