package gctrace

import "math"

// A Trend is how the live heap moved over a stretch of a run.
type Trend struct {
	// Cycles counts the collections that it was read from. With fewer than three, nothing else is
	// set.
	Cycles int
	// From and To are the least live heap, with the stacks, in the first and the last third, in
	// bytes, and Seconds the time between them.
	From, To int64
	Seconds  float64
	// Rising says that the heap was still growing at the end.
	Rising bool
}

// Trend follows the live heap through the last seconds of the trace. It compares the minimum of
// each third: requests in flight and periodic work raise the peaks, but only retained memory raises
// those.
func (s *Summary) Trend(seconds float64) Trend {
	// A rise counts from minRise, which the trace's truncation cannot cause, and from minShare of
	// the heap.
	const minRise, minShare = 2 * mib, 0.03
	var steps []Step
	for _, step := range s.Path {
		if step.At > 0 && step.At >= s.Path[len(s.Path)-1].At-seconds {
			steps = append(steps, step)
		}
	}
	n := len(steps)
	if n < 3 {
		return Trend{}
	}
	low := func(steps []Step) (reachable int64, at float64) {
		reachable = math.MaxInt64
		for _, step := range steps {
			if held := step.Live - step.Floating + step.Stacks; held < reachable {
				reachable, at = held, step.At
			}
		}
		return reachable, at
	}
	first, began := low(steps[:n/3])
	middle, _ := low(steps[n/3 : 2*n/3])
	last, ended := low(steps[2*n/3:])
	rise := last - first
	return Trend{
		Cycles: n, From: first, To: last, Seconds: ended - began,
		// A cache that is nearly full grows far less in the second half than in the first.
		Rising: rise >= minRise && float64(rise) >= minShare*float64(first) &&
			middle > first && 5*(last-middle) >= rise,
	}
}
