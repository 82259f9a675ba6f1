package govern

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/pace"
)

const (
	// gaugePause, in seconds, is the least time between two looks at the kernel's counts for the sake of a cycle. A
	// look costs more than the rest of a step. It is gaugeRest while under half of the container is in use.
	gaugePause = 0.25
	gaugeRest  = 1
)

// A heapWatch takes the controller's readings: after each cycle, and on a timer in between.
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

// watchHeap starts, adjusts or stops the watch, as the orders say.
func (g *Governor) watchHeap() {
	h, o := &g.heap, &g.orders
	if h.gauge != nil && (!o.watch || h.source != o.source) {
		h.gauge.Close()
		h.gauge, h.outside = nil, 0
	}
	if !o.watch {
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
	if h.gauge == nil && o.source != "" {
		h.gauge, h.source = cgroup.OpenGauge(g.FS, o.source), o.source
	}
	h.gaugeDue = 0
}

// tick is one step of the controller, on the timer or after a cycle.
func (g *Governor) tick(timed bool) {
	if !g.lockedTick(timed) {
		g.Refresh() // the profile has ended
	}
	g.news.deliver()
}

func (g *Governor) lockedTick(timed bool) bool {
	if g.Meter != nil {
		defer g.Meter()()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.heap.running() || timed && g.heap.glance() {
		return true
	}
	if timed {
		g.heap.gaugeDue = 0
	}
	return g.steer()
}

// glance reports whether the timer rang for a look at the gauge alone, and that found nothing new.
func (h *heapWatch) glance() bool {
	now, d := time.Since(h.start).Seconds(), &h.decision
	if d.Glance == 0 || h.gauge == nil || now >= h.stepDue-d.Glance/2 || float64(h.gauge.Held()) > h.held+d.Rise {
		return false
	}
	h.gaugeDue = now + d.Glance
	h.timer.Reset(duration(d.Glance))
	return true
}

func (h *heapWatch) read(rt Runtime, container float64) pace.Reading {
	h.cycles.reading()
	r, now := rt.ReadHeap(), time.Since(h.start).Seconds()
	if h.gauge != nil && now >= h.gaugeDue {
		held, before := float64(h.gauge.Held()), r.Total
		h.held = held
		// Go's own total may have moved meanwhile, and must not be taken for somebody else's.
		r = rt.ReadHeap()
		if h.lazyFree {
			held -= r.Released
		}
		pause := gaugePause
		if held < container/2 {
			pause = gaugeRest
		}
		h.outside, h.gaugeDue = max(held-max(before, r.Total), 0), now+min(pause, h.decision.Wait)
	}
	r.Time, r.Outside = now, h.outside
	return r
}

func (h *heapWatch) step(g *Governor, goals pace.Goals, r pace.Reading) pace.Decision {
	h.state, h.decision = pace.Step(h.state, goals, r)
	wait := h.decision.Wait
	if h.stepDue = r.Time + wait; h.decision.Glance > 0 && h.gauge != nil {
		h.gaugeDue = min(h.gaugeDue, r.Time+h.decision.Glance)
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
