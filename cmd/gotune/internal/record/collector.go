package record

import (
	"cmp"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// A Collection is what the collector did in a typical one of some traced runs.
type Collection struct {
	Cycles float64 `json:"cycles"`
	// Share is the part of the real time that the cycles are estimated to have taken from the program.
	Share float64 `json:"share"`
	// Live is the largest live heap in bytes, truncated to MiB, and Rate the bytes allocated each second.
	Live float64 `json:"live_heap"`
	Rate float64 `json:"allocation_rate"`
}

// Collector sums up the traces of runs, and reports whether any had one. A run without one counts as a run
// without collections.
func Collector(runs []Run) (Collection, bool) {
	var cycles, shares, live, rates []float64
	for _, r := range runs {
		switch gc := r.Result.GC; {
		case r.Result.Status != trial.OK || r.Result.Window != nil && !r.Result.Window.Traced:
		case gc == nil:
			cycles, shares = append(cycles, 0), append(shares, 0)
		default:
			n, share := float64(gc.Cycles), gc.Cost()/max(r.Result.Metrics[trial.Time], gc.Elapsed, 1e-9)
			// A server is idle for much of its real time, so its share is of the window's processor time.
			if r.Result.Window != nil {
				n = r.Result.Metrics[trial.Collections]
				share = n * gc.SteadyCycleCost() / max(r.Result.Metrics[trial.CPU], 1e-9)
			}
			cycles, shares = append(cycles, n), append(shares, min(share, 1))
			live, rates = append(live, float64(cmp.Or(gc.Reachable, gc.Live)/space.MiB*space.MiB)), append(rates, gc.AllocationRate())
		}
	}
	return Collection{stats.Median(cycles), stats.Median(shares), stats.Median(live), stats.Median(rates)}, len(live) > 0
}

func (c Collection) String() string {
	live := "1 MiB or less"
	if c.Live > space.MiB {
		live = fmt.Sprintf("%.0f MiB", c.Live/space.MiB)
	}
	cycles := fmt.Sprintf("%.0f", c.Cycles)
	if c.Cycles < 1 { // as in a service's window
		cycles = fmt.Sprintf("%.2g", c.Cycles)
	}
	return fmt.Sprintf("%s cycles take about %.0f%% of the time; live heap %s, allocating %s/s",
		cycles, 100*c.Share, live, space.Bytes.Format(c.Rate))
}
