package tune_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// rewrite has the program run under other settings than it is given.
func (r *rig) rewrite(change func(space.Settings) space.Settings) {
	truth := r.machine.Truth
	r.machine.Truth = func(s space.Settings) simulate.Truth { return truth(change(s)) }
}

func (r *rig) percentsTried() (percents []string) {
	for _, spec := range r.specs {
		if value := spec.Settings[space.GOGC]; value != "" && !slices.Contains(percents, value) {
			percents = append(percents, value)
		}
	}
	return percents
}

func TestAHiddenTraceIsNotTakenForNoCollections(t *testing.T) {
	for _, live := range []float64{0.5, 20, 100} {
		p := garbage(live)
		p.Allocated, p.Mark, p.Outside = 60*max(live, 4), 0.02/max(live, 1), 3
		r := growing(p)
		r.alter = func(_ trial.Spec, result *trial.Result) { result.GC, result.CPU = nil, result.Wall }
		o := r.finish(t)
		if o.Verdict != record.Improved || o.Candidate[space.GOGC] == "" || !r.warned("stderr") || !o.Growth.Untraced {
			t.Fatalf("%v MiB live: %+v", live, o)
		}
		if after := grown(p, 10, o.Candidate).RSS; after > guard(grown(p, 10, nil).RSS) || after > float64(o.Growth.Larger.Candidate) {
			t.Errorf("%v MiB live: %v grows to %.0f, with %+v predicted", live, o.Candidate, after, o.Growth.Larger)
		}
	}
}

func TestATraceThatStopsAfterTheStartIsNotTheWholeHeap(t *testing.T) {
	p, start := garbage(100), garbage(1)
	start.Allocated, start.Work = 6, 0.001
	r := growing(p)
	r.alter = func(s trial.Spec, result *trial.Result) {
		if s.Trace {
			result.GC = start.Truth()(nil).GC
		}
	}
	o := r.finish(t)
	if after := grown(p, 10, o.Candidate).RSS; after > guard(grown(p, 10, nil).RSS) || !o.Growth.Untraced {
		t.Errorf("%v grows to %.0f, with %+v predicted", o.Candidate, after, o.Growth)
	}
}

func TestGOGCIsLeftAloneWhereItMakesNoDifference(t *testing.T) {
	tiny := garbage(0.5)
	tiny.Allocated, tiny.Mark, tiny.Outside = 2, 1e-4, 2
	off := growing(garbage(2))
	off.rewrite(func(s space.Settings) space.Settings { return s.With(space.Settings{space.GOGC: "off"}) })
	for name, r := range map[string]*rig{"it allocates too little": growing(tiny), "it turns the collector off": off} {
		r.alter = func(_ trial.Spec, result *trial.Result) { result.CPU = time.Second }
		if o := r.finish(t); !slices.Equal(r.percentsTried(), []string{"25"}) || o.Candidate[space.GOGC] != "" {
			t.Errorf("%s: GOGC was %v, and the candidate is %v", name, r.percentsTried(), o.Candidate)
		}
	}
}

func TestUnsetIsTheProgramsOwnDefault(t *testing.T) {
	withDefault := func(percent string) *rig {
		r := growing(garbage(40))
		r.rewrite(func(s space.Settings) space.Settings { return space.Settings{space.GOGC: percent}.With(s) })
		return r
	}
	// The guard goes by the GOGC of 30 that the baseline has, and so allows far less than over Go's 100.
	low := withDefault("30")
	o := low.finish(t)
	before := grown(garbage(40), 10, space.Settings{space.GOGC: "30"}).RSS
	k, _ := o.Space.Find(space.GOGC)
	if o.Verdict != record.Improved || grown(garbage(40), 10, o.Candidate).RSS > guard(before) || !slices.Contains(k.Values, "100") || low.warned("overrides") {
		t.Errorf("over a default of 30: %+v", o)
	}
	// A high one may hold only while the heap is small, so it is no licence for a higher one.
	high := withDefault("800")
	if o := high.finish(t); o.Verdict.Recommends() && o.Candidate[space.GOGC] != "" || high.warned("overrides") {
		t.Errorf("over a default of 800: %+v", o)
	}
	frugal := withDefault("off")
	frugal.Plan.Objective.Metric = trial.RSS
	if o := frugal.finish(t); o.Verdict != record.Improved || o.Candidate[space.GOGC] == "" {
		t.Errorf("over a collector that is off by default: %+v", o)
	}
}

func TestAnInheritedLimitThatThrashesIsLiftedOrNamed(t *testing.T) {
	p := garbage(30)
	p.Allocated, p.Mark = 200, 1e-3
	for name, knobs := range map[string]space.Space{"automatic": nil, "named": {{Name: space.GOGC, Kind: space.Integer, Values: []string{"200"}}}} {
		r := growing(p)
		r.Plan.Knobs, r.Host.Runtime = knobs, space.Settings{space.GOMEMLIMIT: "25MiB"}
		r.rewrite(r.Host.Runtime.With)
		o := r.finish(t)
		if !r.warned("thrashes") {
			t.Errorf("%s: %q", name, o.Warnings)
		}
		if knobs == nil && (o.Verdict != record.Improved || grown(p, 10, o.Candidate).Seconds > 1.05*grown(p, 10, nil).Seconds) {
			t.Errorf("%s with %v", o.Verdict, o.Candidate)
		}
	}
}

func TestAWrappedProgramsGoIsSeen(t *testing.T) {
	r := growing(garbage(30))
	r.Program.GoVersion, r.Plan.Limits.Memory = "", 256*space.MiB
	r.alter = func(_ trial.Spec, result *trial.Result) { result.GoVersion = "go1.18.5" }
	if o := r.finish(t); !r.warned("ignores GOMEMLIMIT") || r.warned("build info") || o.Verdict.Recommends() {
		t.Errorf("%+v", o)
	}
}

func TestChildrenWithNoTraceHaveHeapsToo(t *testing.T) {
	p, parent := garbage(12), garbage(0.5)
	parent.Allocated, parent.Work = 400, 1
	r := growing(p)
	r.Plan.Limits.Memory = 400 * space.MiB
	r.alter = func(s trial.Spec, result *trial.Result) {
		child := result.PeakRSS - 4*space.MiB
		result.Processes, result.Metrics[trial.RSS] = []int64{child, child, 5 * space.MiB}, float64(2*child+9*space.MiB)
		if s.Trace {
			result.GC = parent.Truth()(s.Settings).GC
		}
	}
	o := r.finish(t)
	if grown(p, 5, o.Candidate).Seconds > 1.1*grown(p, 5, nil).Seconds || !o.Growth.Untraced || !r.warned("children") {
		t.Errorf("%+v", o)
	}
}

func TestMemoryOutsideGoMayGrowToo(t *testing.T) {
	p := garbage(4)
	p.Outside, p.Allocated = 45, 400
	r := growing(p)
	r.Plan.Limits.Memory = 600 * space.MiB
	r.alter = func(_ trial.Spec, result *trial.Result) { result.Processes = []int64{result.PeakRSS - 3*space.MiB} }
	o := r.finish(t)
	p.Outside = 3 + 10*42
	if after := grown(p, 10, o.Candidate).RSS; after > 600*space.MiB || float64(o.Growth.Larger.Candidate) < 0.9*after {
		t.Errorf("%v grows to %.0f, with %+v predicted", o.Candidate, after, o.Growth.Larger)
	}
}

func TestALimitThatCodeMayOverrideCountsOnlyOnceItIsSeenToHold(t *testing.T) {
	for _, overrides := range []bool{false, true} {
		r := growing(garbage(20))
		r.Program.SetsLimit, r.Plan.Limits.Memory = true, 256*space.MiB
		if overrides {
			r.rewrite(func(s space.Settings) space.Settings { return s.With(space.Settings{space.GOMEMLIMIT: "2GiB"}) })
		}
		if o := r.finish(t); o.Verdict.Recommends() == overrides || r.warned("GOMEMLIMIT") != overrides {
			t.Errorf("where it overrides is %v: %+v", overrides, o)
		}
	}
}
