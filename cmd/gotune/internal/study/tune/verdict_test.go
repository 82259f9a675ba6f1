package tune_test

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestEqualSettingsAreSeldomCalledAWin(t *testing.T) {
	wins, confirmed := 0, 0
	for seed := range uint64(200) {
		r := modes(0.15, seed, 1, 1)
		if r.finish(t).Verdict == record.Improved {
			wins++
		}
		if r.Outcome.Ratio != nil {
			confirmed++
		}
	}
	if confirmed < 80 || wins > confirmed/20 {
		t.Errorf("%d false wins in %d confirmations", wins, confirmed)
	}
}

func TestARealGainIsFoundAndBounded(t *testing.T) {
	const experiments = 100
	wins, covered := 0, 0
	for seed := range uint64(experiments) {
		r := modes(0.1, seed, 0.75, 0.75)
		if o := r.finish(t); o.Verdict == record.Improved {
			if wins++; o.Ratio.Low <= 0.75 && 0.75 <= o.Ratio.High {
				covered++
			}
			if len(r.Confirmation()) < 2*r.Plan.Confirm && 1-o.Ratio.High < (1-o.Ratio.Estimate)/3 {
				t.Errorf("seed %d stopped early at %+v", seed, o.Ratio)
			}
		}
	}
	if wins < 95 || covered < 90 {
		t.Errorf("of %d, %d wins and %d right intervals", experiments, wins, covered)
	}
}

func TestAClearWinStopsEarlyOnFreshUntracedPairs(t *testing.T) {
	r := modes(0.02, 1, 0.5, 1)
	o := r.finish(t)
	runs, candidateFirst := r.Confirmation(), 0
	for i, run := range runs {
		if r.specs[run.Index].Trace {
			t.Errorf("run %d was traced", run.Index)
		}
		if i%2 == 0 && run.Candidate {
			candidateFirst++
		}
	}
	if o.Verdict != record.Improved || o.Candidate["MODE"] != "b" || len(runs) != 12 || candidateFirst != 3 {
		t.Errorf("%+v after %d runs, the candidate first in %d pairs", o, len(runs), candidateFirst)
	}
}

func TestAGainSeenOnlyInTheSearchIsNotReported(t *testing.T) {
	r := modes(0.005, 1, 1, 1)
	r.alter = func(s trial.Spec, result *trial.Result) {
		if len(r.Runs) < r.Plan.Runs && s.Settings["MODE"] == "b" {
			result.Metrics[trial.Time] /= 2
		}
	}
	if o := r.finish(t); o.Verdict != record.NoGain || o.Candidate["MODE"] != "b" || o.Ratio.Low > 1 || o.Ratio.High < 1 {
		t.Errorf("%+v, %+v", o, o.Ratio)
	}
}

func TestTooFewPairsSayHowManyWouldTell(t *testing.T) {
	r := modes(0.1, 3, 0.85, 0.85)
	r.Plan.Confirm = 2
	if o := r.finish(t); o.Verdict != record.Inconclusive || o.PairsNeeded <= 2 {
		t.Errorf("%+v", o)
	}
}

func TestWithoutConfirmationThereIsNoRatio(t *testing.T) {
	r := modes(0.02, 1, 0.5, 1)
	r.Plan.Confirm = 0
	if o := r.finish(t); o.Verdict != record.Unconfirmed || o.Ratio != nil || o.Candidate["MODE"] != "b" || len(r.Runs) != r.Plan.Runs {
		t.Errorf("%+v after %d runs", o, len(r.Runs))
	}
}

func TestAFastWrongAnswerDoesNotWin(t *testing.T) {
	r := modes(0.02, 1, 0.1, 0.7)
	r.Plan.Target.SameOutput = true
	r.alter = func(s trial.Spec, result *trial.Result) {
		if result.Digest = "right"; s.Settings["MODE"] == "b" {
			result.Digest = "wrong"
		}
	}
	if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != "c" {
		t.Errorf("%+v", o)
	}
}

func TestACandidateThatFailsLateMakesWayForTheNext(t *testing.T) {
	for name, fault := range map[string]func(*trial.Result){
		"crash": func(r *trial.Result) { r.Status = trial.Crashed },
		"kill":  func(r *trial.Result) { r.Status = trial.OutOfMemory },
		"peak":  func(r *trial.Result) { r.Metrics[trial.RSS] = 400 * space.MiB },
	} {
		for second, want := range map[float64]record.Verdict{0.7: record.Improved, 1.5: record.NoGain} {
			r := modes(0.02, 1, 0.5, second)
			r.alter = func(s trial.Spec, result *trial.Result) {
				if len(r.Runs) > r.Plan.Runs+6 && s.Settings["MODE"] == "b" {
					fault(result)
				}
			}
			if o := r.finish(t); o.Verdict != want || want == record.Improved && o.Candidate["MODE"] != "c" || !r.warned("onfirmation") {
				t.Errorf("%s, with a second best of %v: %+v", name, second, o)
			}
		}
	}
}

func TestConstraintsAreCheckedAgainInConfirmation(t *testing.T) {
	r := modes(0.02, 1, 0.5, 2)
	r.require(t, "cpu<=1.1x")
	r.alter = func(s trial.Spec, result *trial.Result) {
		if result.Metrics[trial.CPU] = 1; len(r.Runs) >= r.Plan.Runs && s.Settings["MODE"] == "b" {
			result.Metrics[trial.CPU] = 1.3
		}
	}
	if o := r.finish(t); o.Verdict != record.NoGain || o.Rejected == "" {
		t.Errorf("%+v", o)
	}
}

func TestABaselineThatBreaksAConstraint(t *testing.T) {
	for bound, want := range map[string]record.Verdict{"time<=0.7s": record.Rescued, "time<=0.2s": record.Infeasible} {
		r := modes(0.02, 1, 0.5, 2)
		r.require(t, bound)
		if o := r.finish(t); o.Verdict != want || o.Broken == "" {
			t.Errorf("%s: %+v", bound, o)
		}
	}
}
