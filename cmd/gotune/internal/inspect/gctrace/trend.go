package gctrace

import "math"

// A Trend is how the live heap moved over a stretch of a run.
type Trend struct {
	// Cycles counts the collections that it was read from. With fewer than three, nothing else is set.
	Cycles int
	// From and To are the least live heap, with the stacks, in the first and the last third, in bytes, and Seconds the time between them.
	From, To int64
	Seconds  float64
	// Rising says that the heap was still growing at the end.
	Rising bool
}

// Trend follows the live heap through the last so many seconds of the trace. It goes by the lows, which requests in
// flight and periodic work leave alone, and which only memory that is kept can raise.
func (s *Summary) Trend(seconds float64) Trend {
	// A rise counts from leastRise, which truncated sizes cannot fake, and from leastShare of the heap.
	const leastRise, leastShare = 2 * mib, 0.03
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
	low := func(steps []Step) (kept int64, at float64) {
		kept = math.MaxInt64
		for _, step := range steps {
			if held := step.Live - step.Floating + step.Stacks; held < kept {
				kept, at = held, step.At
			}
		}
		return kept, at
	}
	first, began := low(steps[:n/3])
	middle, _ := low(steps[n/3 : 2*n/3])
	last, ended := low(steps[2*n/3:])
	rise := last - first
	return Trend{
		Cycles: n, From: first, To: last, Seconds: ended - began,
		// A cache that has all but filled gains far less in the second half than in the first.
		Rising: rise >= leastRise && float64(rise) >= leastShare*float64(first) && middle > first && 5*(last-middle) >= rise,
	}
}
