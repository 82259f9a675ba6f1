// Package pace decides how much headroom the heap gets: the least that keeps the collector near a target share of CPU,
// inside a ceiling. It is one pure function, [Step], so that it can be tested in a simulator.
//
// A cycle costs about the same however much garbage it frees, so with
//
//	C  the CPU seconds that a cycle costs
//	D  the bytes that the program allocates in a CPU second
//	T  the target share
//
// the headroom is C*D/T. Neither C nor D depends much on the headroom, so this is a measurement rather than a feedback
// loop, and has nothing to oscillate with.
//
// Sizes are in bytes and times in seconds.
package pace

// Goals are what the controller is asked for, and what it has to live with.
type Goals struct {
	Target   float64 // the collector's share of CPU
	FailFast bool    // whether to outgrow the ceiling rather than thrash under it
	CPUQuota float64 // in CPUs; 0 for none

	Container float64 // the container's memory limit; 0 for none
	Shared    float64 // the part of it that Go and the memory outside Go may take together
	Own       float64 // the part of it that Go may take

	// KeepPercent and KeepLimit say that GOGC or the memory limit is somebody else's.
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
	ByDefault               // the ceiling that stands where there is no limit
	ByBackstop              // somebody else's memory limit is too high to catch a spike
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

	// A cycle that ends within Rest needs no reading, unless the live heap and the stacks have moved by over Leeway.
	Rest, Leeway float64

	// Glance, unless 0, is how often to look at what the container holds. A rise of over Rise calls for a reading.
	Glance, Rise float64
}

// State is the controller's memory. The zero State is the one to start with.
type State struct {
	started  bool
	cost     estimate
	outside  outsider
	wanted   peak
	headroom float64
	last     Decision
	forced   float64 // when it last asked for a cycle
}

// Step takes in a reading, and returns the state for the next one and what to do.
func Step(s State, g Goals, r Reading) (State, Decision) {
	if !s.started {
		s = State{started: true, cost: estimate{from: r}, forced: r.Time}
	}
	s.cost.update(g, r, s.headroom)
	d := Decision{Percent: r.Percent, Limit: r.Limit, Share: s.cost.share(g, r)}
	held, lead := s.outside.update(r)
	// What has not come yet may take the heap's spare room, but is no reason to thrash or to shed load.
	spare := g.Shared - held - (r.Overhead+r.Live+max(floor(r), leadSpares*r.Live))/comfort
	d.Outside = held + min(lead, max(spare, 0))
	d.Ceiling = s.ceiling(g, r, d.Outside)
	if !g.KeepPercent {
		s.headroom, d.Bound = s.chooseHeadroom(g, r, d.Ceiling)
		d.Percent = s.choosePercent(r, d.Bound)
	}
	if !g.KeepLimit {
		d.Limit = s.chooseLimit(g, r, d.Ceiling)
	}
	d.Pressure = s.underPressure(r, d.Ceiling)
	if d.Collect = s.shouldCollect(g, r, d); d.Collect {
		s.forced = r.Time
	}
	d.Wait = s.wait(g, r, d)
	d.Glance, d.Rise = glance(g, r)
	d.Rest, d.Leeway = rest(r, d)
	s.last = d
	return s, d
}
