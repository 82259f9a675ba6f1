package growth

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// leastSpan is how many times the smallest input the largest must be, for their heaps to show a trend.
	leastSpan = 3
	// Inputs are of one kind if each allocates within a factor of sameKind as much for its size as the next smaller.
	// That leaves room for a fixed part, and for work that grows a little faster than the input.
	sameKind = 1.6
	// A measured heap may be off by heapError of itself, and by the MiB that a trace rounds away.
	heapError = 0.03
	// leastLive is the live heap below which that MiB hides any trend.
	leastLive = 2 * space.MiB
	// leastCycles is how many collections it takes to meet a live heap near its largest.
	leastCycles = 3
	// steepest is the highest power of the size that a live heap is taken to grow with.
	steepest = 2
)

// A Sample is the baseline on one input.
type Sample struct {
	// Size is the input's, in any unit that all samples share.
	Size    float64
	Program Program
	// Allocated and Cycles are those of a run. Allocated is for the same number of passes over each input.
	Allocated, Cycles float64
}

// A Trend is how a program's memory follows the size of its input.
type Trend struct {
	// live and other are the most bytes that a unit of size adds to the live heap, and to the memory outside Go.
	live, other float64
	// power is above 1 if the live heap is shown to grow faster than the input.
	power float64
}

// FitTrend returns the trend that inputs of several sizes show, or nil if they show none. That is so if they are of like
// size, if their work does not follow their size, as with files of different kinds, or if a larger one keeps less.
func FitTrend(samples []Sample) *Trend {
	if slices.ContainsFunc(samples, func(s Sample) bool { return s.Size <= 0 }) {
		return nil
	}
	samples = slices.SortedFunc(slices.Values(samples), func(a, b Sample) int { return cmp.Compare(a.Size, b.Size) })
	for len(samples) > 0 && !samples[0].showsHeap() { // a small input may end before it collects
		samples = samples[1:]
	}
	if n := len(samples); n < 2 || samples[n-1].Size < leastSpan*samples[0].Size || samples[n-1].live() < leastLive {
		return nil
	}
	for i, s := range samples[1:] {
		smaller := samples[i]
		work := s.Allocated / s.Size / (smaller.Allocated / smaller.Size)
		if !s.showsHeap() || !(1/sameKind <= work && work <= sameKind) || most(s.live()) < 0.85*least(smaller.live()) {
			return nil
		}
	}
	// A heap may begin to grow only past some size, so the steepest line to the largest input counts. Over a short
	// stretch that is mostly error.
	t, largest := &Trend{power: 1}, samples[len(samples)-1]
	for _, s := range samples {
		if largest.Size >= 2*s.Size {
			t.live = max(t.live, (most(largest.live())-least(s.live()))/(largest.Size-s.Size))
			t.other = max(t.other, (largest.Program.Other-s.Program.Other)/(largest.Size-s.Size))
			// A cycle seldom meets the heap at its largest, so the smaller heap may have been well above what was seen.
			t.power = max(t.power, math.Log(least(largest.live())/(1.5*most(s.live())))/math.Log(largest.Size/s.Size))
		}
	}
	t.power = min(t.power, steepest)
	return t
}

func (s Sample) showsHeap() bool { return s.Program.Traced && s.Cycles >= leastCycles }

func (s Sample) live() float64 { return s.Program.Live * s.Program.heaps() }

func most(heap float64) float64  { return (1+heapError)*heap + space.MiB/2 }
func least(heap float64) float64 { return (1-heapError)*heap - space.MiB/2 }

// Growth returns the most times that the live heap grows from s to an input that is factor times as large. A [Scenario]
// grows the memory outside Go alike, so if that grows more, it counts.
func (t *Trend) Growth(s Sample, factor float64) float64 {
	switch {
	case t.power > 1:
		return min(math.Pow(factor, t.power), MaxGrowth)
	case !s.showsHeap():
		return factor
	}
	more := (factor - 1) * s.Size
	growth := 1 + t.live*more/s.live()
	if s.Program.Other > 0 {
		growth = max(growth, 1+t.other*more/s.Program.Other)
	}
	return min(growth, factor)
}
