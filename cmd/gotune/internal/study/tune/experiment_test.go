package tune_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

func TestAnExperimentStoppedAfterEveryRunEndsTheSame(t *testing.T) {
	whole, parts := automatic(garbage(20)), automatic(garbage(20))
	whole.finish(t)
	for parts.Outcome == nil || parts.Outcome.Interrupted {
		ctx, stop := context.WithCancel(t.Context())
		err := parts.try(ctx, func() error { stop(); return nil })
		stop()
		if err != nil && (!errors.Is(err, context.Canceled) || parts.Outcome.Ratio != nil || parts.Outcome.Verdict != record.Unconfirmed) {
			t.Fatalf("after %d runs: %v, %+v", len(parts.Runs), err, parts.Outcome)
		}
	}
	if !reflect.DeepEqual(whole.Runs, parts.Runs) || !reflect.DeepEqual(whole.Outcome, parts.Outcome) {
		t.Errorf("%+v after %d runs, but in parts %+v after %d", whole.Outcome, len(whole.Runs), parts.Outcome, len(parts.Runs))
	}
}

func TestTheBudgetHoldsAndConfirmationKeepsItsShare(t *testing.T) {
	r := modes(0.02, 1, 0.9, 0.8)
	r.Plan.Runs, r.Plan.Budget = 100, 30*time.Second
	if o := r.finish(t); o.Verdict != record.Improved || r.machine.Elapsed > 31*time.Second || !r.warned("budget ended the search") {
		t.Errorf("%+v after %v", o, r.machine.Elapsed)
	}
}

func TestAHungTrialIsEndedAndTheSearchGoesOn(t *testing.T) {
	r := modes(0.02, 1, 1e6, 0.8)
	o := r.finish(t)
	var searched time.Duration
	for _, run := range r.Stage(record.Search) {
		searched += run.Took
	}
	if o.Candidate["MODE"] != "c" || searched < 30*time.Second || searched > time.Minute || !r.warned("1 of the search's") {
		t.Errorf("%+v after a search of %v", o, searched)
	}
}

func TestTheBaselineIsTheUsersEnvironment(t *testing.T) {
	r := automatic(garbage(20))
	r.Host.Runtime, r.Plan.Warmup = space.Settings{space.GOGC: "50"}, 2
	r.finish(t)
	baseline, _ := record.Sides(r.Confirmation())
	for _, run := range slices.Concat(r.Stage(record.Warmup, record.Baseline), baseline) {
		if !maps.Equal(run.Settings, r.Host.Runtime) {
			t.Errorf("a %s run had %v", run.Stage, run.Settings)
		}
	}
	if n := len(r.Stage(record.Warmup, record.Baseline, record.Search)); n != r.Plan.Runs || len(r.Stage(record.Warmup)) != 2 {
		t.Errorf("%d runs before confirmation", n)
	}
}

func TestTheAutomaticSpace(t *testing.T) {
	r := automatic(simulate.DrawProgram(48, 1))
	r.Plan.Runs, r.Plan.Confirm = 4, 0
	knobs := r.finish(t).Space
	ends := func(k space.Knob) [2]string { return [2]string{k.Values[0], k.Values[len(k.Values)-1]} }
	if len(knobs) != 2 || ends(knobs[0]) != [2]string{"25", "25600"} || ends(knobs[1]) != [2]string{"1", "96"} {
		t.Errorf("%+v", knobs)
	}
}

func TestWhatTheUserIsWarnedOf(t *testing.T) {
	fixed := func(name, value string) func(*rig) {
		return func(r *rig) {
			truth := r.machine.Truth
			r.machine.Truth = func(s space.Settings) simulate.Truth { return truth(s.With(space.Settings{name: value})) }
			k, _ := space.ParseKnob(name + "=1,3,400")
			r.Plan.Knobs = space.Space{k}
		}
	}
	program := func(change func(*simulate.Program)) func(*rig) {
		p := garbage(20)
		change(&p)
		return func(r *rig) { r.machine.Truth = p.Truth() }
	}
	plain := automatic(garbage(20))
	plain.finish(t)
	for text, set := range map[string]func(*rig){
		"overrides GOGC":       fixed(space.GOGC, "100"),
		"overrides GOMAXPROCS": fixed(space.GOMAXPROCS, "2"),
		"little to gain":       program(func(p *simulate.Program) { p.Work = 200 }),
		"no Go build info":     func(r *rig) { r.Program.GoVersion = "" },
		"Go ignores GOGC=OFF":  func(r *rig) { r.Host.Runtime = space.Settings{space.GOGC: "OFF"} },
		"data races":           func(r *rig) { r.Host.Runtime = space.Settings{space.GOMAXPROCS: "1"} },
		"stderr to a log":      func(r *rig) { r.alter = func(_ trial.Spec, result *trial.Result) { result.GC = nil } },
		"too short to be throttled": func(r *rig) {
			program(func(p *simulate.Program) { p.Work, p.Mark = 0.2, 1e-4 })(r)
			r.Plan.Limits.CPUs = 1
		},
		"too short to tell": func(r *rig) {
			program(func(p *simulate.Program) { p.Work, p.Mark, p.Fault = 0.01, 1e-6, 0 })(r)
			r.Plan.Target.Metrics = nil
		},
		"--warmup 1": func(r *rig) { r.machine.Noise = func(run int) float64 { return float64(1 - min(run, 1)) } },
	} {
		r := automatic(garbage(20))
		r.Plan.Runs = 12
		set(r)
		if r.finish(t); !r.warned(text) || plain.warned(text) {
			t.Errorf("%q: warned of %q, and with no cause of %q", text, r.Outcome.Warnings, plain.Outcome.Warnings)
		}
	}
}

func TestARunThatCannotBeSavedStopsTheExperiment(t *testing.T) {
	r, full := modes(0.02, 1, 1, 1), errors.New("disk full")
	if err := r.try(t.Context(), func() error { return full }); !errors.Is(err, full) || len(r.Runs) != 1 {
		t.Errorf("%v after %d runs", err, len(r.Runs))
	}
}

func TestABudgetThatLeavesNoSearchIsInconclusive(t *testing.T) {
	for _, bound := range []string{"time<=2s", "time<=0.7s"} {
		r := modes(0.02, 1, 0.5, 0.5)
		r.require(t, bound)
		r.Plan.Budget = 3 * time.Second
		if o := r.finish(t); o.Verdict != record.Inconclusive || len(r.Stage(record.Search)) > 0 {
			t.Errorf("%s: %+v after %d runs", bound, o, len(r.Runs))
		}
	}
}

func TestEveryWordIsTriedOrWarnedOf(t *testing.T) {
	for _, words := range []int{14, 30} {
		for seed := range uint64(5) {
			r := modes(0.02, seed, 1, 1)
			r.Plan.Runs, r.Plan.Confirm, r.Plan.Knobs[0].Values = 20, 6, nil
			for i := range words {
				r.Plan.Knobs[0].Values = append(r.Plan.Knobs[0].Values, fmt.Sprint("w", i))
			}
			r.machine.Truth = func(s space.Settings) simulate.Truth {
				return simulate.Truth{Seconds: map[bool]float64{false: 1, true: 0.8}[s["MODE"] == "w11"], RSS: 20 * space.MiB}
			}
			if o := r.finish(t); words == 14 && o.Candidate["MODE"] != "w11" || r.warned("never tried") != (words == 30) {
				t.Errorf("%d words, seed %d: %+v", words, seed, o)
			}
		}
	}
}

func TestABenchmarkThatDropsOutOfTheMeanIsNoGain(t *testing.T) {
	r := modes(0.02, 1, 1, 1)
	r.Plan.Target.Benchmark, r.Plan.Objective = &trial.Benchmark{}, trial.Objective{Metric: "hits/op", Maximize: true}
	r.alter = func(s trial.Spec, result *trial.Result) {
		small := map[string]float64{"a": 10, "b": 0, "c": 20}[s.Settings["MODE"]]
		result.Cases = map[string]map[string]float64{"BenchmarkLarge": {"hits/op": 1000}, "BenchmarkSmall": {"hits/op": small}}
		means, _ := metric.Combine(result.Cases)
		maps.Copy(result.Metrics, means)
	}
	if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != "c" {
		t.Errorf("%+v", o)
	}
}

func TestALongFirstRunIsExplained(t *testing.T) {
	for length, want := range map[time.Duration]int{time.Second: 0, time.Minute: 1} {
		synctest.Test(t, func(t *testing.T) {
			r, said := modes(0.02, 1, 1, 1), 0
			r.alter = func(trial.Spec, *trial.Result) { time.Sleep(length) }
			err := simulate.StudyOn(t.Context(), r.Experiment, tune.Kind, r, loop.Hooks{Say: func(m study.Message) {
				said += strings.Count(m.Text, "still going")
			}})
			if err != nil || said != want {
				t.Errorf("runs of %v: said %d times, %v", length, said, err)
			}
		})
	}
}
