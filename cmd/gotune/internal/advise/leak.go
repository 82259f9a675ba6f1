package advise

import (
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

	// leastRunPoints are needed for two in each quarter.
	leastRunPoints = 8
)

// A leak is a live heap that has not stopped growing.
type leak struct {
	// from and to are its lowest in the first and the last quarter of a run, seconds apart.
	from, to, seconds float64
	// runs counts the runs between restarts in which it grew.
	runs int
}

// findLeak returns the growth of the live heap, or nil if it has settled. A restart empties the heap,
// so each run between restarts is judged alone. The latest that is long enough decides.
func (p *program) findLeak() *leak {
	var found *leak
	for _, run := range slices.Backward(p.runs()) {
		if len(run) < leastRunPoints {
			continue
		}
		rise := p.rise(run)
		switch {
		case rise == nil:
			return found
		case found == nil:
			found = rise
		}
		found.runs++
	}
	return found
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

// rise compares the lowest live heap of each quarter of a run. Requests in flight and periodic work
// raise the peaks, but only memory that is kept raises those.
func (p *program) rise(run []advice.Point) *leak {
	var lows, at, load [4]float64
	for i := range lows {
		quarter := run[i*len(run)/4 : (i+1)*len(run)/4]
		lows[i], load[i], at[i] = math.Inf(1), math.Inf(1), quarter[0].At
		for _, point := range quarter {
			lows[i], load[i] = min(lows[i], p.liveOf(point)), min(load[i], point.Allocated)
		}
	}
	rise, seconds := lows[3]-lows[0], at[3]-at[0]
	least := briefRise
	if seconds > 3600 {
		least = slowRise
	}
	switch {
	case rise < max(leastRise, least*lows[0]) || !slices.IsSorted(lows[:]):
		return nil
	case 4*(lows[3]-lows[1]) < rise, 4*(lows[2]-lows[0]) < rise: // one step, or a cache that has filled
		return nil
	case load[0] > 0 && slices.IsSorted(load[:]) && load[3]/load[0] >= lows[3]/lows[0]: // it follows the load
		return nil
	}
	return &leak{from: lows[0], to: lows[3], seconds: seconds}
}
