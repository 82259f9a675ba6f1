package pace

import "github.com/gotune/gotune/internal/gcmodel"

// The times between readings, in seconds. A reading costs some tens of microseconds, and more if it wakes the process.
const (
	waitGrowing = 0.05 // memory outside Go has just grown
	waitFull    = 0.25 // between polls of a container that is over half full
	waitBusy    = 1
	waitIdle    = 4 // the heap has no memory to give back

	// How long cycles are skipped after a reading. A small heap on many CPUs has hundreds of cycles
	// a second, and most of them change nothing.
	skipMoving  = 0.1 // a setting has just changed
	skipSettled = 0.3

	// skipRoomShare is the share of the room under the memory limit that the heap may grow by while
	// cycles are skipped. The remainder keeps the collector from running without pause until the
	// limit has been raised.
	skipRoomShare = 0.25
)

// wait returns [Decision.Wait].
func (s *State) wait(g Goals, r Reading, d Decision) float64 {
	switch {
	case g.Container > 0 && s.outside.growing:
		// The longer it has stood still, the likelier that it was one jump.
		return min(max((r.Time-s.outside.grew)/2, waitGrowing), waitFull)
	case d.Bound == ByFloor && !d.Pressure || g.KeepPercent && d.Ceiling == 0:
		return waitIdle
	}
	return waitBusy
}

// poll returns [Decision.PollEvery] and [Decision.PollRise]. Polling is for a container that is
// over half full, with a heap that could shrink. A smaller rise would not move the ceiling.
func poll(g Goals, r Reading) (seconds, rise float64) {
	if g.Container > 0 && r.Total+r.Outside > g.Container/2 && r.Total > surplusFactor*(r.Overhead+r.Live) {
		return waitFull, 2 * ceilingStep * g.Container
	}
	return 0, 0
}

// skip returns [Decision.SkipFor] and [Decision.SkipWithin].
func skip(r Reading, d Decision) (seconds, within float64) {
	most := float64(d.Limit)
	if d.Ceiling > 0 {
		most = min(most, gcmodel.ThrashShare*d.Ceiling)
	}
	switch {
	case d.Bound == ByCeiling && !d.Pressure: // the heap is at the ceiling, so no reading can give it more
		seconds = waitBusy
	case d.Percent != r.Percent || d.Limit != r.Limit:
		seconds = skipMoving
	default:
		seconds = skipSettled
	}
	return seconds, skipRoomShare * max(most-r.Overhead-r.Live, 0)
}
