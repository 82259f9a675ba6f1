package sweep

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// mostVoid is how many of a cell's samples may be void before it counts as failed.
const mostVoid = 2

// A slot is one run that the schedule has room for. Its round is zero for a warm-up.
type slot struct{ cell, round int }

// schedule returns every slot in order. Each round has every cell once, in an order drawn from the seed, so that
// drift falls on all alike and no cell always follows the same one. More rounds leave the earlier ones as they were.
func schedule(p record.Plan) (slots []slot) {
	cells := p.Sweep.Cells
	warmups := p.Warmup
	if p.Target.SameOutput || len(p.Target.AcceptExit) > 0 || slices.ContainsFunc(p.Target.Metrics, trial.Metric.IsReported) {
		warmups = max(warmups, 1) // it is the reference's output and exit status that the others are held to
	}
	for i, c := range cells {
		if c.Reference == i {
			slots = append(slots, slices.Repeat([]slot{{cell: i}}, warmups)...)
		}
	}
	for round := 1; round <= p.Runs; round++ {
		for _, i := range rand.New(rand.NewPCG(p.Seed, uint64(round))).Perm(len(cells)) {
			if round <= Rounds(p, cells[i]) {
				slots = append(slots, slot{i, round})
			}
		}
	}
	return slots
}

// A history is one cell's runs so far.
type history struct {
	warmups, good, void []record.Run
	// failure is the run that ended the cell, or nil. The runs that happened to survive would flatter such a cell,
	// so it is neither compared nor run again.
	failure *record.Run
	// round is the last that it ran in.
	round int
	// whole counts the runs that succeeded, warm-ups included. first and slowest are of those.
	whole   int
	first   *record.Run
	slowest time.Duration
}

func (h *history) add(r record.Run) {
	if r.Succeeded() {
		h.whole++
		h.first, h.slowest = cmp.Or(h.first, &r), max(h.slowest, r.Result.Wall)
	}
	h.round = max(h.round, r.Pair)
	switch {
	case r.Stage == record.Warmup:
		h.warmups = append(h.warmups, r)
	case r.Succeeded():
		h.good = append(h.good, r)
	case r.Void() && len(h.void) < mostVoid:
		h.void = append(h.void, r)
	case h.failure == nil:
		h.failure = &r
	}
}

// cellIndexes returns each cell's index by the key of its settings.
func cellIndexes(s *record.Sweep) map[string]int {
	indexes := map[string]int{}
	for i, c := range s.Cells {
		indexes[c.Settings.Key()] = i
	}
	return indexes
}

// histories sorts e's runs by cell.
func histories(e *record.Experiment) []history {
	places := cellIndexes(e.Plan.Sweep)
	all := make([]history, len(e.Plan.Sweep.Cells))
	for _, r := range e.Runs {
		if i, ok := places[r.Settings.Key()]; ok {
			all[i].add(r)
		}
	}
	return all
}

// Rounds returns how many runs a cell is to have.
func Rounds(p record.Plan, c record.Cell) int {
	if c.Runs > 0 {
		return min(c.Runs, p.Runs)
	}
	return p.Runs
}
