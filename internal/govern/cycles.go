package govern

import (
	"sync/atomic"
	"time"
)

// A cycleHook starts a step of the adaptive collector after a GC cycle. It runs on the finalizer
// goroutine, which it shares with the program, so everything that may block (the governor's lock,
// files, the logger) is left to a new goroutine.
type cycleHook struct {
	runtime Runtime
	meter   func() (stop func()) // may be nil
	step    func()
	start   time.Time

	stopped, pending atomic.Bool

	// Until skipUntil, in nanoseconds from start, a cycle gets no step as long as the bytes in use
	// are between minInUse and maxInUse.
	skipUntil, minInUse, maxInUse atomic.Int64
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
	if !c.skipping() && c.pending.CompareAndSwap(false, true) {
		go c.step()
	}
	return true
}

func (c *cycleHook) skipping() bool {
	if int64(time.Since(c.start)) >= c.skipUntil.Load() {
		return false
	}
	inUse := c.runtime.InUse()
	return inUse >= c.minInUse.Load() && inUse <= c.maxInUse.Load()
}

// beforeReading lets the next cycle start a new step. Until it is called, cycles share the step
// that is waiting for the governor's lock.
func (c *cycleHook) beforeReading() { c.pending.Store(false) }

// skip starts no step for the given span, unless the bytes in use move by more than tolerance.
func (c *cycleHook) skip(span time.Duration, tolerance float64) {
	inUse, by := c.runtime.InUse(), int64(min(tolerance, 1<<62))
	c.minInUse.Store(inUse - by)
	c.maxInUse.Store(inUse + by)
	c.skipUntil.Store(int64(time.Since(c.start) + span))
}

func (c *cycleHook) stop() { c.stopped.Store(true) }
