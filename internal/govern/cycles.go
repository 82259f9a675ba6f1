package govern

import (
	"sync/atomic"
	"time"
)

// A cycleHook starts a step after those cycles of the collector that call for one. It runs among the program's
// finalizers, so it leaves the governor's lock, files and the logger to another goroutine.
type cycleHook struct {
	runtime Runtime
	meter   func() (stop func()) // may be nil
	step    func()
	start   time.Time

	stopped, pending atomic.Bool

	// Until rested, counted from start, a cycle is passed over if it finds from least to most bytes in use.
	rested, least, most atomic.Int64
}

func hookCycles(rt Runtime, meter func() func(), step func()) *cycleHook {
	c := &cycleHook{runtime: rt, meter: meter, step: step, start: time.Now()}
	rt.AfterCycles(c.afterCycle)
	return c
}

func (c *cycleHook) afterCycle() (again bool) {
	if c.stopped.Load() {
		return false
	}
	if c.meter != nil {
		defer c.meter()()
	}
	if !c.resting() && c.pending.CompareAndSwap(false, true) {
		go c.step()
	}
	return true
}

func (c *cycleHook) resting() bool {
	if int64(time.Since(c.start)) >= c.rested.Load() {
		return false
	}
	inUse := c.runtime.InUse()
	return inUse >= c.least.Load() && inUse <= c.most.Load()
}

// reading is called before each reading of the heap. Cycles that end while a step waits for the lock share that step.
func (c *cycleHook) reading() { c.pending.Store(false) }

// rest passes over cycles for a while, unless what is in use moves by more than leeway bytes.
func (c *cycleHook) rest(span time.Duration, leeway float64) {
	inUse, by := c.runtime.InUse(), int64(min(leeway, 1<<62))
	c.least.Store(inUse - by)
	c.most.Store(inUse + by)
	c.rested.Store(int64(time.Since(c.start) + span))
}

func (c *cycleHook) stop() { c.stopped.Store(true) }
