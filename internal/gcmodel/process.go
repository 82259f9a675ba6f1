package gcmodel

import "math"

const (
	// HeapOverhead is the RSS that a byte of heap takes, with its metadata and its share of half-used spans.
	HeapOverhead = 1.05

	// fixedOverhead is what a memory limit counts of the runtime's own tables, however small the heap.
	fixedOverhead = 4 * mib

	// LeastOutside is what the smallest Go program holds beside its heap.
	LeastOutside = 3 * mib

	// leastRoomShare of the live heap, plus leastRoom, is what is allocated during a cycle that has no headroom at all.
	leastRoomShare = 0.03
	leastRoom      = mib / 16
)

// A Process is a Go program that goes on working with the same live heap. Nothing in it depends on the settings.
type Process struct {
	// Live is the heap that is reachable when a cycle starts. The runtime's figure is larger: see [Process.Marked].
	Live float64
	// Roots are the stacks and globals that the collector scans.
	Roots float64
	// Floating is what the program allocates during one cycle if it is never made to help with marking.
	Floating float64
	// Outside is the part of the RSS that is not heap: code, stacks, globals, cgo's memory and mapped files.
	Outside float64
}

// Grown returns p with so many times the live heap. Marking takes as much longer, so more is allocated meanwhile.
func (p Process) Grown(factor float64) Process {
	p.Live, p.Roots, p.Floating = factor*p.Live, factor*p.Roots, factor*p.Floating
	return p
}

// limitGoal is [LimitGoal] where the overhead is not measured but grows with the heap.
func (p Process) limitGoal(limit float64) float64 {
	return LimitGoal(limit, fixedOverhead+p.Roots) / HeapOverhead
}

// GoalAfter returns the heap size at which the next cycle should end, after one that marked so many bytes. Where a
// limit leaves no room, cycles run back to back, and the heap grows by what is allocated during one.
func (p Process) GoalAfter(marked float64, s Settings) float64 {
	goal := marked + max(Headroom(marked, p.Roots, s.Percent), sweepRoom)
	return max(min(goal, p.limitGoal(s.Limit)), (1+leastRoomShare)*marked+leastRoom)
}

// Marked returns the live heap as the runtime reports it, which is Live and what was allocated during the cycle.
// A higher GOGC lets more be allocated then, and multiplies that too, so the heap grows faster than GOGC does.
func (p Process) Marked(s Settings) float64 {
	marked := p.Live
	for range 100 { // each step is one cycle, and brings it closer to where it settles
		next := p.Live + min(p.Floating, FloatingShare*(p.GoalAfter(marked, s)-marked))
		if math.Abs(next-marked) < marked/1e4 {
			return next
		}
		marked = (marked + next) / 2
	}
	return marked
}

// Goal returns the size that the heap settles at, between collections. It is infinite if nothing starts one.
func (p Process) Goal(s Settings) float64 { return p.GoalAfter(p.Marked(s), s) }

// Peak returns the RSS that the program settles at.
func (p Process) Peak(s Settings) float64 { return p.RSS(p.Goal(s)) }

// RSS returns the resident memory that goes with a heap of that size.
func (p Process) RSS(heap float64) float64 { return p.Outside + HeapOverhead*heap }

// MostLive returns the live heap from which the collector thrashes under a memory limit: 319 MiB under 400 MiB.
func (p Process) MostLive(limit float64) float64 {
	metadata := (HeapOverhead - 1) * p.limitGoal(limit)
	if math.IsInf(limit, 1) {
		return limit
	}
	return max(ThrashShare*limit-fixedOverhead-p.Roots-metadata, 0)
}

// Thrashes reports whether s's GOMEMLIMIT leaves the collector too little room.
func (p Process) Thrashes(s Settings) bool { return p.Live >= p.MostLive(s.Limit) }

// LimitFor returns the lowest GOMEMLIMIT that does not make the collector run more often than that GOGC does.
func (p Process) LimitFor(percent float64) float64 {
	heap := HeapOverhead * p.Goal(Settings{Percent: percent, Limit: math.Inf(1)})
	return fixedOverhead + p.Roots + max(heap/(1-limitClearance), heap+leastClearance)
}
