package loop_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

func TestNoRunChangesThePlan(t *testing.T) {
	problem := func(node int) *simulate.Problem {
		return &simulate.Problem{
			Knobs: space.Space{{Name: "MODE", Kind: space.Word, Values: []string{"a", "b"}, Baseline: "a"}},
			CPUs:  2, Cap: space.GiB, Noise: simulate.Noise(0.01, 0, uint64(node)),
			Truth: func(s space.Settings) simulate.Truth {
				return simulate.Truth{Seconds: map[string]float64{"a": 1, "b": 0.5}[s["MODE"]], RSS: space.MiB}
			},
		}
	}
	for _, kind := range []study.Kind{tune.Kind, sweep.Kind} {
		runner, cluster := &simulate.Runner{Problem: problem(0)}, simulate.NewCluster(3, 0.5, 1, problem)
		for _, fleet := range []backend.Fleet{backend.Serial(runner, runner.Now), cluster} {
			e := problem(0).Experiment(0, 1)
			e.Plan.Confirm = tune.DefaultConfirm
			if kind.Resolve != nil {
				e.Plan = kind.Resolve(e)
			} else {
				e.Plan.Sweep = &record.Sweep{}
				if err := sweep.LayOut(&e.Plan, e.Host, nil, nil, func(string) string { return "" }); err != nil {
					t.Fatal(err)
				}
			}
			before, _ := json.Marshal(e.Plan)
			err := loop.Run(t.Context(), e, kind, fleet, loop.Hooks{})
			if after, _ := json.Marshal(e.Plan); err != nil || !bytes.Equal(before, after) {
				t.Errorf("%s on %T: %v, and the plan\n%s became\n%s", kind.Name, fleet, err, before, after)
			}
			if settles := kind.Resolve != nil && fleet != cluster; settles && e.SettledAt == 0 {
				t.Error("the search did not settle, which is what a plan is most likely to be changed for")
			}
		}
	}
}
