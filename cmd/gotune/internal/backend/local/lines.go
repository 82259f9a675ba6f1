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
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// The time-out of a run may be worked out from the program's own time, which says nothing of the shell lines around
// it. One that is killed may leave a change half made, so it counts as hung only after leastLineTime, and after
// lineSlack times the longest that one has taken.
const (
	leastLineTime = 15 * time.Minute
	lineSlack     = 100
)

func (r *run) prepare(ctx context.Context) error {
	t := r.spec.Target
	if t.Cleanup != "" {
		if err := r.undoLog.update(func(o *pending) { o.Cleanup, o.Ports = true, r.ports }); err != nil {
			return err
		}
	}
	if t.Prepare == "" {
		return nil
	}
	return r.shell(ctx, line{what: "the prepare command", text: t.Prepare, failure: trial.Crashed, cause: trial.PrepareFailed})
}

func (r *run) check(ctx context.Context) error {
	spool := r.output.spool
	switch {
	case spool == nil:
		return nil
	case spool.size > maxSpool:
		r.fail(trial.WrongOutput, "it printed more than the %s that a check can be given", size(maxSpool))
		return nil
	case spool.err != nil:
		return fmt.Errorf("cannot keep the output for the check: %w", spool.err)
	}
	if _, err := spool.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	err := r.shell(ctx, line{what: "the check", text: r.spec.Target.Check, failure: trial.WrongOutput, cause: trial.CheckFailed, stdin: spool.file})
	if r.result.Status != trial.OK && r.result.Output == "" {
		r.result.Output = r.output.lastWords() // a silent check leaves the output itself as the evidence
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

// config returns how l runs, free of the knobs and the limits, and where the end of what it says is kept.
func (r *run) config(l line) (sandbox.Config, *sharedTail) {
	dir, said := r.spec.Target.LineDir(), &sharedTail{}
	c := sandbox.Config{
		Path: "/bin/sh", Args: []string{"sh", "-c", shell.Fill(l.text, r.ports)}, Env: append(environ(dir), l.env...), Dir: dir,
		Stdin: l.stdin, Stdout: said, Stderr: said,
	}
	if l.stdout != nil {
		c.Stdout = io.MultiWriter(said, l.stdout)
	}
	return c, said
}

// shell runs l. If it fails, so does the run.
func (r *run) shell(ctx context.Context, l line) error {
	c, said := r.config(l)
	if r.spec.Timeout > 0 {
		c.Timeout = max(r.spec.Timeout, leastLineTime, lineSlack*time.Duration(r.slowestLine.Load()))
	}
	exit, err := r.box.Run(ctx, c)
	switch {
	case err != nil:
		return err
	case exit.Success():
		r.slowestLine.Store(max(r.slowestLine.Load(), int64(exit.Wall)))
		if exit.Leftovers > 0 {
			r.warn("Processes that %s left behind were ended; start a server that the program needs before gotune.", l.what)
		}
		if l.onSuccess != nil {
			return l.onSuccess()
		}
		return nil
	case r.result.Status != trial.OK:
		r.warn("After a run that failed or was cut short, %s failed: %s.", l.what, ending(exit))
		return nil
	case exit.TimedOut:
		r.failBecause(l.failure, l.cause, "%s was still running after %s", l.what, space.Seconds.Format(c.Timeout.Seconds()))
	default:
		r.failBecause(l.failure, l.cause, "%s failed: %s", l.what, ending(exit))
	}
	r.result.Output = said.String()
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

// cleanUp runs the clean-up command. It is owed once, whether or not it works.
func (r *run) cleanUp(ctx context.Context) error {
	if err := r.shell(ctx, line{what: "the clean-up command", text: r.spec.Target.Cleanup, failure: trial.Crashed, cause: trial.CleanupFailed}); err != nil {
		return err
	}
	return r.undoLog.update(func(o *pending) { o.Cleanup, o.Ports = false, nil })
}

// undo runs the lines that must follow the run however it went, the latest first.
func (r *run) undo(ctx context.Context) (err error) {
	if r.spec.Target.Cleanup != "" && r.undoLog.now().Cleanup {
		err = r.cleanUp(ctx)
	}
	for _, l := range slices.Backward(r.afterwards) {
		err = errors.Join(err, r.shell(ctx, l))
	}
	return err
}
