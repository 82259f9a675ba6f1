package tune_test

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestTheGuardBoundsTheCandidate(t *testing.T) {
	for _, live := range []float64{20, 300} {
		r := automatic(garbage(live))
		o := r.finish(t)
		base, got := r.machine.Truth(nil).RSS, r.machine.Truth(o.Candidate).RSS
		guard := max(2*base, base+256*space.MiB)
		if o.Verdict != record.Improved || got > guard || got < 1.3*base {
			t.Errorf("%v MiB live: %s with %v, which takes %.0f of %.0f", live, o.Verdict, o.Candidate, got, guard)
		}
		if live == 300 && (o.MoreMemory == nil || float64(o.MoreMemory.RSS) < guard) {
			t.Errorf("more memory would buy %+v", o.MoreMemory)
		}
		for _, run := range r.Runs {
			if run.Result.Status != trial.OK {
				t.Errorf("%v MiB live: %v was %s", live, run.Settings, run.Result.Reason)
			}
		}
	}
}

func TestABoundOnRSSReplacesTheGuard(t *testing.T) {
	r := automatic(garbage(300))
	r.require(t, "rss<=4GiB")
	if got := r.machine.Truth(r.finish(t).Candidate).RSS; got < 1400*space.MiB || got > 4*space.GiB {
		t.Errorf("%v takes %.0f", r.Outcome.Candidate, got)
	}
}

func TestARaisedGOGCComesWithALimitUnderIt(t *testing.T) {
	const limit = 256 * space.MiB
	for name, set := range map[string]func(*rig){
		"asked for":    func(r *rig) { r.Plan.Limits.Memory = limit },
		"gotune's own": func(r *rig) { r.Host.MemoryLimit = limit },
		"GOGC named": func(r *rig) {
			r.Plan.Limits.Memory, r.Plan.Knobs = limit, space.Space{{Name: space.GOGC, Kind: space.Integer, Values: []string{"200", "400"}}}
		},
	} {
		r := automatic(garbage(30))
		set(r)
		o := r.finish(t)
		under, ok := space.Knob{Name: space.GOMEMLIMIT, Kind: space.Size}.Number(o.Candidate[space.GOMEMLIMIT])
		if o.Verdict != record.Improved || !ok || under > 0.85*limit || r.machine.Truth(o.Candidate).RSS > 0.85*limit {
			t.Errorf("%s: %s with %v", name, o.Verdict, o.Candidate)
		}
	}
}

func TestAnOldGoIsGivenNoMemoryLimit(t *testing.T) {
	r := automatic(garbage(30))
	r.Program.GoVersion, r.Plan.Limits.Memory = "go1.18.5", 256*space.MiB
	r.finish(t)
	for _, run := range r.Runs {
		if run.Settings[space.GOMEMLIMIT] != "" {
			t.Fatalf("ran %v", run.Settings)
		}
	}
	if !r.warned("ignores GOMEMLIMIT") || !r.warned("OOM kill") {
		t.Error(r.Outcome.Warnings)
	}
}

func TestAKilledBaseline(t *testing.T) {
	for limit, want := range map[int64]record.Verdict{200: record.Rescued, 90: record.Infeasible} {
		r := automatic(garbage(100))
		r.Plan.Limits.Memory = limit * space.MiB
		o := r.finish(t)
		if o.Verdict != want || o.Ratio != nil || want == record.Rescued && r.machine.Truth(o.Candidate).RSS > 0.85*float64(limit*space.MiB) {
			t.Errorf("in %d MiB: %+v", limit, o)
		}
	}
}

func TestASearchLeavesTheMachineItsMemory(t *testing.T) {
	r := automatic(garbage(300))
	r.Host.FreeMemory = space.GiB
	r.require(t, "rss<=100GiB")
	r.finish(t)
	for _, spec := range r.specs {
		if rss := r.machine.Truth(spec.Settings).RSS; rss > space.GiB || spec.Ceiling != space.GiB {
			t.Errorf("%v would take %.0f, under a ceiling of %d", spec.Settings, rss, spec.Ceiling)
		}
	}
}

func TestOnlyACapOfItsOwnMakesTheBaselineNeedARescue(t *testing.T) {
	for name, c := range map[string]struct {
		bound string
		limit int64
		peak  float64
		want  record.Verdict
	}{
		"its own size":     {"rss<=1.05x", 0, 22, record.NoGain},
		"twice its size":   {"", 0, 300, record.NoGain},
		"a size":           {"rss<=21MiB", 0, 22, record.Rescued},
		"close to a limit": {"", 100, 90, record.Rescued},
	} {
		// The search is lucky with b, which is slower, and the baseline has one high peak in confirmation.
		r := modes(0.005, 1, 1.2, 2)
		if r.Plan.Limits.Memory = c.limit * space.MiB; c.bound != "" {
			r.require(t, c.bound)
		}
		r.alter = func(s trial.Spec, result *trial.Result) {
			switch mode := s.Settings["MODE"]; {
			case mode == "b" && len(r.Runs) < r.Plan.Runs:
				result.Metrics[trial.Time], result.Metrics[trial.RSS] = 0.5, 15*space.MiB
			case mode == "a" && len(r.Runs)/2 == r.Plan.Runs/2:
				result.Metrics[trial.RSS] = c.peak * space.MiB
			}
		}
		if o := r.finish(t); o.Verdict != c.want || o.Candidate["MODE"] != "b" {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestTurningTheCollectorOffIsWarnedOfWithoutATrace(t *testing.T) {
	r := modes(0.02, 1, 1, 1)
	r.Plan.Knobs = space.Space{{Name: space.GOGC, Kind: space.Integer, Values: []string{"off"}}}
	r.alter = func(s trial.Spec, result *trial.Result) {
		if result.Metrics[trial.Time] = 1; s.Settings[space.GOGC] == "off" {
			result.Metrics[trial.Time] = 0.5
		}
	}
	if o := r.finish(t); o.Verdict != record.Improved || !r.warned("without bound") {
		t.Errorf("%+v", o)
	}
}

func TestAMemoryLimitAtTheContainersEdgeIsNoGuard(t *testing.T) {
	for value, want := range map[string]bool{"510MiB": true, "450MiB": false} {
		r := automatic(garbage(30))
		r.Plan.Runs, r.Plan.Limits.Memory = 6, 512*space.MiB
		r.Plan.Knobs = space.Space{
			{Name: space.GOGC, Kind: space.Integer, Values: []string{"400"}}, {Name: space.GOMEMLIMIT, Kind: space.Size, Values: []string{value}},
		}
		if o := r.finish(t); o.Verdict != record.Improved || r.warned("OOM kill") != want {
			t.Errorf("%s: %+v", value, o)
		}
	}
}

func TestARescueHasEveryStepOfTheLimit(t *testing.T) {
	r := automatic(garbage(130))
	r.Plan.Limits.Memory, r.Plan.Runs, r.Plan.Confirm = 256*space.MiB, 4, 0
	if k, _ := r.finish(t).Space.Find(space.GOMEMLIMIT); len(k.Values) != 4 || r.Outcome.Broken == "" {
		t.Errorf("%v, and the baseline %q", k.Values, r.Outcome.Broken)
	}
}

func TestATightLimitIsOfferedOnlyToWhoAsksForLessMemory(t *testing.T) {
	for goal, want := range map[string]int{trial.Time: 3, trial.RSS: 4} {
		r := automatic(garbage(15))
		r.Plan.Limits.Memory, r.Plan.Objective.Metric, r.Plan.Runs, r.Plan.Confirm = 256*space.MiB, goal, 4, 0
		if k, _ := r.finish(t).Space.Find(space.GOMEMLIMIT); len(k.Values) != want {
			t.Errorf("for the least %s: %v", goal, k.Values)
		}
	}
}
