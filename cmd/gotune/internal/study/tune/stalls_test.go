package tune_test

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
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
