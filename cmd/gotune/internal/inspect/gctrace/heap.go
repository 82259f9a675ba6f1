package gctrace

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gotune/gotune/internal/gcmodel"
)

// A Sample is one traced run.
type Sample struct {
	Pacing gcmodel.Settings
	// Summary is nil if the run showed no collection.
	Summary *Summary
	// Complete is false for a run that was killed, which saw only the start of the program's work.
	Complete bool
}

// A Forecast is what the collector would do in one run.
type Forecast struct {
	Cycles float64
	// Work is the sum of [gcmodel.CycleWork] over all cycles.
	Work float64
	// Peak is the largest heap, in bytes.
	Peak float64
}

// meanTruncation is what a size loses, on average, when the trace truncates it to whole MiB.
const meanTruncation = mib / 2

// A Heap predicts a program's collections under any pacing. What a program allocates, and how much
// of that is live at each point, does not depend on the collector. So traces from any settings add
// up to one curve, along which the pacer's rule can be replayed.
type Heap struct {
	path   []Step  // live heap by bytes allocated
	forced []int64 // where the program calls runtime.GC
	roots  float64
	total  float64 // bytes allocated in a whole run
	steady gcmodel.Process
	// corrections holds, by GOGC, how the cycles seen compare with the replay's.
	corrections []correction
}

type correction struct{ logPercent, factor float64 }

// NewHeap returns the model of the samples, or nil if none of them has a trace.
func NewHeap(samples []Sample) *Heap {
	h := &Heap{}
	complete := slices.ContainsFunc(samples, func(s Sample) bool { return s.Complete && s.Summary != nil })
	if complete {
		samples = slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool { return !s.Complete })
	}
	var fewestCycles *Summary
	var summaries []*Summary
	for _, s := range samples {
		if s.Summary == nil {
			continue
		}
		// Truncation loses a share of each cycle's allocation, so runs with few, large cycles place
		// things best.
		if fewestCycles == nil || s.Summary.Cycles < fewestCycles.Cycles {
			fewestCycles = s.Summary
		}
		summaries = append(summaries, s.Summary)
		h.path = append(h.path, s.Summary.Path...)
		h.roots = max(h.roots, float64(s.Summary.Roots))
	}
	if len(h.path) == 0 {
		return nil
	}
	slices.SortStableFunc(h.path, func(a, b Step) int { return cmp.Compare(a.Allocated, b.Allocated) })
	for _, step := range fewestCycles.Path {
		if step.Forced {
			h.forced = append(h.forced, step.Allocated)
		}
	}
	h.steady = Process(summaries)
	h.estimateTotal(samples)
	if complete {
		h.calibrate(samples)
	}
	return h
}

// estimateTotal estimates the bytes that a whole run allocates. A run ends somewhere between its
// last cycle and the one that would have come next, so runs with short cycles get the most weight.
func (h *Heap) estimateTotal(samples []Sample) {
	var sum, weights float64
	for _, s := range samples {
		if s.Summary == nil || len(s.Summary.Path) == 0 {
			continue
		}
		seen := float64(s.Summary.Allocated)
		live := float64(s.Summary.Path[len(s.Summary.Path)-1].Live + meanTruncation)
		if !s.Complete {
			h.total = max(h.total, 2*seen+mib) // it was as likely killed in the first half as in the second
			continue
		}
		tail := min(h.steady.GoalAfter(live, s.Pacing)-live, 1<<50)
		uncertainty := tail + float64(s.Summary.Cycles)*meanTruncation + mib
		weight := 1 / (uncertainty * uncertainty)
		// Far more room than the run has used says little about where it ended.
		sum += weight * (seen + min(tail/2, seen+gcmodel.MinHeap))
		weights += weight
	}
	if weights > 0 {
		h.total = sum / weights
	}
}

// calibrate compares the replay with the runs. It differs most when the program sets GOGC for
// itself.
func (h *Heap) calibrate(samples []Sample) {
	seen := map[float64][2]float64{}
	for _, s := range samples {
		if s.Summary != nil && s.Pacing.Percent < math.Inf(1) {
			sums := seen[s.Pacing.Percent]
			// The added cycle keeps one more or fewer, out of very few, from looking like a large
			// error.
			observed := sums[0] + float64(s.Summary.Cycles) + 1
			replayed := sums[1] + h.replay(s.Pacing, 1).Cycles + 1
			seen[s.Pacing.Percent] = [2]float64{observed, replayed}
		}
	}
	for percent, sums := range seen {
		h.corrections = append(h.corrections, correction{math.Log(percent), sums[0] / sums[1]})
	}
	slices.SortFunc(h.corrections, func(a, b correction) int { return cmp.Compare(a.logPercent, b.logPercent) })
}

// Forecast returns what the collector would do in one run under p.
func (h *Heap) Forecast(p gcmodel.Settings) Forecast {
	// Whether the last cycle fits in before the end is a matter of luck, so average over three
	// headrooms.
	var f Forecast
	stretches := []float64{0.8, 0.93, 1.07}
	for _, stretch := range stretches {
		r := h.replay(p, stretch)
		n := float64(len(stretches))
		f = Forecast{f.Cycles + r.Cycles/n, f.Work + r.Work/n, f.Peak + r.Peak/n}
	}
	cycles := max((f.Cycles+1)*h.correction(p.Percent)-1, 0)
	if f.Cycles > 0 {
		f.Work *= cycles / f.Cycles
	} else {
		f.Work = cycles * gcmodel.CycleWork(h.live(h.total/2), 0)
	}
	f.Cycles = cycles
	return f
}

// NeverCollects reports whether a run under p is sure to end before its first collection.
func (h *Heap) NeverCollects(p gcmodel.Settings) bool {
	const margin = 0.7 // for a run that allocates more than was thought
	return h.replay(p, margin).Cycles == 0 && h.correction(p.Percent) < 1.5
}

// Steady is [Heap.Forecast] for a program that goes on without end at its largest live heap, as a
// server does. Cycles and Work are for a stretch as long as a usual run.
func (h *Heap) Steady(p gcmodel.Settings) Forecast {
	goal := min(h.steady.Goal(p), 1<<50)
	cycles := h.total / (goal - h.steady.Live)
	return Forecast{Cycles: cycles, Work: cycles * gcmodel.CycleWork(h.steady.Live, h.roots), Peak: goal}
}

// correction returns the ratio of observed to replayed cycles, interpolated in log GOGC.
func (h *Heap) correction(percent float64) float64 {
	c, x := h.corrections, math.Log(percent)
	i := sort.Search(len(c), func(i int) bool { return c[i].logPercent >= x })
	switch {
	case len(c) == 0:
		return 1
	case i == 0:
		return c[0].factor
	case i == len(c):
		// Above the highest GOGC seen it fades to 1, since with no cycles there is no error.
		return math.Pow(c[i-1].factor, math.Exp(c[i-1].logPercent-x))
	}
	t := (x - c[i-1].logPercent) / (c[i].logPercent - c[i-1].logPercent)
	return math.Pow(c[i-1].factor, 1-t) * math.Pow(c[i].factor, t)
}

// replay follows the pacer through one run, with every cycle's headroom multiplied by stretch.
func (h *Heap) replay(p gcmodel.Settings, stretch float64) Forecast {
	const steps = 64 // more cycles than this are taken several at a time
	var f Forecast
	live, forced := 0.0, h.forced
	for at := 0.0; at < h.total; {
		room, end := (h.steady.GoalAfter(live, p)-live)*stretch, h.total
		if len(forced) > 0 {
			end = min(end, max(float64(forced[0]), at))
		}
		if at+room >= end {
			f.Peak = max(f.Peak, live+end-at)
			at = end
			forced = forced[min(1, len(forced)):]
		} else {
			n := max(math.Floor(min(h.total/steps, end-at)/room), 1)
			f.Peak = max(f.Peak, live+room/stretch)
			at += n * room
			f.Cycles += n
			f.Work += n * gcmodel.CycleWork(h.live(at), h.roots)
		}
		live = min(h.live(at), live+room)
		if room < h.total/steps {
			live = h.live(at)
		}
	}
	return f
}

// live returns the live heap after that many bytes were allocated.
func (h *Heap) live(allocated float64) float64 {
	i := sort.Search(len(h.path), func(i int) bool { return float64(h.path[i].Allocated) >= allocated })
	// Neighbours come from different runs and phases, so a few of them together are steadier than
	// one.
	near := h.path[max(i-2, 0):min(i+2, len(h.path))]
	var sum, weights float64
	for _, step := range near {
		weight := 1 / (math.Abs(float64(step.Allocated)-allocated) + mib)
		sum += weight * float64(step.Live)
		weights += weight
	}
	return min(sum/weights+meanTruncation, allocated)
}
