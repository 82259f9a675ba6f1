package sweep_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// gateOnBenchmarks runs a gate of 5% on two benchmarks, which each take 10 s in the reference.
func gateOnBenchmarks(t *testing.T, x, y float64) *sweep.Analysis {
	e, f := planned(t, 5, "A=1,2"), newFake(0, 0, flat)
	e.Plan.Sweep.Gate = &record.Gate{Margin: 0.05}
	f.spoil = func(spec trial.Spec, r *trial.Result) {
		if r.Cases = map[string]map[string]float64{"X": {trial.Time: 10}, "Y": {trial.Time: 10}}; spec.Settings["A"] == "2" {
			r.Cases["X"][trial.Time], r.Cases["Y"][trial.Time] = x, y
		}
		r.Metrics, _ = metric.Combine(r.Cases)
	}
	return f.sweep(t, e)
}

func TestAGainInOneBenchmarkHidesNoLossInAnother(t *testing.T) {
	if a := gateOnBenchmarks(t, 5, 15); !a.Gate.Fails || !slices.Equal(a.Cells[1].Breaks, []string{"the margin in Y (+50.0%)"}) {
		t.Errorf("the gate is %+v, and the cell breaks %q", a.Gate, a.Cells[1].Breaks)
	}
	if a := gateOnBenchmarks(t, 5, 10.4); a.Verdict != record.Passed {
		t.Errorf("within the margin, the gate is %+v", a.Gate)
	}
}

func TestMeansOfDifferentBenchmarksAreNotCompared(t *testing.T) {
	if c := gateOnBenchmarks(t, 10, 0).Cells[1]; c.Status != trial.BadMetric || !strings.HasPrefix(c.Reason, "Y reported time") {
		t.Errorf("got %s: %s", c.Status, c.Reason)
	}
}

func TestABenchmarkThatSeemsSlowerHoldsUpAPass(t *testing.T) {
	e, f, round := planned(t, 4, "A=1,2"), newFake(0, 0, flat), 0
	e.Plan.Sweep.Gate = &record.Gate{Margin: 0.05, Strict: true}
	f.spoil = func(spec trial.Spec, r *trial.Result) {
		if r.Cases = map[string]map[string]float64{"X": {trial.Time: 10}, "Y": {trial.Time: 10}}; spec.Settings["A"] == "2" {
			slower := []float64{1, 4}[round%2]
			r.Cases["X"][trial.Time], r.Cases["Y"][trial.Time], round = 10/slower, 10*slower, round+1
		}
		r.Metrics, _ = metric.Combine(r.Cases)
	}
	if a := f.sweep(t, e); a.Verdict != record.Inconclusive || !a.Gate.Fails || !slices.Equal(a.Cells[1].MayBreak, []string{"the margin in Y (+150.0%)"}) {
		t.Errorf("the gate is %+v, and the cell may break %q", a.Gate, a.Cells[1].MayBreak)
	}
}
