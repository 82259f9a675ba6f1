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
	// Memory outside the heap, with the code that is paged in, must rise by leastOutsideRise and by slowRise of the RSS.
	leastOutsideRise = 32 * space.MiB

	// A long run has two points in each quarter, and a short one has one.
	longRunPoints, shortRunPoints = 8, 4
	// So few points can rise by chance. A short run must rise by shortRise, and unless it is the only
	// run, so must leastShortRuns of them, and most.
	shortRise, leastShortRuns = 0.25, 3
)

// A leak is memory that has not stopped growing.
type leak struct {
	// from and to are its lowest in the first and the last quarter of a run, seconds apart.
	from, to, seconds float64
	// runs counts the runs between restarts in which it grew.
	runs int
	// outside says that it is not the live heap, but stacks or memory that is not Go's. The sizes are then of the RSS.
	outside bool
}

// findLeak returns the growth of the memory, or nil if it has settled. A restart empties the heap, so
// each run between restarts is judged alone. The latest long one decides, unless the short ones
// since then have grown, as they do when a leak ends in a kill every few hours.
func (p *program) findLeak() *leak {
	runs := p.runs()
	var recent, long *leak
	count := func(found **leak, rise *leak) {
		*found = cmp.Or(*found, rise)
		(*found).runs++
	}
	shortRuns := 0
	for _, run := range slices.Backward(runs) {
		if len(run) < shortRunPoints || len(run) < longRunPoints && long != nil {
			continue
		}
		rise := p.growthIn(run)
		if len(run) < longRunPoints {
			if shortRuns++; rise != nil {
				count(&recent, rise)
			}
			continue
		}
		if rise == nil {
			break
		}
		count(&long, rise)
	}
	if recent != nil && (len(runs) == 1 || recent.runs >= leastShortRuns && 2*recent.runs > shortRuns) {
		return recent
	}
	return long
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

// growthIn returns what has kept growing through a run, or nil.
func (p *program) growthIn(run []advice.Point) *leak {
	least := briefRise
	switch {
	case len(run) < longRunPoints:
		least = shortRise
	case run[len(run)*3/4].At-run[0].At > 3600:
		least = slowRise
	}
	if heap := rise(run, p.liveOf, leastRise, least); heap != nil {
		return heap
	}
	// The RSS alone also rises while a heap fills, and what is beyond the goal also where the goal falls.
	resident := rise(run, func(point advice.Point) float64 { return point.RSS }, leastOutsideRise, max(least, slowRise))
	beyondGoal := func(point advice.Point) float64 { return max(point.RSS-point.Goal, 0) }
	if resident == nil || resident.from == 0 || rise(run, beyondGoal, (resident.to-resident.from)/2, 0) == nil {
		return nil
	}
	resident.outside = true
	return resident
}

// rise compares the lowest size in each quarter of a run, which must grow by so many bytes and by a
// share. Requests in flight and periodic work raise the peaks, but only memory that is kept raises those.
func rise(run []advice.Point, sizeAt func(advice.Point) float64, bytes, share float64) *leak {
	var lows, at, load [4]float64
	for i := range lows {
		quarter := run[i*len(run)/4 : (i+1)*len(run)/4]
		lows[i], load[i], at[i] = math.Inf(1), math.Inf(1), quarter[0].At
		for _, point := range quarter {
			lows[i], load[i] = min(lows[i], sizeAt(point)), min(load[i], point.Allocated)
		}
	}
	switch grown := lows[3] - lows[0]; {
	case grown < max(bytes, share*lows[0]) || !slices.IsSorted(lows[:]):
		return nil
	case 4*(lows[3]-lows[1]) < grown, 4*(lows[2]-lows[0]) < grown: // one step, or a cache that has filled
		return nil
	case load[0] > 0 && slices.IsSorted(load[:]) && load[3]/load[0] >= lows[3]/lows[0]: // it follows the load
		return nil
	}
	return &leak{from: lows[0], to: lows[3], seconds: at[3] - at[0]}
}
