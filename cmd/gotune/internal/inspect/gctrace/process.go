package gctrace

import (
	"cmp"

	"github.com/gotune/gotune/internal/gcmodel"
)

// Process returns the model of the program that the summaries show, at its largest live heap. It
// leaves the memory outside the heap at zero.
func Process(summaries []*Summary) gcmodel.Process {
	var p gcmodel.Process
	var floating, cycles float64
	for _, s := range summaries {
		// A stored summary may have no Reachable.
		p.Live = max(p.Live, float64(cmp.Or(s.Reachable, s.Live+meanTruncation)))
		p.Roots, p.Globals = max(p.Roots, float64(s.Roots)), max(p.Globals, float64(s.Globals))
		weight := min(float64(s.Cycles), 10) // a few cycles give a noisy figure
		floating += weight * s.Floating
		cycles += weight
	}
	p.Floating = gcmodel.CycleWork(p.Live, p.Roots) * floating / max(cycles, 1)
	return p
}

// markStats sums up what a program does while its collector marks.
type markStats struct {
	// allocated is the program's bytes, and work the collector's.
	allocated, work float64
	// These are processor seconds: the program's own, its assists, and the collector's workers'.
	own, assists, workers float64
}

func (m *markStats) add(c Cycle) {
	if c.Forced {
		return
	}
	collector := max(c.CPU-c.Pause*float64(c.Procs), c.Assist) + c.Idle
	m.allocated += float64(c.floating())
	m.work += gcmodel.CycleWork(float64(c.reachable()), float64(c.Roots))
	m.own += max((c.Clock-c.Pause)*float64(c.Procs)-collector, 0)
	m.assists += c.Assist
	m.workers = m.workers + collector - c.Assist
}

// floating returns [Summary.Floating]. With enough headroom there are no assists. The program then
// allocates in the time that it spent on them too, and the workers take longer, since they do that
// marking as well.
func (m *markStats) floating() float64 {
	// maxFloating bounds the estimate, which rests on small differences where assists do nearly all
	// of the marking. A loop that does nothing but allocate comes to about this.
	const maxFloating = 3
	seen := m.allocated / max(m.work, 1)
	if m.own <= 0 || m.workers <= 0 {
		return min(seen, maxFloating)
	}
	return min(seen*(1+m.assists/m.own)*(1+m.assists/m.workers), maxFloating)
}
