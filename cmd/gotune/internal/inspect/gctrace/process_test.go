package gctrace

import (
	"fmt"
	"io"
	"math"
	"testing"
)

// traced sums up one cycle a second, each of which kept so many MiB and had 10 more allocated while
// it ran.
func traced(reachable ...int) *Summary {
	c := NewCollector(io.Discard)
	for i, live := range reachable {
		fmt.Fprintf(c, "gc %d @%d.000s 5%%: 0+10+0 ms clock, 0+0/5/5+0 ms cpu, %d->%d->%d MB, %d MB goal, 0 MB stacks, 0 MB globals, 2 P\n",
			i+1, i+1, 2*live, 2*live+10, live+10, 2*live+10)
	}
	return c.Summary()
}

func TestTheLiveHeapLeavesOutWhatFloats(t *testing.T) {
	p := Process([]*Summary{traced(40, 40, 40)})
	if p.Live != 40.5*mib || math.Abs(p.Floating/mib-10) > 0.1 {
		t.Errorf("%.1f MiB live, and %.1f floating", p.Live/mib, p.Floating/mib)
	}
	if old := Process([]*Summary{{Live: 50 * mib, Cycles: 3}}); old.Live != 50.5*mib {
		t.Errorf("a summary with no Kept has %.1f MiB live", old.Live/mib)
	}
}

func TestTheNextCycleGoesOnAsTheLastDid(t *testing.T) {
	if growing, level := traced(20, 40, 80).NextReachable/mib, traced(20, 80, 80).NextReachable/mib; growing < 150 || growing > 165 || level != 80 {
		t.Errorf("%d MiB after doubling, and %d after none", growing, level)
	}
}

func TestTrend(t *testing.T) {
	for name, c := range map[string]struct {
		reachable []int
		rising    bool
	}{
		"a leak":                 {[]int{10, 14, 18, 22, 26, 30}, true},
		"a leak under bursts":    {[]int{10, 60, 18, 70, 26, 80}, true},
		"steady":                 {[]int{10, 11, 10, 11, 11, 11}, false},
		"a cache that has grown": {[]int{10, 20, 30, 30, 30, 31}, false},
		"a burst at the end":     {[]int{10, 10, 10, 10, 60, 60}, false},
		"a large heap's jitter":  {[]int{900, 901, 903, 904, 906, 907}, false},
		"growth before the span": {[]int{1, 10, 20, 30, 40, 40, 40, 40, 40, 40}, false},
	} {
		if got := traced(c.reachable...).Trend(5.5); got.Rising != c.rising {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
