package govern

import (
	"runtime"
	"testing"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/pace"
)

// unmoved reads the real runtime's metrics, and sets nothing in it.
type readOnlyRuntime struct{ *world }

func (u readOnlyRuntime) ReadHeap() pace.Reading {
	r := goRuntime{}.ReadHeap()
	r.Percent, r.Limit = u.gogc, u.memory
	return r
}

func (readOnlyRuntime) InUse() int64 { return goRuntime{}.InUse() }

// steadyGovernor has the real metrics and the real /proc to read.
func steadyGovernor(t testing.TB) *Governor {
	w := &world{cpus: 8, procs: 8, memory: 1<<63 - 1, heapState: heapState{gogc: 100}}
	w.Governor = &Governor{Runtime: readOnlyRuntime{w}, FS: cgroup.Host(), Getenv: func(string) string { return "" }}
	c := DefaultConfig()
	c.Policy.Adaptive, c.Policy.Budget, c.Log = true, 4096*mib, func(Event) {}
	runtime.GC()
	t.Cleanup(w.Apply(c))
	return w.Governor
}

func poll(g *Governor) {
	g.mu.Lock()
	g.heap.decision.PollEvery, g.heap.decision.PollRise = 0.25, 1<<40
	g.mu.Unlock()
	g.tick(true)
}

func TestASteadyStepDoesNotAllocate(t *testing.T) {
	g := steadyGovernor(t)
	stepped := make(chan bool)
	hook := &cycleHook{runtime: g.Runtime, step: func() { stepped <- true }}
	for name, f := range map[string]func(){
		"after a cycle": func() { g.tick(false) },
		"on the timer":  func() { g.tick(false); g.tick(true) }, // the first ends any polling
		"a poll":        func() { poll(g) },
		"starting one":  func() { hook.beforeReading(); hook.afterCycle(); <-stepped },
	} {
		if n := testing.AllocsPerRun(200, f); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	for name, timed := range map[string]bool{"cycle": false, "timer": true} {
		b.Run(name, func(b *testing.B) {
			g := steadyGovernor(b)
			b.ReportAllocs()
			b.ResetTimer()
			for range b.N {
				g.tick(timed)
			}
		})
	}
}
