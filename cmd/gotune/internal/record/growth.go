package record

// Growth sets the memory that the candidate was measured to take beside what it is predicted to take on a larger
// input. Sizes are peaks of RSS in bytes, over all of the program's processes.
type Growth struct {
	// Factor is how many times the measured input the predictions are for. At 1 there are none.
	Factor float64 `json:"factor"`
	// Live is how many times the live heap is predicted to grow on that input, if inputs of several sizes have shown it.
	// Larger is then for that.
	Live float64 `json:"live_heap_growth,omitempty"`
	// Measured is the highest in any of the candidate's runs.
	Measured int64 `json:"measured"`
	// Longer is for a program that runs for longer on the same live heap, and Larger for one whose live heap grows too.
	Longer *Peaks `json:"longer,omitempty"`
	Larger *Peaks `json:"larger,omitempty"`
	// RunsOut is set under a known memory limit.
	RunsOut *RunsOut `json:"runs_out,omitempty"`
	// Processes counts the Go processes that have a heap at the same time, if there are several.
	Processes int `json:"processes,omitempty"`
	// Outside is the memory that the program allocated outside Go's heap, which Larger takes to grow too.
	Outside int64 `json:"outside,omitempty"`
	// Untraced says that no trace showed the whole heap, so that all of the RSS was taken for live heap.
	Untraced bool `json:"untraced,omitempty"`
}

// Peaks holds a prediction for both sides. A heap that nothing stops is zero.
type Peaks struct {
	Baseline  int64 `json:"baseline"`
	Candidate int64 `json:"candidate"`
}

// RunsOut holds the multiples of the measured live heap at which each side is predicted to pass its memory limit.
// A side that does not fit today has 0.
type RunsOut struct {
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
}

// A Leak is a service's live heap that was still growing when its runs ended, as one run measured it.
type Leak struct {
	// From and To are in bytes, and lie so many Seconds apart.
	From    int64   `json:"from"`
	To      int64   `json:"to"`
	Seconds float64 `json:"seconds"`
}
