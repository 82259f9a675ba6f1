package sweep_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func lawful(law stats.Law) func(space.Settings) float64 {
	return func(s space.Settings) float64 { return 1 / law.At(valueOf(space.GOMAXPROCS)(s)) }
}

func TestFigures(t *testing.T) {
	e := planned(t, 3, "GOMAXPROCS=1,4,8")
	e.Host.CPUs = 4
	a := newFake(0, 0, func(s space.Settings) float64 { return map[string]float64{"1": 6, "4": 2, "8": 3}[s[space.GOMAXPROCS]] }).sweep(t, e)
	c := a.Cells[1]
	if !near(*c.GeoMean, 2) || !near(c.Ratio.Estimate, 1.0/3) || !near(*c.Speedup, 3) || !near(*c.Efficiency, 0.75) || c.Mark != sweep.Better ||
		!near(c.Real, 2) || !near(c.User, 1.5) || !near(c.System, 0.5) || c.RSS != 10*space.MiB {
		t.Errorf("got %+v", c)
	}
	if got := *a.Cells[2].Efficiency; !near(got, 0.5) {
		t.Errorf("twice as fast with 8 threads on 4 CPUs is an efficiency of %v", got)
	}
}

func TestHigherIsBetterForARate(t *testing.T) {
	e := planned(t, 3, "A=1,2")
	e.Plan.Objective.Maximize = true
	if c := newFake(0, 0, valueOf("A")).sweep(t, e).Cells[1]; c.Mark != sweep.Better || !near(*c.Speedup, 2) {
		t.Errorf("got %+v", c)
	}
}

// With 19 comparisons at 5% each, about half of these sweeps would mark something.
func TestEqualCellsAreRarelyMarked(t *testing.T) {
	const sweeps = 400
	wrong := 0
	for seed := range sweeps {
		e := planned(t, 6, "A=1..20")
		e.Plan.Seed = uint64(seed)
		if slices.ContainsFunc(newFake(0.15, seed, flat).sweep(t, e).Cells, func(c sweep.Cell) bool { return c.Mark != "" }) {
			wrong++
		}
	}
	if t.Logf("%d of %d sweeps marked a cell", wrong, sweeps); wrong > sweeps*6/100 {
		t.Fail()
	}
}

func TestARealDifferenceIsFoundThroughDrift(t *testing.T) {
	found := 0
	for seed := range 100 {
		f := newFake(0.1, seed, valueOf("A"))
		noise := f.noise
		f.noise = func(run int) float64 { return noise(run) + 0.01*float64(run) } // half as slow again by the end
		if f.sweep(t, planned(t, 10, "A=1,1.001,1.002,0.8")).Cells[3].Mark == sweep.Better {
			found++
		}
	}
	if t.Logf("found in %d of 100 sweeps", found); found < 85 {
		t.Fail()
	}
}

func TestTwoRoundsShowNothing(t *testing.T) {
	if a := newFake(0, 0, valueOf("A")).sweep(t, planned(t, 2, "A=1,9")); a.Cells[1].Mark != "" || !strings.Contains(strings.Join(a.Warnings, ""), "fewer than 3 rounds") {
		t.Errorf("got %+v", a)
	}
}

func TestOneRunBreaksACapOnMemory(t *testing.T) {
	e, f := planned(t, 5, "A=1,2"), newFake(0, 0, flat)
	e.Plan.Constraints, e.Plan.Sweep.Gate = []trial.Constraint{{Metric: trial.RSS, Bound: 11 * space.MiB, Unit: space.Bytes}}, &record.Gate{Margin: 0.05}
	once := true
	f.spoil = func(spec trial.Spec, r *trial.Result) {
		if spec.Settings["A"] == "2" && once {
			r.Metrics[trial.RSS], once = 12*space.MiB, false
		}
	}
	if a := f.sweep(t, e); len(a.Cells[0].Breaks) != 0 || len(a.Cells[1].Breaks) != 1 || !a.Gate.Fails {
		t.Errorf("got %+v", a)
	}
}

func TestGate(t *testing.T) {
	for _, c := range []struct {
		values           string
		noise            float64
		maximize, strict bool
		want             record.Verdict
		fails            bool
	}{
		{values: "1,1.04", want: record.Passed},
		{values: "1,0.5,1.06", want: record.Slower, fails: true},
		{values: "1,1.5", maximize: true, want: record.Passed},
		{values: "1,0.9", maximize: true, want: record.Slower, fails: true},
		{values: "1,1.04", noise: 0.2, want: record.Inconclusive},
		{values: "1,1.04", noise: 0.2, strict: true, want: record.Inconclusive, fails: true},
	} {
		e := planned(t, 10, "A="+c.values)
		e.Plan.Sweep.Gate, e.Plan.Objective.Maximize = &record.Gate{Margin: 0.05, Strict: c.strict}, c.maximize
		g := newFake(c.noise, 1, valueOf("A")).sweep(t, e).Gate
		if g.Verdict != c.want || e.Outcome.Verdict != c.want || g.Fails != c.fails || (g.RunsNeeded > 10) != (c.want == record.Inconclusive) {
			t.Errorf("%+v: got %+v", c, g)
		}
	}
}

func TestACellThatOftenStallsAloneFailsTheGate(t *testing.T) {
	for stalls, fails := range map[[2]int]bool{{0, 4}: true, {0, 1}: false, {1, 4}: false} {
		e, f, runs := planned(t, 10, "A=0,1"), newFake(0.01, 1, flat), map[string]int{}
		e.Plan.Sweep.Gate = &record.Gate{Margin: 0.05}
		f.spoil = func(spec trial.Spec, r *trial.Result) {
			cell := spec.Settings["A"]
			if runs[cell]++; runs[cell] > 2 && runs[cell] <= 2+stalls[cell[0]-'0'] {
				r.Metrics[trial.Time] *= 20
			}
		}
		if g := f.sweep(t, e).Gate; g.Verdict != record.Inconclusive || g.Fails != fails {
			t.Errorf("%v stalls: got %+v", stalls, g)
		}
	}
}

func TestADoubtfulBoundHoldsUpTheGate(t *testing.T) {
	for _, c := range []struct {
		metric string
		bound  float64
		want   record.Verdict
	}{
		{trial.CPU, 3, record.Passed}, {trial.CPU, 1.3, record.Inconclusive}, {trial.CPU, 1.1, record.Inconclusive}, {trial.CPU, 0.5, record.Slower},
		{trial.Errors, 1, record.Passed},
	} {
		e, f := planned(t, 6, "A=1,2"), newFake(0, 0, flat)
		e.Plan.Constraints, e.Plan.Sweep.Gate = []trial.Constraint{{Metric: c.metric, Bound: c.bound, Relative: true}}, &record.Gate{Margin: 0.05, Strict: true}
		e.Plan.Target.Metrics = []trial.Metric{{Name: trial.Errors}}
		runs := 0
		f.spoil = func(spec trial.Spec, r *trial.Result) {
			if r.Metrics[c.metric] = 1; spec.Settings["A"] == "2" {
				r.Metrics[c.metric], runs = []float64{0.9, 1.6}[runs%2], runs+1
			}
		}
		a, unsure := f.sweep(t, e), c.want == record.Inconclusive
		if g := a.Gate; g.Verdict != c.want || g.Fails != (c.want != record.Passed) || g.RunsNeeded > 6 != unsure || len(a.Cells[1].MayBreak) > 0 != unsure {
			t.Errorf("%+v: got %+v", c, g)
		}
		if summary := report.New(e).Summary; unsure && !strings.Contains(summary, "A=2 is within the 5% allowed, but may break cpu<=") {
			t.Errorf("%+v: %s", c, summary)
		}
	}
}

func TestACellThatSpendsTheBudgetFailsTheGate(t *testing.T) {
	for _, values := range []string{"A=1,9999", "A=9999,1"} {
		e := planned(t, 10, values)
		e.Plan.Sweep.Gate, e.Plan.Budget = &record.Gate{Margin: 0.05}, time.Minute
		if g := newFake(0, 0, valueOf("A")).sweep(t, e).Gate; !g.Fails {
			t.Errorf("%s: got %+v", values, g)
		}
	}
}

// A cell that is exactly on the margin is the hardest case for both of the gate's errors.
func TestGateErrorRates(t *testing.T) {
	const sweeps = 1000
	verdicts := map[record.Verdict]int{}
	for seed := range sweeps {
		e := planned(t, 10, "A=1,1.05")
		e.Plan.Seed, e.Plan.Sweep.Gate = uint64(seed), &record.Gate{Margin: 0.05}
		verdicts[newFake(0.1, seed, valueOf("A")).sweep(t, e).Verdict]++
	}
	if t.Log(verdicts); max(verdicts[record.Slower], verdicts[record.Passed]) > sweeps*35/1000 {
		t.Fail()
	}
}

func TestAFurtherLookIsStricter(t *testing.T) {
	e := planned(t, 5, "A=1..3")
	first := newFake(0.1, 1, flat).sweep(t, e).Level
	e.Plan.Runs, e.Plan.Sweep.Extensions = 8, 1
	if a := newFake(0.1, 2, flat).sweep(t, e); !near(first, 0.025) || !near(a.Level, first/2) || a.Cells[2].Runs != 8 {
		t.Errorf("the levels are %v and %v, after %d runs", first, a.Level, a.Cells[2].Runs)
	}
}

func TestKnee(t *testing.T) {
	law := stats.Law{Rate: 1, Contention: 0.04, Coherence: 0.015} // it peaks at 8
	exact := newFake(0, 0, lawful(law)).sweep(t, planned(t, 3, "GOMAXPROCS=1..32:log")).Scaling[0]
	if l := exact.Law; l == nil || !near(l.Contention, law.Contention) || !near(l.Coherence, law.Coherence) || !near(exact.Knee.Estimate, 8) {
		t.Fatalf("got %+v", exact)
	}
	covered := 0
	for seed := range 200 {
		if k := newFake(0.1, seed, lawful(law)).sweep(t, planned(t, 10, "GOMAXPROCS=1..32:log")).Scaling[0].Knee; k != nil && k.Low <= 8 && 8 <= k.High {
			covered++
		}
	}
	if t.Logf("the interval held the knee in %d of 200 sweeps", covered); covered < 180 {
		t.Fail()
	}
}

func TestNoKneeWhereThroughputNeverFalls(t *testing.T) {
	named := 0
	for seed := range 200 {
		if newFake(0.1, seed, lawful(stats.Law{Rate: 1, Contention: 0.5})).sweep(t, planned(t, 10, "GOMAXPROCS=1..32:log")).Scaling[0].Knee != nil {
			named++
		}
	}
	if t.Logf("%d of 200 sweeps named a knee", named); named > 10 {
		t.Fail()
	}
}

func TestNoLawWhereItWouldMeanNothing(t *testing.T) {
	zigzag := func(s space.Settings) float64 { return 1 + 2*math.Mod(valueOf(space.GOMAXPROCS)(s), 2) }
	for _, c := range []struct {
		knob, want string
		cpus       int
		seconds    func(space.Settings) float64
	}{
		{"GOMAXPROCS=1..4", "and there are 4", 64, flat},
		{"GOMAXPROCS=1..8", "the CPUs here come to 2", 2, flat},
		{"GOMAXPROCS=1..8", "does not describe", 64, zigzag},
	} {
		e := planned(t, 3, c.knob)
		e.Host.CPUs = c.cpus
		if s := newFake(0, 0, c.seconds).sweep(t, e).Scaling[0]; s.Law != nil || s.Knee != nil || !strings.Contains(s.Finding, c.want) {
			t.Errorf("%s on %d CPUs: got %+v", c.knob, c.cpus, s)
		}
	}
}
