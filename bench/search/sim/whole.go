package main

import (
	"context"
	"fmt"
	"log"
	"maps"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// A tally holds, for whole experiments, what each cost and what it left the user with.
type tally struct{ searched, confirmed, time, regret, lost, idle []float64 }

// A way is what the user of a whole experiment asks for, beyond the defaults.
type way struct {
	// patient gives --runs at its default, so that the search does not settle, and cut gives --cut-short.
	patient, cut bool
}

// add runs a whole experiment on one input, as with --growth 1.
func (t *tally) add(p *simulate.Problem, seed int, w way) {
	e := p.Experiment(0, uint64(seed+1))
	e.Plan.Target.Metrics, e.Plan.Confirm = nil, tune.DefaultConfirm
	base := p.Truth(p.Knobs.Baseline()).Seconds
	e.Plan.CutShort = w.cut
	if w.patient {
		e.Plan.Runs = tune.DefaultRuns(e.Plan, len(p.Knobs))
	}
	machine := &simulate.Runner{Problem: p}
	if err := simulate.StudyOn(context.Background(), e, tune.Kind, machine, loop.Hooks{}); err != nil {
		log.Fatal(err)
	}
	deployed := p.Regret(nil)
	if e.Outcome.Verdict.Recommends() {
		deployed = p.Regret(e.Outcome.Candidate)
	}
	confirmed := len(e.Runs) - e.SearchRuns()
	t.searched, t.confirmed = append(t.searched, float64(len(e.Runs)-confirmed)), append(t.confirmed, float64(confirmed))
	t.time = append(t.time, machine.Elapsed.Seconds()/base)
	t.regret, t.lost = append(t.regret, p.Regret(e.Outcome.Candidate)), append(t.lost, deployed)
	t.idle = append(t.idle, idleChanges(p, e.Outcome.Candidate))
}

// idleChanges counts the changes that could be undone at no loss.
func idleChanges(p *simulate.Problem, changes space.Settings) (n float64) {
	for name := range changes {
		fewer := maps.Clone(changes)
		if delete(fewer, name); p.Regret(fewer) <= p.Regret(changes) {
			n++
		}
	}
	return n
}

func (t *tally) String() string {
	percent := func(shares []float64) string {
		mean, deviation := stat.MeanStdDev(shares, nil)
		return fmt.Sprintf("%.2f%% ± %.2f", 100*mean, 100*stat.StdErr(deviation, float64(len(shares))))
	}
	return fmt.Sprintf("%d experiments: %.1f runs to search and %.1f to confirm, in the time of %.1f baseline runs; regret %s of the pick, %s of what is deployed; %.2f idle changes",
		len(t.time), stat.Mean(t.searched, nil), stat.Mean(t.confirmed, nil), stat.Mean(t.time, nil), percent(t.regret), percent(t.lost), stat.Mean(t.idle, nil))
}
