package target

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// A Run is one trial under way. A backend makes it, and a [Target] fills in its Result.
type Run struct {
	Host
	Spec   trial.Spec
	Result trial.Result
	// Binary is the file that this run's build wrote, if any.
	Binary string
	// Stdout and Stderr take the program's output to the metrics, the check and the GC trace.
	Stdout, Stderr io.Writer
	// Ports and Loader are for a kind that [Target.Serves].
	Ports  trial.Ports
	Loader Loader
	// BuiltIn holds the metrics as [Target.Measure] left them, before any of the user's own
	// replaced one. It is for [Target.Verify].
	BuiltIn map[string]float64
}

// A Host is what a backend does for a [Run].
type Host interface {
	// Start starts a process within the trial's limits, with env added to its environment. If the
	// program cannot be started, Start fails the run, and returns neither a process nor an error.
	Start(env, argv []string, stdout, stderr io.Writer) (*sandbox.Process, error)
	// Record adds what a process used to the result, and fails the run if it ended badly.
	Record(sandbox.Exit)
	// Shell returns how to run a shell line of the user's, free of the knobs and the limits, and
	// a function that returns the last lines that it printed. If stdout is not nil, it gets a copy.
	Shell(line string, stdout io.Writer) (c sandbox.Config, printed func() string)
	// RunMetricCommands runs the commands that print the user's metrics, once in a run. A kind
	// calls it only if they must run before [Target.Measure] returns.
	RunMetricCommands(context.Context) error
	// StdoutTail returns the end of what was written to Stdout, or all of it if a metric needs
	// that.
	StdoutTail() []byte
	// SummarizeOutput returns a summary of what the program printed and wrote.
	SummarizeOutput() *work.Output
}

// A Loader makes a service's load, outside the service's limits.
type Loader interface {
	// Generate is [load.Start].
	Generate(context.Context, load.Options) (Generator, error)
	// Run runs a load command, as [sandbox.Sandbox.Run] does.
	Run(context.Context, sandbox.Config) (sandbox.Exit, error)
	// Usage returns the processor time that generators have used, and how many processors they can
	// keep busy.
	Usage() (cpu time.Duration, processors float64)
}

// A Generator is load under way, as a [load.Generator] is.
type Generator interface {
	Counts() load.Counts
	Reset()
	Stop() *load.Tally
}

// Failed reports whether the run has a status other than OK.
func (r *Run) Failed() bool { return r.Result.Status != trial.OK }

// Fail records why the run failed, unless it has failed before.
func (r *Run) Fail(status trial.Status, format string, args ...any) {
	r.FailBecause(status, "", format, args...)
}

// FailBecause is [Run.Fail] with a cause, for failures that other code acts on.
func (r *Run) FailBecause(status trial.Status, cause trial.Cause, format string, args ...any) {
	if !r.Failed() {
		r.Result.Status, r.Result.Cause = status, cause
		r.Result.Reason = fmt.Sprintf(format, args...)
	}
}

// Warn adds a sentence to the run's warnings, unless it is there already.
func (r *Run) Warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Result.Warnings, text) {
		r.Result.Warnings = append(r.Result.Warnings, text)
	}
}

// Command returns the variables and the arguments that put the run's settings into effect.
func (r *Run) Command() (env, argv []string) {
	env, argv = r.Spec.Target.Apply(r.Spec.Settings)
	return env, trial.WithBinary(argv, r.Binary)
}

// Execute runs one process to its end. It sets the metrics of time, CPU and memory to the totals
// of all the run's processes so far.
func (r *Run) Execute(ctx context.Context, env, argv []string, stdout io.Writer) error {
	process, err := r.Start(env, argv, stdout, r.Stderr)
	if process == nil {
		return err
	}
	if idle := await(ctx, process, r.Spec.Idle); idle {
		r.Fail(trial.TimedOut, "it did nothing for %s", Seconds(r.Spec.Idle))
	}
	exit, err := process.Stop(0)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	r.Record(exit)
	res := &r.Result
	res.Metrics[trial.Time] = res.Wall.Seconds()
	res.Metrics[trial.CPU] = res.CPU.Seconds()
	res.Metrics[trial.RSS] = float64(res.PeakRSS)
	r.SetThrottled(res.Periods, res.Throttled)
	return nil
}

// SetThrottled sets the metric of throttling, if the run has a CPU quota. That may be the one
// that gotune itself runs under.
func (r *Run) SetThrottled(periods, throttled int64) {
	if r.Spec.Limits.CPUs > 0 || periods > 0 {
		r.Result.Metrics[trial.Throttled] = float64(throttled) / float64(max(periods, 1))
	}
}

// await waits until the process or ctx has ended. If maxIdle is not zero, it also returns once
// the process has used next to no CPU time for that long.
func await(ctx context.Context, process *sandbox.Process, maxIdle time.Duration) (idle bool) {
	const (
		samples = 4
		// idleShare of a CPU is more than a Go runtime uses that has nothing to run.
		idleShare = 0.001
	)
	tick := time.Tick(maxIdle / samples) // nil, and so never ready, for zero
	var used time.Duration
	for idleSamples := 0; idleSamples < samples; {
		select {
		case <-process.Done():
			return false
		case <-ctx.Done():
			return false
		case <-tick:
			now := process.Usage().CPU
			idleSamples++
			if (now - used).Abs().Seconds() > idleShare*maxIdle.Seconds()/samples {
				idleSamples = 0
			}
			used = now
		}
	}
	return true
}

// Ending says how a process ended, as in "exit status 2".
func Ending(exit sandbox.Exit) string {
	if exit.Code < 0 {
		return fmt.Sprintf("signal %d (%v)", int(exit.Signal), exit.Signal)
	}
	return fmt.Sprintf("exit status %d", exit.Code)
}

// Seconds formats a duration for a message.
func Seconds(d time.Duration) string { return space.Seconds.Format(d.Seconds()) }
