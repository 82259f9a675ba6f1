package gcmodel

const (
	// UnseenCost is the seconds that a cycle costs outside the times that the runtime reports: waking and parking
	// threads, sweeping, and refilling the allocator's caches. It is most of the cost on a heap of a MiB or two.
	UnseenCost = 0.4e-3

	// fixedWork is a cycle's fixed cost (two pauses, waking the workers), as the live heap that takes as long to mark.
	fixedWork = 1 * mib

	// lostWhileMarking is the share of its speed that a program loses during a cycle. The collector takes a quarter of
	// the processors, and the rest goes to assists and write barriers.
	lostWhileMarking = 0.6

	// FaultCost is the seconds that it takes to touch a byte of fresh memory: between one and two microseconds for a
	// 4 KiB page, on bare metal and in virtual machines.
	FaultCost = 1.5e-6 / 4096
)

// CycleWork returns what one cycle costs, in bytes marked. It does not depend on how much garbage the cycle frees.
func CycleWork(live, roots float64) float64 { return live + roots + fixedWork }

// Work returns the bytes that the collector must mark for each byte that the program allocates, to keep to the
// settings. The collector's CPU time is in proportion to it, up to half of the CPU, so doubling GOGC halves that.
func (p Process) Work(s Settings) float64 {
	marked := p.paced(s)
	return CycleWork(p.Live, p.Roots) / (p.GoalAfter(marked, s) - marked)
}

// CPUCost returns the processor seconds that so many cycles took, given those that the runtime reported for them.
func CPUCost(cycles, reported float64) float64 { return reported + UnseenCost*cycles }

// TimeCost returns the real time that so many cycles took from the program, given how long they lasted and how much
// of that the world was stopped. On the programs in bench/search it is mostly within a factor of two of the time
// that fewer collections really saved.
func TimeCost(cycles, clock, pause float64) float64 {
	return pause + lostWhileMarking*(clock-pause) + UnseenCost*cycles
}

// MarkCost estimates the processor seconds of one cycle where nothing has timed it, from the live heap's bytes and
// objects. Marking follows pointers, so objects count for most. The rates are those of real servers on one machine,
// and are good to a factor of about two.
func MarkCost(live, objects, roots float64) float64 {
	const perCycle, perObject, perByte, perRootByte = 1e-3, 120e-9, 0.1e-9, 1e-9
	return perCycle + perObject*objects + perByte*live + perRootByte*roots
}
