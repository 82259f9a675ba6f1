package pace

import (
	"math"

	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// decayTime is the time constant of the moving averages, in seconds. Longer is steadier, and
	// slower to follow the load.
	decayTime = 2

	// maxSpan is the most seconds of the past that the sums hold. Minutes without a cycle arrive as
	// one reading, and would outweigh the load that follows them.
	maxSpan = 1.25 * decayTime

	// minSamples is how many cycles the average cost holds at least, once there have been so many. Where cycles are
	// seconds apart, fewer would pass the noise of each on to the heap.
	minSamples = 4

	// outlierFactor caps one cycle's cost at this multiple of the average. The runtime measures its
	// CPU times by the wall clock, so a descheduled thread looks like a costly cycle. A real rise
	// still shows within a few cycles.
	outlierFactor = 2
)

// An estimate holds averages over the recent cycles.
type estimate struct {
	from Reading // the first one after the last cycle

	cycle, size float64 // the CPU time of a cycle, and the usual live heap and roots that it is for
	samples     float64 // how many readings they are from, up to minSamples

	// Sums that decay exponentially, with decayTime.
	span, allocated, collecting, cpu float64

	// rate is the bytes allocated per second between the last two readings. bytes and at are the later
	// reading's Allocated and Time.
	rate, bytes, at float64
}

// minCPUs returns the CPUs that a quiet program counts as using. Its allocation and its CPU time
// fall together with its load, so without this floor it would get the same headroom idle as busy.
func minCPUs(g Goals) float64 {
	if g.CPUQuota > 0 {
		return g.CPUQuota / 2
	}
	return 1
}

// update adds a reading to the averages. headroom is what the heap has had since the last reading.
func (e *estimate) update(g Goals, r Reading, headroom float64) {
	if r.Time > e.at {
		e.rate, e.bytes, e.at = max(r.Allocated-e.bytes, 0)/(r.Time-e.at), r.Allocated, r.Time
	}
	if r.Cycles == e.from.Cycles {
		return
	}
	cycles, elapsed := float64(r.Cycles-e.from.Cycles), r.Time-e.from.Time
	spent := gcmodel.CPUCost(cycles, max(r.GCTime-e.from.GCTime, 0))
	fade := math.Exp(-elapsed / decayTime)

	cycle, size := spent/cycles, r.size()
	var weight float64
	switch {
	case e.cycle == 0:
		// The first cycle also starts the collector's threads, so it is only a first guess.
		e.cycle, e.size = cycle, size
	case e.samples < minSamples:
		e.samples++
		weight = 1 / e.samples
	default:
		// Few cycles must not be forgotten at once, nor the first of many remembered for long.
		weight = min(max(1-fade, 0.1), 1.0/minSamples)
	}
	e.rescale(size, gcmodel.FloatingShare*headroom)
	e.cycle += weight * (min(cycle, outlierFactor*e.cycle) - e.cycle)
	e.size += weight * (size - e.size)

	// The CPU time is what the program would use with the collector on target, not what it used with it off target.
	used := max((r.ProgramTime-e.from.ProgramTime)/(1-g.Target), elapsed*minCPUs(g))
	if e.span > maxSpan {
		fade *= maxSpan / e.span
	}
	e.span = fade*e.span + elapsed
	e.allocated = fade*e.allocated + max(r.Allocated-e.from.Allocated, 0)
	e.collecting = fade*e.collecting + spent
	e.cpu = fade*e.cpu + used
	e.from = r
}

// rescale adjusts the cost of a cycle at once when the live heap changes by more than floating
// garbage can explain, since marking takes time in proportion to the live heap. A smaller change is
// left to the averages.
func (e *estimate) rescale(size, floating float64) {
	sure := min(max(e.size, size-floating), size+min(floating, size))
	e.cycle, e.size = gcmodel.UnseenCost+max(e.cycle-gcmodel.UnseenCost, 0)*sure/e.size, sure
}

// averaged returns r with the average live heap of the recent cycles in place of the last cycle's.
func (e *estimate) averaged(r Reading) Reading {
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
		demand = min(demand, e.rate/minCPUs(g))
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

// since returns the factor by which the sums have decayed since the last cycle, and the least CPU
// time that this span counts for.
func (e *estimate) since(g Goals, r Reading) (fade, least float64) {
	elapsed := r.Time - e.from.Time
	return math.Exp(-elapsed / decayTime), elapsed * minCPUs(g)
}

// size is what GOGC is a percentage of.
func (r Reading) size() float64 { return max(r.Live+r.Roots, 1) }
