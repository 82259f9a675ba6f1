// Package compare is the study that tells whether a new version of a program is slower than an old one.
//
// Each case begins with plain pairs. Where those show that it is safe, it goes on with a sharper
// [trial.Pairing], and a plain pair now and then to check that by (obstacle.go and check.go). A case
// gets runs until an early look settles it, or the time is up (schedule.go). [Analyze] draws the
// conclusion from the runs (analyze.go and judge.go).
package compare

import (
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Layouts is how many code layouts each program is given, if its links are quick enough.
const Layouts = 16

// Without --timeout, a run counts as hung after hangFactor times as long as its case's slowest one,
// plus hangGrace. The new side's first run may be slower by any factor, and so gets firstGrace. One
// that uses no CPU for idleFactor times that length, plus idleGrace, is ended sooner.
const (
	hangFactor = 100
	hangGrace  = 2 * time.Minute
	firstGrace = time.Hour
	idleFactor = 10
	idleGrace  = 30 * time.Second
)

// keptOutputs is how many plain runs of each side keep what they printed or answered.
const keptOutputs = 3

// Kind registers the study with the engine.
var Kind = study.Kind{
	Name:     "comparison",
	Matches:  func(p record.Plan) bool { return p.Study() == record.CompareStudy },
	Validate: func(p record.Plan) error { return hint.Usage(study.ValidatePlan(p)) },
	New:      func(s *study.State) study.Study { return &comparer{s, map[int]*history{}} },
	Extend:   extend,
}

type comparer struct {
	*study.State
	// past holds the history of each case that has had no run since it was last asked for.
	past map[int]*history
}

func (c *comparer) history(index int) *history {
	if c.past[index] == nil {
		c.past[index] = newHistory(c.Experiment, index)
	}
	return c.past[index]
}

// Spec implements [study.Study].
func (c *comparer) Spec(r record.Run) trial.Spec {
	h := c.history(r.Case)
	spec := trial.Spec{Limits: c.Plan.Limits, Timeout: c.Plan.Timeout, Ceiling: c.Host.FreeMemory, Pairing: r.Pairing}
	spec.Target, spec.Settings = c.Plan.SideTrial(r)
	switch service := spec.Target.Service; {
	case r.Pairing == trial.InTurns:
		spec.Ceiling /= 2
	case service != nil:
		s := *service
		if r.Pairing == trial.ShortRounds {
			s.Warmup, s.Duration = s.Warmup/shortWindows, s.Duration/shortWindows
		}
		s.MaxDuration = s.Duration
		spec.Target.Service, spec.Trace = &s, h.plain.len() < evidencePairs
	case r.Pairing == trial.ShortRounds:
		spec.Target.Benchmark.Cases[0].Iterations = h.shortRound()
	case h.sharper() == trial.InTurns && c.Fleet.Turns && h.runs.Obstacle() == "":
		spec.Observe, spec.Trace = true, r.Stage == record.Warmup
	}
	if spec.Timeout == 0 && spec.Target.Benchmark != nil {
		spec.Idle = trial.FirstIdle
	}
	if spec.Timeout == 0 && h.slowest > 0 && spec.Target.Service == nil {
		spec.Timeout, spec.Idle = hangFactor*h.slowest+hangGrace, idleFactor*h.slowest+idleGrace
		if !slices.ContainsFunc(h.runs, func(past *record.Run) bool { return past.Candidate }) {
			spec.Timeout += firstGrace
		}
	}
	return spec
}

// Accept implements [study.Study].
func (c *comparer) Accept(batches []study.Ended) error {
	for _, b := range batches {
		if len(b.Ran) == 0 {
			continue
		}
		index := b.Ran[0].Case
		before, obstacle := c.history(index), record.Obstacle("")
		kept := map[bool]int{false: len(before.outputs(false)), true: len(before.outputs(true))}
		for _, r := range b.Ran {
			c.Check(&r, nil)
			if r.Pairing != trial.Plain && before.misbehaved(&r) {
				obstacle = record.Misbehaves
			}
			if r.Pairing != trial.Plain || kept[r.Candidate] >= keptOutputs {
				r.Result.Printed, r.Result.Answers = nil, nil
			} else if r.Succeeded() {
				kept[r.Candidate]++
			}
			c.Add(r)
		}
		if before.runs.Obstacle() == "" {
			if obstacle == "" {
				obstacle = newHistory(c.Experiment, index).findObstacle(c.Fleet)
			}
			c.Runs[len(c.Runs)-1].Obstacle = obstacle
		}
		delete(c.past, index)
	}
	return nil
}

// Conclude implements [study.Study].
func (c *comparer) Conclude(interrupted bool) *record.Outcome {
	found := analyze(c.Experiment, !interrupted)
	return &record.Outcome{
		Verdict: found.Verdict, Ratio: found.Ratio, Metric: found.Metric, Interrupted: interrupted, Constraints: c.Plan.Constraints,
	}
}
