// Package pace is the adaptive collector's controller. It decides how much headroom the heap gets,
// that is, how many bytes the program may allocate between two GC cycles: the least that keeps the
// collector near a target share of CPU, below a memory ceiling.
//
// It is one pure function, so that it can be tested in a simulator. Package govern calls it after
// GC cycles and on a timer, and gives the decision's GOGC and memory limit to the runtime:
//
//	state, decision = pace.Step(state, goals, reading)
//
// A cycle costs about the same however much garbage it frees, so
//
//	headroom = C * D / T
//
//	C  the CPU seconds that a cycle costs
//	D  the bytes that the program allocates in a CPU second
//	T  the target share
//
// For cycles of 10 ms, 200 MiB per CPU second and a target of 2.5%, that is 80 MiB. Neither C nor D
// depends much on the headroom, so this is a measurement rather than a feedback loop, and does not
// oscillate.
//
// Sizes are in bytes and times in seconds.
package pace

// Goals are the controller's target and its limits.
type Goals struct {
	Target   float64 // the collector's share of CPU
	FailFast bool    // whether to outgrow the ceiling rather than thrash under it
	CPUQuota float64 // in CPUs; 0 for none

	Container float64 // the container's memory limit; 0 for none
	Shared    float64 // the part of it that Go and the memory outside Go may take together
	Own       float64 // the part of it that Go may take

	// KeepPercent and KeepLimit say that GOGC or the memory limit was set by the user or the program, and must stay.
	KeepPercent, KeepLimit bool
}

// A Reading is the process at one moment.
type Reading struct {
	Time    float64
	Percent int   // GOGC; negative for off
	Limit   int64 // the runtime's memory limit

	// These are as of the end of the last cycle.
	Cycles      uint64
	Live        float64
	Roots       float64 // stacks and globals
	GCTime      float64 // CPU time, without marking on processors that had nothing else to do
	ProgramTime float64
	Overrun     bool // the runtime let the heap pass its goal, to keep the collector to half of the CPU

	Allocated float64 // since the start
	Total     float64 // all that the memory limit counts
	Released  float64 // what Go has handed back to the kernel
	Overhead  float64 // the part of Total that is neither objects nor free pages
	Outside   float64 // what the container holds beside Total, and the kernel cannot reclaim
}

// A Bound is what decided the headroom.
type Bound int

// The bounds.
const (
	ByTarget   Bound = iota // the collector's share of CPU
	ByFloor                 // the collector is cheap even with the least headroom
	ByCeiling               // the memory limit
	ByDefault               // DefaultCeiling, as there is no memory limit
	ByBackstop              // a memory limit that gotune does not manage is too high to catch a spike
)

// A Decision is what to do after a reading.
type Decision struct {
	Percent  int
	Limit    int64
	Bound    Bound
	Ceiling  float64 // the most that Go may take; 0 for no limit
	Outside  float64 // the memory outside Go that the ceiling allows for
	Share    float64 // the collector's recent share of CPU, as the target counts it
	Pressure bool    // the live heap is near the ceiling
	Collect  bool    // run a cycle and return free memory now, since the program will not get to it
	Wait     float64 // until the next reading, if no cycle ends first

	// A GC cycle that ends within SkipFor seconds needs no reading, as long as the live heap and
	// the stacks have moved by at most SkipWithin bytes.
	SkipFor, SkipWithin float64

	// PollEvery, unless 0, is how often to check the container's memory use between readings. A
	// rise of more than PollRise bytes calls for a reading.
	PollEvery, PollRise float64
}

// State is what the controller remembers between readings. Start with the zero State.
type State struct {
	started  bool
	cost     estimate
	outside  outsideTracker
	wanted   recentMax
	headroom float64
	last     Decision
	forced   float64 // when it last asked for a cycle
}

// Step takes a reading, and returns the state for the next call and what to do.
func Step(s State, g Goals, r Reading) (State, Decision) {
	if !s.started {
		s = State{started: true, cost: estimate{from: r}, forced: r.Time}
	}
	s.cost.update(g, r, s.headroom)
	d := Decision{Percent: r.Percent, Limit: r.Limit, Share: s.cost.share(g, r)}
	held, expected := s.outside.update(r)
	// Expected growth outside Go may take the heap's spare room, but never so much as to cause pressure.
	spare := g.Shared - held - (r.Overhead+r.Live+max(minHeadroom(r), sparedHeadroom*r.Live))/plannedShare
	d.Outside = held + min(expected, max(spare, 0))
	d.Ceiling = s.ceiling(g, r, d.Outside)
	if !g.KeepPercent {
		s.headroom, d.Bound = s.chooseHeadroom(g, r, d.Ceiling)
		d.Percent = s.choosePercent(r, d.Bound)
	}
	if !g.KeepLimit {
		d.Limit = s.chooseLimit(g, r, d.Ceiling)
	}
	d.Pressure = s.underPressure(r, d.Ceiling)
	d.Collect = s.shouldCollect(g, r, d)
	if d.Collect {
		s.forced = r.Time
	}
	d.Wait = s.wait(g, r, d)
	d.PollEvery, d.PollRise = poll(g, r)
	d.SkipFor, d.SkipWithin = skip(r, d)
	s.last = d
	return s, d
}
