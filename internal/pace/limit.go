package pace

import "math"

const (
	// backstopFactor times the planned size is where the memory limit stands, if the ceiling is higher. The runtime
	// applies GOGC to each new live heap before the controller hears of it, so at a GOGC of 1000, 5 MiB of floating
	// garbage would cost 55. Lower would hold the peak closer to the plan, and keep the runtime returning pages that
	// it needs again.
	backstopFactor = 1.125

	// Where GOGC is low it multiplies little, and the limit need not be close. It leaves room for spikeFactor times
	// the heap that a GOGC of at most 100 makes, plus spikeExtra, so that a heap that really grows is not held up.
	spikeFactor = 2
	spikeExtra  = 16 * mib

	// backstopSlack is the factor by which the backstop may be too high before it is moved. It may be too low for as
	// long as the planned size is within comfort.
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
		want = backstop(s.cost.usual(r), s.headroom)
		if now <= most && now > want/(backstopFactor*comfort) && now < want*backstopSlack {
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
