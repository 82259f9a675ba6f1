package pace

import (
	"math"

	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// memory, in seconds, is how long the averages take to forget. Longer is steadier, and slower to follow the load.
	memory = 2

	// longestSpan, in seconds, is the most that the past counts for. Minutes without a cycle come in one reading, and
	// would outweigh the load that ends them.
	longestSpan = 1.25 * memory

	// leastSamples is how many cycles the average cost holds at least, once there have been so many. Where cycles are
	// seconds apart, fewer would pass the noise of each on to the heap.
	leastSamples = 4

	// outlier is how many times its expected cost one cycle can count for. The runtime's CPU times are real times, so
	// a thread that the kernel set aside looks like a dear cycle. A true rise still gets through in a few cycles.
	outlier = 2
)

// An estimate holds averages over the recent cycles.
type estimate struct {
	from Reading // the first one after the last cycle

	cycle, size float64 // the CPU time of a cycle, and the usual live heap and roots that it is for
	samples     float64 // how many readings they are from, up to leastSamples

	// These are sums in which the past fades.
	span, allocated, collecting, cpu float64

	// rate is the bytes a second between the last two readings, the later of which saw so many bytes at that time.
	rate, bytes, at float64
}

// leastCPUs is what a quiet program counts as using. Its allocation falls with its load, and so does its CPU time:
// against that alone, it would need the same headroom at night as at noon.
func leastCPUs(g Goals) float64 {
	if g.CPUQuota > 0 {
		return g.CPUQuota / 2
	}
	return 1
}

// update takes in a reading, since the last of which the heap has had so much headroom.
func (e *estimate) update(g Goals, r Reading, headroom float64) {
	if r.Time > e.at {
		e.rate, e.bytes, e.at = max(r.Allocated-e.bytes, 0)/(r.Time-e.at), r.Allocated, r.Time
	}
	if r.Cycles == e.from.Cycles {
		return
	}
	cycles, elapsed := float64(r.Cycles-e.from.Cycles), r.Time-e.from.Time
	spent := gcmodel.CPUCost(cycles, max(r.GCTime-e.from.GCTime, 0))
	fade := math.Exp(-elapsed / memory)

	cycle, size := spent/cycles, r.size()
	var weight float64
	switch {
	case e.cycle == 0:
		// The first cycle also starts the collector's threads, so it is no sample, and stands only until there is one.
		e.cycle, e.size = cycle, size
	case e.samples < leastSamples:
		e.samples++
		weight = 1 / e.samples
	default:
		// Few cycles must not be forgotten at once, nor the first of many remembered for long.
		weight = min(max(1-fade, 0.1), 1.0/leastSamples)
	}
	e.follow(size, gcmodel.FloatingShare*headroom)
	e.cycle += weight * (min(cycle, outlier*e.cycle) - e.cycle)
	e.size += weight * (size - e.size)

	// The CPU time is what the program would use with the collector on target, not what it used with it off target.
	used := max((r.ProgramTime-e.from.ProgramTime)/(1-g.Target), elapsed*leastCPUs(g))
	if e.span > longestSpan {
		fade *= longestSpan / e.span
	}
	e.span = fade*e.span + elapsed
	e.allocated = fade*e.allocated + max(r.Allocated-e.from.Allocated, 0)
	e.collecting = fade*e.collecting + spent
	e.cpu = fade*e.cpu + used
	e.from = r
}

// follow takes at once the part of a change in size that floating garbage cannot explain. Marking grows with the live
// heap, so its cost need not be waited for. A smaller change is left to the averages.
func (e *estimate) follow(size, floating float64) {
	sure := min(max(e.size, size-floating), size+min(floating, size))
	e.cycle, e.size = gcmodel.UnseenCost+max(e.cycle-gcmodel.UnseenCost, 0)*sure/e.size, sure
}

// usual returns a reading with the live heap that the recent cycles have found, in place of the last one's.
func (e *estimate) usual(r Reading) Reading {
	if e.size > 0 {
		r.Live = max(e.size-r.Roots, 0)
	}
	return r
}

// headroom returns what would put the collector on target.
func (e *estimate) headroom(g Goals, r Reading) float64 {
	if e.cpu <= 0 {
		return 0
	}
	// The runtime counts CPU time only when a cycle ends. Until then, the bytes alone can show that the load fell.
	fade, least := e.since(g, r)
	demand := min(e.allocated/e.cpu, (fade*e.allocated+r.Allocated-e.from.Allocated)/(fade*e.cpu+least))
	if r.Time-e.from.Time > quietSpan { // those bytes may all be from before the load fell
		demand = min(demand, e.rate/leastCPUs(g))
	}
	return e.cycle * demand / g.Target
}

// share returns the collector's recent share of the CPU time.
func (e *estimate) share(g Goals, r Reading) float64 {
	if e.cpu <= 0 {
		return 0
	}
	_, least := e.since(g, r)
	// Up to a cycle's usual length, the wait for the next is no sign that the collector has less to do.
	rest := max(least-e.cpu, 0)
	return e.collecting / (e.collecting + (1-g.Target)*(e.cpu+rest))
}

// since returns how far the sums have faded since the last cycle, and the CPU time that counts for that span at least.
func (e *estimate) since(g Goals, r Reading) (fade, least float64) {
	elapsed := r.Time - e.from.Time
	return math.Exp(-elapsed / memory), elapsed * leastCPUs(g)
}

// size is what GOGC is a percentage of.
func (r Reading) size() float64 { return max(r.Live+r.Roots, 1) }
