package sweep

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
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
	s.Say(tune.Message{Text: fmt.Sprintf("The run of %s was ended (%s). Checking that %s still works.", name(ended.Settings), ended.Result.Reason, reference)})
	if s.Progress != nil {
		s.Progress(s.progress(slices.Insert(pending(schedule(s.Plan), s.past), 0, slot{cell: cell}), s.paces()))
	}
	run, err := s.try(ctx, slot{cell: cell}, s.paces()[cell])
	if err != nil {
		return err
	}
	if err := s.holdToOnlyRun(ctx, cell, &run); err != nil {
		return err
	}
	if err := s.keep(cell, run); err != nil {
		return err
	}
	if r := run.Result; r.Status != trial.OK && !isVoid(r.Status) {
		return hint.With(fmt.Errorf("the run of %s was ended, and now the reference %s fails: %s", name(ended.Settings), reference, r.Reason),
			"look for a lock or half a file that it left; --cleanup can remove such things after each run")
	}
	return nil
}

// holdToOnlyRun fails a run that prints something else than its reference's only earlier run did. One run cannot tell
// whether the output varies by itself, so one more is made: if that repeats the new output, it does not.
func (s *session) holdToOnlyRun(ctx context.Context, cell int, run *record.Run) error {
	h, now := s.past[cell], run.Result.Printed
	if h.whole != 1 || !s.ComparesWork(run.Result) || run.Result.Status != trial.OK || repeats(now, h.first.Result.Printed) {
		return nil
	}
	again, err := s.try(ctx, slot{cell: cell}, s.paces()[cell])
	if err == nil && (again.Result.Status != trial.OK || repeats(again.Result.Printed, now)) {
		run.Result.Status = trial.WrongOutput
		run.Result.Reason = "its output is no longer what it was; if only a first run prints that, start again with --warmup 3"
	}
	return err
}

// repeats reports whether nothing tells an output from an earlier one but measurements and the like.
func repeats(o, earlier *work.Output) bool {
	return o == nil || earlier == nil || o.Differs([]*work.Output{earlier, earlier}) == ""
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
