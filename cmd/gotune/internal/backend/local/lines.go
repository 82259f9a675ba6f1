package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// The time-out of a run may be worked out from the program's own time, which says nothing of the
// shell lines around it. One that is killed may leave a change half made, so it counts as hung only
// after minLineTimeout, and after lineSlack times the longest that one has taken.
const (
	minLineTimeout = 15 * time.Minute
	lineSlack      = 100
)

func (r *run) prepare(ctx context.Context) error {
	t := r.Spec.Target
	if t.Cleanup != "" {
		if err := r.runner.undoLog.update(func(o *pending) { o.Cleanup, o.Ports = true, r.Ports }); err != nil {
			return err
		}
	}
	if t.Prepare == "" {
		return nil
	}
	return r.runLine(ctx, line{what: "the prepare command", text: t.Prepare, failure: trial.Crashed, cause: trial.PrepareFailed})
}

func (r *run) check(ctx context.Context) error {
	spool := r.output.spool
	switch {
	case spool == nil:
		return nil
	case spool.size > maxSpool:
		r.Fail(trial.WrongOutput, "it printed more than the %s that a check can be given", size(maxSpool))
		return nil
	case spool.err != nil:
		return fmt.Errorf("cannot keep the output for the check: %w", spool.err)
	}
	if _, err := spool.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	err := r.runLine(ctx, line{what: "the check", text: r.Spec.Target.Check, failure: trial.WrongOutput, cause: trial.CheckFailed, stdin: spool.file})
	if r.Failed() && r.Result.Output == "" {
		r.Result.Output = r.output.lastLines() // a silent check leaves the output itself as the evidence
	}
	return err
}

// A line is a shell line of the user's.
type line struct {
	what, text string
	// failure is the run's status if the line fails.
	failure trial.Status
	cause   trial.Cause
	env     []string
	stdin   *os.File
	// stdout, if set, gets the line's stdout too.
	stdout io.Writer
	// onSuccess, if set, is called once the line has worked.
	onSuccess func() error
}

// Shell implements [target.Host].
func (r *run) Shell(text string, stdout io.Writer) (sandbox.Config, func() string) {
	dir := r.Spec.Target.LineDir()
	tail := &sharedTail{}
	c := sandbox.Config{
		Path: "/bin/sh", Args: []string{"sh", "-c", shell.Fill(text, r.Ports)},
		Env: append(environ(dir), r.Spec.Target.Variables.Entries()...), Dir: dir, Stdout: tail, Stderr: tail,
	}
	if stdout != nil {
		c.Stdout = io.MultiWriter(tail, stdout)
	}
	return c, tail.String
}

// runLine runs l. If it fails, so does the run.
func (r *run) runLine(ctx context.Context, l line) error {
	c, printed := r.Shell(l.text, l.stdout)
	c.Env = append(c.Env, l.env...)
	c.Stdin = l.stdin
	if r.Spec.Timeout > 0 {
		c.Timeout = max(r.Spec.Timeout, minLineTimeout,
			lineSlack*time.Duration(r.runner.slowestLine.Load()))
	}
	exit, err := r.runner.box.Run(ctx, c)
	switch {
	case err != nil:
		return err
	case exit.Success():
		r.runner.slowestLine.Store(max(r.runner.slowestLine.Load(), int64(exit.Wall)))
		if exit.Leftovers > 0 {
			r.Warn("Processes that %s left behind were ended; start a server that the program needs before gotune.", l.what)
		}
		if l.onSuccess != nil {
			return l.onSuccess()
		}
		return nil
	case r.Failed():
		r.Warn("After a run that failed or was cut short, %s failed: %s.", l.what, target.Ending(exit))
		return nil
	case exit.TimedOut:
		r.FailBecause(l.failure, l.cause,
			"%s was still running after %s", l.what, target.Seconds(c.Timeout))
	default:
		r.FailBecause(l.failure, l.cause, "%s failed: %s", l.what, target.Ending(exit))
	}
	r.Result.Output = printed()
	return nil
}

// A sharedTail is a tail that both outputs of a process can write to.
type sharedTail struct {
	mu sync.Mutex
	target.Tail
}

func (t *sharedTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Tail.Write(p)
}

// cleanUp runs the clean-up command. It leaves the undo log whether or not it works.
func (r *run) cleanUp(ctx context.Context) error {
	if err := r.runLine(ctx, line{what: "the clean-up command", text: r.Spec.Target.Cleanup, failure: trial.Crashed, cause: trial.CleanupFailed}); err != nil {
		return err
	}
	return r.runner.undoLog.update(func(o *pending) { o.Cleanup, o.Ports = false, nil })
}

// undo runs the lines that must follow the run however it went, the latest first.
func (r *run) undo(ctx context.Context) (err error) {
	if r.Spec.Target.Cleanup != "" && r.runner.undoLog.now().Cleanup {
		err = r.cleanUp(ctx)
	}
	for _, l := range slices.Backward(r.undoLines) {
		err = errors.Join(err, r.runLine(ctx, l))
	}
	return err
}
