package govern

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/pace"
)

const (
	// gaugeInterval is the least time, in seconds, between two readings of the kernel's memory
	// counts after GC cycles. Such a reading costs more than the rest of a step. gaugeIdleInterval
	// applies while under half of the container's memory is in use.
	gaugeInterval     = 0.25
	gaugeIdleInterval = 1
)

// A heapWatch measures the heap for [pace.Step], after GC cycles and on a timer in between. Its
// times are in seconds from start.
type heapWatch struct {
	cycles *cycleHook // nil unless the watch is running
	start  time.Time
	timer  *time.Timer

	gauge    *cgroup.Gauge // nil with no memory limit
	source   string
	lazyFree bool // pages that Go has released stay in the kernel's counts until it wants them
	outside  float64
	held     float64 // what the gauge showed when outside was worked out
	gaugeDue float64
	stepDue  float64

	state      pace.State
	decision   pace.Decision
	collecting atomic.Bool
}

func (h *heapWatch) running() bool { return h.cycles != nil }

// watchHeap starts, adjusts or stops the heapWatch, as the gcPlan says.
func (g *Governor) watchHeap() {
	h, gc := &g.heap, &g.gcPlan
	if h.gauge != nil && (!gc.watch || h.source != gc.source) {
		h.gauge.Close()
		h.gauge, h.outside = nil, 0
	}
	if !gc.watch {
		if h.running() {
			h.timer.Stop()
			h.cycles.stop()
		}
		h.cycles, h.state, h.decision, g.pressure = nil, pace.State{}, pace.Decision{}, ""
		return
	}
	if !h.running() {
		h.cycles, h.start = hookCycles(g.Runtime, g.Meter, func() { g.tick(false) }), time.Now()
		h.timer = time.AfterFunc(time.Hour, func() { g.tick(true) })
		h.lazyFree = strings.Contains(g.Getenv("GODEBUG"), "madvdontneed=0")
	}
	if h.gauge == nil && gc.source != "" {
		h.gauge, h.source = cgroup.OpenGauge(g.FS, gc.source), gc.source
	}
	h.gaugeDue = 0
}

// tick runs one step of the adaptive collector, from the timer (timed) or after a GC cycle.
func (g *Governor) tick(timed bool) {
	if !g.lockedTick(timed) {
		g.Refresh() // the profile was dropped, so plan again without it
	}
	g.events.flush()
}

func (g *Governor) lockedTick(timed bool) bool {
	if g.Meter != nil {
		defer g.Meter()()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.heap.running() || timed && g.heap.pollIsQuiet() {
		return true
	}
	if timed {
		g.heap.gaugeDue = 0
	}
	return g.applyGC()
}

// pollIsQuiet handles a timer that fired only to poll the container's memory use. It reports true,
// and sets the timer again, if that has not risen enough to call for a full step.
func (h *heapWatch) pollIsQuiet() bool {
	now, d := time.Since(h.start).Seconds(), &h.decision
	if d.PollEvery == 0 || h.gauge == nil || now >= h.stepDue-d.PollEvery/2 || float64(h.gauge.Held()) > h.held+d.PollRise {
		return false
	}
	h.gaugeDue = now + d.PollEvery
	h.timer.Reset(duration(d.PollEvery))
	return true
}

// read measures the heap and, when that is due, the memory outside Go.
func (h *heapWatch) read(rt Runtime, container float64) pace.Reading {
	h.cycles.beforeReading()
	r, now := rt.ReadHeap(), time.Since(h.start).Seconds()
	if h.gauge != nil && now >= h.gaugeDue {
		held, before := float64(h.gauge.Held()), r.Total
		h.held = held
		// Go's own total may have moved meanwhile, and its growth must not count as memory outside Go.
		r = rt.ReadHeap()
		if h.lazyFree {
			held -= r.Released
		}
		pause := gaugeInterval
		if held < container/2 {
			pause = gaugeIdleInterval
		}
		h.outside, h.gaugeDue = max(held-max(before, r.Total), 0), now+min(pause, h.decision.Wait)
	}
	r.Time, r.Outside = now, h.outside
	return r
}

// step runs [pace.Step], sets the timer for the next reading, and forces a GC cycle if asked to.
func (h *heapWatch) step(g *Governor, goals pace.Goals, r pace.Reading) pace.Decision {
	h.state, h.decision = pace.Step(h.state, goals, r)
	wait := h.decision.Wait
	h.stepDue = r.Time + wait
	if h.decision.PollEvery > 0 && h.gauge != nil {
		h.gaugeDue = min(h.gaugeDue, r.Time+h.decision.PollEvery)
		wait = min(wait, h.gaugeDue-r.Time)
	}
	h.timer.Reset(duration(wait))
	if h.decision.Collect && h.collecting.CompareAndSwap(false, true) {
		go func() {
			defer h.collecting.Store(false)
			g.Runtime.FreeOSMemory()
		}()
	}
	return h.decision
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
