package gctrace

// SteadyCycleCost estimates the processor seconds of one collection at the largest live heap. In a server that
// collects seldom, most cycles are the cheap ones of its start, so the plain mean would be far too low.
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
