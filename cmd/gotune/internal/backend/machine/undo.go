package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Some shell lines change the world outside a run: a set-up starts a database, a knob's script changes a system setting.
// An undo log in the experiment's folder lists what is still to be set back, in case gotune is killed first.

// openUndoLog undoes what killed processes have left, and has the runner log what this one will have to undo.
func (m *machine) openUndoLog(ctx context.Context) (log *local.UndoLog, err error) {
	e, log := m.Experiment, &local.UndoLog{}
	if t := e.Plan.Target; len(t.Scripts) > 0 || t.Cleanup != "" || t.Teardown != "" {
		if m.Resumed {
			m.warnOfUnloggedKnobs()
		} else if err := m.Save(); err != nil { // the log is of no use without the plan's lines
			return nil, err
		}
		if log, err = local.OpenUndoLog(m.Dir); err != nil {
			return nil, err
		}
		m.undoAll(ctx, e.ID, log, t)
	}
	err = m.Others(local.UndoLogFile, func(other *record.Experiment, dir string) error { return m.undoOther(ctx, other, dir, log) })
	m.feeder.SetUndoLog(log)
	return log, cmp.Or(err, ctx.Err())
}

// warnOfUnloggedKnobs names the knobs that a killed process may have left changed, if the experiment has no log of
// their old values. Later runs would take the changed value for the usual one, and set the knob back to that.
func (m *machine) warnOfUnloggedKnobs() {
	e := m.Experiment
	if _, err := os.Stat(filepath.Join(m.Dir, local.UndoLogFile)); err == nil || e.Outcome != nil || e.Failure != "" {
		return
	}
	for _, script := range e.Plan.Target.Scripts {
		if script.Get == "" {
			continue // each run sets it, and sets it back to the baseline
		}
		text := fmt.Sprintf("gotune was killed after run %d, and may not have set %s back. Check that it has its usual value", len(e.Runs), script.Knob)
		if script.Baseline == "" {
			text += ": if not, the baseline has changed, and the verdict does not hold"
		}
		m.Warn(text + ".")
	}
}

// undoAll works off the log of the experiment with that ID, with t's lines. A knob that fails is tried again after the set-up.
func (m *machine) undoAll(ctx context.Context, id string, log *local.UndoLog, t trial.Target) {
	left := log.Describe()
	if len(left) == 0 {
		return
	}
	m.Say(fmt.Sprintf("Experiment %s ended before it could %s. Doing that now.", id, strings.Join(left, ", and ")))
	m.feeder.SetUndoLog(log)
	if err := m.feeder.Undo(ctx, t); err != nil && ctx.Err() == nil {
		m.Say(fmt.Sprintf("That did not all work: %s.", hint.OneLine(err)))
	}
}

// undoOther works off another experiment's log, if this one has the same folder or a script for the same knob. The
// lines of any other were written for another environment, so the user is only told of them.
func (m *machine) undoOther(ctx context.Context, other *record.Experiment, dir string, own *local.UndoLog) error {
	log, err := local.OpenUndoLog(dir)
	if err != nil {
		return err
	}
	theirs, ours := other.Plan, m.Experiment.Plan
	sameFolder := theirs.Target.LineDir() == ours.Target.LineDir()
	if sameFolder || slices.ContainsFunc(ours.Target.Scripts, func(s trial.Script) bool { return log.HasKnob(s.Knob) }) {
		m.undoAll(ctx, other.ID, log, withWholeLines(theirs.Target))
	}
	if sameFolder && theirs.File != "" && theirs.File == ours.File { // the file has the lines with their secrets
		m.undoAll(ctx, other.ID, log, ours.Target)
	}
	for _, script := range ours.Target.Scripts {
		if sameFolder && log.HasKnob(script.Knob) {
			err = errors.Join(err, own.Adopt(log, script.Knob))
		}
	}
	if left := log.Describe(); len(left) > 0 {
		m.Warn(fmt.Sprintf("Experiment %s ended before it could %s. 'gotune resume %[1]s' does that, and 'gotune rm %[1]s' forgets it.",
			other.ID, strings.Join(left, ", and ")))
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
