package experiment

import (
	"github.com/gotune/gotune/internal/policy"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/space"
)

// checkAdaptive warns where a knob of the adaptive collector's can have no effect, which would pass for no gain.
func (s *session) checkAdaptive() {
	switch {
	case !s.tunes(policy.TargetVariable, policy.GCVariable):
	case s.Program.NoLibrary:
		s.warn("adaptive", `The program does not have gotune's library in it, so there is no adaptive collector to tune. Add: import _ "github.com/gotune/gotune/auto"`)
	case s.Host.Runtime[space.GOGC] != "" || s.tunes(space.GOGC):
		s.warn("adaptive", "GOGC wins over the adaptive collector, so its target has no effect in a run that has GOGC set. Unset GOGC, and tune the two apart.")
	}
}

// adaptiveHeadroom is [session.headroom] for settings that leave GOGC to the adaptive collector, and reports whether
// they do. Its heap stops at the ceiling, whatever the target.
func (s *session) adaptiveHeadroom(st steadyState, settings space.Settings) (*record.Headroom, bool) {
	all := s.Host.Runtime.With(settings)
	p, _ := policy.Default().WithEnv(func(name string) string { return all[name] })
	if !p.Adaptive || all[space.GOGC] != "" || s.Program.NoLibrary {
		return nil, false
	}
	_, memory := s.LimitsUnder(settings)
	limit, _ := p.MemoryLimit(memory, 0)
	if limit == 0 || st.heap == nil {
		return nil, true
	}
	ceiling := min(max(float64(limit)-st.outside, space.MiB), s.runtime().Under(settings).Limit)
	return &record.Headroom{Live: int64(st.live), Most: int64(mostLive(ceiling)), Limit: int64(ceiling), Thrashes: true}, true
}
