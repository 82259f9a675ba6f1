// Package simulate stands in for real programs, so that searches and verdicts can be tested and compared without
// waiting: recorded surfaces, and families of made-up programs whose best setting is known.
package simulate

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Truth is what a program does under one setting, free of noise.
type Truth struct {
	Seconds, RSS float64
	GC           *gctrace.Summary
}

// A Problem is a program to tune for time, within a cap on RSS.
type Problem struct {
	Knobs space.Space
	CPUs  int
	Cap   float64
	// Best and Worst are the least seconds within the cap, and the most of any setting.
	Best, Worst float64
	Truth       func(space.Settings) Truth
	// Noise returns what is added to the log of the time in the run with that index.
	Noise func(run int) float64
	// Inputs is set by [Each]. Size is that of a problem which is one of them, if it has one.
	Inputs []*Problem
	Size   float64
}

// Regret returns how much slower than the best the baseline is with these changes. Above the cap it counts as the
// worst setting.
func (p *Problem) Regret(changes space.Settings) float64 {
	t := p.Truth(p.Knobs.Baseline().With(changes))
	if t.RSS > p.Cap {
		return p.Worst/p.Best - 1
	}
	return t.Seconds/p.Best - 1
}

// Experiment returns a new experiment on p, with no confirmation.
func (p *Problem) Experiment(runs int, seed uint64) *record.Experiment {
	e := &record.Experiment{
		ID: "simulated", Host: record.Host{CPUs: p.CPUs},
		Plan: record.Plan{
			// Time is a metric that it prints, so nothing is taken from the simulation's own speed.
			Target: trial.Target{Command: []string{"simulated"}, Metrics: []trial.Metric{{Name: trial.Time}}},
			Knobs:  p.Knobs, Objective: trial.Objective{Metric: trial.Time}, Runs: runs, Seed: seed, Search: "bayes",
			Constraints: []trial.Constraint{{Metric: trial.RSS, Bound: p.Cap, Unit: space.Bytes}},
		},
	}
	p.addInputs(&e.Plan)
	return e
}

// A Runner runs a problem's trials at once.
type Runner struct {
	*Problem
	// Runs counts the trials so far, and Elapsed adds up the time that they would have taken.
	Runs    int
	Elapsed time.Duration
}

// Run kills a trial that is above its memory limit or its ceiling, or past its cutoff or time-out, as a real runner would.
func (r *Runner) Run(ctx context.Context, spec trial.Spec) (trial.Result, error) {
	if err := ctx.Err(); err != nil {
		return trial.Result{}, err
	}
	t := r.truthOf(spec)
	result := trial.Result{Status: trial.OK}
	seconds := t.Seconds * math.Exp(r.Noise(r.Runs))
	for _, limit := range []int64{spec.Limits.Memory, spec.Ceiling} {
		if limit > 0 && t.RSS > float64(limit) {
			t.RSS, result.Status, result.Reason = float64(limit), trial.OutOfMemory, "killed at "+space.Bytes.Format(float64(limit))
		}
	}
	if spec.Cutoff > 0 && seconds > spec.Cutoff.Seconds() {
		seconds, result.Status, result.Reason = spec.Cutoff.Seconds(), trial.Outrun, "far behind the best so far"
	}
	if spec.Timeout > 0 && seconds > spec.Timeout.Seconds() {
		seconds, result.Status, result.Reason = spec.Timeout.Seconds(), trial.TimedOut, "timed out"
	}
	result.Wall, result.PeakRSS = time.Duration(seconds*float64(time.Second)), int64(t.RSS)
	result.Metrics = map[string]float64{trial.Time: seconds, trial.RSS: t.RSS}
	if spec.Trace {
		result.GC = t.GC
	}
	r.Runs, r.Elapsed = r.Runs+1, r.Elapsed+result.Wall
	return result, nil
}

// Now is a clock that only trials move.
func (r *Runner) Now() time.Time { return time.Unix(0, 0).Add(r.Elapsed) }

// Noise returns normal noise with that standard deviation, and that correlation between neighbouring runs.
func Noise(deviation, correlation float64, seed uint64) func(run int) float64 {
	source := rand.New(rand.NewPCG(seed, 1))
	drawn := []float64{deviation * source.NormFloat64()}
	return func(run int) float64 {
		for len(drawn) <= run {
			drawn = append(drawn, correlation*drawn[len(drawn)-1]+deviation*math.Sqrt(1-correlation*correlation)*source.NormFloat64())
		}
		return drawn[run]
	}
}

func summarize(lines []string) *gctrace.Summary {
	c := gctrace.NewCollector(io.Discard)
	_, _ = io.WriteString(c, strings.Join(lines, "\n")) // a Collector never fails
	return c.Summary()
}

// mustParse reads knobs, each followed by its baseline value.
func mustParse(texts ...string) space.Space {
	var knobs space.Space
	for i := 0; i < len(texts); i += 2 {
		k, err := space.ParseKnob(texts[i])
		if err != nil {
			panic(err)
		}
		k.Baseline = texts[i+1]
		knobs = append(knobs, k)
	}
	return knobs
}

// logUniform draws a number whose logarithm is evenly spread.
func logUniform(source *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, source.Float64())
}
