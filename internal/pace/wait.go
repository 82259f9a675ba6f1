package pace

import "github.com/gotune/gotune/internal/gcmodel"

// The times between readings, in seconds. A reading costs some tens of microseconds, and more if it wakes the process.
const (
	waitGrowing = 0.05 // memory outside Go has just grown
	waitFull    = 0.25 // between glances, where it could soon matter if it did
	waitBusy    = 1
	waitIdle    = 4 // there is nothing to give back

	// A small heap on many CPUs has hundreds of cycles a second, and most of them bring no news.
	restMoving  = 0.1 // a setting has just changed
	restSettled = 0.3

	// leewayShare of the room under the memory limit is the change that ends a rest. The remainder keeps the collector
	// from running without pause until the limit has been raised.
	leewayShare = 0.25
)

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

// glance returns [Decision.Glance] and [Decision.Rise]. Glances are for a container that is over half full, and a heap
// that has room to give. Less of a rise would not move the ceiling.
func glance(g Goals, r Reading) (seconds, rise float64) {
	if g.Container > 0 && r.Total+r.Outside > g.Container/2 && r.Total > surplusFactor*(r.Overhead+r.Live) {
		return waitFull, 2 * grain * g.Container
	}
	return 0, 0
}

// rest returns [Decision.Rest] and [Decision.Leeway].
func rest(r Reading, d Decision) (seconds, leeway float64) {
	most := float64(d.Limit)
	if d.Ceiling > 0 {
		most = min(most, gcmodel.ThrashShare*d.Ceiling)
	}
	switch {
	case d.Bound == ByCeiling && !d.Pressure: // the heap has all that there is, whatever the cycles cost
		seconds = waitBusy
	case d.Percent != r.Percent || d.Limit != r.Limit:
		seconds = restMoving
	default:
		seconds = restSettled
	}
	return seconds, leewayShare * max(most-r.Overhead-r.Live, 0)
}
