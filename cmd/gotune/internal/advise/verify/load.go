package verify

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// A program's load is told by how fast it allocates. That follows its work, whatever the settings,
// and every source has it.
const (
	// likeLoad is the factor within which two loads are alike.
	likeLoad = 1.25
	// leastMatched is the share of the time since the rollout that must have a like load before it.
	leastMatched = 0.25
)

func isLike(a, b float64) bool { return a > 0 && a <= likeLoad*b && b <= likeLoad*a }

// measure sets what is observed now beside what was observed before.
func measure(before, now advice.Observed) *After {
	after := &After{OOMKills: now.Container.OOMKills}
	was, is := pointsOf(before), pointsOf(now)
	if rss, known := now.Metrics[advice.RSS]; known {
		after.RSS = advice.Known(rss.Peak)
	}
	// A fleet's figures leave out the time under another GOGC or GOMEMLIMIT. If neither is seen to
	// have changed, only the replicas that run now are sure to be from after the rollout.
	if uptime, known := now.Uptime.Get(); known && now.GOGC == before.GOGC && now.GOMEMLIMIT == before.GOMEMLIMIT && uptime < now.Seconds && len(is) > 1 {
		started, step := is[len(is)-1].At-uptime, is[1].At-is[0].At
		is = slices.DeleteFunc(is, func(p advice.Point) bool { return p.At-step < started })
		after.RSS, after.OOMKills = advice.Value{}, advice.Value{}
		for _, p := range is {
			if p.RSS > after.RSS.Or(0) {
				after.RSS = advice.Known(p.RSS)
			}
		}
	}
	if load := before.Metrics[advice.Allocated].Mean; load > 0 && len(is) > 0 {
		total := 0.0
		for _, p := range is {
			total += p.Allocated
		}
		after.Load = advice.Known(total / float64(len(is)) / load)
	}
	after.CPU = atLikeLoad(was, is, func(p advice.Point) float64 { return p.CPU })
	after.Cycles = atLikeLoad(was, is, func(p advice.Point) float64 { return p.Cycles })
	return after
}

// pointsOf returns the steps whose load is known. Steps of under a minute hold too few cycles each,
// so a short watch is taken as one step.
func pointsOf(o advice.Observed) []advice.Point {
	const shortestStep = 60
	points := slices.DeleteFunc(slices.Clone(o.History), func(p advice.Point) bool { return p.Allocated <= 0 })
	isShort := len(points) < 2 || points[1].At-points[0].At < shortestStep && o.Uptime.Or(o.Seconds) >= o.Seconds
	if load := o.Metrics[advice.Allocated].Mean; isShort && load > 0 {
		return []advice.Point{{Allocated: load, CPU: o.Metrics[advice.CPU].Mean, Cycles: o.Metrics[advice.Cycles].Mean}}
	}
	return points
}

// atLikeLoad returns a rate after the rollout over what the steps of like load had before it. Those
// are scaled to the same load, so that the rest of the difference is not taken for an effect.
func atLikeLoad(before, after []advice.Point, rate func(advice.Point) float64) advice.Value {
	var got, expected, matched float64
	for _, p := range after {
		var rates, loads float64
		for _, earlier := range before {
			if rate(earlier) > 0 && isLike(earlier.Allocated, p.Allocated) {
				rates, loads = rates+rate(earlier), loads+earlier.Allocated
			}
		}
		if loads > 0 && rate(p) > 0 {
			got, expected, matched = got+rate(p), expected+rates*p.Allocated/loads, matched+1
		}
	}
	if matched == 0 || matched < leastMatched*float64(len(after)) {
		return advice.Value{}
	}
	return advice.Known(got / expected)
}
