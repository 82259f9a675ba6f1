// Package local runs trials on this machine.
//
// [Open] a [Runner], call [Runner.Run] for each trial, and close it. The runner does what every
// kind of program needs: it builds variants, runs the user's shell lines, starts processes in a
// sandbox, and reads the user's metrics. How to measure the program is up to its [target.Target].
//
// An [UndoLog] lets a later process undo what a killed one left changed. A [Feeder] gives each run
// the input that was piped into gotune. [Contained] is the runner for use inside a container.
package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	_ "github.com/gotune/gotune/cmd/gotune/internal/target/builtin" // registers the kinds
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// A Runner runs trials as processes of this machine. It is safe for concurrent use, though runs
// that overlap disturb each other's times.
type Runner struct {
	box *sandbox.Sandbox
	// slowestLine is the longest that a prepare or check command has taken, as a time.Duration.
	slowestLine atomic.Int64
	builds      builds
	undoLog     *UndoLog
	loader      target.Loader
	history     metric.History
	// variables are laid under each run's settings.
	variables space.Settings
	// contained says that the limits are those of the container that gotune is in.
	contained bool
}

var _ trial.Runner = (*Runner)(nil)

// SetVariables gives the program these variables in each run whose settings do not. Unlike gotune's
// own, they reach no build, load command or other shell line. It must come before the first run.
func (r *Runner) SetVariables(variables space.Settings) { r.variables = variables }

// Open returns a runner, or an error with hints if the limits cannot be enforced. Each run brings
// its own limits, which may differ from these. Open also removes the cgroups that crashed runners
// left behind.
func Open(limits trial.Limits) (*Runner, error) {
	kernel, _, err := splitLimits(limits)
	if err != nil {
		return nil, err
	}
	box, err := sandbox.Open()
	if err != nil {
		return nil, err
	}
	if err := box.Check(kernel); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return &Runner{box: box, undoLog: &UndoLog{}, loader: NewLoader(box)}, nil
}

// Close ends any run that is still going, and removes all that the runner made.
func (r *Runner) Close() error { return errors.Join(r.box.Close(), r.builds.remove()) }

// Granted returns the limits that a run really gets, which are never more than gotune's own.
func (r *Runner) Granted(limits trial.Limits) trial.Limits {
	if r.contained {
		return limits
	}
	granted := r.box.Granted(sandbox.Limits{CPUs: limits.CPUs, Memory: limits.Memory})
	limits.CPUs, limits.Memory = granted.CPUs, granted.Memory
	return limits
}

// minCPUs is the kernel's smallest quota, a millisecond, in its usual period.
const minCPUs = 0.01

// splitLimits sorts limits into those that the kernel enforces, and a memory limit that sampling
// does.
func splitLimits(l trial.Limits) (kernel sandbox.Limits, watched int64, err error) {
	switch {
	case !(l.CPUs == 0 || l.CPUs >= minCPUs):
		err = hint.With(fmt.Errorf("the kernel cannot hold a run to %v CPUs", l.CPUs),
			"ask for at least %v", minCPUs)
	case l.Memory != 0 && l.Memory < space.MiB:
		err = hint.With(fmt.Errorf("no program can start in %d bytes of memory", l.Memory),
			"give the limit a unit, as in 512Mi")
	case l.Enforce == "watch", runtime.GOOS != "linux" && (l.Enforce == "" || l.Enforce == "auto"):
		return sandbox.Limits{CPUs: l.CPUs}, l.Memory, nil
	case l.Enforce == "", l.Enforce == "auto", l.Enforce == "cgroup":
		return sandbox.Limits{CPUs: l.CPUs, Memory: l.Memory}, 0, nil
	default:
		err = hint.With(fmt.Errorf("%q is not a way to enforce limits", l.Enforce),
			"use auto, cgroup or watch")
	}
	return sandbox.Limits{}, 0, hint.Usage(err)
}

// Run runs one trial: its build if that is new, the knobs' scripts, the prepare command, the
// program, the check, and whatever undoes them.
func (r *Runner) Run(ctx context.Context, spec trial.Spec) (trial.Result, error) {
	return r.run(ctx, spec, false, nil)
}

// run is [Runner.Run]. If piped is set, the program's stdin is a pipe that holds the target's
// input. With a seat, the program takes turns.
func (r *Runner) run(ctx context.Context, spec trial.Spec, piped bool, seat *sandbox.Seat) (trial.Result, error) {
	if len(spec.Target.Command) == 0 {
		return trial.Result{}, errors.New("the trial has no command")
	}
	if err := r.SetBack(ctx, spec.Target); err != nil {
		return trial.Result{}, err
	}
	run, err := r.newRun(spec)
	if err != nil {
		return trial.Result{}, err
	}
	defer run.output.close()
	run.piped, run.seat = piped, seat
	stages := []func(context.Context) error{
		run.reservePorts, run.build, run.setKnobs, run.prepare, run.measure, run.check,
	}
	for _, stage := range stages {
		err = stage(ctx)
		if err != nil || run.Failed() {
			break
		}
	}
	if err := errors.Join(err, run.undo(context.WithoutCancel(ctx))); err != nil {
		return trial.Result{}, err
	}
	return run.Result, nil
}
