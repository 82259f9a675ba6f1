package gctrace

import (
	"math"

	"github.com/gotune/gotune/internal/gcmodel"
)

// maxSteps bounds a summary's path. It is finer than the live heap's shape needs, and keeps a
// result under 2 KB.
const maxSteps = 32

// A Summary is a whole run's trace in bounded space. Times are in seconds and sizes in bytes.
type Summary struct {
	// Cycles counts the collections that the pacer started, and Forced those of runtime.GC.
	Cycles int `json:"cycles"`
	Forced int `json:"forced"`
	// Clock, Pause, CPU and Idle are sums of the fields of [Cycle] over the cycles that were not
	// forced.
	Clock float64 `json:"clock"`
	Pause float64 `json:"pause"`
	CPU   float64 `json:"cpu"`
	Idle  float64 `json:"idle"`
	// Elapsed and Allocated run up to the end of the last cycle. What came after it is not in the
	// trace.
	Elapsed   float64 `json:"elapsed"`
	Allocated int64   `json:"allocated"`
	// Live, Heap and Roots are the largest live heap, whole heap, and stacks plus globals.
	Live  int64 `json:"live"`
	Heap  int64 `json:"heap"`
	Roots int64 `json:"roots"`
	// Globals is the part of Roots that is not stacks.
	Globals int64 `json:"globals,omitempty"`
	// Reachable is the largest heap that was reachable when a cycle started. Unlike Live, it leaves
	// out what was allocated during the cycle, and so does not depend on the settings.
	// NextReachable is what one more cycle would have found, had the heap gone on growing as it
	// did.
	Reachable     int64 `json:"kept,omitempty"`
	NextReachable int64 `json:"next,omitempty"`
	// Floating is what the program allocates for each byte of a cycle's work, when it need not help
	// with marking.
	Floating float64 `json:"floating,omitempty"`
	// Procs is GOMAXPROCS in the last cycle.
	Procs int `json:"procs"`
	// Percent is the range that GOGC must have been in for the last two goals to be what they were,
	// if no memory limit lowered them.
	Percent [2]float64 `json:"percent"`
	// Processes counts the Go processes that wrote a trace.
	Processes int `json:"processes"`
	// Path follows the live heap through the run.
	Path []Step `json:"path,omitempty"`

	lastPercent [2]float64
}

// A Step is the live heap at one point of a run, with progress measured in bytes allocated.
type Step struct {
	Allocated int64 `json:"a"`
	Live      int64 `json:"l"`
	// Floating is the part of Live that was allocated during the cycle.
	Floating int64 `json:"g,omitempty"`
	Forced   bool  `json:"f,omitempty"`
	// Stacks is what was scanned of goroutines' stacks.
	Stacks int64 `json:"s,omitempty"`
	// At is the seconds since the process started.
	At float64 `json:"t,omitempty"`
}

// add counts cycle c, which follows last in the same process.
func (s *Summary) add(last, c Cycle) {
	// Lines that were damaged leave a gap in the numbers. The cycles in it were much like this one.
	n := 1
	if last.Number > 0 && !c.Forced {
		n = min(c.Number-last.Number, 1000)
	}
	if c.Forced {
		s.Forced++
	} else {
		s.Cycles += n
		s.Clock += float64(n) * c.Clock
		s.Pause += float64(n) * c.Pause
		s.CPU += float64(n) * c.CPU
		s.Idle += float64(n) * c.Idle
	}
	s.Elapsed += max(c.At+c.Clock-last.At-last.Clock, 0)
	s.Allocated = min(s.Allocated+int64(n)*max(c.End-last.Live, 0), 1<<62)
	s.Live, s.Heap, s.Roots = max(s.Live, c.Live), max(s.Heap, c.End), max(s.Roots, c.Roots)
	s.Reachable, s.Globals, s.Procs = max(s.Reachable, c.reachable()), max(s.Globals, c.Globals), c.Procs
	if c.Number == last.Number+1 {
		now, before := percentRange(last, c), s.lastPercent
		if c.Number == 1 {
			before = now
		}
		s.Percent = [2]float64{min(now[0], before[0]), max(now[1], before[1])}
		s.lastPercent = now
	}
	s.addStep(Step{s.Allocated, c.Live, c.floating(), c.Forced, c.Roots - c.Globals, c.At})
}

// percentRange returns the GOGC that c's goal follows from, allowing for truncated sizes.
func percentRange(last, c Cycle) [2]float64 {
	percent := func(goal, live, roots int64) float64 {
		return max(gcmodel.PercentFor(float64(live), float64(roots), float64(goal-live)), 0)
	}
	roots := max(last.Roots, c.Roots)
	low := percent(c.Goal, last.Live+mib, roots+2*mib)
	// A cycle that starts late, as after one large allocation, has its goal moved up to where it
	// started.
	if c.Goal <= c.Start {
		low = 0
	}
	return [2]float64{math.Floor(low), math.Ceil(percent(c.Goal+mib, last.Live, 0))}
}

// addStep appends to the path and, when that is full, drops the step that its neighbours predict
// best.
func (s *Summary) addStep(step Step) {
	s.Path = append(s.Path, step)
	if len(s.Path) <= maxSteps {
		return
	}
	drop, least := 1, math.Inf(1)
	for i := 1; i < len(s.Path)-1; i++ {
		a, b, c := s.Path[i-1], s.Path[i], s.Path[i+1]
		span := float64(c.Allocated - a.Allocated + 1)
		between := float64(a.Live) + float64(c.Live-a.Live)*float64(b.Allocated-a.Allocated)/span
		loss := (math.Abs(float64(b.Live)-between) + mib) * span
		if b.Forced || b.Live == s.Live {
			loss *= 1e9
		}
		if loss < least {
			drop, least = i, loss
		}
	}
	s.Path = append(s.Path[:drop], s.Path[drop+1:]...)
}

// AllocationRate returns the bytes allocated each second, up to the last cycle.
func (s *Summary) AllocationRate() float64 {
	if s.Elapsed <= 0 {
		return 0
	}
	return float64(s.Allocated) / s.Elapsed
}

// Cost estimates the seconds of real time that the collections took from the program. The trace's
// own percentage is no guide, because it counts idle processors and leaves idle marking out.
func (s *Summary) Cost() float64 { return gcmodel.TimeCost(float64(s.Cycles), s.Clock, s.Pause) }

// CPUCost estimates the processor seconds that the collections took.
func (s *Summary) CPUCost() float64 { return gcmodel.CPUCost(float64(s.Cycles), s.CPU+s.Idle) }

// SteadyCycleCost estimates the processor seconds of one collection at the largest live heap. In a
// server that collects seldom, most cycles are the cheap ones of its start, so the plain mean would
// be far too low.
func (s *Summary) SteadyCycleCost() float64 {
	if s.Cycles == 0 {
		return 0
	}
	if len(s.Path) < s.Cycles+s.Forced {
		return s.CPUCost() / float64(s.Cycles)
	}
	marked := 0.0 // a cycle costs in proportion to what it marks; sizes are truncated, so often 0
	for _, step := range s.Path {
		if !step.Forced {
			marked += float64(step.Live + mib)
		}
	}
	return s.CPUCost() * min(float64(s.Live+mib)/marked, 1)
}
