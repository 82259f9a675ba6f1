package tune_test

import (
	"context"
	"slices"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

func tenfold(p *record.Plan) { p.Growth, p.Limits.Memory = 10, 16*space.GiB }

func TestAServicesPickIsSoakedAndHoldsWhenGrown(t *testing.T) {
	f := smallHeap()
	e, settings := f.tune(t, 1, tenfold)
	soaks := e.Stage(record.Soak)
	if settings == nil || len(soaks) != 1 || soaks[0].Settings.Key() != settings.Key() || soaks[0].Result.Window.Length < 10*trial.NewService().Duration {
		t.Fatalf("%s with %v, after %+v", e.Outcome.Verdict, settings, soaks)
	}
	f.live *= 10
	before, _, _ := f.truth(nil)
	if after, _, _ := f.truth(settings); after*space.MiB > guard(before*space.MiB) || e.Outcome.Leak != nil {
		t.Errorf("%v grows to %.0f MiB, and the baseline to %.0f; %+v", settings, after, before, e.Outcome.Leak)
	}
}

func periodic() *fakeServer {
	f := smallHeap()
	f.live, f.cycle, f.rebuilt, f.period = 2, 0.004, 60, 20
	return f
}

func TestPeriodicWorkThatAWindowMissesIsFound(t *testing.T) {
	for seed := range uint64(3) {
		f := periodic()
		e, settings := f.tune(t, seed, tenfold)
		f.live = 10 * (f.live + f.rebuilt)
		before, _, _ := f.truth(nil)
		if after, _, _ := f.truth(settings); settings == nil || after > 2*before || !serviceWarned(e, "times as long") || e.Outcome.Leak != nil {
			t.Errorf("seed %d: %s with %v, which takes %.0f MiB against %.0f; %q", seed, e.Outcome.Verdict, settings, after, before, e.Outcome.Warnings)
		}
	}
}

func TestASoakedExperimentResumesAsItWouldHaveGoneOn(t *testing.T) {
	whole, _ := periodic().tune(t, 1, tenfold)
	for stop := whole.SearchRuns(); stop <= len(whole.Runs); stop++ {
		e := *whole
		e.Runs = slices.Clone(whole.Runs[:stop])
		replay := runnerFunc(func(context.Context, trial.Spec) (trial.Result, error) { return whole.Runs[len(e.Runs)].Result, nil })
		if err := simulate.StudyOn(t.Context(), &e, tune.Kind, replay, loop.Hooks{}); err != nil {
			t.Fatal(err)
		}
		if len(e.Runs) != len(whole.Runs) || e.Outcome.Verdict != whole.Outcome.Verdict || e.Outcome.Candidate.Key() != whole.Outcome.Candidate.Key() {
			t.Fatalf("after %d runs: %s with %v in %d runs, for %v in %d", stop, e.Outcome.Verdict, e.Outcome.Candidate, len(e.Runs), whole.Outcome.Candidate, len(whole.Runs))
		}
	}
}

type runnerFunc func(context.Context, trial.Spec) (trial.Result, error)

func (f runnerFunc) Run(ctx context.Context, spec trial.Spec) (trial.Result, error) {
	return f(ctx, spec)
}

func TestAHeapThatKeepsGrowingIsNamedAndPromisedNothing(t *testing.T) {
	for name, c := range map[string]struct {
		leak, full float64
		want       bool
	}{"a fast leak": {4, 0, true}, "a slow leak": {0.3, 0, true}, "a cache that fills": {4, 20, false}} {
		f := smallHeap()
		f.leak, f.full = c.leak, c.full
		e, settings := f.tune(t, 1, tenfold)
		o := e.Outcome
		if (o.Leak != nil) != c.want || serviceWarned(e, "still growing") != c.want || (o.Growth == nil) != c.want || (o.Headroom == nil) != c.want {
			t.Errorf("%s: %+v", name, o)
		}
		f.live = 2000
		before, _, _ := f.truth(nil)
		if after, _, _ := f.truth(settings); c.want && after > 2*before {
			t.Errorf("%s: %v comes to %.0f MiB against %.0f", name, settings, after, before)
		}
	}
}

func TestARightSizedContainerHasRoomToGrow(t *testing.T) {
	f := smallHeap()
	f.live, f.cycle = 10, 0.004
	e, settings := f.tune(t, 1, func(p *record.Plan) {
		p.Growth, p.Knobs[0].Baseline, p.Automatic, p.Runs = 10, "1GiB", record.RuntimeKnobs, 20
		p.Limits = trial.Limits{CPUs: 1, Memory: space.GiB, Prices: trial.UsualPrices}
		p.Objective, p.Constraints[0] = trial.Objective{Metric: trial.Cost}, trial.Constraint{Metric: trial.P99, Bound: 0.02}
	}, "limits.memory=32MiB,64MiB,128MiB,256MiB,512MiB,1GiB")
	f.live *= 10
	memory := e.Plan.Limits.Under(settings).Memory
	if rss, _, _ := f.truth(settings); memory == space.GiB || rss*space.MiB > float64(memory) || f.goal(settings, f.live) < 1.7*f.live {
		t.Errorf("%s with %v, which grows to %.0f MiB", e.Outcome.Verdict, settings, rss)
	}
}
