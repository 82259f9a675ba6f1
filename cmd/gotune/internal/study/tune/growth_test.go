package tune_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// growing tunes p as the command line does by default.
func growing(p simulate.Program) *rig {
	r := automatic(p)
	r.Plan.Growth = 10
	return r
}

// grown returns what p does under settings with ten times the work, and so many times the live heap.
func grown(p simulate.Program, live float64, settings space.Settings) simulate.Truth {
	const work = 10
	p.Work, p.Allocated, p.Live, p.Ramp = work*p.Work, work*p.Allocated, live*p.Live, p.Ramp*live/work
	return p.Truth()(settings)
}

func guard(baseline float64) float64 { return max(2*baseline, baseline+256*space.MiB) }

func TestThePickHoldsOnEveryInputUpToTenTimes(t *testing.T) {
	for _, live := range []float64{0.5, 4, 15, 60, 300} {
		for _, allocated := range []float64{8, 60} { // the first ends before a large heap has filled
			p := garbage(live)
			p.Allocated, p.Mark = max(allocated*live, 100), 1.2/max(allocated*live, 100)
			r := growing(p)
			o := r.finish(t)
			if o.Verdict != record.Improved {
				t.Errorf("%v MiB live: %s", live, o.Verdict)
				continue
			}
			for _, factor := range []float64{1, 2, 5, 10} {
				before, after := grown(p, factor, nil), grown(p, factor, o.Candidate)
				if after.RSS > guard(before.RSS) || after.Seconds > before.Seconds {
					t.Errorf("%v MiB live, %v times: %v takes %+v, and the baseline %+v", live, factor, o.Candidate, after, before)
				}
			}
			longer, larger := grown(p, 1, o.Candidate).RSS, grown(p, 10, o.Candidate).RSS
			percent, _ := strconv.Atoi(o.Candidate[space.GOGC])
			heldUp := 4 * space.MiB * (1 + float64(percent)/100) // which the simulation never is
			if g := o.Growth; float64(g.Longer.Candidate) < 0.9*longer || float64(g.Larger.Candidate) < 0.9*larger || float64(g.Longer.Candidate) > 1.25*longer+heldUp {
				t.Errorf("%v MiB live: %+v and %+v predicted, for %.0f and %.0f", live, g.Longer, g.Larger, longer, larger)
			}
		}
	}
}

func TestAGrowthOfOneTakesWhatThisInputAllows(t *testing.T) {
	p := garbage(15)
	safe, fitted := growing(p), automatic(p)
	fitted.Plan.Growth = 1
	if a, b := safe.machine.Truth(safe.finish(t).Candidate), fitted.machine.Truth(fitted.finish(t).Candidate); b.Seconds >= a.Seconds || b.RSS < 1.5*a.RSS {
		t.Errorf("%v and %v", safe.Outcome.Candidate, fitted.Outcome.Candidate)
	}
	if more, next := safe.Outcome.MoreMemory, safe.Outcome.NextStep; more == nil || !more.Outgrows || next == nil || next.Grown <= safe.Outcome.Expected.Grown {
		t.Errorf("more memory would buy %+v, and the next step %+v", more, next)
	}
}

func TestALimitThatWouldThrashIsNoWayOut(t *testing.T) {
	r := growing(garbage(30))
	r.Plan.Knobs = space.Space{
		{Name: space.GOGC, Kind: space.Integer, Values: []string{"off"}}, {Name: space.GOMEMLIMIT, Kind: space.Size, Values: []string{"250MiB"}},
	}
	if o := r.finish(t); o.Verdict != record.NoGain || o.MoreMemory == nil {
		t.Errorf("%+v", o)
	}
}

func TestTheSettledPeakMeetsABoundOnRSS(t *testing.T) {
	for _, bound := range []float64{100, 150, 600} {
		p := garbage(20)
		p.Allocated = 120
		r := growing(p)
		r.require(t, fmt.Sprintf("rss<=%vMiB", bound))
		o := r.finish(t)
		if got := grown(p, 1, o.Candidate).RSS; o.Verdict != record.Improved || got > bound*space.MiB {
			t.Errorf("in %v MiB: %s with %v, which settles at %.0f", bound, o.Verdict, o.Candidate, got)
		}
		if before, after := grown(p, 10, nil).RSS, grown(p, 10, o.Candidate).RSS; before <= bound*space.MiB && after > bound*space.MiB || after > guard(before) {
			t.Errorf("in %v MiB: %v grows to %.0f, and the baseline to %.0f", bound, o.Candidate, after, before)
		}
	}
}

func TestThePickLivesWhereverTheBaselineDoes(t *testing.T) {
	const limit = 400 * space.MiB
	for _, version := range []string{"go1.26.0", "go1.18.5"} {
		p := garbage(30)
		r := growing(p)
		r.Program.GoVersion, r.Plan.Limits.Memory = version, limit
		o := r.finish(t)
		if want := version == "go1.26.0"; o.Verdict.Recommends() != want {
			t.Fatalf("%s: %s with %v", version, o.Verdict, o.Candidate)
		}
		for factor := 1.0; factor <= 10 && o.Verdict.Recommends(); factor += 0.25 {
			if grown(p, factor, nil).RSS <= limit && grown(p, factor, o.Candidate).RSS > limit {
				t.Errorf("%v dies at %v times", o.Candidate, factor)
			}
		}
		at := o.Growth.RunsOut
		if rss := grown(p, at.Baseline, nil).RSS; at.Candidate < at.Baseline || math.Abs(rss/limit-1) > 0.1 {
			t.Errorf("%s: %+v, where the baseline takes %.0f", version, at, rss)
		}
	}
}

func TestASettingThatLeavesMemoryAloneIsNotRefusedUnderALimit(t *testing.T) {
	usual, fast := garbage(30), garbage(32)
	fast.Work = 0.3
	r := growing(usual)
	r.Plan.Limits.Memory, r.Plan.Runs = 200*space.MiB, 6
	r.Plan.Knobs = space.Space{{Name: "MODE", Kind: space.Word, Values: []string{"usual", "fast"}, Baseline: "usual"}}
	r.machine.Truth = func(s space.Settings) simulate.Truth {
		return map[string]simulate.Program{"usual": usual, "fast": fast}[s["MODE"]].Truth()(nil)
	}
	if o := r.finish(t); o.Verdict != record.Improved {
		t.Errorf("%+v", o)
	}
}

func TestProcessesShareALimit(t *testing.T) {
	for name, c := range map[string]struct {
		others      []int64
		least, most float64
	}{
		"three workers":         {[]int64{20 * space.MiB, 18 * space.MiB, space.MiB}, 70, 85},
		"a parent that is idle": {[]int64{space.MiB}, 220, 255},
		"a small supervisor":    {[]int64{2 * space.MiB}, 150, 220},
	} {
		r := growing(garbage(8))
		r.Plan.Limits.Memory = 300 * space.MiB
		r.alter = func(_ trial.Spec, result *trial.Result) {
			result.Processes = append([]int64{21 * space.MiB}, c.others...)
		}
		limit, _ := space.ParseSize(r.finish(t).Candidate[space.GOMEMLIMIT])
		if got := float64(limit) / space.MiB; r.Outcome.Verdict != record.Improved || got < c.least || got > c.most {
			t.Errorf("%s: %s with %v", name, r.Outcome.Verdict, r.Outcome.Candidate)
		}
	}
}

func TestAKnobThatKeepsMoreAliveMustHoldToo(t *testing.T) {
	stream, slurp, same := garbage(10), garbage(100), garbage(10)
	slurp.Work, slurp.Mark, same.Work = 0.3, 1e-6, 0.6
	truths := map[string]func(space.Settings) simulate.Truth{"stream": stream.Truth(), "slurp": slurp.Truth(), "batch": same.Truth()}
	for growth, want := range map[float64]string{1: "slurp", 10: "batch"} {
		r := automatic(stream)
		r.Plan.Growth, r.Plan.Runs = growth, 8
		r.Plan.Knobs = space.Space{{Name: "MODE", Kind: space.Word, Values: slices.Sorted(maps.Keys(truths)), Baseline: "stream"}}
		r.machine.Truth = func(s space.Settings) simulate.Truth { return truths[s["MODE"]](nil) }
		if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != want {
			t.Errorf("at a growth of %v: %s with %v", growth, o.Verdict, o.Candidate)
		}
	}
}

func TestAValueThatWasNeverRunIsNotGivenTheBaselinesGrowth(t *testing.T) {
	r := automatic(garbage(10))
	r.Plan.Growth, r.Plan.Runs = 10, 8
	r.Plan.Knobs = space.Space{{Name: "CACHE", Kind: space.Integer, Values: []string{"10", "30", "90", "270", "810"}, Baseline: "10"}}
	r.machine.Truth = func(s space.Settings) simulate.Truth {
		live, _ := strconv.ParseFloat(s["CACHE"], 64)
		p := garbage(live)
		p.Work, p.Mark = 10/live, 1e-6
		return p.Truth()(nil)
	}
	if more := r.finish(t).MoreMemory; more == nil || more.Runs > 0 || more.Grown != 0 {
		t.Errorf("%+v", more)
	}
}

func TestTheKneeIsPickedOverAGainThatCannotBeTold(t *testing.T) {
	p := garbage(0.5)
	p.Allocated, p.Mark = 1000, 1e-3
	for seed := range uint64(5) {
		r := growing(p)
		r.Plan.Seed, r.machine.Noise = seed, simulate.Noise(0.05, 0.45, seed)
		o := r.finish(t)
		base, got, best := r.machine.Truth(nil), r.machine.Truth(o.Candidate), r.machine.Truth(space.Settings{space.GOGC: "1600"})
		if got.RSS > best.RSS || base.Seconds-got.Seconds < 0.7*(base.Seconds-best.Seconds) {
			t.Errorf("seed %d: %v", seed, o.Candidate)
		}
	}
}

func TestWhatFloatsIsNoPartOfTheLiveHeap(t *testing.T) {
	r := growing(garbage(20))
	r.alter = func(s trial.Spec, result *trial.Result) {
		if gc := result.GC; gc != nil && s.Settings[space.GOGC] != "" {
			floated := *gc
			floated.Live, result.GC = 243*space.MiB, &floated
		}
	}
	if h := r.finish(t).Headroom; h == nil || h.Live > 21*space.MiB {
		t.Errorf("%+v", h)
	}
}

func TestAGoalOfCPUTimeMayNotCostRealTime(t *testing.T) {
	for bound, want := range map[trial.Constraint]string{
		{Metric: trial.Time, Bound: 1.05, Relative: true, Default: true}: "b",
		{Metric: trial.Time, Bound: 1.5, Relative: true}:                 "c",
	} {
		r := modes(0.01, 1, 0.95, 1.3)
		r.Plan.Objective.Metric, r.Plan.Constraints = trial.CPU, []trial.Constraint{bound}
		r.alter = func(s trial.Spec, result *trial.Result) {
			result.Metrics[trial.CPU] = map[string]float64{"a": 1, "b": 0.8, "c": 0.5}[s.Settings["MODE"]]
		}
		if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != want {
			t.Errorf("under %v: %s with %v", bound, o.Verdict, o.Candidate)
		}
	}
}

func TestASearchThatTheBudgetEndedIsInconclusive(t *testing.T) {
	for budget, want := range map[time.Duration]record.Verdict{9 * time.Second: record.Inconclusive, 0: record.NoGain} {
		r := modes(0.01, 1, 1.1, 1.2)
		r.Plan.Budget = budget
		if o := r.finish(t); o.Verdict != want || len(r.Stage(record.Search)) == 0 {
			t.Errorf("in %s: %s after %d runs", budget, o.Verdict, len(r.Runs))
		}
	}
}
