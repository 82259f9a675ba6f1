// Package advise turns what was observed of a Go program into findings and settings. It is pure.
package advise

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/gcmodel"
)

// DefaultGrowth is the multiple of the peak live heap that advice leaves room for.
const DefaultGrowth = 1.5

// Workload returns the advice for one workload, with room for growth times its peak live heap.
func Workload(name string, o advice.Observed, growth float64) advice.Workload {
	w := advice.Workload{
		Name: name, Observed: o, Verdict: advice.TooLittle, Summary: "There is too little to go by.",
		Findings: []advice.Finding{}, Settings: space.Settings{}, Gaps: append([]advice.Gap{}, o.Gaps...),
	}
	goal, cpu, cycles := o.Metrics[advice.Goal].Peak, o.Metrics[advice.CPU].Mean, o.Metrics[advice.Cycles].Mean
	percent, known := o.GOGC.Finite()
	if goal == 0 || cpu == 0 || !known || len(w.Gaps) > 0 {
		return w
	}
	p := gcmodel.Process{Live: goal / (1 + percent/100)}
	p.Outside = max(o.Metrics[advice.RSS].Peak-p.RSS(goal), gcmodel.LeastOutside)
	w.LiveHeap, w.LiveHeapEstimated = advice.Known(math.Round(p.Live)), true
	share := min(gcmodel.CPUCost(cycles, cycles*p.Live*1e-9)/cpu, 0.5)
	if share < 0.05 {
		w.Verdict, w.Summary = advice.Keep, "Nothing is worth changing."
		return w
	}
	s := gcmodel.Settings{Percent: 2 * percent, Limit: math.Ceil(p.Grown(growth).LimitFor(2*percent)/space.MiB) * space.MiB}
	w.Verdict, w.Summary = advice.Change, "Fewer collections would save CPU."
	w.Settings = space.Settings{space.GOGC: strconv.Itoa(int(s.Percent)), space.GOMEMLIMIT: space.FormatSize(int64(s.Limit))}
	w.Predicted = &advice.Prediction{
		CPU: &advice.Interval{Estimate: 1 - share/2, Low: 1 - share, High: 1},
		RSS: advice.Known(math.Round(p.Peak(s))), Cycles: 0.5,
	}
	w.Stake.Cores = o.Replicas * cpu * share / 2
	return w
}

// Sort orders workloads by what is at stake.
func Sort(workloads []advice.Workload) {
	// gibPerCore is how much memory costs as much as a core, at the large clouds' list prices.
	const gibPerCore = 8
	worth := func(w advice.Workload) float64 { return math.Abs(w.Stake.Cores) + math.Abs(w.Stake.GiB)/gibPerCore }
	slices.SortStableFunc(workloads, func(a, b advice.Workload) int {
		return cmp.Or(cmp.Compare(worth(b), worth(a)), cmp.Compare(a.Name, b.Name))
	})
}
