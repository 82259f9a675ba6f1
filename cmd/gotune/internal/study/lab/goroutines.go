package lab

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

const (
	maxTasks = 700000
	// negligible is the share of a task's time below which its goroutine does not matter.
	negligible = 0.02
	// smallTask is the most roots at which a goroutine is so much of the time that its cost stands
	// clear of the noise.
	smallTask = 100
)

// roots returns the square roots in each of a cell's tasks.
func roots(c sweep.Cell) float64 {
	_, text, _ := strings.Cut(c.Settings[sizeKnob], "x")
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

func isIdle(c sweep.Cell) bool { return workload(c) == "idle" }

var goroutines = Study{
	Name: "goroutines", Question: "What does a goroutine cost, and how large must its task be?",
	Published: "Published in 2011: 4 to 4.5 KB for each goroutine; " +
		"4x the time of a loop at one root, and 2% more at 1,000.",
	design: func(size Size, host record.Host) design {
		d := design{rounds: bySize(size, 7, 10, 6), memory: bySize[int64](size, 512, 3328, 3328) * space.MiB}
		threads := threadCounts(host)
		for _, n := range []int{1, 10, 100, 1000, 5000} {
			tasks := bySize(size, min(100000, 5e7/n), min(max(maxTasks/n, 200000), 1e8/n), maxTasks)
			text, seconds := fmt.Sprint(tasks, "x", n), 2.7e-9*float64(tasks)*float64(n)+0.01
			each := task{"tasks", text, seconds + 1.2e-6*float64(tasks)}
			d.compare(0, task{"loop", text, seconds}.with(space.GOMAXPROCS, threads[0]),
				each.with(space.GOMAXPROCS, threads[0]), each.with(space.GOMAXPROCS, threads[1]))
		}
		for count := 1000; count <= bySize[int](size, 1e5, 1e6, 1e6); count *= 10 {
			c := task{"idle", strconv.Itoa(count), 0.01 + 4e-6*float64(count)}.with(space.GOMAXPROCS, threads[1])
			c.Runs = 1 // memory has no noise to speak of
			d.compare(0, c)
		}
		return d
	},
	tables: func(r results) []sweep.Table {
		return []sweep.Table{
			table("goroutines that wait", r.where(isIdle), []column{{"goroutines", knob(sizeKnob).text}},
				column{"memory each", func(c sweep.Cell) string { return fmt.Sprintf("%.0f B", c.Metrics[bytesMetric]) }},
				metric("time each", trial.SecPerOp, space.Seconds), rssColumn),
			table("a goroutine for each task, against a loop", r.where(func(c sweep.Cell) bool { return !isIdle(c) }),
				[]column{{"tasks x roots", knob(sizeKnob).text}, knob(workloadKnob), knob(space.GOMAXPROCS)},
				metric("time each", trial.SecPerOp, space.Seconds), ratio("slowdown", false), rssColumn),
		}
	},
	conclude: func(r results) string {
		var found []string
		if idle := r.where(func(c sweep.Cell) bool { return isIdle(c) && c.Status == trial.OK }); len(idle) > 0 {
			found = append(found, fmt.Sprintf("holds %.1f KB", idle[len(idle)-1].Metrics[bytesMetric]/1000))
		}
		found = slices.DeleteFunc(append(found, r.overhead(), r.breakEven()), func(text string) bool { return text == "" })
		if len(found) == 0 {
			return ""
		}
		return "a goroutine " + strings.Join(found, "; it ")
	},
}

// overhead says from which task size a goroutine is negligible on one thread. No affordable number
// of runs shows a difference of 2%, so it divides what a goroutine adds to the small tasks by what
// a root takes in the largest.
func (r results) overhead() string {
	alone := slices.DeleteFunc(r.compared(), func(c sweep.Cell) bool { return procs(c) != 1 })
	var added []float64
	for _, c := range alone {
		if roots(c) <= smallTask {
			added = append(added, *c.GeoMean-*r.reference(c).GeoMean)
		}
	}
	each := stats.Median(added)
	if each <= 0 {
		return ""
	}
	longest := largest(alone, roots)
	root := *r.reference(longest).GeoMean / roots(longest)
	size := each / negligible / root
	// What a goroutine adds may grow with its task, so a measured slowdown overrides this estimate.
	for _, c := range slices.Backward(alone) {
		if roots(c) >= size && c.Ratio.Low > 1+negligible {
			return fmt.Sprintf("adds %s to a small task on one thread, "+
				"and still makes one of %g square roots take %s the time", space.Seconds.Format(each), roots(c), times(*c.Ratio))
		}
	}
	unit := math.Pow(10, math.Floor(math.Log10(size))-1) // two digits are all that it is good for
	return fmt.Sprintf("adds %s to a task on one thread, "+
		"which works out at under %g%% from about %.0f square roots (%s)",
		space.Seconds.Format(each), 100*negligible, math.Round(size/unit)*unit, space.Seconds.Format(each/negligible))
}

// breakEven names the smallest task with which several threads were shown to beat the loop, if no
// larger one lost.
func (r results) breakEven() string {
	several := slices.DeleteFunc(r.compared(), func(c sweep.Cell) bool { return procs(c) == 1 })
	if len(several) == 0 {
		return ""
	}
	last := several[len(several)-1]
	for i, c := range several {
		if c.Mark == sweep.Better && !slices.ContainsFunc(several[i:], func(c sweep.Cell) bool { return cost(c) >= 1 }) {
			return fmt.Sprintf("pays on %g threads from %g roots (%s), the smallest size at which a gain was shown",
				procs(c), roots(c), space.Seconds.Format(*r.reference(c).GeoMean))
		}
	}
	return fmt.Sprintf("was not shown to pay on %g threads at any size up to %g roots", procs(last), roots(last))
}
