package fleet

import (
	"go/version"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// observe sums up a workload, over the time in which it had the settings that are in force.
func (r *reader) observe(w *workload, grid promapi.Grid) advice.Observed {
	all := momentsOf(w)
	_, end := grid.Bounds(all.newest.step)
	o := advice.Observed{
		Labels: w.labels, End: time.Unix(end, 0).UTC(), GoVersion: oldestGo(all.last),
		Earlier: all.earlierPeak(), Gaps: append(w.gaps, all.gaps(grid)...),
		Metrics: map[advice.Quantity]advice.Stat{},
	}
	byStep := make([][]moment, grid.Len())
	for _, m := range all.current {
		byStep[m.step] = append(byStep[m.step], m)
	}
	for _, moments := range byStep {
		if len(moments) == 0 {
			continue
		}
		longest := 0.0
		for _, m := range moments {
			longest, o.Replicas = max(longest, m.duration()), o.Replicas+m.duration()
		}
		o.Seconds += longest
		o.History = append(o.History, r.pointOf(moments, grid))
	}
	o.Replicas, o.Seconds = rounded(o.Replicas/o.Seconds), math.Round(o.Seconds)
	o.Absent = r.absence(o)
	o.History = o.History[max(len(o.History)-advice.MaxPoints, 0):]

	for _, row := range series.Table {
		if stat, known := statOf(row, all); known {
			series.Set(&o, row.Quantity, stat)
		}
	}
	var workingSet tally
	for _, m := range all.current {
		workingSet.add(at(m.container()[meanWorkingSet], m.step), at(m.container()[peakWorkingSet], m.step), m.duration())
	}
	if stat, known := workingSet.stat(); known {
		series.Set(&o, advice.WorkingSet, stat)
	}
	o.Container = r.containerOf(all)
	o.Container.EverKilled = slices.ContainsFunc(w.processes, func(p *process) bool { return p.container().everKilled() })
	return o
}

// absence works out [advice.Observed.Absent], from the end of the first step, which may be only partly filled.
func (r *reader) absence(o advice.Observed) float64 {
	// Rollouts and missed scrapes take a little from the time of a workload that always runs.
	const always = 0.9
	share := o.Seconds / max(float64(r.End.Unix())-o.History[0].At, 1)
	switch {
	case r.End.Sub(o.End) > 24*time.Hour && o.Labels[advice.KindLabel] != "CronJob":
		return 1
	case share >= always:
		return 0
	}
	return 1 - rounded(share)
}

// A tally gathers a quantity's mean and its peak.
type tally struct {
	mean
	peak float64
}

func (t *tally) add(typical, peak, seconds float64) {
	t.mean.add(typical, seconds)
	t.peak = higher(t.peak, higher(typical, peak))
}

func (t tally) stat() (advice.Stat, bool) {
	value, known := t.get()
	return advice.Stat{Mean: value, Peak: t.peak}, known
}

func statOf(row series.Row, all moments) (advice.Stat, bool) {
	var t tally
	switch q := row.Quantity; {
	case row.Kind == series.Gauge:
		for _, m := range all.current {
			t.add(m.value(q, typical), m.value(q, peak), m.duration())
		}
	case row.Kind == series.Counter:
		for _, m := range all.current {
			if rate := m.rate(q); !math.IsNaN(rate) {
				t.add(rate, m.value(q, peak), m.duration())
			}
		}
	case q == series.Started: // that of the oldest
		oldest := math.NaN()
		for _, m := range all.last {
			oldest = -higher(-oldest, -m.value(q, typical))
		}
		t.add(oldest, oldest, 1)
	default:
		t.add(all.newest.value(q, typical), 0, 1)
	}
	return t.stat()
}

// rate returns a counter's rate, or NaN if the step cannot tell it. A process's first step is left
// out: starting is not its usual work, and VictoriaMetrics counts a small first sample as an increase.
func (m moment) rate(q advice.Quantity) float64 {
	isFirst := !(at(m.samples, m.step-1) > 0) && at(m.samples, m.step+2) > 0
	if isFirst || m.samples[m.step] < leastSamples-1 {
		return math.NaN()
	}
	increase := m.value(q, typical)
	if q == advice.CPU && m.values[measure{q, typical}] == nil {
		increase = at(m.container()[cpuSeconds], m.step)
	}
	return increase / m.duration()
}

// pointOf returns one step of a history, from the replicas that ran in it.
func (r *reader) pointOf(moments []moment, grid promapi.Grid) advice.Point {
	_, end := grid.Bounds(moments[0].step)
	p := advice.Point{At: float64(end)}
	var cpu, cycles, allocated mean
	for _, m := range moments {
		p.Live = higher(p.Live, m.value(advice.Live, peak))
		p.Goal = higher(p.Goal, m.value(advice.Goal, peak))
		p.RSS = higher(p.RSS, m.value(advice.RSS, peak))
		p.Heap = higher(p.Heap, m.value(advice.Heap, peak))
		goal, perCycle := m.value(advice.Goal, least), m.perCycle()
		if math.IsNaN(goal) {
			goal = m.value(advice.Goal, peak)
		}
		if share := perCycle / goal; share > 0 && !(share >= p.PerCycle/p.LeastGoal) {
			p.PerCycle, p.LeastGoal = perCycle, goal
		}
		if _, limit := r.limits(m.container(), m.step); !math.IsInf(limit, 1) {
			p.Limit = higher(p.Limit, limit)
		}
		// In a step with a restart, the peak is likely the old process's, so the age is too.
		age := p.At - m.value(series.Started, least)
		if math.IsNaN(age) {
			age = sum(m.seconds[:m.step+1])
		}
		p.Uptime = max(p.Uptime, math.Round(age))
		cpu.add(m.rate(advice.CPU), m.duration())
		cycles.add(m.rate(advice.Cycles), m.duration())
		allocated.add(m.rate(advice.Allocated), m.duration())
	}
	p.CPU, _ = cpu.get()
	p.Cycles, _ = cycles.get()
	p.Allocated, _ = allocated.get()
	p.CPU, p.Cycles, p.Allocated = rounded(p.CPU), rounded(p.Cycles), rounded(p.Allocated)
	return p
}

// rounded keeps four digits, which halves what is stored of a history.
func rounded(v float64) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
	return v
}

// containerOf returns the limits of the newest replica that Kubernetes' series know, and what
// happened under limits that were at least as wide.
func (r *reader) containerOf(all moments) (c advice.Container) {
	known := all.newest
	isKnown := func(m moment) bool { cpus, memory := r.limits(m.container(), m.step); return cpus > 0 || memory > 0 }
	for _, m := range all.current {
		if isKnown(m) && (!isKnown(known) || m.step > known.step) {
			known = m
		}
	}
	cpus, memory := r.limits(known.container(), known.step)
	c.CPULimit, c.MemoryLimit = advice.Known(cpus), advice.Known(memory)
	c.CPURequest = advice.Known(r.resource(known.container(), cpuRequest, known.step))
	c.MemoryRequest = advice.Known(r.resource(known.container(), memoryRequest, known.step))

	var throttled mean
	restarts, oomKills := math.NaN(), 0.0
	type visit struct {
		pod  *pod
		step int
	}
	isDone := map[visit]bool{}
	hadOthers := map[*pod]bool{}
	for _, m := range all.earlier {
		hadOthers[m.pod] = true
	}
	for _, m := range all.current {
		// A container that crashes is not scraped, so the steps that follow a moment count too. So do
		// those before it, in a pod that never had other settings.
		first, own := m.step, m.container()
		for first > 0 && !hadOthers[m.pod] && !isDone[visit{m.pod, first - 1}] {
			first--
		}
		for i := first; i < len(m.seconds) && (i <= m.step || m.seconds[i] == 0); i++ {
			if isDone[visit{m.pod, i}] {
				break
			}
			isDone[visit{m.pod, i}] = true
			theirCPUs, theirMemory := r.limits(own, i)
			if !(theirCPUs < cpus) {
				throttled.add(at(own[throttledPeriods], i)/at(own[periods], i), at(own[periods], i))
			}
			if at(own[mostRestarts], i) >= 0 && !(theirMemory < memory) {
				n, kills := own.restartsIn(i)
				restarts, oomKills = higher(restarts, 0)+n, oomKills+kills
			}
		}
	}
	c.Throttled, c.Restarts = advice.Known(min(throttled.total/throttled.weight, 1)), advice.Known(restarts)
	if restarts == 0 || restarts > 0 && r.has[reasonMetric] {
		c.OOMKills = advice.Known(oomKills)
	}
	return c
}

// oldestGo returns the oldest release that ran at these moments, or "".
func oldestGo(moments []moment) string {
	var names []string
	for _, m := range moments {
		for name, seen := range m.versions {
			if at(seen, m.step) > 0 {
				release, _, _ := strings.Cut(name, " ") // experiments may follow
				names = append(names, release)
			}
		}
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return !version.IsValid(name) }); len(names) == 0 {
		return ""
	}
	return slices.MinFunc(names, version.Compare)
}
