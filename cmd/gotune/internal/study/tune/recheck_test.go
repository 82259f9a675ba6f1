package tune_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

func printed(text string) *work.Output {
	var r work.Recorder
	_, _ = r.Write([]byte(text))
	return r.Output(work.Expected{}, "")
}

func TestByDefaultARunIsLeftToFinish(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"a slow one":          func(*rig) {},
		"at the budget's end": func(r *rig) { r.Plan.Budget = 16 * time.Second },
		"a large one": func(r *rig) {
			truth := r.machine.Truth
			r.Host.FreeMemory, r.machine.Truth = 8*space.GiB, func(s space.Settings) simulate.Truth {
				got := truth(s)
				if s["MODE"] == "b" {
					got.RSS = 2 * space.GiB
				}
				return got
			}
		},
	} {
		r := modes(0.02, 1, 30, 0.8)
		r.Plan.Target.Metrics = nil
		change(r)
		r.finish(t)
		if slices.ContainsFunc(r.Runs, func(run record.Run) bool { return run.Result.Status != trial.OK }) || len(r.Tried(space.Settings{"MODE": "b"})) == 0 {
			t.Errorf("%s: %+v", name, r.Runs)
		}
	}
}

func TestAHangIsEndedAndTheBaselineCheckedAgain(t *testing.T) {
	r := modes(0.02, 1, 1e6, 0.8)
	o := r.finish(t)
	hung := r.Tried(space.Settings{"MODE": "b"})[0]
	if next := r.Runs[hung.Index+1]; hung.Result.Status != trial.TimedOut || next.Stage != record.Recheck || next.Settings["MODE"] != "a" {
		t.Errorf("%+v, and then %+v", hung, next)
	}
	if o.Verdict != record.Improved || !r.warned("ended halfway") || r.SearchRuns() != r.Plan.Runs {
		t.Errorf("%+v", o)
	}
}

func TestAKillThatBreaksTheProgramGivesNoVerdict(t *testing.T) {
	for name, broken := range map[string]func(*trial.Result){
		"it fails":         func(r *trial.Result) { r.Status = trial.Crashed },
		"it waits":         func(r *trial.Result) { r.Status = trial.TimedOut },
		"it has less data": func(r *trial.Result) { r.Printed = printed("88 lines\n") },
	} {
		for _, r := range []*rig{timed(8, 0.8), modes(0.02, 1, 1e6, 0.8)} {
			killed := false
			r.alter = func(_ trial.Spec, result *trial.Result) {
				if result.Printed = printed("100 lines\n"); killed {
					broken(result)
				}
				killed = killed || result.Status != trial.OK
			}
			if err := r.try(t.Context(), nil); !errors.As(err, new(study.DamageError)) || r.Outcome != nil {
				t.Errorf("%s: %v, %+v", name, err, r.Outcome)
			}
		}
	}
}

func TestASettingThatDoesOtherWorkDoesNotWin(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*trial.Target)
		want   string
	}{
		"by default":          {func(*trial.Target) {}, "c"},
		"where that is meant": {func(t *trial.Target) { t.ChangesOutput = []string{"MODE"} }, "b"},
		"under a check":       {func(t *trial.Target) { t.Check = "true" }, "b"},
	} {
		r := modes(0.02, 1, 0.1, 0.8)
		c.change(&r.Plan.Target)
		r.alter = func(s trial.Spec, result *trial.Result) {
			result.Printed = printed(map[string]string{"a": "sum 5050\n", "b": "sum 0\n", "c": "sum 5050\n"}[s.Settings["MODE"]])
		}
		if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != c.want {
			t.Errorf("%s: %s with %v", name, o.Verdict, o.Candidate)
		}
		kept := slices.DeleteFunc(slices.Clone(r.Runs), func(run record.Run) bool { return run.Result.Printed == nil })
		if len(kept) != 3 {
			t.Errorf("%s: %d runs keep their output", name, len(kept))
		}
	}
}

func TestKnobsWithNoEffectStayAtTheirBaseline(t *testing.T) {
	for seed := range uint64(3) {
		var knobs space.Space
		for _, name := range []string{"A", "B", "C", "D", "E", "F"} {
			k, _ := space.ParseKnob(name + "=1..16")
			k.Baseline = []string{"1", ""}[seed%2]
			knobs = append(knobs, k)
		}
		r := newRig(&simulate.Problem{Knobs: knobs, CPUs: 2, Noise: simulate.Noise(0.02, 0.4, seed), Truth: func(s space.Settings) simulate.Truth {
			n, _ := knobs[2].Number(s["C"])
			return simulate.Truth{Seconds: 1 + 0.02*(n-7)*(n-7), RSS: 20 * space.MiB}
		}}, seed)
		r.Plan.Runs = 0
		if o := r.finish(t); o.Verdict != record.Improved || len(o.Candidate) != 1 {
			t.Errorf("seed %d: %s with %v", seed, o.Verdict, o.Candidate)
		}
	}
}

func TestRunsOverruleWhatIsExpectedOfGOGC(t *testing.T) {
	knobs := space.Space{{Name: space.GOGC, Kind: space.Integer, Values: []string{"50", "200"}}}
	r := newRig(&simulate.Problem{Knobs: knobs, CPUs: 2, Noise: simulate.Noise(0.001, 0, 1), Truth: func(s space.Settings) simulate.Truth {
		return simulate.Truth{Seconds: map[string]float64{"50": 0.5, "": 1, "200": 2}[s[space.GOGC]], RSS: 20 * space.MiB}
	}}, 1)
	r.Plan.Runs = 0
	if o := r.finish(t); o.Verdict != record.Improved || o.Candidate[space.GOGC] != "50" {
		t.Errorf("%s with %v", o.Verdict, o.Candidate)
	}
}

// A server can be killed after its window, as it shuts down. It then has all of its metrics, and may still leave a lock.
func TestAKillAfterTheWindowIsRechecked(t *testing.T) {
	for cause, want := range map[trial.Cause]bool{"": true, trial.NotKilled: false} {
		r := modes(0.02, 1, 1, 1)
		r.alter = func(spec trial.Spec, result *trial.Result) {
			if spec.Settings["MODE"] == "b" {
				result.Status, result.Cause, result.Window, result.Metrics[trial.CPU] = trial.OutOfMemory, cause, &trial.Window{}, 1
			}
		}
		r.finish(t)
		if rechecked := len(r.Stage(record.Recheck)) > 0; rechecked != want {
			t.Errorf("with the cause %q, rechecked: %v", cause, rechecked)
		}
	}
}
