package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// SetUndoLog has the runner note in log what it has yet to undo. It must come before the first run.
func (r *Runner) SetUndoLog(log *UndoLog) { r.undoLog = log }

// setKnobs runs the scripts that put knobs into effect. Each is undone after the run, so that
// gotune never leaves a machine changed for longer than one.
func (r *run) setKnobs(ctx context.Context) error {
	for _, script := range r.Spec.Target.Scripts {
		value := r.Spec.Settings[script.Knob]
		if value == "" {
			continue
		}
		before, err := r.readKnob(ctx, script)
		if err != nil || r.Failed() {
			return err
		}
		if err := r.runner.undoLog.noteKnob(original{script.Knob, before}); err != nil {
			return err
		}
		r.undoLines = append(r.undoLines, r.runner.settingBack(script, before))
		if err := r.runLine(ctx, setting(script, "", value)); err != nil || r.Failed() {
			return err
		}
	}
	return nil
}

// readKnob returns the value that a knob has now, or its baseline if no script tells.
func (r *run) readKnob(ctx context.Context, script trial.Script) (string, error) {
	if script.Get == "" {
		return script.Baseline, nil
	}
	var printed metric.Printed
	err := r.runLine(ctx, line{what: "the script that reads " + script.Knob, text: script.Get, failure: trial.Crashed, stdout: &printed})
	return strings.TrimSpace(string(printed.Bytes())), err
}

func setting(script trial.Script, how, value string) line {
	env, text := script.Line(value)
	return line{what: "the script that sets " + script.Knob + how, text: text, failure: trial.Crashed, env: env}
}

func (r *Runner) settingBack(script trial.Script, value string) line {
	l := setting(script, " back", value)
	l.onSuccess = func() error { return r.undoLog.forgetKnob(script.Knob) }
	return l
}

// SetBack restores each of t's knobs that is in the undo log. No run may start before that: it
// would measure another trial's value, and its script would read that for the original.
func (r *Runner) SetBack(ctx context.Context, t trial.Target) (err error) {
	for _, k := range slices.Backward(r.undoLog.now().Knobs) {
		if i := slices.IndexFunc(t.Scripts, func(s trial.Script) bool { return s.Knob == k.Knob }); i >= 0 {
			err = errors.Join(err, r.setBack(ctx, t, t.Scripts[i], k.Value))
		}
	}
	return err
}

func (r *Runner) setBack(ctx context.Context, t trial.Target, script trial.Script, value string) error {
	if script.Get != "" { // it may never have changed, or the user may have seen to it
		reading := r.shellRun(t, nil)
		if now, err := reading.readKnob(ctx, script); err == nil && !reading.Failed() && now == value {
			return r.undoLog.forgetKnob(script.Knob)
		}
	}
	run := r.shellRun(t, nil)
	if err := run.runLine(ctx, r.settingBack(script, value)); err != nil || !run.Failed() {
		return err
	}
	err := fmt.Errorf("%s may still have a trial's value, and not %q: %w", script.Knob, value,
		run.failure())
	return hint.With(err, "make that script work; the next experiment with this knob, or 'gotune resume', then sets it back first")
}

// Undo undoes, with t's shell lines, what a process that was killed has left in the runner's undo
// log. A knob that cannot be set back stays in the log, and so does a command that t lacks.
func (r *Runner) Undo(ctx context.Context, t trial.Target) (err error) {
	o := r.undoLog.now()
	if o.Cleanup && t.Cleanup != "" {
		run := r.shellRun(t, nil)
		run.Ports = o.Ports
		err = errors.Join(run.cleanUp(ctx), run.failure())
	}
	err = errors.Join(err, r.SetBack(ctx, t))
	if o.Teardown && t.Teardown != "" {
		err = errors.Join(err, target.TearDown(t), r.undoLog.NoteTeardown(false))
	}
	return err
}

// failure returns why a run of shell lines failed, or nil.
func (r *run) failure() error {
	if !r.Failed() {
		return nil
	}
	return &target.LineError{Reason: r.Result.Reason, Output: r.Result.Output}
}
