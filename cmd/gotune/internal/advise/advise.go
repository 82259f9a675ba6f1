// Package advise turns what was observed of a Go program into findings and settings. It is pure.
//
// [Workload] is the whole pipeline. It fits the model of package gcmodel to the metrics (program.go,
// pace.go) and prices the collector (cost.go). It looks for what is wrong (leak.go, findings.go) and
// for what the data lacks (gaps.go). Only then does it choose settings, by the rules that tune's
// answers keep to (settings.go), and predict what they do (predict.go). Sizes are in bytes, and times
// in seconds.
//
// The packages below this one get the metrics: source from one process, and the others from a
// Prometheus.
package advise

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// DefaultGrowth is the multiple of the peak live heap that a container and a GOMEMLIMIT are sized
// for. More costs memory that stands empty, and less runs out sooner.
const DefaultGrowth = 1.5

// Workload returns the advice for one workload, with room for growth times its peak live heap.
func Workload(name string, o advice.Observed, growth float64) advice.Workload {
	p := fit(o, growth)
	w := advice.Workload{Name: name, Observed: o, Settings: space.Settings{}}
	if p.marked > 0 {
		w.LiveHeap, w.LiveHeapEstimated = advice.Known(math.Round(p.marked)), !p.has(advice.Live)
	}
	if w.Gaps = p.blockingGaps(); len(w.Gaps) == 0 {
		w.Collector = p.share
	}

	var c *choice // nil where no number may be given
	switch {
	case p.leak != nil:
		w.Verdict = advice.FixFirst
		w.Summary = "No settings: its memory keeps growing, and none would hold it."
	case len(w.Gaps) > 0:
		w.Verdict = advice.TooLittle
		w.Summary = "No settings: there is too little to go by."
	default:
		c = p.choose()
		w.Gaps = p.otherGaps(c)
	}
	w.Findings = p.findings(c)
	if c != nil {
		p.recommend(&w, c)
	}
	return w
}

// Sort orders workloads by what is at stake, and then by their number of problems.
func Sort(workloads []advice.Workload) {
	// gibPerCore is how much memory costs as much as a core, at tune's default prices.
	const gibPerCore = 7.5
	worth := func(w advice.Workload) float64 { return math.Abs(w.Stake.Cores) + math.Abs(w.Stake.GiB)/gibPerCore }
	slices.SortStableFunc(workloads, func(a, b advice.Workload) int {
		return cmp.Or(cmp.Compare(worth(b), worth(a)), cmp.Compare(b.Problems(), a.Problems()), cmp.Compare(a.Name, b.Name))
	})
}
