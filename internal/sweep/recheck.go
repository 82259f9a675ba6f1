package sweep

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotune/gotune/internal/experiment"
	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/trial"
)

// wasEnded reports whether a run was killed halfway, for its time or its memory.
func wasEnded(r record.Run) bool {
	return r.Result.Status == trial.TimedOut || r.Result.Status == trial.OutOfMemory
}

// recheck runs a reference once more if a run was ended and none has worked since. A killed program may leave a lock
// or half a file, and every later run would measure that. The run is a warm-up, so it counts toward no figure.
func (s *session) recheck(ctx context.Context) error {
	cell, ended, doubted := s.witness()
	if !doubted {
		return nil
	}
	name := func(settings map[string]string) string { return Varying(s.Plan.Knobs, settings).Line() }
	reference := name(s.Plan.Sweep.Cells[cell].Settings)
	s.Say(experiment.Message{Text: fmt.Sprintf("The run of %s was ended (%s). Checking that %s still works.", name(ended.Settings), ended.Result.Reason, reference)})
	if err := s.run(ctx, slot{cell: cell}, s.paces()[cell]); err != nil {
		return err
	}
	if r := s.Runs[len(s.Runs)-1].Result; r.Status != trial.OK && !isVoid(r.Status) {
		return hint.With(fmt.Errorf("the run of %s was ended, and now the reference %s fails: %s", name(ended.Settings), reference, r.Reason),
			"look for a lock or half a file that it left; --cleanup can remove such things after each run")
	}
	return nil
}

// witness returns the last run that was ended, and a reference that had worked until then: its own, if that had.
// There is no doubt if a run has worked since, or no reference ever has.
func (s *session) witness() (cell int, ended record.Run, doubted bool) {
	cells := s.Plan.Sweep.Cells
	for _, r := range slices.Backward(s.Runs) {
		at := slices.IndexFunc(cells, func(c record.Cell) bool { return c.Settings.Key() == r.Settings.Key() })
		if at < 0 || r.Result.Status == trial.OK || isVoid(r.Result.Status) {
			break
		}
		// A reference that is ended while it is being checked is not what began the doubt.
		if !wasEnded(r) || r.Stage == record.Warmup && s.past[at].first != nil {
			continue
		}
		for _, c := range slices.Insert(slices.Clone(cells), 0, cells[at]) {
			if h := s.past[c.Reference]; h.first != nil && h.failure == nil {
				return c.Reference, r, true
			}
		}
	}
	return 0, ended, false
}
