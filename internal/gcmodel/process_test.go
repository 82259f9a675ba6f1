package gcmodel

import (
	"math"
	"testing"
)

// Both lists rise.
var (
	percents = []float64{1, 10, 25, 50, 100, 200, 330, 340, 800, 6400, off}
	limits   = []float64{1, 4 * mib, 16 * mib, 70 * mib, 90 * mib, 400 * mib, 64 << 30, off}
)

func processes() []Process {
	var all []Process
	for _, live := range []float64{0, mib / 2, 3 * mib, 64 * mib, 4 << 30} {
		for _, floating := range []float64{0, live / 10, 3 * live} {
			for _, roots := range [][2]float64{{0, 0}, {20 * mib, 0}, {20 * mib, 19 * mib}} {
				all = append(all, Process{Live: live, Roots: roots[0], Globals: roots[1], Floating: floating, Outside: LeastOutside + roots[0]})
			}
		}
	}
	return all
}

func TestLooserSettingsTakeMoreMemoryAndLessWork(t *testing.T) {
	atMost := func(a, b float64) bool { return a <= b || near(a, b) } // false for a NaN
	for _, p := range processes() {
		for i, percent := range percents {
			for j, limit := range limits {
				s := Settings{percent, limit}
				for _, tighter := range []Settings{{percents[max(i-1, 0)], limit}, {percent, limits[max(j-1, 0)]}} {
					if !atMost(p.Peak(tighter), p.Peak(s)) || !atMost(p.Work(s), p.Work(tighter)) {
						t.Errorf("%+v: %v takes %v for %v, and %v takes %v for %v",
							p, s, p.Peak(s), p.Work(s), tighter, p.Peak(tighter), p.Work(tighter))
					}
				}
				if !(p.Live <= p.Marked(s) && p.Marked(s) < p.Goal(s) && p.RSS(p.Goal(s)) <= p.Peak(s)) {
					t.Errorf("%+v at %v: marked %v, goal %v, peak %v", p, s, p.Marked(s), p.Goal(s), p.Peak(s))
				}
				if grown := p.Grown(10); !atMost(p.Peak(s.Unlimited()), grown.Peak(s.Unlimited())) || p.Thrashes(s) && !grown.Thrashes(s) {
					t.Errorf("%+v at %v is better off when it grows", p, s)
				}
			}
		}
	}
}

func TestNothingCollectsWithBothOff(t *testing.T) {
	s := Settings{off, off}
	for _, p := range processes() {
		if p.Peak(s) != off || p.Work(s) != 0 || p.Thrashes(s) || p.LimitFor(off) != off {
			t.Errorf("%+v: peak %v, work %v, limit %v", p, p.Peak(s), p.Work(s), p.LimitFor(off))
		}
	}
}

func TestDoublingGOGCHalvesTheWork(t *testing.T) {
	p := Process{Live: 64 * mib}
	if ratio := p.Work(Settings{200, off}) / p.Work(Defaults()); !near(ratio, 0.5) {
		t.Errorf("got %v", ratio)
	}
}

func TestFloatingGarbageIsMultipliedByGOGC(t *testing.T) {
	p := Process{Live: 70 * mib, Floating: 60 * mib}
	// At GOGC=100, marked = 70 + 0.3*marked. At 800 all that the program would allocate fits.
	for percent, want := range map[float64]float64{100: 200, 800: 9 * 130} {
		if got := p.Goal(Settings{percent, off}) / mib; !near(got, want) {
			t.Errorf("GOGC=%v: got %v MiB, want %v", percent, got, want)
		}
	}
}

func TestLimitForLeavesTheGoalAlone(t *testing.T) {
	for _, p := range processes() {
		for _, percent := range percents {
			free, limited := Settings{percent, off}, Settings{percent, p.LimitFor(percent)}
			if !near(p.Goal(limited), p.Goal(free)) {
				t.Errorf("%+v at %v: got %v, want %v", p, limited, p.Goal(limited), p.Goal(free))
			}
		}
	}
}

func TestALimitCountsStacksButNotGlobals(t *testing.T) {
	for _, test := range []struct {
		p    Process
		want float64
	}{
		{Process{}, 318},
		{Process{Roots: 30 * mib, Globals: 30 * mib}, 318},
		{Process{Roots: 30 * mib, Stacks: 40 * mib}, 280},
		{Process{Roots: 20 * mib}, 279}, // they may take twice what is scanned
	} {
		if got := math.Round(test.p.MostLive(400*mib) / mib); got != test.want {
			t.Errorf("%+v: got %v MiB, want %v", test.p, got, test.want)
		}
	}
}

func TestStacksGrowAndGlobalsDoNot(t *testing.T) {
	got := Process{Live: 10, Roots: 5, Globals: 3, Stacks: 4, Floating: 1, Outside: 20}.Grown(10)
	if want := (Process{Live: 100, Roots: 23, Globals: 3, Stacks: 40, Floating: 10, Outside: 56}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
