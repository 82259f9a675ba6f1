package main

import (
	"context"
	"fmt"
	"log"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// misleading is a machine on which the candidate takes half the time in the search, whatever the truth. Every experiment
// then comes to a confirmation.
type misleading struct{ *simulate.Runner }

func (m misleading) Run(ctx context.Context, spec trial.Spec) (trial.Result, error) {
	result, err := m.Runner.Run(ctx, spec)
	if err == nil && spec.Trace && spec.Settings["MODE"] == "b" {
		result.Metrics[trial.Time] = 0.5
	}
	return result, err
}

// countVerdicts prints how often a candidate is recommended, for some true ratios on the three inputs.
func countVerdicts() {
	fmt.Println("true ratios       improved  inconclusive  pairs")
	for _, ratios := range [][]float64{{1, 1, 1}, {0.5, 1.05, 0.5}, {0.5, 1.1, 0.5}, {0.8, 1, 0.8}, {0.9, 0.9, 0.9}} {
		counts, pairs, n := map[record.Verdict]float64{}, 0, float64(*seeds)
		for seed := range uint64(*seeds) {
			e := confirm(ratios, seed)
			counts[e.Outcome.Verdict]++
			pairs += len(e.Confirmation()) / 2
		}
		fmt.Printf("%-17s %7.1f%% %12.1f%% %6.0f\n", fmt.Sprint(ratios), 100*counts[record.Improved]/n, 100*counts[record.Inconclusive]/n, float64(pairs)/n)
	}
}

func confirm(ratios []float64, seed uint64) *record.Experiment {
	var inputs []*simulate.Problem
	for _, ratio := range ratios {
		inputs = append(inputs, &simulate.Problem{
			Knobs: space.Space{{Name: "MODE", Kind: space.Word, Values: []string{"b"}, Baseline: "a"}},
			CPUs:  2, Cap: space.GiB, Noise: simulate.Noise(*noise, 0.4, seed),
			Truth: func(s space.Settings) simulate.Truth {
				return simulate.Truth{Seconds: map[string]float64{"a": 1, "b": ratio}[s["MODE"]], RSS: 20 * space.MiB}
			},
		})
	}
	p := simulate.Each(inputs...)
	e, machine := p.Experiment(2*len(inputs), seed), misleading{&simulate.Runner{Problem: p}}
	e.Plan.Confirm = tune.DefaultConfirm
	if err := simulate.StudyOn(context.Background(), e, tune.Kind, machine, loop.Hooks{Now: machine.Now}); err != nil {
		log.Fatal(err)
	}
	return e
}
