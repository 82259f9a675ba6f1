package advise_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// shaped returns a service with room to grow, whose live heap has a shape, and some noise on it.
func shaped(seconds float64, seed uint64, noise float64, shape func(at float64) float64) service {
	s := busy()
	s.seconds, s.memory = seconds, 2*gib
	s.shape = func(at float64) float64 {
		return shape(at) * (1 + noise*rand.New(rand.NewPCG(seed, math.Float64bits(at))).Float64())
	}
	return s
}

func TestALeakThatBeginsLate(t *testing.T) {
	for _, seconds := range []float64{60, week} {
		for percent := 30; percent <= 85; percent += 5 {
			s := shaped(seconds, uint64(percent), 0.05, func(at float64) float64 { return 1 + 6*max(at-float64(percent)/100, 0) })
			if w := adviseOn(defaultSeries(s)); w.Verdict != advice.FixFirst || finding(w, advice.HeapGrowing) == nil {
				t.Errorf("from %d%% of %g s on: %s", percent, seconds, w.Summary)
			}
		}
	}
}

func TestNoLeakInAHealthyHeap(t *testing.T) {
	days := func(n float64) func(at, phase float64) float64 {
		return func(at, phase float64) float64 { return 2 + math.Sin(2*math.Pi*(n*at+phase)) }
	}
	for name, c := range map[string]struct {
		seconds, noise float64
		// shape also takes a number from 0 to 1, which differs with the seed.
		shape func(at, x float64) float64
	}{
		"noise":                 {60, 0.2, func(_, _ float64) float64 { return 1 }},
		"a cache that settles":  {60, 0.03, func(at, x float64) float64 { return 1 + min(at/(0.05+0.45*x), 1) }},
		"one that fills later":  {week, 0.03, func(at, x float64) float64 { return 1 + min(max(10*(at-0.6*x), 0), 1) }},
		"a step at any time":    {60, 0.03, func(at, x float64) float64 { return 1 + math.Floor(1+at-x-1e-9) }},
		"a day":                 {24 * hour, 0.05, days(1)},
		"two days":              {48 * hour, 0.05, days(2)},
		"a week of days":        {week, 0.05, days(7)},
		"a week with a weekend": {week, 0.05, func(at, x float64) float64 { return 1 + min(math.Floor(3.5*math.Mod(at+x, 1)), 1) }},
	} {
		for seed := range uint64(200) {
			s := shaped(c.seconds, seed, c.noise, func(at float64) float64 { return c.shape(at, float64(seed)/200) })
			if w := adviseOn(defaultSeries(s)); w.Verdict != advice.Change || w.Problems() > 0 {
				t.Errorf("%s, seed %d: %s %+v", name, seed, w.Summary, w.Findings)
			}
		}
	}
}

// released returns a week with a release before its last steps. Each shape gives the live heap by the
// steps since its release began.
func released(steps int, before, after func(step float64) float64) advice.Observed {
	release := float64(48 - steps)
	o := defaultSeries(shaped(week, 1, 0.005, func(at float64) float64 {
		step := math.Round(47 * at)
		if step < release {
			return before(step)
		}
		return after(step - release)
	}))
	for i := range o.History {
		o.History[i].Uptime = hour * float64(1+i)
		if i >= 48-steps {
			o.History[i].Uptime -= hour * release
		}
	}
	return o
}

func TestTheNewestReleaseDecides(t *testing.T) {
	level := func(float64) float64 { return 1 }
	fast := func(step float64) float64 { return 1 + 0.5*step }
	slow := func(step float64) float64 { return 1 + 0.05*step }
	refills := func(step float64) float64 { return min(0.2+0.12*step, 1) }
	for name, c := range map[string]struct {
		before, after func(float64) float64
		leaks         bool
	}{
		"it brings a leak":        {level, fast, true},
		"it fixes one":            {slow, level, false},
		"it only restarts one":    {slow, slow, true},
		"it refills a cache":      {level, refills, false},
		"it needs more, and ends": {level, func(step float64) float64 { return min(1+step, 2) }, false},
	} {
		for steps := 4; steps <= 7; steps++ {
			w := adviseOn(released(steps, c.before, c.after))
			if (finding(w, advice.HeapGrowing) != nil) != c.leaks || (w.Verdict == advice.Change) == c.leaks {
				t.Errorf("%s, %d steps ago: %s", name, steps, w.Summary)
			}
		}
	}
	if f := finding(adviseOn(released(2, slow, level)), advice.HeapGrowing); f == nil || !strings.Contains(f.Text, "does not yet show") {
		t.Errorf("just after a release: %+v", f)
	}
}

// loaded returns s with a load that has a shape too.
func loaded(s service, load func(at float64) float64) advice.Observed {
	o := s.observed()
	for i := range o.History {
		factor := load(o.History[i].At / s.seconds)
		o.History[i].Allocated *= factor
		o.History[i].Cycles *= factor
	}
	return o
}

func TestAHeapThatRisesWithTheLoad(t *testing.T) {
	rising := func(at float64) float64 { return 0.4 + 1.2*at }
	s := shaped(60, 1, 0.02, func(at float64) float64 { return 1 + at })
	w := adviseOn(loaded(s, rising))
	if want(t, w, advice.TooLittle); !hasGap(w, "a leak cannot be told") {
		t.Errorf("the gaps are %+v", w.Gaps)
	}

	s.memory = 220 * mib // the risk of a kill is mended all the same
	w = adviseOn(loaded(s, rising))
	if w.Verdict != advice.Change || s.under(w).percent > 100 || !hasGap(w, "a leak cannot be told") {
		t.Errorf("%s\n%+v", w.Summary, w.Gaps)
	}

	s.memory = 2 * gib // the heap goes on once the load has levelled off
	want(t, adviseOn(loaded(s, func(at float64) float64 { return rising(min(at, 0.3)) })), advice.FixFirst, advice.HeapGrowing)
}

func TestALoadThatRampsUpAtTheStart(t *testing.T) {
	for seed := range uint64(50) {
		ramp := func(at float64) float64 { return min(at/(0.01*float64(1+seed)), 1) }
		s := shaped(60, seed, 0.03, func(at float64) float64 { return 1 + ramp(at) })
		want(t, adviseOn(loaded(s, func(at float64) float64 { return 0.1 + ramp(at) })), advice.Change)
	}
}
