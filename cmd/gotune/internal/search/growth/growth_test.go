package growth

import (
	"cmp"
	"math"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/gcmodel"
)

const mib = space.MiB

// program has 40 MiB of live heap in each of its processes, and 10 MiB outside the heap.
func program(shares ...float64) Program {
	return Program{
		Process: gcmodel.Process{Live: 40 * mib, Outside: 10 * mib},
		Shares:  append([]float64{1}, shares...), Traced: true,
	}
}

func settings(percent, limit float64) gcmodel.Settings {
	return gcmodel.Settings{Percent: percent, Limit: cmp.Or(limit, math.Inf(1))}
}

func runWith(s gcmodel.Settings, rss float64) Run {
	return Run{Settings: s, Reference: true, Result: trial.Result{
		Status: trial.OK, PeakRSS: int64(rss), Metrics: map[string]float64{trial.RSS: rss},
	}}
}

func TestGuard(t *testing.T) {
	for baseline, want := range map[float64]float64{20 * mib: 276 * mib, 1000 * mib: 2000 * mib} {
		if got := Guard(baseline); got != want {
			t.Errorf("Guard(%g MiB) = %g MiB, want %g", baseline/mib, got/mib, want/mib)
		}
	}
}

// The live heap is 40 MiB, so the baseline peaks near 95 MiB today and 850 MiB on ten times the
// input.
func TestCheck(t *testing.T) {
	const safe = Cause(-1)
	for name, c := range map[string]struct {
		rule           Rule
		memory         float64 // the container's limit
		percent, limit float64 // the candidate's
		want           Cause
	}{
		"the baseline itself":                   {Rule{Factor: 10}, 0, 100, 0, safe},
		"a high GOGC on this input":             {Rule{Factor: 1}, 0, 500, 0, safe},
		"a high GOGC on a larger input":         {Rule{Factor: 10}, 0, 500, 0, TooLarge},
		"a high GOGC under a roomy GOMEMLIMIT":  {Rule{Factor: 10}, 0, 150, 1200 * mib, safe},
		"too large only on the sizes between":   {Rule{Factor: 10}, 0, 500, 1200 * mib, TooLarge},
		"a GOMEMLIMIT that the heap outgrows":   {Rule{Factor: 10}, 0, 100, 300 * mib, Slower},
		"within the user's size":                {Rule{Factor: 1, Bytes: 200 * mib}, 0, 200, 0, safe},
		"above the user's size":                 {Rule{Factor: 1, Bytes: 120 * mib}, 0, 200, 0, TooLarge},
		"above the user's multiple":             {Rule{Factor: 1, Times: 1.2}, 0, 200, 0, TooLarge},
		"a container that fits today":           {Rule{Factor: 1}, 256 * mib, 200, 0, safe},
		"a container that it runs out of first": {Rule{Factor: 10}, 256 * mib, 200, 0, RunsOut},
		"too close to the container's limit":    {Rule{Factor: 1}, 140 * mib, 200, 0, RunsOut},
		"priced memory has no guard":            {Rule{Factor: 10, Priced: true}, 0, 500, 0, safe},
	} {
		p := program()
		c.rule.Baseline = p.Under(gcmodel.Defaults(), c.memory, nil)
		f := NewChecker(c.rule).Check(p.Under(settings(c.percent, c.limit), c.memory, nil))
		got := safe
		if f.Violation > 0 {
			got = f.Cause
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want the cause %d", name, f, c.want)
		}
	}
}

func TestARunAboveTheModelRaisesThePrediction(t *testing.T) {
	p, defaults, higher := program(), gcmodel.Defaults(), settings(200, 0)
	measured := 1.5 * p.Under(defaults, 0, nil).Peak(1)
	runs := []Run{runWith(defaults, measured)}
	if got := p.Under(defaults, 0, runs).Peak(1); got < measured {
		t.Errorf("predicted %g MiB for a setting that took %g", got/mib, measured/mib)
	}
	if ratio := p.Under(higher, 0, runs).Peak(10) / p.Under(higher, 0, nil).Peak(10); ratio < 1.5 {
		t.Errorf("the prediction for a higher GOGC rose only %.2f times", ratio)
	}
	// GOMEMLIMIT is soft, so a run can exceed what the model allows under it.
	limited := settings(100, 60*mib)
	if got := p.Under(limited, 0, []Run{runWith(limited, 200*mib)}).Peak(1); got < 200*mib {
		t.Errorf("predicted %g MiB for a setting that took 200", got/mib)
	}
}

// One late cycle can take a heap of a MiB to many times its goal. Ten times the heap does not overshoot ten times as far.
func TestAnOvershootOfASmallBaselineDoesNotWidenTheGuard(t *testing.T) {
	p := Program{Process: gcmodel.Process{Live: 2 * mib, Floating: 4 * mib, Outside: 3 * mib}, Shares: []float64{1}, Traced: true}
	baseline := p.Under(gcmodel.Defaults(), 0, []Run{runWith(gcmodel.Defaults(), 48*mib)})
	checker := NewChecker(Rule{Factor: 10, Baseline: baseline})
	if f := checker.Check(p.Under(settings(600, math.Inf(1)), 0, nil)); f.Violation <= 0 || f.Allowed > 360*mib {
		t.Errorf("GOGC=600 is predicted at %.0f MiB, and allowed %.0f", f.Peak/mib, f.Allowed/mib)
	}
	if f := checker.Check(baseline); f.Violation > 0 {
		t.Errorf("the baseline's own settings break the rule: %+v", f)
	}
}

func TestMemoryOutsideGoMayGrowOrNot(t *testing.T) {
	fixed, growing := program(), program()
	fixed.Outside, growing.Outside, growing.Other = 110*mib, 110*mib, 100*mib
	defaults := gcmodel.Defaults()
	extra := growing.Under(defaults, 0, nil).Peak(10) - fixed.Under(defaults, 0, nil).Peak(10)
	if math.Abs(extra-900*mib) > mib {
		t.Errorf("100 MiB outside Go added %g MiB on ten times the input", extra/mib)
	}
	// If it grew, the guard would be high enough for this GOGC. But it may not grow.
	checker := NewChecker(Rule{Factor: 10, Baseline: growing.Under(defaults, 0, nil)})
	if f := checker.Check(growing.Under(settings(400, 0), 0, nil)); f.Violation <= 0 {
		t.Errorf("got %+v", f)
	}
}

func TestProcessesShareTheMemory(t *testing.T) {
	one, four := program(), program(1, 1, 1)
	heap := func(p Program) float64 { return p.Under(gcmodel.Defaults(), 0, nil).Peak(1) - p.Outside }
	if ratio := heap(four) / heap(one); math.Abs(ratio-4) > 0.01 {
		t.Errorf("four processes take %.2f times the heap of one", ratio)
	}
	if limit := four.SharedLimit(1000 * mib); limit < 249*mib || limit > 250*mib {
		t.Errorf("each of four gets %g MiB of 1000", limit/mib)
	}
}

func TestWithoutATraceTheRSSIsTakenForLiveHeap(t *testing.T) {
	p := Fit([]Run{runWith(gcmodel.Defaults(), 200*mib)})
	if p.Traced || p.Live < 150*mib || p.Live > 200*mib {
		t.Errorf("got %+v", p)
	}
}
