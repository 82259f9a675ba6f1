package gctrace

import (
	"cmp"

	"github.com/gotune/gotune/internal/gcmodel"
)

// Process returns the program that some runs' traces show, at its largest live heap. It knows nothing of memory
// outside the heap.
func Process(summaries []*Summary) gcmodel.Process {
	var p gcmodel.Process
	var floating, cycles float64
	for _, s := range summaries {
		p.Live = max(p.Live, float64(cmp.Or(s.Reachable, s.Live+truncated))) // a stored summary may have no Reachable
		p.Roots, p.Globals = max(p.Roots, float64(s.Roots)), max(p.Globals, float64(s.Globals))
		weight := min(float64(s.Cycles), 10) // one cycle can meet a stall, and many more than a few add nothing
		floating, cycles = floating+weight*s.Floating, cycles+weight
	}
	p.Floating = gcmodel.CycleWork(p.Live, p.Roots) * floating / max(cycles, 1)
	return p
}

// marking sums up what a program does while its collector marks.
type marking struct {
	// allocated is the program's bytes, and work the collector's.
	allocated, work float64
	// These are processor seconds: the program's own, its assists, and the collector's workers'.
	own, assists, workers float64
}

func (m *marking) add(c Cycle) {
	if c.Forced {
		return
	}
	collector := max(c.CPU-c.Pause*float64(c.Procs), c.Assist) + c.Idle
	m.allocated += float64(c.floating())
	m.work += gcmodel.CycleWork(float64(c.kept()), float64(c.Roots))
	m.own += max((c.Clock-c.Pause)*float64(c.Procs)-collector, 0)
	m.assists, m.workers = m.assists+c.Assist, m.workers+collector-c.Assist
}

// floating returns [Summary.Floating]. With enough headroom there are no assists. The program then allocates in the
// time that it spent on them too, and the workers take longer, since they do that marking as well.
func (m *marking) floating() float64 {
	// most bounds the estimate, which rests on small differences where assists do nearly all of the marking. A loop
	// that does nothing but allocate comes to about this.
	const most = 3
	seen := m.allocated / max(m.work, 1)
	if m.own <= 0 || m.workers <= 0 {
		return min(seen, most)
	}
	return min(seen*(1+m.assists/m.own)*(1+m.assists/m.workers), most)
}
