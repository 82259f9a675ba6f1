package search

import (
	"context"
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// A loop drives a strategy against a simulated program.
type loop struct {
	Problem
	runner  *simulate.Runner
	history []Observation
	// alter, if set, changes each result before the search sees it.
	alter func(space.Settings, *trial.Result)
}

func newLoop(p *simulate.Problem, runs int) *loop {
	return &loop{runner: &simulate.Runner{Problem: p}, Problem: Problem{
		Space: p.Knobs, Objective: trial.Objective{Metric: trial.Time}, Seed: 1, Runs: runs,
		Constraints: []trial.Constraint{{Metric: trial.RSS, Bound: p.Cap}},
		Runtime:     Runtime{Percent: 100, Procs: float64(p.CPUs), Limit: math.Inf(1)}, CPUs: float64(p.CPUs),
	}}
}

func (l *loop) run(s space.Settings) {
	result, _ := l.runner.Run(context.Background(), trial.Spec{Settings: s, Trace: true})
	if l.alter != nil {
		l.alter(s, &result)
	}
	l.history = append(l.history, Observation{Settings: s, Result: result})
}

// search runs the baseline three times, and then what the strategy asks for, up to so many runs in all.
func (l *loop) search(s Strategy, runs int) {
	for len(l.history) < runs {
		next := l.Space.Baseline()
		if len(l.history) >= 3 {
			if next = s.Next(l.history, nil); next == nil {
				return
			}
		}
		l.run(next)
	}
}

// best runs the whole Bayesian search and returns its pick.
func (l *loop) best() Choice {
	l.search(bayes{l.Problem}, l.Runs)
	return Pick(l.Problem, l.history)
}
