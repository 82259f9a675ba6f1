package tune

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/policy"
)

// checkAdaptive warns where a knob of the adaptive collector's can have no effect, which would pass for no gain.
func (s *inspector) checkAdaptive() {
	switch {
	case !s.tunes(policy.TargetVariable, policy.GCVariable):
	case s.Program.NoLibrary:
		s.warn("adaptive", `The program does not have gotune's library in it, so there is no adaptive collector to tune. Add: import _ "github.com/gotune/gotune/auto"`)
	case s.Host.Runtime[space.GOGC] != "" || s.tunes(space.GOGC):
		s.warn("adaptive", "GOGC wins over the adaptive collector, so its target has no effect in a run that has GOGC set. Unset GOGC, and tune the two apart.")
	}
}

// adaptiveCeiling reports whether settings leave GOGC to the adaptive collector, and returns the most that it lets Go
// take, whatever the target. That is infinite where there is no memory limit.
func (s *subject) adaptiveCeiling(settings space.Settings, outside float64) (ceiling float64, adaptive bool) {
	all := s.Host.Runtime.With(settings)
	p, _ := policy.Default().WithEnv(func(name string) string { return all[name] })
	if !p.Adaptive || all[space.GOGC] != "" || s.Program.NoLibrary {
		return 0, false
	}
	_, memory := s.LimitsUnder(settings)
	limit, _ := p.MemoryLimit(memory, 0)
	if limit == 0 {
		return math.Inf(1), true
	}
	return max(float64(limit)-outside, space.MiB), true
}
