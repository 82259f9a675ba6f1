package tune_test

import (
	"context"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// Thousands of simulated experiments make much garbage on a small heap.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}

// A rig is an experiment on a simulated command, and the runner that stands in for the machine.
type rig struct {
	*record.Experiment
	machine *simulate.Runner
	specs   []trial.Spec
	// alter, if set, changes each result before the experiment sees it.
	alter func(trial.Spec, *trial.Result)
}

func newRig(p *simulate.Problem, seed uint64) *rig {
	r := &rig{Experiment: p.Experiment(20, seed), machine: &simulate.Runner{Problem: p}}
	r.Plan.Confirm, r.Plan.Constraints = tune.DefaultConfirm, nil
	return r
}

// modes is a command whose knob MODE is a, b or c, which take 1, b and c seconds, with 20 MiB of RSS, and drifting noise.
func modes(noise float64, seed uint64, b, c float64) *rig {
	r := newRig(&simulate.Problem{
		Knobs: space.Space{{Name: "MODE", Kind: space.Word, Values: []string{"a", "b", "c"}, Baseline: "a"}},
		CPUs:  2, Noise: simulate.Noise(noise, 0.45, seed),
		Truth: func(s space.Settings) simulate.Truth {
			return simulate.Truth{Seconds: map[string]float64{"a": 1, "b": b, "c": c}[s["MODE"]], RSS: 20 * space.MiB}
		},
	}, seed)
	r.Plan.Runs = 8
	return r
}

// garbage is a Go program that keeps so many MiB live, and spends much of its time collecting.
func garbage(live float64) simulate.Program {
	return simulate.Program{
		CPUs: 2, Work: 1, Serial: 0.1, Sibling: 1, Live: live, Allocated: 60 * live, Outside: 5, Ramp: 0.01,
		Mark: 0.02 / live, Fault: 1e-4, Pause: 1e-5, CacheSize: 32,
	}
}

// automatic tunes such a program with no knobs named.
func automatic(p simulate.Program) *rig {
	r := newRig(&simulate.Problem{CPUs: p.CPUs, Truth: p.Truth(), Noise: simulate.Noise(0.03, 0.45, 1)}, 1)
	r.Program.GoVersion = "go1.26.0"
	return r
}

func (r *rig) Run(ctx context.Context, spec trial.Spec) (trial.Result, error) {
	result, err := r.machine.Run(ctx, spec)
	if r.specs = append(r.specs, spec); err == nil && r.alter != nil {
		r.alter(spec, &result)
	}
	return result, err
}

func (r *rig) try(ctx context.Context, save func() error) error {
	return simulate.StudyOn(ctx, r.Experiment, tune.Kind, r, loop.Hooks{Now: r.machine.Now, Save: save})
}

func (r *rig) finish(t *testing.T) *record.Outcome {
	t.Helper()
	if err := r.try(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	return r.Outcome
}

func (r *rig) require(t *testing.T, text string) {
	t.Helper()
	c, err := trial.ParseConstraint(text)
	if err != nil {
		t.Fatal(err)
	}
	r.Plan.Constraints = append(r.Plan.Constraints, c)
}

func (r *rig) warned(text string) bool {
	return slices.ContainsFunc(r.Outcome.Warnings, func(w string) bool { return strings.Contains(w, text) })
}
