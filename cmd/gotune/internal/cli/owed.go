package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// undoes reports whether t has shell lines that undo what others did.
func undoes(t trial.Target) bool { return len(t.Scripts) > 0 || t.Cleanup != "" || t.Teardown != "" }

// openDebts undoes what killed sittings have left, and has the runner note what this one will have to undo.
func (s *sitting) openDebts(ctx context.Context, runner *local.Runner) (*local.UndoLog, error) {
	debts := &local.UndoLog{}
	if t := s.e.Plan.Target; undoes(t) {
		var err error
		if s.resumed {
			s.checkScripts()
		} else if err := s.claim.Save(s.e); err != nil { // the debts are of no use without the plan's lines
			return nil, err
		}
		if debts, err = local.OpenUndoLog(s.claim.Dir()); err != nil {
			return nil, err
		}
		s.pay(ctx, runner, s.e.ID, debts, t)
	}
	for _, id := range s.othersWithDebts() {
		if err := s.payFor(ctx, runner, id, debts); err != nil {
			return nil, err
		}
	}
	runner.SetUndoLog(debts)
	return debts, ctx.Err()
}

// othersWithDebts returns the other experiments that keep debts, whose folders are laid out like this one's.
func (s *sitting) othersWithDebts() (ids []string) {
	own, inside := filepath.Split(s.claim.Dir())
	all := filepath.Dir(filepath.Clean(own))
	folders, _ := os.ReadDir(all) // this experiment's is there, so it can be read
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(all, folder.Name(), inside, local.UndoLogFile)); err == nil && folder.Name() != s.e.ID {
			ids = append(ids, folder.Name())
		}
	}
	return ids
}

// pay undoes what the experiment with that ID owes. A knob that stays owed is tried again after the set-up.
func (s *sitting) pay(ctx context.Context, runner *local.Runner, id string, debts *local.UndoLog, t trial.Target) {
	owed := debts.Describe()
	if len(owed) == 0 {
		return
	}
	s.say("Experiment %s ended before it could %s. Doing that now.", id, strings.Join(owed, ", and "))
	runner.SetUndoLog(debts)
	if err := runner.Undo(ctx, t); err != nil && ctx.Err() == nil {
		s.say("That did not all work: %s.", hint.OneLine(err))
	}
}

// payFor undoes what another experiment owes, if this one works in the same folder or has a script for the same knob.
// The lines of any other were written for another environment, and are only told of.
func (s *sitting) payFor(ctx context.Context, runner *local.Runner, id string, own *local.UndoLog) (err error) {
	e, err := s.store.Load(id)
	if err != nil || e.Live || e.Uploaded {
		return nil // it is gone, or sees to its debts itself
	}
	claim, err := s.store.Claim(id)
	if err != nil {
		return nil // it has just been resumed
	}
	defer func() { err = errors.Join(err, claim.Release()) }()
	debts, err := local.OpenUndoLog(claim.Dir())
	if err != nil {
		return err
	}
	theirs, ours := e.Plan.Target, s.e.Plan.Target
	sameFolder := theirs.LineDir() == ours.LineDir()
	if sameFolder || slices.ContainsFunc(ours.Scripts, func(script trial.Script) bool { return debts.HasKnob(script.Knob) }) {
		s.pay(ctx, runner, id, debts, withWholeLines(theirs))
	}
	if sameFolder && e.Plan.File != "" && e.Plan.File == s.e.Plan.File { // the file has the lines as they were written
		s.pay(ctx, runner, id, debts, ours)
	}
	for _, script := range ours.Scripts {
		if sameFolder && debts.HasKnob(script.Knob) {
			err = errors.Join(err, own.Adopt(debts, script.Knob))
		}
	}
	if owed := debts.Describe(); len(owed) > 0 {
		s.warn("Experiment %s ended before it could %s. 'gotune resume %[1]s' does that, and 'gotune rm %[1]s' forgets it.", id, strings.Join(owed, ", and "))
	}
	return err
}

// withWholeLines returns a stored target without the shell lines that a secret was taken out of.
func withWholeLines(t trial.Target) trial.Target {
	masked := func(line string) bool { return strings.Contains(line, redact.Mask) }
	t.Scripts = slices.DeleteFunc(slices.Clone(t.Scripts), func(s trial.Script) bool { return masked(s.Set) || masked(s.Get) })
	for _, line := range []*string{&t.Cleanup, &t.Teardown} {
		if masked(*line) {
			*line = ""
		}
	}
	return t
}
