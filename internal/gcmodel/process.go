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

	// limiterShare is the part of [Process.Floating] that is allocated with the collector at half of the CPU. For each
	// second of marking the program then has one second, where at the usual quarter it has three.
	limiterShare = 1.0 / 3

	// lateShare of what is allocated during a cycle is by how much the worst of many passes the goal.
	lateShare = 0.15

	// stackSlack is the most that a stack which has just doubled has to spare, as a share of the part in use.
	stackSlack = 1
)

// A Process is a Go program that goes on working with the same live heap. Nothing in it depends on the settings.
type Process struct {
	// Live is the heap that is reachable when a cycle starts. The runtime's figure is larger: see [Process.Marked].
	Live float64
	// Roots are the stacks and globals that the collector scans.
	Roots float64
	// Floating is what the program allocates during one cycle if it is never made to help with marking. It is
	// finite.
	Floating float64
	// Outside is the part of the RSS that is not heap: code, stacks, globals, cgo's memory and mapped files.
	Outside float64

	// Globals is the part of Roots that is not stacks. A memory limit does not count it, and it does not grow.
	Globals float64
	// Stacks is the memory that stacks take, which is more than is scanned of them. If it is zero, it is
	// estimated from Roots.
	Stacks float64
}

// stacks returns the least that a memory limit counts for stacks.
func (p Process) stacks() float64 { return max(p.Stacks, p.Roots-p.Globals) }

// Grown returns p with so many times the live heap, and the stacks to go with it. Marking takes as much longer, so
// more is allocated meanwhile.
func (p Process) Grown(factor float64) Process {
	globals := min(p.Globals, p.Roots)
	p.Outside = max(p.Outside+(factor-1)*p.stacks(), 0)
	p.Roots = globals + factor*(p.Roots-globals)
	p.Live, p.Stacks, p.Floating = factor*p.Live, factor*p.Stacks, factor*p.Floating
	return p
}

// overhead is what a memory limit counts beside the heap and its metadata.
func (p Process) overhead() float64 { return fixedOverhead + p.stacks() }

// limitGoal is [LimitGoal] where the overhead is not measured but grows with the heap.
func (p Process) limitGoal(limit float64) float64 {
	return LimitGoal(limit, p.overhead()) / HeapOverhead
}

// GoalAfter returns the heap size at which the next cycle should end, after one that marked so many bytes. Where a
// limit leaves no room, cycles run back to back, and the heap grows by what is allocated during one.
func (p Process) GoalAfter(marked float64, s Settings) float64 {
	goal := marked + max(Headroom(marked, p.Roots, s.Percent), sweepRoom)
	return max(min(goal, p.limitGoal(s.Limit)), (1+leastRoomShare)*marked+leastRoom)
}

// unstoppable returns what the program allocates in a cycle whatever the settings are. The runtime's CPU limiter lets
// the heap pass its goal, and the memory limit, rather than give the collector over half of the CPU.
func (p Process) unstoppable() float64 { return limiterShare * p.Floating }

// Marked returns the live heap as the runtime reports it, which is Live and what was allocated during the cycle.
// A higher GOGC lets more be allocated then, and multiplies that too, so the heap grows faster than GOGC does.
func (p Process) Marked(s Settings) float64 { return max(p.paced(s), p.Live+p.unstoppable()) }

// paced is [Process.Marked] for as long as the runtime holds the program to its goal.
func (p Process) paced(s Settings) float64 {
	low, high := p.Live, p.Live+p.Floating
	hasRoom := func(marked float64) bool { return marked < p.Live+FloatingShare*(p.GoalAfter(marked, s)-marked) }
	if hasRoom(high) {
		return high
	}
	for range 14 { // bisection, for the size that leads to itself in the next cycle
		if marked := (low + high) / 2; hasRoom(marked) {
			low = marked
		} else {
			high = marked
		}
	}
	return high
}

// Goal returns the size that the heap settles at, between collections. It is infinite if nothing starts one.
// It is above the runtime's own goal where the program allocates too fast to be held to that.
func (p Process) Goal(s Settings) float64 {
	marked := p.Marked(s)
	return max(p.GoalAfter(marked, s), (1+leastRoomShare)*marked+leastRoom+p.unstoppable())
}

// Peak returns the most RSS that the program has once it has settled, which is that of a cycle that ends late.
// A memory limit that decides it is used in full, though the pacer aims a little lower.
//
// It does not foresee a cycle that the kernel holds up. On a crowded machine one can add several MiB to what is marked,
// and GOGC multiplies that: a heap of under a MiB has so reached twice its predicted peak.
func (p Process) Peak(s Settings) float64 {
	full := (s.Limit - p.overhead()) / HeapOverhead
	goal := p.Goal(s)
	late := lateShare * min(p.Floating, goal-p.Live)
	return p.RSS(max(goal+late, min(full, p.Goal(s.Unlimited()))))
}

// RSS returns the resident memory that goes with a heap of that size.
func (p Process) RSS(heap float64) float64 { return p.Outside + HeapOverhead*heap }

// MostLive returns the live heap from which the collector thrashes under a memory limit: 318 MiB under 400 MiB, for
// a program with next to no stacks.
func (p Process) MostLive(limit float64) float64 {
	if math.IsInf(limit, 1) {
		return limit
	}
	overhead := p.overhead() + (HeapOverhead-1)*max(p.limitGoal(limit), 0)
	if p.Stacks == 0 {
		overhead += stackSlack * p.stacks()
	}
	return max(ThrashShare*limit-overhead, 0)
}

// Thrashes reports whether s's GOMEMLIMIT leaves the collector too little room.
func (p Process) Thrashes(s Settings) bool { return p.Live >= p.MostLive(s.Limit) }

// LimitFor returns the lowest GOMEMLIMIT that does not make the collector run more often than that GOGC does.
func (p Process) LimitFor(percent float64) float64 {
	s := Settings{Percent: percent, Limit: math.Inf(1)}
	heap := HeapOverhead * p.GoalAfter(p.Marked(s), s)
	return p.overhead() + max(heap/(1-limitClearance), heap+leastClearance)
}
