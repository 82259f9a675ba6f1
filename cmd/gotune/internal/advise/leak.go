package advise

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// A rise counts from leastRise, and from a share of the live heap: briefRise within an hour, and
	// slowRise over longer, in which a healthy program's data grows too.
	leastRise           = 2 * space.MiB
	briefRise, slowRise = 0.05, 0.15
	// lateRise is the least share for a rise that begins late, which has fewer points to show it.
	lateRise = 0.1
	// Memory outside the heap, with the code that is paged in, must rise by leastOutsideRise and by slowRise of the RSS.
	leastOutsideRise = 32 * space.MiB

	// A long run has two points in each quarter, and a short one has one.
	longRunPoints, shortRunPoints = 8, 4
	// So few points can rise by chance. A short run must rise by shortRise, and unless it passes its
	// past, so must leastShortRuns of them, and most.
	shortRise, leastShortRuns = 0.25, 3
)

// A leak is memory that has not stopped growing.
type leak struct {
	// from and to are its lowest in the first and the last quarter of a run, seconds apart.
	from, to, seconds float64
	// end is the time of the last point in which it grew, and load the least that was allocated a
	// second towards then.
	end, load float64
	// runs counts the runs between restarts in which it grew.
	runs int
	// outside says that it is not the live heap, but stacks or memory that is not Go's. The sizes are then of the RSS.
	outside bool
	// withLoad says that the load rose at least as fast, so that it may be no leak.
	withLoad bool
}

// findLeak returns the growth of the memory, or nil if it has settled. A restart empties the heap, so
// each run between restarts is judged alone, and a later one may show that a release has fixed it.
func (p *program) findLeak() *leak {
	runs := slices.DeleteFunc(p.runs(), func(run []advice.Point) bool { return len(run) < shortRunPoints })
	found := p.latestGrowth(runs)
	if found == nil || p.hasEnded(found, runs[len(runs)-1]) {
		return nil
	}
	return found
}

// latestGrowth returns the growth in the latest long run, unless the short ones since then have grown.
// Most of them do when a leak ends in a kill every few hours. After a release that leaks, they pass
// what was held before.
func (p *program) latestGrowth(runs [][]advice.Point) *leak {
	var recent, long *leak
	count := func(found **leak, rise *leak) {
		*found = cmp.Or(*found, rise)
		(*found).runs++
		(*found).withLoad = (*found).withLoad && rise.withLoad
	}
	shortRuns, isNew := 0, false
	for _, run := range slices.Backward(runs) {
		if len(run) < longRunPoints && long != nil {
			continue
		}
		rise := p.growthIn(run)
		if len(run) < longRunPoints {
			if shortRuns++; rise != nil {
				count(&recent, rise)
				isNew = isNew || recent.runs == shortRuns && p.passesItsPast(run)
			}
			continue
		}
		if rise == nil {
			break
		}
		count(&long, rise)
	}
	if recent != nil && recent.withLoad && long != nil {
		return long
	}
	if recent != nil && (isNew || recent.runs >= leastShortRuns && 2*recent.runs > shortRuns) {
		return recent
	}
	return long
}

// passesItsPast reports whether a run grew past what earlier ones held, as a cache that refills does
// not. With no earlier ones, it must be the only run.
func (p *program) passesItsPast(run []advice.Point) bool {
	before := slices.DeleteFunc(slices.Clone(p.History), func(point advice.Point) bool { return point.At >= run[0].At || p.liveOf(point) == 0 })
	return (len(before) > 0 || len(p.runs()) == 1) && p.growthAfter(before, run) != nil
}

// hasEnded reports whether a later run stayed level for long enough that the leak would have shown.
func (p *program) hasEnded(l *leak, run []advice.Point) bool {
	size := gauge(p.liveOf)
	if l.outside {
		size = rssOf
	}
	// The first quarter is left out, for the start.
	lows, at := size.byQuarter(run), timeOf.byQuarter(run)
	expected := (l.to - l.from) / l.seconds * (at[3] - at[1])
	if l.load > 0 { // less work may leak less
		expected *= min(loadOf.lowest(run[len(run)/4:])/l.load, 1)
	}
	return run[0].At > l.end && expected >= max(leastRise, briefRise*lows[1]) && 4*(slices.Max(lows[1:])-slices.Min(lows[1:])) < expected
}

// runs splits the history where all processes have restarted.
func (p *program) runs() (runs [][]advice.Point) {
	uptime := math.Inf(1)
	for _, point := range p.History {
		if p.liveOf(point) == 0 {
			continue
		}
		if len(runs) == 0 || point.Uptime > 0 && point.Uptime < uptime {
			runs = append(runs, nil)
		}
		runs[len(runs)-1], uptime = append(runs[len(runs)-1], point), point.Uptime
	}
	return runs
}

// growthIn returns what has kept growing through a run, or through its end, or nil.
func (p *program) growthIn(run []advice.Point) *leak {
	found := p.growthAfter(nil, run)
	for n := len(run) * 2 / 3; found == nil && n >= longRunPoints; n = n * 2 / 3 {
		found = p.growthAfter(run[:len(run)-n], run[len(run)-n:])
	}
	return found
}

// growthAfter returns what has kept growing through some points, and past where it stood before them.
func (p *program) growthAfter(before, points []advice.Point) *leak {
	least := briefRise
	switch {
	case len(points) < longRunPoints:
		least = shortRise
	case points[len(points)*3/4].At-points[0].At > 3600:
		least = slowRise
	case len(before) > 0:
		least = lateRise
	}
	if heap := rise(before, points, p.liveOf, leastRise, least); heap != nil {
		return heap
	}
	// The RSS alone also rises while a heap fills, and what is beyond the goal also where the goal falls.
	resident := rise(before, points, rssOf, leastOutsideRise, max(least, slowRise))
	beyondGoal := func(point advice.Point) float64 { return max(point.RSS-point.Goal, 0) }
	if resident == nil || resident.from == 0 || rise(before, points, beyondGoal, (resident.to-resident.from)/2, 0) == nil {
		return nil
	}
	resident.outside = true
	return resident
}

// A gauge reads one figure of a point.
type gauge func(advice.Point) float64

var (
	timeOf gauge = func(point advice.Point) float64 { return point.At }
	loadOf gauge = func(point advice.Point) float64 { return cmp.Or(point.Allocated, math.Inf(1)) } // an unknown one is never the lowest
	rssOf  gauge = func(point advice.Point) float64 { return point.RSS }
)

// lowest returns the lowest figure. Requests in flight and periodic work raise the peaks of memory,
// but only what is kept raises that.
func (g gauge) lowest(points []advice.Point) float64 {
	low := math.Inf(1)
	for _, point := range points {
		low = min(low, g(point))
	}
	return low
}

// byQuarter returns the lowest figure in each quarter of at least four points.
func (g gauge) byQuarter(points []advice.Point) (lows [4]float64) {
	for i := range lows {
		lows[i] = g.lowest(points[i*len(points)/4 : (i+1)*len(points)/4])
	}
	return lows
}

// highestHeld returns the highest figure that was held for n points on end, or zero.
func (g gauge) highestHeld(points []advice.Point, n int) (high float64) {
	for i := n; i <= len(points); i++ {
		high = max(high, g.lowest(points[i-n:i]))
	}
	return high
}

// rise compares the lowest size in each quarter of some points, which must grow by so many bytes
// and by a share. It must also pass by as much what was held before them, as a morning's rise does not.
func rise(before, points []advice.Point, size gauge, bytes, share float64) *leak {
	lows, at, load := size.byQuarter(points), timeOf.byQuarter(points), loadOf.byQuarter(points)
	last := size.lowest(points[len(points)*7/8:])
	held := max(len(points)/4, min(len(before), 2))
	if len(before) > 0 && at[3]-at[0] > 3600 && at[0]-before[0].At < day {
		held = 1 // only the edge of yesterday's peak may be in the data
	}
	switch grown := lows[3] - lows[0]; {
	case grown < max(bytes, share*lows[0]) || !slices.IsSorted(lows[:]):
		return nil
	case 4*(lows[3]-lows[1]) < grown, 4*(lows[2]-lows[0]) < grown: // one step
		return nil
	case 8*(last-size.lowest(points[len(points)*5/8:])) < grown: // a cache that has filled
		return nil
	case len(before) > 0 && len(points) >= longRunPoints && 24*(last-lows[3]) < grown: // a late rise that has ended
		return nil
	case lows[3] < (1+share)*size.highestHeld(before, held):
		return nil
	}
	return &leak{
		from: lows[0], to: lows[3], seconds: at[3] - at[0], end: points[len(points)-1].At, load: load[3],
		withLoad: keptUp(load, lows),
	}
}

// keptUp reports whether the load grew by as much as a size, and had not levelled off by the last quarter.
func keptUp(load, size [4]float64) bool {
	return load[3]/load[0] >= size[3]/size[0] && load[3]/load[2] >= math.Sqrt(size[3]/size[2])
}
