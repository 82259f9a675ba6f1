package bench

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// A Survey finds out what a built test binary holds, for one side of a comparison. Unlike [Target.Prepare] it goes on
// past a benchmark that fails.
type Survey struct{ c calibration }

// NewSurvey returns a survey of the test binary that is t's command.
func NewSurvey(t trial.Target, o target.Options) Survey {
	c := calibration{Prepared: &target.Prepared{Target: t}, Options: o}
	if o.Timeout == 0 {
		c.idle = trial.FirstIdle
	}
	return Survey{c}
}

// CheckPattern finds the mistakes in how t names its benchmarks.
func CheckPattern(t trial.Target) error { return hint.Usage(checkBenchmark(t)) }

// Find returns the benchmarks that match and give a result, and the top-level ones that fail.
func (s Survey) Find(ctx context.Context, box *sandbox.Sandbox) (names, failing []string, err error) {
	all, failure := s.c.try(ctx)
	if failure == nil || all.Status == "" { // with no status it is gotune that failed
		return slices.Sorted(maps.Keys(all.Cases)), nil, failure
	}
	// A panic ends the process, so each function is tried in one of its own.
	functions, err := s.c.listBenchmarks(ctx, box)
	if err != nil {
		return nil, nil, err
	}
	b := *s.c.Target.Benchmark
	for _, name := range functions {
		if b.Pattern = narrow(s.c.Target.Benchmark.Pattern, name); b.Pattern == "" {
			continue
		}
		one := s.c.Target
		one.Benchmark = &b
		r, err := NewSurvey(one, s.c.Options).c.try(ctx)
		if err != nil && r.Status == "" {
			return nil, nil, err
		} else if err != nil {
			failing = append(failing, name)
		}
		names = append(names, slices.Sorted(maps.Keys(r.Cases))...)
	}
	if len(failing) == 0 && len(names) == 0 {
		return nil, nil, failure // it dies before any benchmark begins
	}
	return names, failing, nil
}

// HasFunction reports whether the binary lists a top-level benchmark that matches.
func (s Survey) HasFunction(ctx context.Context, box *sandbox.Sandbox) bool {
	functions, _ := s.c.listBenchmarks(ctx, box) // one that cannot be run lists none
	top, err := topLevel(s.c.Target.Benchmark.Pattern)
	return err == nil && slices.ContainsFunc(functions, top.MatchString)
}

// NoMatch says why [Survey.Find] found nothing, and what there is to choose from.
func (s Survey) NoMatch(ctx context.Context) error { return s.c.noMatch(ctx) }

// Iterations returns how many of a benchmark's both sides are to run, so that the slower takes about so long. If one
// fails, that is 1. It also returns the share of the old side's time that is then a one-off cost.
func Iterations(ctx context.Context, before, after Survey, name string, round time.Duration) (n int, oneOff float64) {
	old, err := before.c.estimate(ctx, name, round.Seconds())
	if err != nil {
		return 1, 0
	}
	changed, err := after.c.estimate(ctx, name, round.Seconds())
	if err != nil {
		return 1, 0
	}
	iterations := before.c.iterations(round.Seconds(), old, changed)
	return int(iterations), old.oneOff / (old.oneOff + iterations*old.seconds)
}
