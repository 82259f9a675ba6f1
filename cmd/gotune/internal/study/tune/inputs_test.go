package tune_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// inputs returns a command whose knob MODE is a, b or c. Each row is an input, with what b and c take there as a share
// of a. An input takes three times as long as the one before it, and 20 MiB.
func inputs(noise float64, seed uint64, rows ...[2]float64) *simulate.Problem {
	var each []*simulate.Problem
	for i, row := range rows {
		each = append(each, &simulate.Problem{
			Knobs: space.Space{{Name: "MODE", Kind: space.Word, Values: []string{"a", "b", "c"}, Baseline: "a"}},
			CPUs:  2, Noise: simulate.Noise(noise, 0.45, seed),
			Truth: func(s space.Settings) simulate.Truth {
				share := map[string]float64{"a": 1, "b": row[0], "c": row[1]}[s["MODE"]]
				return simulate.Truth{Seconds: math.Pow(3, float64(i)) * share, RSS: 20 * space.MiB}
			},
		})
	}
	return simulate.Each(each...)
}

// misled returns an experiment whose short search sees b halve the time on every input, so that confirmation alone
// stands between b and the user.
func misled(noise float64, seed uint64, b ...float64) *rig {
	var rows [][2]float64
	for _, share := range b {
		rows = append(rows, [2]float64{share, 1})
	}
	r := newRig(inputs(noise, seed, rows...), seed)
	r.Plan.Runs, r.Plan.Knobs = 2*len(b), space.Space{{Name: "MODE", Kind: space.Word, Values: []string{"b"}, Baseline: "a"}}
	r.alter = func(s trial.Spec, result *trial.Result) {
		if s.Trace && s.Settings["MODE"] == "b" {
			result.Metrics[trial.Time] *= 0.5 / b[simulate.InputOf(s)]
		}
	}
	return r
}

// count returns how often each verdict comes of so many experiments.
func count(t *testing.T, n uint64, experiment func(seed uint64) *rig) map[record.Verdict]int {
	verdicts := map[record.Verdict]int{}
	for seed := range n {
		r := experiment(seed)
		if verdicts[r.finish(t).Verdict]++; len(r.Confirmation()) == 0 {
			t.Fatalf("seed %d never came to a confirmation", seed)
		}
	}
	return verdicts
}

// mostWins is how many false wins chance explains among n experiments: 2.5%, plus two standard deviations.
func mostWins(n float64) int { return int(0.025*n + 2*math.Sqrt(0.025*0.975*n)) }

func TestNoGainOnAnyInputIsSeldomCalledAWin(t *testing.T) {
	if v := count(t, 150, func(seed uint64) *rig { return misled(0.02, seed, 1, 1, 1) }); v[record.Improved] > mostWins(150) {
		t.Error(v)
	}
}

func TestALossOnOneInputIsSeldomRecommendedHoweverGoodTheMean(t *testing.T) {
	if v := count(t, 300, func(seed uint64) *rig { return misled(0.08, seed, 0.5, 1+record.Tolerance, 0.5) }); v[record.Improved] > mostWins(300) {
		t.Error("at the tolerance:", v)
	}
	r := misled(0.02, 1, 0.5, 1.2, 0.5)
	if o := r.finish(t); o.Verdict != record.NoGain || !strings.Contains(o.Rejected, "worse on INPUT=1") || o.Inputs[1].Effect != record.Worse || o.Ratio.High > 0.8 {
		t.Errorf("%+v", o)
	}
}

func TestOnlyAnInputInDoubtGetsMorePairs(t *testing.T) {
	wins, covered := 0, 0
	for seed := range uint64(40) {
		r := misled(0.03, seed, 0.6, 1, 0.6)
		o := r.finish(t)
		if o.Verdict != record.Improved {
			continue
		}
		if truth := math.Cbrt(0.6 * 0.6); o.Ratio.Low <= truth && truth <= o.Ratio.High {
			covered++
		}
		if wins++; len(r.On(0).Confirmation()) > 12 || o.Inputs[1].Ratio.High >= 1+record.Tolerance {
			t.Errorf("seed %d: %d runs of a clear input, and %+v for the other", seed, len(r.On(0).Confirmation()), o.Inputs[1].Ratio)
		}
	}
	if wins < 38 || covered < wins-2 {
		t.Errorf("%d wins, and %d right intervals", wins, covered)
	}
}

func TestAnInputTooNoisyToClearHoldsTheAnswerBack(t *testing.T) {
	r, noise := misled(0.01, 1, 0.5, 1, 0.5), simulate.Noise(0.2, 0, 7)
	alter := r.alter
	r.alter = func(s trial.Spec, result *trial.Result) {
		if alter(s, result); !s.Trace && simulate.InputOf(s) == 1 {
			result.Metrics[trial.Time] *= math.Exp(noise(len(r.Runs)))
		}
	}
	if o := r.finish(t); o.Verdict != record.Inconclusive || o.Inputs[1].Effect != record.Unproved || o.Ratio.High >= 1 || o.PairsNeeded <= r.Plan.Confirm {
		t.Errorf("%+v", o)
	}
}

func TestTheSearchFindsTheBestSettingThatSparesEveryInput(t *testing.T) {
	for seed := range uint64(6) {
		r := newRig(inputs(0.02, seed, [2]float64{0.4, 0.8}, [2]float64{0.4, 0.8}, [2]float64{1.25, 0.9}), seed)
		if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != "c" || math.Abs(o.Ratio.Estimate-math.Cbrt(0.8*0.8*0.9)) > 0.03 {
			t.Errorf("seed %d: %+v", seed, o)
		}
	}
}

func TestAValueThatHelpsOnlyOneInputIsFound(t *testing.T) {
	for helped := range 3 {
		rows := [][2]float64{{1, 1}, {1, 1}, {1, 1}}
		rows[helped][1] = 0.5
		r := newRig(inputs(0.01, 1, rows...), 1)
		if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != "c" {
			t.Errorf("input %d: %+v", helped, o)
		}
	}
}

func TestABoundOrTheGuardMustHoldOnEachInput(t *testing.T) {
	for name, c := range map[string]struct {
		metric, reason string
		value          float64
	}{"guard": {trial.RSS, "breaks rss", 400 * space.MiB}, "bound": {trial.CPU, "breaks cpu", 2}} {
		r := misled(0.01, 1, 0.5, 0.5, 0.5)
		r.require(t, "cpu<=1.5x")
		r.alter = func(s trial.Spec, result *trial.Result) {
			// The last input's own guard would allow what the first one's does not.
			if result.Metrics[trial.CPU] = 1; simulate.InputOf(s) == 2 {
				result.Metrics[trial.RSS] = 500 * space.MiB
			}
			if !s.Trace && s.Settings["MODE"] == "b" && simulate.InputOf(s) == 0 {
				result.Metrics[c.metric] = c.value
			}
		}
		if o := r.finish(t); o.Verdict != record.NoGain || !strings.HasPrefix(o.Rejected, c.reason) || !strings.HasSuffix(o.Rejected, "on INPUT=0") {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestEachInputHasItsOwnTimeOut(t *testing.T) {
	r := misled(0, 1, 0.5, 0.5, 0.5)
	r.finish(t)
	for _, run := range r.Confirmation() {
		if got, want := r.specs[run.Index].Timeout, time.Duration(10*math.Pow(3, float64(run.Input))+30)*time.Second; (got - want).Abs() > time.Millisecond {
			t.Fatalf("input %d may take %s, and not %s", run.Input, got, want)
		}
	}
}

func TestAnInputThatIsKilledIsRescuedAtSomeCostToTheOthers(t *testing.T) {
	p := inputs(0.01, 1, [2]float64{1.2, 0.9}, [2]float64{1.2, 0.9})
	truth := p.Inputs[1].Truth
	p.Inputs[1].Truth = func(s space.Settings) simulate.Truth {
		if s["MODE"] != "b" {
			return simulate.Truth{Seconds: 1, RSS: space.GiB}
		}
		return truth(s)
	}
	r := newRig(p, 1)
	r.Plan.Limits.Memory = 200 * space.MiB
	if o := r.finish(t); o.Verdict != record.Rescued || o.Candidate["MODE"] != "b" || !strings.HasSuffix(o.Broken, "on INPUT=1") ||
		o.Inputs[0].Effect != record.Worse || len(r.On(1).Confirmation()) != 10 {
		t.Errorf("%+v", o)
	}
}

func TestInputsResumeAsIfNeverStopped(t *testing.T) {
	whole := misled(0.04, 3, 0.7, 1, 0.9)
	want := whole.finish(t)
	r := misled(0.04, 3, 0.7, 1, 0.9)
	for stop := errors.New("stop"); r.Outcome == nil; {
		saves := 0
		if err := r.try(t.Context(), func() error {
			if saves++; saves == 5 {
				return stop
			}
			return nil
		}); err != nil && !errors.Is(err, stop) {
			t.Fatal(err)
		}
	}
	same := func(a, b record.Run) bool {
		return a.Input == b.Input && a.Pair == b.Pair && a.Settings.Key() == b.Settings.Key()
	}
	if !slices.EqualFunc(r.Runs, whole.Runs, same) || r.Outcome.Verdict != want.Verdict || *r.Outcome.Ratio != *want.Ratio {
		t.Errorf("%d runs and %+v, against %d and %+v", len(r.Runs), r.Outcome, len(whole.Runs), want)
	}
}

func TestInputsKeepToABudget(t *testing.T) {
	for _, budget := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
		r := misled(0.1, 1, 0.9, 1, 0.9)
		r.Plan.Budget = budget
		if r.finish(t); r.machine.Elapsed > budget+budget/10 {
			t.Errorf("%s of %s", r.machine.Elapsed, budget)
		}
	}
}

func TestInputsOnAClusterKeepEachPairOnOneNode(t *testing.T) {
	problem := func(node int) *simulate.Problem {
		return inputs(0.01, uint64(node), [2]float64{0.4, 0.8}, [2]float64{1.3, 0.9})
	}
	cluster, e := simulate.NewCluster(4, 1, 1, problem), problem(0).Experiment(24, 1)
	e.Plan.Confirm, e.Plan.Constraints, e.Plan.Warmup = tune.DefaultConfirm, nil, 1
	if err := simulate.Study(context.Background(), e, tune.Kind, cluster, loop.Hooks{Now: cluster.Now}); err != nil {
		t.Fatal(err)
	}
	before, after := record.Pairs(e.Confirmation())
	if !slices.EqualFunc(before, after, func(a, b record.Run) bool { return a.Node == b.Node }) || 2*len(before) != len(e.Confirmation()) {
		t.Error("a pair was split")
	}
	if o := e.Outcome; o.Verdict != record.Improved || o.Candidate["MODE"] != "c" {
		t.Errorf("%+v", o)
	}
}

// sized tunes a Go program that keeps 20 MiB on its largest input, and that to the power on the smaller ones.
func sized(t *testing.T, power float64, sizes ...float64) *record.Outcome {
	var each []*simulate.Problem
	for _, size := range sizes {
		p := garbage(20).Scaled(size, math.Pow(size, power))
		each = append(each, &simulate.Problem{CPUs: 2, Truth: p.Truth(), Noise: simulate.Noise(0.01, 0, 1), Size: size})
	}
	r := newRig(simulate.Each(each...), 1)
	r.Program.GoVersion, r.Plan.Growth, r.Plan.Automatic, r.Plan.Runs = "go1.26.0", 10, []string{space.GOGC}, 12
	return r.finish(t)
}

func TestSizesShowHowTheLiveHeapGrows(t *testing.T) {
	percent := func(o *record.Outcome) float64 { n, _, _ := space.Number.Parse(o.Candidate[space.GOGC]); return n }
	flat, growing, alike := sized(t, 0, 0.1, 1), sized(t, 1, 0.1, 1), sized(t, 0, 0.9, 1)
	if g := flat.Inputs[1].Growth; g.Live < 1 || g.Live > 3 || g.Larger.Candidate > alike.Growth.Larger.Candidate/2 {
		t.Errorf("a flat heap: %+v", g)
	}
	if g := growing.Inputs[1].Growth; g.Live != 10 {
		t.Errorf("a growing heap: %+v", g)
	}
	if alike.Growth.Live != 0 || percent(flat) <= percent(alike) {
		t.Errorf("inputs of like size gave %v with %+v, and a flat heap %v", alike.Candidate, alike.Growth, flat.Candidate)
	}
}

func TestOfInputsThatDifferInRateAloneOnlyTheHighestIsSoaked(t *testing.T) {
	e, settings := smallHeap().tune(t, 1, func(p *record.Plan) {
		tenfold(p)
		p.Each, p.Runs = &record.Each{Name: "LOAD"}, 18
		for _, in := range []struct {
			path string
			rate float64
		}{{"/a", 100}, {"/a", 700}, {"/b", 300}} {
			target, service := p.Target, *p.Target.Service
			target.Service, service.URL, service.Rate = &service, in.path, in.rate
			p.Each.Inputs = append(p.Each.Inputs, record.Input{Value: in.path, Target: target, Size: in.rate})
		}
	})
	var soaked []int
	for _, r := range e.Stage(record.Soak) {
		soaked = append(soaked, r.Input)
	}
	if settings == nil || !slices.Equal(soaked, []int{1, 2}) || e.Outcome.Growth.Live != 0 {
		t.Errorf("%s, with soaks of %v and %+v", e.Outcome.Verdict, soaked, e.Outcome.Growth)
	}
}
