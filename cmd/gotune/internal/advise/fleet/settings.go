package fleet

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/internal/gcmodel"
)

// A moment is one step of one process.
type moment struct {
	*process
	step int
}

func (m moment) value(q advice.Quantity, how summary) float64 { return m.at(q, how, m.step) }

func (m moment) duration() float64 { return m.seconds[m.step] }

// hasSettingsOf reports whether the collector was set alike at two moments. Limits that a program
// works out from its machine's memory differ a little.
func (m moment) hasSettingsOf(other moment) bool {
	for _, q := range []advice.Quantity{series.GOGC, series.GOMEMLIMIT} {
		if a, b := m.value(q, typical), other.value(q, typical); !math.IsNaN(a+b) && !isNear(a, b, 1.05) {
			return false
		}
	}
	return true
}

// isAfterChange reports whether the process had other settings in the step before, so that this
// one mixes the two.
func (m moment) isAfterChange() bool { return !m.hasSettingsOf(moment{m.process, m.step - 1}) }

// isStart reports whether the process was not running in the step before.
func (m moment) isStart() bool {
	return !(at(m.samples, m.step-1) > 0) || m.value(series.Started, typical) > m.at(series.Started, typical, m.step-1)
}

// moments holds all of a workload's, sorted by the settings that they had.
type moments struct {
	// newest is the last step of the process that started last. Its settings are those in force.
	newest moment
	// current had those settings, and earlier had others.
	current, earlier []moment
	// last holds those of current that are in the last step.
	last []moment
}

func momentsOf(w *workload) (all moments) {
	var list, ends []moment
	for _, p := range w.processes {
		for i, seconds := range p.seconds {
			if seconds > 0 {
				list = append(list, moment{p, i})
			}
		}
		ends = append(ends, list[len(list)-1])
	}
	all.newest = slices.MaxFunc(ends, func(a, b moment) int {
		return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.value(series.Started, typical), b.value(series.Started, typical)),
			cmp.Compare(a.extent().first, b.extent().first))
	})
	for _, m := range list {
		if m.hasSettingsOf(all.newest) && (!m.isAfterChange() || m.step == all.newest.step) {
			all.current = append(all.current, m)
		} else {
			all.earlier = append(all.earlier, m)
		}
	}
	all.last = slices.DeleteFunc(slices.Clone(all.current), func(m moment) bool { return m.step != all.newest.step })
	return all
}

// gaps says why there are no settings in force that advice could start from.
func (all moments) gaps(grid promapi.Grid) []advice.Gap {
	// The last step may be too short to tell a replica that has ended from one that runs on.
	start, end := grid.Bounds(all.newest.step)
	runsOn := func(m moment) bool {
		return m.step == all.newest.step && m.duration() >= 0.9*float64(end-start)
	}
	changes := 0
	for _, m := range all.earlier {
		if m.isAfterChange() && m.value(series.Started, least) == m.at(series.Started, least, m.step-1) &&
			m.value(series.Started, typical) == m.value(series.Started, least) {
			changes++
		}
	}
	switch {
	case changes > len(all.current):
		return []advice.Gap{{
			Text:    "It keeps changing GOGC or GOMEMLIMIT as it runs, so something in it already tunes the collector.",
			Collect: "Switch that off for a day to get advice on fixed settings.",
		}}
	case slices.ContainsFunc(all.earlier, runsOn):
		return []advice.Gap{{
			Text:    "Its replicas differ in GOGC or GOMEMLIMIT.",
			Collect: "Wait for the rollout to end, or choose some of the pods with --selector.",
		}}
	case all.newest.isAfterChange():
		return []advice.Gap{{Text: "Its GOGC or GOMEMLIMIT has only just changed.", Collect: "Give a --since that begins after the change."}}
	case !slices.ContainsFunc(all.current, func(m moment) bool { return m.isTimed }):
		return []advice.Gap{{
			Text:    "None of its processes was scraped for long enough to tell its rates.",
			Collect: "Wait for more samples, or give a shorter --since. For a job that ends soon, use 'gotune tune'.",
		}}
	}
	return nil
}

// earlierPeak returns the most memory under other settings, or nil if there were none.
func (all moments) earlierPeak() *advice.Peak {
	if len(all.earlier) == 0 {
		return nil
	}
	var most advice.Peak
	for _, m := range all.earlier {
		most.Live = higher(most.Live, math.Round(m.peakLive()))
		most.Foreign = higher(most.Foreign, m.value(advice.RSS, peak)-m.value(advice.GoMemory, peak))
		// Unlike higher, max keeps a NaN: one step that is unknown may have had the peak.
		most.Memory = max(most.Memory, higher(m.value(advice.RSS, peak), at(m.container()[peakWorkingSet], m.step)))
	}
	most.Memory = higher(0, most.Memory)
	return &most
}

// peakLive returns the largest live heap of a step, or NaN. Without the series for it, that is what
// GOGC implies of the heap goal. Where GOMEMLIMIT may have set the goal, or GOGC is unknown, it is
// the goal less what is allocated between two cycles.
func (m moment) peakLive() float64 {
	if live := m.value(advice.Live, peak); !math.IsNaN(live) {
		return live
	}
	goal, percent := m.value(advice.Goal, peak), m.value(series.GOGC, typical)
	if m.isAfterChange() {
		percent = higher(percent, m.at(series.GOGC, typical, m.step-1))
	}
	live := math.NaN()
	if percent >= 0 {
		live = goal / (1 + percent/100)
	}
	nearLimit := higher(goal, m.value(advice.GoMemory, peak)) >= gcmodel.ThrashShare*m.value(series.GOMEMLIMIT, typical)
	if (nearLimit || math.IsNaN(live)) && !m.isAfterChange() {
		byAllocation := goal - m.perCycle()/advice.UsedHeadroom
		if heap := m.value(advice.Heap, peak); heap < byAllocation { // its cycles start early
			byAllocation = heap
		}
		live = higher(live, byAllocation)
	}
	return live
}

// perCycle returns the bytes allocated between two cycles when those came fastest, or NaN. It is the
// mean of the step where the cycles are too few for that, or may be those of a heap that is still small.
func (m moment) perCycle() float64 {
	const leastInBurst, leastInStep = 32, 8
	if m.isStart() {
		return math.NaN()
	}
	isYoung := moment{m.process, m.step - 1}.isStart()
	if cycles := m.value(advice.Cycles, peak); cycles*m.duration()/burstsInStep >= leastInBurst && !isYoung {
		return m.value(advice.Allocated, peak) / cycles
	}
	if cycles := m.value(advice.Cycles, typical); cycles >= leastInStep {
		return m.value(advice.Allocated, typical) / cycles
	}
	return math.NaN()
}
