package sweep

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// A recheck runs a reference once more after a run was killed. A killed program may leave a lock or half a file, and
// every later run would measure that. The run is a warm-up, so it counts toward no figure.
type recheck struct {
	reference int
	killed    record.Run
	// held is the reference's new run while a second one is being made.
	held *record.Run
}

// scheduleRecheck starts a recheck if one is due, and reports whether one is under way. Its error says that one has failed.
func (s *sweeper) scheduleRecheck() (busy bool, err error) {
	name := func(settings space.Settings) string { return Varying(s.Plan.Knobs, settings).Line() }
	if c := s.recheck; c != nil && len(s.Pending) == 0 {
		s.recheck = nil
		if r := s.Runs[len(s.Runs)-1]; !r.Succeeded() && !r.Void() {
			err := fmt.Errorf("the run of %s was ended, and now the reference %s fails: %s", name(c.killed.Settings), name(r.Settings), r.Result.Reason)
			return false, hint.With(err, "look for a lock or half a file that it left; --cleanup can remove such things after each run")
		}
	}
	if s.recheck == nil && !s.Fleet.Disposable { // a disposable machine takes the damage with it
		if s.recheck = s.dueRecheck(); s.recheck != nil {
			killed, reference := s.recheck.killed, s.Plan.Sweep.Cells[s.recheck.reference]
			s.Say(study.Message{Text: fmt.Sprintf("The run of %s was ended (%s). Checking that %s still works.",
				name(killed.Settings), killed.Result.Reason, name(reference.Settings))})
			s.launch([]slot{{cell: s.recheck.reference}}, "")
		}
	}
	return s.recheck != nil, nil
}

// dueRecheck finds the last run that was killed, and a reference that had worked until then: its own, if that had.
// It returns nil if a run has worked since, or no reference ever has.
func (s *sweeper) dueRecheck() *recheck {
	cells := s.Plan.Sweep.Cells
	for _, r := range slices.Backward(s.Runs) {
		at := s.slotOf(r).cell
		if r.Succeeded() || r.Void() {
			break
		}
		// A reference that is killed while it is being rechecked is not what began the doubt.
		if !r.Killed() || r.Stage == record.Warmup && s.past[at].first != nil {
			continue
		}
		for _, c := range slices.Insert(slices.Clone(cells), 0, cells[at]) {
			if h := s.past[c.Reference]; h.first != nil && h.failure == nil {
				return &recheck{reference: c.Reference, killed: r}
			}
		}
	}
	return nil
}

// acceptRecheck records the reference's new run. If the reference has had only one run, and this prints something else,
// the output may just vary. So the run is held while one more is made: if that repeats the new output, it does not vary.
func (s *sweeper) acceptRecheck(r record.Run) {
	c := s.recheck
	h := s.past[c.reference]
	switch {
	case c.held != nil:
		if !r.Succeeded() || repeats(r.Result.Printed, c.held.Result.Printed) {
			c.held.Result.Status = trial.WrongOutput
			c.held.Result.Reason = "its output is no longer what it was; if only a first run prints that, start again with --warmup 3"
		}
		s.add(*c.held)
	case h.whole == 1 && r.Succeeded() && s.ComparesWork(r.Result) && !repeats(r.Result.Printed, h.first.Result.Printed):
		c.held = &r
		s.launch([]slot{{cell: c.reference}}, "")
	default:
		s.add(r)
	}
}

// repeats reports whether nothing tells an output from an earlier one but measurements and the like.
func repeats(o, earlier *work.Output) bool {
	return o == nil || earlier == nil || o.Differs([]*work.Output{earlier, earlier}) == ""
}
