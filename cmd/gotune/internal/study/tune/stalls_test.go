package tune_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

func TestAStallInTheSearchIsNotForgotten(t *testing.T) {
	for _, maximize := range []bool{false, true} {
		r, calls := modes(0.01, 1, 0.8, 1.1), 0
		r.Plan.Runs, r.Plan.Objective.Maximize = 20, maximize
		r.alter = func(s trial.Spec, result *trial.Result) {
			if s.Settings["MODE"] == "b" {
				if calls++; calls == 3 {
					result.Metrics[trial.Time] *= 15
				}
			}
			if maximize {
				result.Metrics[trial.Time] = 1 / result.Metrics[trial.Time]
			}
		}
		o := r.finish(t)
		if o.Candidate["MODE"] != "b" || o.Verdict != record.Inconclusive || !r.warned("stalled in 1 of") || o.Ratio.Estimate > 1 == maximize {
			t.Errorf("%+v, %+v", o, o.Ratio)
		}
		if baseline, _ := record.Sides(r.Stage(record.Single)); len(baseline) < 2*r.Plan.Confirm {
			t.Errorf("the baseline had %d more runs to stall in", len(baseline))
		}
	}
}

func TestAStallThatAClearWinWouldMissIsFound(t *testing.T) {
	r, calls := modes(0.01, 1, 0.8, 1.1), 0
	r.alter = func(s trial.Spec, result *trial.Result) {
		if s.Settings["MODE"] == "b" {
			if calls++; calls%25 == 0 {
				result.Metrics[trial.Time] *= 12
			}
		}
	}
	if o := r.finish(t); o.Verdict != record.Inconclusive || len(r.Stage(record.Confirm)) != 12 {
		t.Errorf("%+v after %d runs in pairs", o, len(r.Stage(record.Confirm)))
	}
}

// One stall in 90 runs fits a rate of 1 in 25, at which the setting costs more than it saves.
func TestASingleLateStallLeavesAWinUnproved(t *testing.T) {
	r, calls := modes(0.01, 1, 0.8, 1.1), 0
	r.alter = func(s trial.Spec, result *trial.Result) {
		if s.Settings["MODE"] == "b" {
			if calls++; calls == 80 {
				result.Metrics[trial.Time] *= 12
			}
		}
	}
	if o := r.finish(t); o.Verdict != record.Inconclusive || !r.warned("stalled in 1 of its 80") || o.Ratio.Estimate > 1 || o.Ratio.High < 0.8*1.44 {
		t.Errorf("%+v, %+v", o, o.Ratio)
	}
}

func TestASlowProgramIsWatchedForStallsForAMinuteMore(t *testing.T) {
	r := modes(0.01, 1, 0.8, 1.1)
	truth := r.machine.Truth
	r.machine.Truth = func(s space.Settings) simulate.Truth {
		slow := truth(s)
		slow.Seconds *= 14
		return slow
	}
	o := r.finish(t)
	_, candidate := record.Sides(slices.Concat(r.Stage(record.Confirm), r.Stage(record.Single)))
	if o.Verdict != record.Improved || len(candidate) < r.Plan.Confirm || len(candidate) > r.Plan.Confirm+5 {
		t.Errorf("%s after %d runs of the candidate", o.Verdict, len(candidate))
	}
}

func TestASmallStallOfTheBaselinesDoesNotExcuseLargeOnes(t *testing.T) {
	for seed := range uint64(20) {
		r, random := modes(0.02, seed, 0.8, 1.1), rand.New(rand.NewPCG(seed, 9))
		r.alter = func(s trial.Spec, result *trial.Result) {
			if mode := s.Settings["MODE"]; mode == "b" && random.IntN(5) == 0 {
				result.Metrics[trial.Time] *= 12
			} else if mode == "a" && random.IntN(15) == 0 {
				result.Metrics[trial.Time] *= 4
			}
		}
		o := r.finish(t)
		means := map[string]float64{}
		for _, g := range record.Groups(r.Runs) {
			means[g.Settings["MODE"]] = stat.Mean(record.Values(g.Runs, trial.Time), nil)
		}
		if o.Verdict == record.Improved && means["b"] > means["a"] {
			t.Errorf("seed %d: %+v, at means of %v", seed, o, means)
		}
	}
}

func TestAGainIsFoundWhereBothSidesStallAlike(t *testing.T) {
	const seeds = 60
	found := 0
	for seed := range uint64(seeds) {
		r, random := modes(0.05, seed, 0.8, 1.1), rand.New(rand.NewPCG(seed, 9))
		r.Plan.Runs = 12
		r.alter = func(_ trial.Spec, result *trial.Result) {
			if random.IntN(25) == 0 {
				result.Metrics[trial.Time] *= 12
			}
		}
		if o := r.finish(t); o.Verdict == record.Improved && o.Candidate["MODE"] == "b" {
			found++
		}
	}
	if found < seeds*9/10 {
		t.Errorf("found in %d of %d", found, seeds)
	}
}

func TestASettingThatEndsTheBaselinesStallsIsAGain(t *testing.T) {
	r, calls := modes(0.01, 1, 0.995, 1.1), 0
	r.Plan.Runs = 20
	r.alter = func(s trial.Spec, result *trial.Result) {
		if s.Settings["MODE"] == "a" {
			if calls++; calls%3 == 2 {
				result.Metrics[trial.Time] *= 4
			}
		}
	}
	if o := r.finish(t); o.Verdict != record.Improved || o.Ratio.Estimate > 0.7 {
		t.Errorf("%+v, %+v", o, o.Ratio)
	}
}

func TestProgressCountsTheRunsThatLookForAStall(t *testing.T) {
	r, promised := modes(0.01, 1, 0.8, 1.1), 0
	progress := func(p study.Progress) {
		if p.Stage == record.Single && promised == 0 {
			promised = p.Most
		}
	}
	if err := simulate.StudyOn(t.Context(), r.Experiment, tune.Kind, r, loop.Hooks{Now: r.machine.Now, Progress: progress}); err != nil {
		t.Fatal(err)
	}
	if promised != len(r.Runs) {
		t.Errorf("it expected %d runs, and made %d", promised, len(r.Runs))
	}
}
