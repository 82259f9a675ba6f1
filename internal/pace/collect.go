package pace

import "math"

const (
	// quietSpan, in seconds, is how long a program goes without a cycle before the controller may start one.
	quietSpan = 5

	// quietShare is the share of CPU that such cycles may take, if the target is less. They are few, and a low target
	// would otherwise keep an idle program's memory for minutes.
	quietShare = 0.03

	// Memory is worth a cycle when Go holds surplusFactor times what is planned, plus surplusExtra.
	surplusFactor = 1.25
	surplusExtra  = 8 * mib
)

// shouldCollect reports whether to force a GC cycle. A new setting is not always enough, since the
// runtime acts on its settings only when the program allocates.
func (s *State) shouldCollect(g Goals, r Reading, d Decision) bool {
	off := g.KeepPercent && r.Percent < 0
	if off && r.Limit == math.MaxInt64 || (off || g.KeepPercent && g.KeepLimit) && !d.Pressure {
		return false
	}
	needed := r.Overhead + r.Live
	if d.Ceiling < s.last.Ceiling && r.Total > d.Ceiling*ceilingSlack && r.Total > needed*ceilingSlack {
		return true // the ceiling has just fallen below what Go holds
	}
	quiet := r.Time - max(s.cost.from.Time, s.forced)
	if quiet < max(quietSpan, s.cost.cycle/(max(g.Target, quietShare)*minCPUs(g))) {
		return false
	}
	// A program that has shed its load would not learn for minutes that the pressure is over.
	return d.Pressure || !g.KeepPercent && r.Total > surplusFactor*(needed+s.headroom)+surplusExtra
}
