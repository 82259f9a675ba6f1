package pace

import "math"

const (
	// The backstop is a memory limit a little above the planned size of the process: backstopFactor
	// times that size, or the ceiling if that is lower. The runtime applies GOGC to a new live heap
	// before the controller sees it, so at GOGC=1000, 5 MiB of floating garbage would add 55 MiB. A
	// lower factor holds the peak closer to the plan, but makes the runtime return pages that it
	// needs again.
	backstopFactor = 1.125

	// Where GOGC is low it multiplies little, and the limit need not be close. It leaves room for spikeFactor times
	// the heap that a GOGC of at most 100 makes, plus spikeExtra, so that a heap that really grows is not held up.
	spikeFactor = 2
	spikeExtra  = 16 * mib

	// backstopSlack is the factor by which the backstop may be too high before it is moved. It may
	// be too low as long as the planned size is within plannedShare of it.
	backstopSlack = 1.125

	// failFastShare of the live heap is the headroom that is kept even past the ceiling, if failing fast is asked for.
	failFastShare = 0.1
)

// chooseLimit returns the runtime's memory limit, which is the one in force if that is near enough.
func (s *State) chooseLimit(g Goals, r Reading, ceiling float64) int64 {
	most, now := math.Inf(1), float64(r.Limit)
	if ceiling > 0 {
		most = ceiling
	}
	if least := r.Overhead + (1+failFastShare)*r.Live; g.FailFast && least > most {
		most = math.Ceil(least/mib) * mib
	}
	want := most
	if !g.KeepPercent {
		want = backstop(s.cost.averaged(r), s.headroom)
		if now <= most && now > want/(backstopFactor*plannedShare) && now < want*backstopSlack {
			return r.Limit
		}
	}
	if want = min(want, most); want >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(want)
}

func backstop(r Reading, headroom float64) float64 {
	planned := backstopFactor * (r.Overhead + r.Live + headroom)
	spiked := r.Overhead + spikeFactor*(r.Live+min(headroom, r.size())) + spikeExtra
	return math.Ceil(max(planned, spiked)/mib) * mib
}
