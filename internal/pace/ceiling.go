package pace

import (
	"math"

	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// minCeiling is the share of the container's memory that Go keeps however much is used outside
	// Go. With a limit near zero the collector would run without pause, and free nothing more.
	minCeiling = 0.05

	// ceilingStep is the share of the container's memory by which the ceiling moves, so that it
	// ignores small changes outside Go. It falls by one step or more, and rises by two or more.
	ceilingStep = 1.0 / 256

	// Pressure begins where the collector thrashes under the ceiling. It ends when the live heap and the runtime's
	// overhead are down to pressureOff of it, far enough below not to flicker.
	pressureOff = 0.75
)

// ceiling returns the most that Go may take, or 0 if there is no limit.
func (s *State) ceiling(g Goals, r Reading, outside float64) float64 {
	ceiling := 0.0
	if g.Container > 0 {
		ceiling = min(g.Own, max(g.Shared-outside, minCeiling*g.Container))
		step := max(math.Floor(ceilingStep*g.Container/mib), 0.25) * mib
		if last := s.last.Ceiling; last > 0 && ceiling >= last && ceiling < last+2*step {
			ceiling = last
		} else if ceiling < g.Own {
			ceiling = max(math.Floor(ceiling/step), 1) * step
		}
	}
	if limit := float64(r.Limit); g.KeepLimit && r.Limit < math.MaxInt64 && (ceiling == 0 || limit < ceiling) {
		return max(limit, 1)
	}
	return ceiling
}

// limitCatchesSpike reports whether the memory limit in force would stop a spike of the heap before
// the kernel kills the process.
func (s *State) limitCatchesSpike(g Goals, r Reading) bool {
	// The bound is halfway between gotune's own limit and the container's, so that a limit close to
	// gotune's passes.
	return r.Limit < math.MaxInt64 && (g.Container == 0 || float64(r.Limit)+s.outside.level <= (g.Shared+g.Container)/2)
}

// underPressure reports whether the live heap is too close to the ceiling for the collector to
// cope.
func (s *State) underPressure(r Reading, ceiling float64) bool {
	if ceiling == 0 {
		return false
	}
	taken := (r.Live + r.Overhead) / ceiling
	// A program that outruns the collector is in danger with a smaller live heap.
	outruns := r.Overrun && (r.Total > ceiling || s.last.Pressure && taken > 0.5)
	return gcmodel.Thrashes(r.Live, r.Overhead, ceiling) || outruns || s.last.Pressure && taken > pressureOff
}
