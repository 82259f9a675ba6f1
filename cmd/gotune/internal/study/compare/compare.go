// Package compare is the study that tells whether a new version of a program is slower than an old one. It runs
// pairs of both sides, and [Analyze] draws the conclusion from them.
package compare

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Layouts is how many code layouts each program is given, if its links are quick enough.
const Layouts = 8

const defaultPairs = 24

// Kind registers the study with the engine.
var Kind = study.Kind{
	Name:     "comparison",
	Matches:  func(p record.Plan) bool { return p.Study() == record.CompareStudy },
	Validate: func(p record.Plan) error { return hint.Usage(study.ValidatePlan(p)) },
	New:      func(s *study.State) study.Study { return &comparer{s} },
	Extend:   extend,
}

type comparer struct{ *study.State }

// all returns the runs of the whole comparison, in order.
func (c *comparer) all() (runs []record.Run) {
	plan, random := c.Plan.Comparison, rand.New(rand.NewPCG(c.Plan.Seed, 0))
	for pair := range cmp.Or(c.Plan.Runs, defaultPairs) {
		for i, each := range plan.Cases {
			if each.Only != "" {
				continue
			}
			newFirst := random.IntN(2) == 0
			for _, isNew := range []bool{newFirst, !newFirst} {
				r := record.Run{Stage: record.Paired, Case: i, Pair: pair + 1, Layout: pair % plan.Layouts, Candidate: isNew}
				_, r.Settings = c.Plan.SideTrial(r)
				runs = append(runs, r)
			}
		}
	}
	return runs
}

// Schedule implements [study.Study].
func (c *comparer) Schedule(context.Context) error {
	failed := slices.ContainsFunc(c.Runs, func(r record.Run) bool { return !r.Succeeded() })
	if len(c.Pending) == 0 && !failed && (c.Plan.Budget == 0 || c.BudgetLeft() > 0) {
		rest := c.all()[len(c.Runs):]
		c.Launch(rest[:min(len(rest), c.FullBatch())], "")
	}
	return nil
}

// Spec implements [study.Study].
func (c *comparer) Spec(r record.Run) trial.Spec {
	spec := trial.Spec{Limits: c.Plan.Limits, Timeout: c.Plan.Timeout, Ceiling: c.Host.FreeMemory}
	spec.Target, spec.Settings = c.Plan.SideTrial(r)
	return spec
}

// Progress implements [study.Study].
func (c *comparer) Progress(r record.Run) study.Progress {
	return study.Progress{Stage: r.Stage, Done: len(c.Runs), Most: len(c.all())}
}

// Accept implements [study.Study].
func (c *comparer) Accept(batches []study.Ended) error {
	for _, b := range batches {
		for _, r := range b.Ran {
			c.Check(&r, nil)
			c.Add(r)
		}
	}
	return nil
}

// Conclude implements [study.Study].
func (c *comparer) Conclude(interrupted bool) *record.Outcome {
	found := Analyze(c.Experiment)
	return &record.Outcome{Verdict: found.Verdict, Ratio: found.Ratio, Interrupted: interrupted, Constraints: c.Plan.Constraints}
}
