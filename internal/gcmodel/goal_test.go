package gcmodel

import (
	"math"
	"testing"
)

var off = math.Inf(1)

func near(a, b float64) bool { return a == b || math.Abs(a-b) <= 1e-6*math.Abs(b) }

func TestHeadroom(t *testing.T) {
	for _, test := range []struct{ live, roots, percent, want float64 }{
		// The example of the GC guide: 8 MiB live, and 1 MiB each of stacks and globals.
		{8, 2, 100, 10}, {8, 2, 50, 5}, {8, 2, 200, 20},
		// The goal is at least 4 MiB, times GOGC/100.
		{1, 0, 100, 3}, {1, 0, 800, 31}, {0, 0, 25, 1}, {1, 5, 100, 6},
		{8, 2, off, off}, {0, 0, off, off},
	} {
		if got := Headroom(test.live*mib, test.roots*mib, test.percent) / mib; !near(got, test.want) {
			t.Errorf("%+v: got %v MiB", test, got)
		}
	}
}

func TestPercentForInvertsHeadroom(t *testing.T) {
	for _, p := range processes() {
		for _, percent := range percents {
			if got := PercentFor(p.Live, p.Roots, Headroom(p.Live, p.Roots, percent)); !near(got, percent) {
				t.Errorf("%+v: got %v, want %v", p, got, percent)
			}
		}
	}
}

func TestLimitGoalKeepsTheRuntimesClearance(t *testing.T) {
	for _, test := range []struct{ limit, overhead, want float64 }{{110, 10, 97}, {20, 4, 15}, {off, 4, off}} {
		if got := LimitGoal(test.limit*mib, test.overhead*mib) / mib; !near(got, test.want) {
			t.Errorf("%+v: got %v MiB", test, got)
		}
	}
}
