package govern

import (
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/pace"
	"github.com/gotune/gotune/internal/policy"
)

// Reasons of the controller's.
const (
	backstop    = "a backstop above the planned heap"
	failingFast = "past the ceiling, to fail fast"
	inDoubt     = "the live heap may have outgrown the profile"
)

var bounds = [...]string{
	pace.ByTarget:   "the collector's CPU target",
	pace.ByFloor:    "the least headroom",
	pace.ByCeiling:  "the memory ceiling",
	pace.ByDefault:  "the most headroom without a memory limit",
	pace.ByBackstop: "no memory limit in force would catch a spike",
}

// steer carries out the orders. It reports false, and changes nothing, if the profile in them has ceased to hold.
func (g *Governor) steer() bool {
	o := &g.orders
	var r pace.Reading
	switch {
	case o.watch:
		r = g.heap.read(g.Runtime, o.goals.Container)
	case o.percent.Setting != "":
		r = g.Runtime.ReadHeap()
	default:
		r.Limit = g.swapLimit(-1)
	}
	percent, ownPercent := g.percent.claim(o.percent, int64(r.Percent))
	limit, ownLimit := g.limit.claim(o.limit, r.Limit)

	steered := o.adaptive && ownPercent && percent.Reason != byProfile
	if o.profile != nil && !g.checkProfile(r, &percent, limit) {
		return false
	}
	if o.watch {
		goals := o.goals
		goals.KeepPercent, goals.KeepLimit = !steered, !ownLimit || !o.adaptive
		d := g.heap.step(g, goals, r)
		if steered {
			percent.Value, percent.Reason = int64(d.Percent), bounds[d.Bound]
		}
		if !goals.KeepLimit && d.Limit != limit.Value {
			limit.Value, limit.Reason = d.Limit, o.limitReason(d)
		}
		g.notePressure(d, r)
		if o.mostLive > 0 {
			d.Leeway = min(d.Leeway, float64(o.mostLive)-r.Live)
		}
		g.heap.cycles.rest(duration(d.Rest), d.Leeway)
	}
	// The limit first: it is what makes a high GOGC safe.
	if ownLimit {
		g.limit.put(limit.Value, g.swapLimit)
	}
	if ownPercent {
		g.percent.put(percent.Value, g.swapPercent)
	}
	g.steered = steered
	g.news.setting(limitSlot, limit, limit.Reason == backstop || limit.Reason == failingFast)
	g.news.setting(percentSlot, percent, steered)
	return true
}

// checkProfile ends the profile, and reports false, if it is not safe with the live heap or with the memory limit that
// will be in force. While that is in doubt it holds percent to Go's own, so that the next cycle comes soon.
func (g *Governor) checkProfile(r pace.Reading, percent *Event, limit Event) bool {
	o := &g.orders
	outgrown := o.mostLive > 0 && r.Live > float64(o.mostLive)
	// Stacks can fill the limit with no growth of the live heap, and then the collector runs without pause.
	crowded := limit.Reason == byProfile && r.Live >= gcmodel.LimitGoal(float64(limit.Value), r.Overhead)
	over := g.profiles.cyclesOver(r.Cycles, outgrown || crowded)
	if over >= outgrownAfter {
		why := o.profile.Outgrown(int64(r.Live))
		if !outgrown {
			why = policy.Crowded(int64(r.Live + r.Overhead))
		}
		g.profiles.end(why)
		return false
	}
	if percent.Reason != byProfile {
		return true
	}
	if why := o.profile.Unguarded(limit.Value, o.limit.Value); why != "" {
		g.profiles.end(why)
		return false
	}
	if over > 0 && o.profile.NeedsLimit() {
		percent.Value, percent.Reason = 100, inDoubt
	}
	return true
}

// claim returns the order if the setting is the keeper's, and otherwise the value that somebody else gave it.
func (k *keeper) claim(order Event, current int64) (e Event, owned bool) {
	if k.owns(current) {
		return order, true
	}
	if order.Value = current; k.active {
		order.Reason = byProgram
	}
	return order, false
}

func (o *orders) limitReason(d pace.Decision) string {
	switch limit := float64(d.Limit); {
	case d.Ceiling == 0 || limit < d.Ceiling:
		return backstop
	case limit > d.Ceiling:
		return failingFast
	}
	return o.ceiling
}

func (g *Governor) notePressure(d pace.Decision, r pace.Reading) {
	g.orders.config.alarm.set(d.Pressure)
	switch {
	case !d.Pressure:
		g.pressure = ""
	case g.pressure == "":
		g.pressure = "memory is short: a live heap of " + policy.Mebibytes(int64(r.Live)) +
			" under a ceiling of " + policy.Mebibytes(int64(d.Ceiling))
		g.news.post(Event{Warning: g.pressure})
	}
}
