package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// rounds returns the order in which each round ran the values of A. Round 0 is the warm-up.
func rounds(e *record.Experiment) []string {
	orders := make([]string, e.Plan.Runs+1)
	for _, r := range e.Runs {
		orders[r.Pair] += r.Settings["A"]
	}
	return orders
}

func TestEachRoundRunsEveryCellInItsOwnOrder(t *testing.T) {
	e, other := planned(t, 8, "A=1..5"), planned(t, 8, "A=1..5")
	other.Plan.Seed++
	newFake(0, 0, flat).sweep(t, e)
	newFake(0, 0, flat).sweep(t, other)
	orders := rounds(e)
	for _, order := range orders[1:] {
		if sorted := slices.Sorted(slices.Values([]byte(order))); string(sorted) != "12345" {
			t.Errorf("a round ran %s", order)
		}
	}
	if different := slices.Compact(slices.Sorted(slices.Values(orders[1:]))); orders[0] != "1" || len(different) < 6 || slices.Equal(orders, rounds(other)) {
		t.Errorf("the rounds are %q, and with another seed %q", orders, rounds(other))
	}
	if !slices.IsSortedFunc(e.Runs, func(a, b record.Run) int { return a.Pair - b.Pair }) {
		t.Error("the rounds overlap")
	}
}

func TestResumeAtAnyRunGivesTheSameSweep(t *testing.T) {
	whole := planned(t, 4, "A=1..3")
	newFake(0, 0, valueOf("A")).sweep(t, whole)
	for stop := 1; stop < len(whole.Runs); stop++ {
		e := planned(t, 4, "A=1..3")
		ctx, cancel := context.WithCancel(t.Context())
		f := newFake(0, 0, valueOf("A"))
		o := f.hooks()
		o.Ran = func(r record.Run) {
			if r.Index+1 == stop {
				cancel()
			}
		}
		err := simulate.StudyOn(ctx, e, sweep.Kind, f, o)
		cancel()
		marked := slices.ContainsFunc(sweep.Analyze(e).Cells, func(c sweep.Cell) bool { return c.Mark != "" })
		if !errors.Is(err, context.Canceled) || e.State() != record.Stopped || len(e.Runs) != stop || marked {
			t.Fatalf("stopped after %d: %v, %s with %d runs, marked %v", stop, err, e.State(), len(e.Runs), marked)
		}
		if a := newFake(0, 0, valueOf("A")).sweep(t, e); !slices.Equal(rounds(e), rounds(whole)) || a.Cells[2].Mark != sweep.Worse {
			t.Errorf("stopped after %d: ran %q, want %q", stop, rounds(e), rounds(whole))
		}
	}
}

func TestSaysHowLongBeforeTheFirstRound(t *testing.T) {
	e, f := planned(t, 10, "A=1..3"), newFake(0, 0, flat)
	o := f.hooks()
	o.Ran = func(r record.Run) {
		if r.Pair == 1 && len(f.said) == 0 {
			t.Error("a measured run came first")
		}
	}
	if err := simulate.StudyOn(t.Context(), e, sweep.Kind, f, o); err != nil || !slices.Equal(f.said, []string{"Runs to go: 30, which will take about 30s."}) {
		t.Errorf("said %q, %v", f.said, err)
	}
}

func TestAFailingCellIsDroppedAndTheRestGoOn(t *testing.T) {
	e, f, seen := planned(t, 6, "A=1..3"), newFake(0, 0, flat), 0
	f.spoil = func(spec trial.Spec, r *trial.Result) {
		if spec.Settings["A"] != "2" {
			return
		}
		// Its first runs are the fastest of all.
		if seen, r.Metrics[trial.Time] = seen+1, 0.1; seen == 5 {
			r.Status, r.Reason = trial.OutOfMemory, "killed"
		}
	}
	a := f.sweep(t, e)
	if c := a.Cells[1]; !c.Failed() || c.Reason != "killed" || c.Ratio != nil || c.Mark != "" || c.GeoMean != nil || seen != 5 {
		t.Errorf("after %d runs the cell is %+v", seen, c)
	}
	if a.Verdict != record.Measured || a.Cells[2].Runs != 6 {
		t.Errorf("the verdict is %s, and the next cell had %d runs", a.Verdict, a.Cells[2].Runs)
	}

	f.spoil = func(_ trial.Spec, r *trial.Result) { r.Status = trial.Crashed }
	if a := f.sweep(t, planned(t, 6, "A=1..3")); a.Verdict != record.Infeasible {
		t.Errorf("with every cell failing, the verdict is %s", a.Verdict)
	}
}

func TestOutputIsHeldToTheReference(t *testing.T) {
	e, f := planned(t, 3, "A=1..3"), newFake(0, 0, flat)
	e.Plan.Target.SameOutput, e.Plan.Warmup = true, 0
	f.spoil = func(spec trial.Spec, r *trial.Result) { r.Digest = fmt.Sprint(spec.Settings["A"] == "3") }
	if a := f.sweep(t, e); a.Cells[0].Failed() || a.Cells[1].Failed() || a.Cells[2].Status != trial.WrongOutput {
		t.Errorf("got %+v", a.Cells)
	}
}

func TestOnlyAHangIsEnded(t *testing.T) {
	a := newFake(0, 0, valueOf("A")).sweep(t, planned(t, 3, "A=0.01,1000,100000"))
	if a.Cells[1].Failed() || a.Cells[2].Status != trial.TimedOut || !strings.Contains(strings.Join(a.Warnings, " "), "A run of A=100000 was ended") {
		t.Errorf("got %s and %s, with %q", a.Cells[1].Status, a.Cells[2].Status, a.Warnings)
	}
}

func TestNeitherAStallNorTheBudgetEndsARun(t *testing.T) {
	e, f := planned(t, 10, "A=1,2"), newFake(0, 0, flat)
	f.seconds = func(space.Settings) float64 {
		if len(f.specs) == 4 {
			return 600
		}
		return 20
	}
	e.Plan.Budget = 2 * time.Minute
	f.sweep(t, e)
	if last := e.Runs[len(e.Runs)-1].Result; len(e.Runs) != 5 || last.Status != trial.OK || last.Wall != 10*time.Minute {
		t.Errorf("after %d runs, the last is %+v", len(e.Runs), last)
	}
}

func TestTheReferenceIsCheckedAfterAKill(t *testing.T) {
	e, f, locked, leavesLock := planned(t, 3, "A=1..3"), newFake(0, 0, flat), false, true
	f.spoil = func(spec trial.Spec, r *trial.Result) {
		if locked {
			r.Status, r.Reason = trial.Crashed, "locked"
		} else if spec.Settings["A"] == "2" {
			r.Status, locked = trial.OutOfMemory, leavesLock
		}
	}
	for range 2 { // going on without a repair finds the same
		err := simulate.StudyOn(t.Context(), e, sweep.Kind, f, f.hooks())
		if err == nil || !strings.Contains(err.Error(), "A=2 was ended, and now the reference A=1 fails: locked") {
			t.Fatalf("got %v", err)
		}
	}
	locked, leavesLock = false, false
	if a := f.sweep(t, e); a.Cells[0].Runs != 3 || !a.Cells[1].Failed() || a.Cells[2].Runs != 3 {
		t.Errorf("after the repair, got %+v", a.Cells)
	}
}

func TestABudgetEndsTheSweepBetweenRounds(t *testing.T) {
	e, f := planned(t, 10, "A=1..3"), newFake(0, 0, flat)
	e.Plan.Budget = 15 * time.Second
	a := f.sweep(t, e)
	if len(e.Runs) != 1+4*3 || e.State() != record.Finished || !strings.Contains(strings.Join(a.Warnings, " "), "after 4 of its 10 rounds") {
		t.Errorf("%s after %d runs, with %q", e.State(), len(e.Runs), a.Warnings)
	}
}

func TestEachCellRunsUnderItsOwnQuota(t *testing.T) {
	e, f := planned(t, 1, "limits.cpus=0.5,2"), newFake(0, 0, flat)
	f.sweep(t, e)
	for _, spec := range f.specs {
		if fmt.Sprint(spec.Limits.CPUs) != spec.Settings[trial.CPULimit] {
			t.Errorf("%v ran under %+v", spec.Settings, spec.Limits)
		}
	}
	if len(f.specs) != 3 {
		t.Errorf("%d runs", len(f.specs))
	}
}
