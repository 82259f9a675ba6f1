package sweep

import (
	"fmt"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Progress implements [study.Study].
func (s *sweeper) Progress(next record.Run) study.Progress {
	left := s.remaining()
	for _, r := range s.InFlight(record.Warmup, record.Swept) {
		left = append(left, s.slotOf(r))
	}
	p := study.Progress{
		Stage: next.Stage, Done: len(s.Runs), Most: len(s.Runs) + len(left), Left: s.timeFor(left, s.paces()),
		Next: Varying(s.Plan.Knobs, next.Settings),
	}
	if s.Plan.Budget > 0 {
		p.Left = min(p.Left, s.BudgetLeft())
	}
	return p
}

// timeFor returns how long the whole fleet will take for these slots, or zero if nothing tells yet.
func (s *sweeper) timeFor(slots []slot, paces []time.Duration) time.Duration {
	work := expect(slots, paces)
	if work == 0 {
		return 0
	}
	return s.Fleet.Overhead + work/time.Duration(min(s.Fleet.Parallel, s.Plan.Runs))
}

// announce says how long the sweep will take, as soon as the warm-ups or anything else can tell.
func (s *sweeper) announce(slots []slot, paces []time.Duration) {
	total := s.timeFor(slots, paces)
	if s.announced || total == 0 || slots[0].round == 0 {
		return
	}
	s.announced = true
	text := fmt.Sprintf("Runs to go: %d, which will take about %s", len(slots), max(total.Round(time.Second), time.Second))
	if s.Plan.Budget > 0 && total > s.BudgetLeft() {
		text += fmt.Sprintf("; the budget of %s will end it sooner", s.Plan.Budget)
	}
	s.Say(study.Message{Text: text + "."})
}
