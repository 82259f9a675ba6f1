package pace

import (
	"math"

	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	mib = 1 << 20

	// The least headroom is Go's own up to smallHeap, and floorShare of a larger live heap. Less would save little,
	// and a burst would meet a run of cycles, each of which also empties every sync.Pool.
	smallHeap  = 16 * mib
	floorShare = 0.25

	// DefaultCeiling is the most headroom where there is no memory limit, unless Go's own is more. Nothing is known
	// of the machine then, so it is an amount that a small one can spare.
	DefaultCeiling = 128 * mib

	// plannedShare is the share of the ceiling that the heap is planned to reach. From 95% of its
	// limit the runtime keeps returning pages that it will need again, and the rest is for a live
	// heap that grows during a cycle.
	plannedShare = 0.93

	// holdSpan, in seconds, is how long headroom outlasts the need for it. Longer rides out more pauses in the load,
	// and gives memory back later.
	holdSpan = 4

	// headroomSlack is the factor by which the headroom may miss its target before GOGC is changed.
	// The collector's share of CPU can be off by the same factor.
	headroomSlack = 1.2

	// ceilingSlack is the same for a heap goal at the ceiling, where it has to fit.
	ceilingSlack = 1.02
)

func minHeadroom(r Reading) float64 {
	return max(min(headroomAt(r, 100), smallHeap), floorShare*r.size())
}

// headroomAt returns the headroom that the runtime makes of a GOGC.
func headroomAt(r Reading, percent int) float64 {
	return gcmodel.Headroom(r.Live, r.Roots, float64(percent))
}

// chooseHeadroom returns the headroom to give the heap, and what decided it.
func (s *State) chooseHeadroom(g Goals, r Reading, ceiling float64) (float64, Bound) {
	most, bound := max(DefaultCeiling, r.size()), ByDefault
	if ceiling > 0 {
		most, bound = plannedShare*ceiling-r.Overhead-r.Live, ByCeiling
	}
	// A high GOGC multiplies a spike in the live heap, which only the memory limit can catch.
	if byGo := headroomAt(r, 100); g.KeepLimit && !s.limitCatchesSpike(g, r) && byGo < most {
		most, bound = byGo, ByBackstop
	}
	if s.cost.cycle == 0 { // nothing is measured yet
		return max(min(headroomAt(r, 100), most), minHeadroom(r)), ByFloor
	}

	// At most a doubling at a time, so that a start-up's first cycles cannot claim much.
	want := min(s.cost.headroom(g, r), 2*headroomSlack*max(s.headroom, r.size()), headroomSlack*most)
	want = s.wanted.add(r.Time, want, holdSpan)
	if s.last.Bound == ByTarget && want < s.headroom*headroomSlack && want > s.headroom/headroomSlack {
		want = s.headroom
	}
	switch least := minHeadroom(r); {
	case want >= most || least >= most:
		return max(most, least), bound // under the floor, it is for the memory limit to hold the heap back
	case want <= least:
		return least, ByFloor
	}
	return want, ByTarget
}

// choosePercent returns the GOGC for a headroom, which is the one in force if that is near enough.
func (s *State) choosePercent(r Reading, bound Bound) int {
	if bound == ByBackstop || r.Cycles == 0 {
		return 100
	}
	if bound == ByTarget { // the other bounds have to fit the live heap as it is
		r = s.cost.averaged(r)
	}
	headroom := s.headroom
	now := headroomAt(r, r.Percent)
	near := now < headroom*headroomSlack && now > headroom/headroomSlack
	if bound == ByCeiling || bound == ByDefault {
		off := (r.Live + now) / (r.Live + headroom)
		near = near && off < ceilingSlack && off > 1/(ceilingSlack*ceilingSlack)
	}
	if near {
		return r.Percent
	}
	percent := gcmodel.PercentFor(r.Live, r.Roots, headroom)
	return int(min(max(math.Round(percent), 1), 1e6))
}
