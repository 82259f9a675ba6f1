package tune_test

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// timed is modes, with gotune's own clock as the objective, and leave to cut runs short.
func timed(b, c float64) *rig {
	r := modes(0.02, 1, b, c)
	r.Plan.Target.Metrics, r.Plan.CutShort = nil, true
	return r
}

func (r *rig) cutShort() []record.Run {
	return slices.DeleteFunc(slices.Clone(r.Runs), func(run record.Run) bool { return run.Result.Status != trial.Outrun })
}

func TestARunFarBehindIsCutShortAndIsNoFailure(t *testing.T) {
	r := timed(8, 0.8)
	o, cut := r.finish(t), r.cutShort()
	if o.Verdict != record.Improved || o.Candidate["MODE"] != "c" || r.warned("failed") {
		t.Errorf("%+v", o)
	}
	if len(cut) != 1 || cut[0].Settings["MODE"] != "b" || cut[0].Stage != record.Search || cut[0].Result.Wall > 2*time.Second {
		t.Errorf("cut short: %+v", cut)
	}
}

func TestNoRunIsCutShortWhereTheClockDoesNotDecide(t *testing.T) {
	for name, change := range map[string]func(*record.Plan){
		"the defaults": func(p *record.Plan) { p.CutShort = false },
		"repeats":      func(p *record.Plan) { p.Repeats = 2 },
		"another goal": func(p *record.Plan) { p.Objective.Metric = trial.RSS },
		"its own time": func(p *record.Plan) { p.Target.Metrics = modes(0, 1, 1, 1).Plan.Target.Metrics },
	} {
		r := timed(8, 0.8)
		change(&r.Plan)
		r.finish(t)
		if len(r.cutShort()) > 0 || len(r.Tried(space.Settings{"MODE": "b"})) == 0 {
			t.Errorf("with %s: %d runs were cut short", name, len(r.cutShort()))
		}
	}
}

func TestTheRunnerUpIsNotCutShortForALeaderThatFailsLater(t *testing.T) {
	r := timed(0.1, 0.6)
	r.alter = func(spec trial.Spec, result *trial.Result) {
		if !spec.Trace && spec.Settings["MODE"] == "b" {
			result.Status = trial.Crashed
		}
	}
	if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != "c" || len(r.cutShort()) > 0 {
		t.Errorf("%+v", o)
	}
}

func TestABenchmarkIsNotCutShortForItsSetUp(t *testing.T) {
	r := timed(3, 1)
	r.Plan.Objective.Metric, r.Plan.Target.Benchmark = trial.SecPerOp, &trial.Benchmark{Cases: []trial.Case{{Name: "Lookup", Iterations: 1}}}
	r.alter = func(spec trial.Spec, result *trial.Result) {
		result.Metrics[trial.SecPerOp] = result.Metrics[trial.Time] * map[string]float64{"a": 1, "b": 0.1, "c": 1}[spec.Settings["MODE"]]
	}
	if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != "b" {
		t.Errorf("%+v", o)
	}
}

func TestASearchOfTheUsersKnobsThatFindsNothingMakesAllItsRuns(t *testing.T) {
	r := modes(0.01, 1, 1.2, 1.3)
	r.Plan.Runs = 0
	if o := r.finish(t); o.Verdict != record.NoGain || len(r.Runs) != 20 {
		t.Errorf("%+v after %d runs", o, len(r.Runs))
	}
}

func TestCutsDoNotCostTheAnswer(t *testing.T) {
	var elapsed [2]time.Duration
	var regret [2]float64
	const seeds = 4
	for seed := range uint64(seeds) {
		for i, cut := range []bool{true, false} {
			p := simulate.DrawProgram(16, seed)
			r := automatic(p)
			r.Plan.Target.Metrics, r.Plan.CutShort, r.Plan.Confirm = nil, cut, 0
			truth := p.Truth()
			regret[i] += truth(r.finish(t).Candidate).Seconds / truth(nil).Seconds / seeds
			elapsed[i] += r.machine.Elapsed
		}
	}
	if elapsed[0] >= elapsed[1] || regret[0] > regret[1]+0.01 {
		t.Errorf("with cuts and without: took %v, for picks at %v of the baseline", elapsed, regret)
	}
}

func TestOnlyTheDefaultNumberOfRunsEndsEarly(t *testing.T) {
	free, bound := automatic(garbage(20)), automatic(garbage(20))
	free.Plan.Runs = 0
	free.finish(t)
	bound.finish(t)
	searched := func(r *rig) int { return len(r.Runs) - len(r.Stage(record.Confirm)) }
	if searched(free) >= 20 || searched(bound) != 20 || free.Outcome.Verdict != record.Improved || free.RunLimit() != searched(free) || free.Plan.Runs != 20 {
		t.Errorf("%d runs by default and %d when 20 were asked for: %+v", searched(free), searched(bound), free.Outcome)
	}
}

func TestASettledSearchResumesToTheSameEnd(t *testing.T) {
	whole, parts := automatic(garbage(20)), automatic(garbage(20))
	for _, r := range []*rig{whole, parts} {
		r.Plan.Runs, r.Plan.Target.Metrics = 0, nil
	}
	whole.finish(t)
	for parts.Outcome == nil || parts.Outcome.Interrupted {
		ctx, stop := context.WithCancel(t.Context())
		if err := parts.try(ctx, func() error { stop(); return nil }); err != nil && ctx.Err() == nil {
			t.Fatal(err)
		}
		stop()
	}
	if !reflect.DeepEqual(whole.Runs, parts.Runs) || !reflect.DeepEqual(whole.Outcome, parts.Outcome) {
		t.Errorf("%+v after %d runs, but in parts %+v after %d", whole.Outcome, len(whole.Runs), parts.Outcome, len(parts.Runs))
	}
}

func TestAThirdBaselineOnlyWhereTwoDisagree(t *testing.T) {
	for first, want := range map[float64]int{1: 2, 1.3: 3} {
		r := modes(0.01, 1, 0.9, 0.8)
		r.Plan.Runs = 20
		r.alter = func(_ trial.Spec, result *trial.Result) {
			if len(r.specs) == 1 {
				result.Metrics[trial.Time] *= first
			}
		}
		if r.finish(t); len(r.Stage(record.Baseline)) != want {
			t.Errorf("with a first run of %v times the rest: %d baseline runs", first, len(r.Stage(record.Baseline)))
		}
	}
}

func TestConfirmationGivesUpOnWhatOnlyLookedBetter(t *testing.T) {
	const seeds = 20
	pairs := 0
	for seed := range uint64(seeds) {
		r := modes(0.06, seed, 1, 1)
		r.alter = func(spec trial.Spec, result *trial.Result) {
			if spec.Trace && spec.Settings["MODE"] == "c" {
				result.Metrics[trial.Time] *= 0.7
			}
		}
		r.finish(t)
		pairs += len(r.Stage(record.Confirm)) / 2
	}
	if mean := float64(pairs) / seeds; mean < 6 || mean > 20 {
		t.Errorf("%v of 30 pairs on average", mean)
	}
}
