package pace

import (
	"math"

	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// leastCeiling is the part of the container that Go keeps whatever is outside it. A limit of nothing would
	// collect without pause and save nobody.
	leastCeiling = 0.05

	// grain is the part of the container by which the ceiling moves, so that it stands still while the memory
	// outside Go wavers. It falls by one grain, and rises by two or more.
	grain = 1.0 / 256

	// Pressure begins where the collector thrashes under the ceiling. It ends when the live heap and the runtime's
	// overhead are down to pressureOff of it, far enough below not to flicker.
	pressureOff = 0.75
)

// ceiling returns the most that Go may take, or 0 if there is no limit.
func (s *State) ceiling(g Goals, r Reading, outside float64) float64 {
	ceiling := 0.0
	if g.Container > 0 {
		ceiling = min(g.Own, max(g.Shared-outside, leastCeiling*g.Container))
		step := max(math.Floor(grain*g.Container/mib), 0.25) * mib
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

// catches reports whether the memory limit in force would stop a spike before the kernel does.
func (s *State) catches(g Goals, r Reading) bool {
	// Halfway from what gotune would allow to the kill, so that a limit which is about the same passes.
	return r.Limit < math.MaxInt64 && (g.Container == 0 || float64(r.Limit)+s.outside.level <= (g.Shared+g.Container)/2)
}

func (s *State) underPressure(r Reading, ceiling float64) bool {
	if ceiling == 0 {
		return false
	}
	taken := (r.Live + r.Overhead) / ceiling
	// A program that outruns the collector is in danger with a smaller live heap.
	outruns := r.Overrun && (r.Total > ceiling || s.last.Pressure && taken > 0.5)
	return gcmodel.Thrashes(r.Live, r.Overhead, ceiling) || outruns || s.last.Pressure && taken > pressureOff
}
