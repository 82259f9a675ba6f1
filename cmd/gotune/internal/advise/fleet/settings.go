package fleet

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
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

// earlierLive returns the largest live heap under other settings, or NaN. Without the series for
// it, that is what the heap goal implies, which is too low where GOMEMLIMIT held the goal down.
func (all moments) earlierLive() float64 {
	most := math.NaN()
	for _, m := range all.earlier {
		live, percent := m.value(advice.Live, peak), m.value(series.GOGC, typical)
		if m.isAfterChange() {
			percent = higher(percent, m.at(series.GOGC, typical, m.step-1))
		}
		if math.IsNaN(live) && percent >= 0 {
			live = m.value(advice.Goal, peak) / (1 + percent/100)
		}
		most = higher(most, math.Round(live))
	}
	return most
}
