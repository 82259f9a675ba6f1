package sweep_test

import (
	"context"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

func noEnv(string) string { return "" }

// unlaid returns a plan for time with these knobs, and no cells yet.
func unlaid(t *testing.T, knobs ...string) record.Plan {
	t.Helper()
	p := record.Plan{Target: trial.Target{Command: []string{"app"}}, Objective: trial.Objective{Metric: trial.Time}, Warmup: 1, Sweep: &record.Sweep{}}
	for _, text := range knobs {
		k, err := space.ParseKnob(text)
		if err != nil {
			t.Fatal(err)
		}
		p.Knobs = append(p.Knobs, k)
	}
	return p
}

// planned returns a sweep of so many rounds on a host with 64 CPUs.
func planned(t *testing.T, rounds int, knobs ...string) *record.Experiment {
	t.Helper()
	e := &record.Experiment{Plan: unlaid(t, knobs...), Host: record.Host{CPUs: 64}}
	e.Plan.Runs = rounds
	if err := sweep.LayOut(&e.Plan, e.Host, nil, nil, noEnv); err != nil {
		t.Fatal(err)
	}
	return e
}

// A fake is a runner whose runs take no time but that of its own clock.
type fake struct {
	seconds func(space.Settings) float64
	noise   func(run int) float64
	// spoil may change a result.
	spoil   func(trial.Spec, *trial.Result)
	specs   []trial.Spec
	elapsed time.Duration
	said    []string
}

func newFake(noise float64, seed int, seconds func(space.Settings) float64) *fake {
	return &fake{seconds: seconds, noise: simulate.Noise(noise, 0.5, uint64(seed))}
}

func (f *fake) Run(_ context.Context, spec trial.Spec) (trial.Result, error) {
	seconds := f.seconds(spec.Settings) * math.Exp(f.noise(len(f.specs)))
	wall := time.Duration(seconds * float64(time.Second))
	r := trial.Result{Status: trial.OK, Wall: wall, CPU: wall, System: wall / 4, Metrics: map[string]float64{trial.Time: seconds, trial.RSS: 10 * space.MiB}}
	if spec.Timeout > 0 && wall > spec.Timeout {
		r.Status, r.Wall = trial.TimedOut, spec.Timeout
	}
	if f.spoil != nil {
		f.spoil(spec, &r)
	}
	f.specs, f.elapsed = append(f.specs, spec), f.elapsed+r.Wall
	return r, nil
}

func (f *fake) hooks() loop.Hooks {
	return loop.Hooks{
		Now: func() time.Time { return time.Unix(0, 0).Add(f.elapsed) },
		Say: func(m study.Message) { f.said = append(f.said, m.Text) },
	}
}

func (f *fake) sweep(t *testing.T, e *record.Experiment) *sweep.Analysis {
	t.Helper()
	if err := simulate.StudyOn(t.Context(), e, sweep.Kind, f, f.hooks()); err != nil {
		t.Fatal(err)
	}
	return sweep.Analyze(e)
}

func flat(space.Settings) float64 { return 1 }

// valueOf makes a run take as many seconds as a knob says.
func valueOf(name string) func(space.Settings) float64 {
	return func(s space.Settings) float64 { n, _ := strconv.ParseFloat(s[name], 64); return n }
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-6*math.Abs(want) }
