package fleet

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
)

const (
	// mostSteps is what a time is cut into at most, which leaves room under advice.MaxPoints for
	// rounding its ends.
	mostSteps = 96
	// leastSamples is what a step must hold for a counter's increase to be exact enough.
	leastSamples = 4
)

// roundStep returns the first round length of a step that is at least so many seconds.
func roundStep(seconds float64) int64 {
	const minute, hour = 60, 60 * 60
	steps := []int64{
		1, 2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
		hour, 2 * hour, 3 * hour, 4 * hour, 6 * hour, 8 * hour, 12 * hour,
	}
	if i := slices.IndexFunc(steps, func(step int64) bool { return float64(step) >= seconds }); i >= 0 {
		return steps[i]
	}
	return 24 * hour
}

func stepFor(seconds int64) int64 { return roundStep(float64(seconds) / mostSteps) }

// An extent holds the steps from first up to, but not including, end.
type extent struct{ first, end int }

func (e extent) isEmpty() bool { return e.end <= e.first }

func (e extent) union(other extent) extent {
	switch {
	case e.isEmpty():
		return other
	case other.isEmpty():
		return e
	}
	return extent{min(e.first, other.first), max(e.end, other.end)}
}

// extent returns the steps from the first that has a sample to the last.
func (r *readings) extent() (e extent) {
	for i, n := range r.samples {
		if n > 0 {
			e = e.union(extent{i, i + 1})
		}
	}
	return e
}

func (g group) extent() (e extent) {
	for _, s := range g {
		e = e.union(s.extent())
	}
	return e
}

// A regrid holds groups with the grid that suits them.
type regrid struct {
	groups []group
	grid   promapi.Grid
}

// sortByGrid parts the groups that the grid suits from those that need another: a finer one if they
// began only lately, or a coarser one if its steps hold too few of their samples.
func sortByGrid(groups []group, grid promapi.Grid) (suited []group, others []regrid) {
	whole := slices.Concat(groups...).extent()
	for _, g := range groups {
		e := g.extent()
		start, _ := grid.Bounds(e.first)
		_, end := grid.Bounds(whole.end - 1)
		step := stepFor(end - start)
		if isYoung := whole.end-e.first <= grid.Len()/4 && step < grid.Step; !isYoung {
			step = max(grid.Step, g.leastStep(grid))
		}
		if step == grid.Step {
			suited = append(suited, g)
			continue
		}
		i := slices.IndexFunc(others, func(o regrid) bool { return o.grid.Step == step })
		if i < 0 {
			i, others = len(others), append(others, regrid{grid: promapi.NewGrid(start, end, step)})
		}
		others[i] = regrid{append(others[i].groups, g), promapi.NewGrid(min(start, others[i].grid.Start), end, step)}
	}
	return suited, others
}

// leastStep returns the shortest step that would hold enough samples of the group's densest scrape.
func (g group) leastStep(grid promapi.Grid) int64 {
	interval := math.Inf(1)
	for _, s := range g {
		if highest(s.samples) >= leastSamples {
			return grid.Step
		}
		if e := s.extent(); !e.isEmpty() {
			interval = min(interval, float64(int64(e.end-e.first)*grid.Step)/sum(s.samples))
		}
	}
	return roundStep(leastSamples * interval)
}

// setSeconds works out for how long each scrape ran in each step, from the number of its samples
// and the number that a whole step holds. It returns the longest time between samples.
func setSeconds(scrapes []*scrape, grid promapi.Grid) (longest float64) {
	// A step between two others that have samples is a whole one. A pod that has none such takes the
	// number from its job.
	own, ofJob := make([][]float64, len(scrapes)), map[string][]float64{}
	for n, s := range scrapes {
		for i := 1; i < len(s.samples)-1; i++ {
			if s.samples[i-1] > 0 && s.samples[i] > 0 && s.samples[i+1] > 0 {
				own[n] = append(own[n], s.samples[i])
			}
		}
		ofJob[s.labels["job"]] = append(ofJob[s.labels["job"]], own[n]...)
	}
	usual := map[string]float64{}
	for job, counts := range ofJob {
		usual[job] = usualCount(counts)
	}
	for n, s := range scrapes {
		full := usual[s.labels["job"]]
		if len(own[n]) >= leastSamples {
			full = usualCount(own[n])
		}
		s.isTimed = full > 0
		interval := float64(grid.Step) / max(full, 1)
		if !s.isTimed {
			interval = min(float64(grid.Step)/highest(s.samples), 60) // Prometheus's default
		}
		s.seconds = make([]float64, grid.Len())
		for i, count := range s.samples {
			if start, end := grid.Bounds(i); count > 0 {
				s.seconds[i] = min(count*interval, float64(end-start))
			}
		}
		longest = max(longest, interval)
	}
	return longest
}

// usualCount returns the mean of the counts that are within one of their median. It is a fraction
// if a step is no multiple of the time between scrapes, and zero if there are no counts.
func usualCount(counts []float64) float64 {
	slices.Sort(counts)
	var usual mean
	for _, count := range counts {
		if math.Abs(count-counts[len(counts)/2]) <= 1 {
			usual.add(count, 1)
		}
	}
	value, _ := usual.get()
	return value
}
