package govern

import (
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/pace"
	"github.com/gotune/gotune/internal/policy"
)

// The reasons that the adaptive collector and the profile check give for a value.
const (
	backstop      = "a backstop above the planned heap"
	failingFast   = "past the ceiling, to fail fast"
	maybeOutgrown = "the live heap may have outgrown the profile"
)

var boundReasons = [...]string{
	pace.ByTarget:   "the collector's CPU target",
	pace.ByFloor:    "the least headroom",
	pace.ByCeiling:  "the memory ceiling",
	pace.ByDefault:  "the most headroom without a memory limit",
	pace.ByBackstop: "no memory limit in force would catch a spike",
}

// applyGC sets GOGC and the memory limit from the gcPlan and, if the heap is watched, from a new
// reading of it. It reports false, and changes nothing, if the plan's profile had to be dropped.
func (g *Governor) applyGC() bool {
	gc := &g.gcPlan
	var r pace.Reading
	switch {
	case gc.watch:
		r = g.heap.read(g.Runtime, gc.goals.Container)
	case gc.percent.Setting != "":
		r = g.Runtime.ReadHeap()
	default:
		r.Limit = g.swapLimit(-1)
	}
	percent, ownPercent := g.percent.resolve(gc.percent, int64(r.Percent))
	limit, ownLimit := g.limit.resolve(gc.limit, r.Limit)

	adapting := gc.adaptive && ownPercent && percent.Reason != byProfile
	if gc.profile != nil && !g.checkProfile(r, &percent, limit) {
		return false
	}
	if gc.watch {
		goals := gc.goals
		goals.KeepPercent, goals.KeepLimit = !adapting, !ownLimit || !gc.adaptive
		d := g.heap.step(g, goals, r)
		if adapting {
			percent.Value, percent.Reason = int64(d.Percent), boundReasons[d.Bound]
		}
		if !goals.KeepLimit && d.Limit != limit.Value {
			limit.Value, limit.Reason = d.Limit, gc.limitReason(d)
		}
		g.notePressure(d, r)
		if gc.maxLive > 0 {
			d.SkipWithin = min(d.SkipWithin, float64(gc.maxLive)-r.Live)
		}
		g.heap.cycles.skip(duration(d.SkipFor), d.SkipWithin)
	}
	// The limit first: it is what makes a high GOGC safe.
	if ownLimit {
		g.limit.set(limit.Value, g.swapLimit)
	}
	if ownPercent {
		g.percent.set(percent.Value, g.swapPercent)
	}
	g.adapting = adapting
	g.events.setting(limitSlot, limit, limit.Reason == backstop || limit.Reason == failingFast)
	g.events.setting(percentSlot, percent, adapting)
	return true
}

// checkProfile drops the profile, and reports false, if it is unsafe with the live heap or with the
// memory limit that will be in force. After one cycle with too large a heap it only lowers percent
// to 100, so that the next cycle, which settles the matter, comes soon.
func (g *Governor) checkProfile(r pace.Reading, percent *Event, limit Event) bool {
	gc := &g.gcPlan
	outgrown := gc.maxLive > 0 && r.Live > float64(gc.maxLive)
	// Stacks can fill the limit with no growth of the live heap, and then the collector runs without pause.
	limitFull := limit.Reason == byProfile && r.Live >= gcmodel.LimitGoal(float64(limit.Value), r.Overhead)
	over := g.profiles.cyclesOver(r.Cycles, outgrown || limitFull)
	if over >= outgrownAfter {
		why := gc.profile.Outgrown(int64(r.Live))
		if !outgrown {
			why = policy.LimitFull(int64(r.Live + r.Overhead))
		}
		g.profiles.end(why)
		return false
	}
	if percent.Reason != byProfile {
		return true
	}
	if why := gc.profile.Unguarded(limit.Value, gc.limit.Value); why != "" {
		g.profiles.end(why)
		return false
	}
	if over > 0 && gc.profile.NeedsLimit() {
		percent.Value, percent.Reason = 100, maybeOutgrown
	}
	return true
}

// resolve returns the planned value if gotune owns the setting, and otherwise the current one.
func (m *managedSetting) resolve(planned Event, current int64) (e Event, owned bool) {
	if m.owns(current) {
		return planned, true
	}
	planned.Value = current
	if m.active {
		planned.Reason = byProgram
	}
	return planned, false
}

func (gc *gcPlan) limitReason(d pace.Decision) string {
	switch limit := float64(d.Limit); {
	case d.Ceiling == 0 || limit < d.Ceiling:
		return backstop
	case limit > d.Ceiling:
		return failingFast
	}
	return gc.ceiling
}

func (g *Governor) notePressure(d pace.Decision, r pace.Reading) {
	g.gcPlan.config.notifier.set(d.Pressure)
	switch {
	case !d.Pressure:
		g.pressure = ""
	case g.pressure == "":
		g.pressure = "memory is short: a live heap of " + policy.Mebibytes(int64(r.Live)) +
			" under a ceiling of " + policy.Mebibytes(int64(d.Ceiling))
		g.events.add(Event{Warning: g.pressure})
	}
}
