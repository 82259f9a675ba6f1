package sweep_test

import (
	"encoding/json"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestAReferenceOfZero(t *testing.T) {
	for _, c := range []struct {
		values   []float64
		maximize bool
		want     record.Verdict
	}{
		{[]float64{500, 500, 500}, false, record.Slower},
		{[]float64{1, 900, 40}, false, record.Slower},
		{[]float64{0, 0, 0}, false, record.Passed},
		{[]float64{0, 7, 0}, false, record.Inconclusive},
		{[]float64{-5, -5, -5}, false, record.Passed},
		{[]float64{500, 500, 500}, true, record.Passed},
		{[]float64{0, 7, 0}, true, record.Passed},
		{[]float64{-5, -5, -5}, true, record.Slower},
	} {
		e, f, round := planned(t, len(c.values), "A=1,2"), newFake(0, 0, flat), 0
		e.Plan.Sweep.Gate, e.Plan.Objective.Maximize = &record.Gate{Margin: 1000}, c.maximize
		f.spoil = func(spec trial.Spec, r *trial.Result) {
			if r.Metrics[trial.Time] = 0; spec.Settings["A"] == "2" {
				r.Metrics[trial.Time], round = c.values[round], round+1
			}
		}
		a := f.sweep(t, e)
		if _, err := json.Marshal(a); a.Verdict != c.want || err != nil {
			t.Errorf("%v, maximize %v: got %s, %v; want %s", c.values, c.maximize, a.Verdict, err, c.want)
		}
	}
}

func TestAReferenceThatFailsIsNoSlowdown(t *testing.T) {
	for _, all := range []bool{false, true} {
		e, f := planned(t, 3, "A=1,2"), newFake(0, 0, flat)
		e.Plan.Sweep.Gate = &record.Gate{Margin: 0.05}
		f.spoil = func(spec trial.Spec, r *trial.Result) {
			if all || spec.Settings["A"] == "1" {
				r.Status = trial.Crashed
			}
		}
		if a := f.sweep(t, e); a.Verdict != record.Unmeasured || !a.Gate.Fails {
			t.Errorf("got %s, with %+v", a.Verdict, a.Gate)
		}
	}
}
