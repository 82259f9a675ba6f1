package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// A run is a trial under way. It is the [target.Host] of its own Run.
type run struct {
	target.Run
	runner *Runner
	kind   target.Target
	// piped says that the program gets its input through a pipe.
	piped bool
	// kernel holds the limits for the cgroup, and watched the memory limit that sampling enforces.
	kernel  sandbox.Limits
	watched int64
	output  *output
	// starts counts the processes that the kind has started.
	starts int
	// written adds up what the program's processes wrote.
	written sandbox.Writes
	// undoLines undo what has been done so far.
	undoLines []line
	// readings are those of the metrics that are not a pattern on stdout.
	readings          []*metric.Reading
	ranMetricCommands bool
	// seat is set if the program takes turns with another.
	seat *sandbox.Seat
}

// shellRun returns a run of t that can run shell lines, but no program.
func (r *Runner) shellRun(t trial.Target, s space.Settings) *run {
	run := &run{runner: r}
	run.Spec = trial.Spec{Target: t, Settings: s}
	run.Result.Status = trial.OK
	return run
}

func (r *Runner) newRun(spec trial.Spec) (_ *run, err error) {
	spec.Settings = r.variables.With(spec.Settings)
	spec.Limits = spec.Limits.Under(spec.Settings)
	run := &run{runner: r}
	if run.kind, err = target.Of(spec.Target); err != nil {
		return nil, err
	}
	if run.kernel, run.watched, err = splitLimits(spec.Limits); err != nil {
		return nil, err
	}
	if run.output, err = newOutput(spec); err != nil {
		return nil, err
	}
	run.Run = target.Run{
		Host: run, Spec: spec, Result: trial.Result{Status: trial.OK},
		Stdout: run.output, Stderr: run.output.stderr(), Loader: r.loader,
	}
	granted := r.Granted(spec.Limits)
	if granted.CPUs < spec.Limits.CPUs {
		run.Warn("Runs get %.4g CPUs, not %.4g, because gotune itself is limited to that.",
			granted.CPUs, spec.Limits.CPUs)
	}
	if granted.Memory < spec.Limits.Memory {
		run.Warn("Runs get %s of memory, not %s, because gotune itself is limited to that.",
			size(granted.Memory), size(spec.Limits.Memory))
	}
	return run, nil
}

func size(bytes int64) string { return space.Bytes.Format(float64(bytes)) }

// measure has the target's kind run the program, and then reads the user's metrics.
func (r *run) measure(ctx context.Context) error {
	res := &r.Result
	res.Metrics = map[string]float64{}
	r.readings = r.runner.history.BeginReadings(r.Spec.Target)
	if err := r.kind.Measure(ctx, &r.Run); err != nil {
		return err
	}
	if err := r.RunMetricCommands(ctx); err != nil {
		return err
	}
	if r.Spec.Limits.Prices != (trial.Prices{}) {
		res.Metrics[trial.Cost] = r.Spec.Limits.Cost()
	}
	r.BuiltIn = maps.Clone(res.Metrics)
	r.readMetrics()
	if !r.Failed() {
		r.kind.Verify(&r.Run)
	}
	res.GC = r.output.summary()
	if res.GC != nil && r.starts > 1 {
		// The trace counts every process, but the program runs only those of one start at a time.
		res.GC.Processes = (res.GC.Processes + r.starts - 1) / r.starts
	}
	if !r.Failed() {
		res.Digest = r.output.digest()
		return nil
	}
	res.Output = cmp.Or(res.Output, r.output.lastLines())
	if res.Status == trial.Crashed && goOutOfMemory.MatchString(res.Output) {
		res.Status, res.Cause = trial.OutOfMemory, ""
		res.Reason = "the Go runtime could get no more memory"
	}
	return nil
}

// reservePorts chooses a server's ports. It comes first, so that all shell lines can name them.
func (r *run) reservePorts(context.Context) (err error) {
	if r.kind.Serves() {
		r.Ports, err = target.FreePorts()
	}
	return err
}

// Start implements [target.Host].
func (r *run) Start(env, argv []string, stdout, stderr io.Writer) (*sandbox.Process, error) {
	t := r.Spec.Target
	r.starts++
	c := sandbox.Config{
		Args: argv, Env: append(environ(t.Dir), env...), Dir: t.Dir,
		Stdout: stdout, Stderr: stderr, MaxRSS: r.maxRSS(), Observe: r.Spec.Observe, Seat: r.seat,
	}
	if !r.runner.contained {
		c.Limits = r.kernel
	}
	if r.Spec.Trace {
		c.Env = append(c.Env, "GODEBUG="+gctrace.Enable(lookup(c.Env, "GODEBUG")))
	}
	c.Env = append(c.Env, r.adaptiveEnv(c.Env)...)
	if limit := cmp.Or(r.Spec.Cutoff, r.Spec.Timeout); limit > 0 {
		c.Timeout = max(limit-r.Result.Wall, time.Nanosecond)
	}
	var err error
	if c.Path, err = target.Find(argv[0], t.Dir, r.Spec.Settings); err != nil {
		r.Fail(trial.Crashed, "%v", err)
		return nil, nil
	}
	if t.Stdin != "" {
		if c.Stdin, err = openInput(trial.InDir(t.Dir, t.Stdin), r.piped); err != nil {
			r.Fail(trial.Crashed, "cannot read the input: %v", err)
			return nil, nil
		}
		defer c.Stdin.Close()
	}
	process, err := r.runner.box.Start(c)
	if r.seat != nil {
		r.seat.Close()
		r.seat = nil
	}
	if errors.As(err, new(*sandbox.StartError)) {
		r.Fail(trial.Crashed, "%v", err)
		return nil, nil
	}
	return process, err
}

// environ returns the user's environment as a shell in dir would pass it on.
func environ(dir string) []string {
	if dir == "" {
		return os.Environ()
	}
	return append(os.Environ(), "PWD="+dir)
}

func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// maxRSS returns the lower of the watched limit and the ceiling, or 0 if there is neither.
func (r *run) maxRSS() int64 {
	if r.watched == 0 || r.Spec.Ceiling == 0 {
		return max(r.watched, r.Spec.Ceiling)
	}
	return min(r.watched, r.Spec.Ceiling)
}

// Record implements [target.Host].
func (r *run) Record(exit sandbox.Exit) {
	res := &r.Result
	res.Wall += exit.Wall
	res.CPU += exit.CPU
	res.System += exit.System
	res.PeakRSS = max(res.PeakRSS, exit.RSS)
	res.Periods += exit.Periods
	res.Throttled += exit.Throttled
	res.OOMKills += exit.OOMKills
	r.written.All += exit.Written.All
	r.written.Disk += exit.Written.Disk
	r.recordActivity(exit)
	res.FillsBenchtime = res.FillsBenchtime || metric.FillsBenchtime(exit.Go.TestArgs)
	if slices.Compare(exit.Go.Sizes, res.Processes) > 0 { // of a benchmark's rounds, the largest counts
		res.Processes, res.GoVersion = exit.Go.Sizes, exit.Go.Oldest
	}
	switch {
	case exit.OOMKills > 0 && r.kernel.Memory > 0:
		r.Fail(trial.OutOfMemory, "killed by the kernel at the memory limit of %s",
			size(r.runner.Granted(r.Spec.Limits).Memory))
	case exit.OOMKills > 0:
		r.Fail(trial.OutOfMemory, "killed by the kernel for lack of memory")
	case exit.OverRSS && r.maxRSS() == r.watched:
		r.Fail(trial.OutOfMemory, "RSS passed the memory limit of %s", size(r.watched))
	case exit.OverRSS:
		r.Fail(trial.OutOfMemory, "RSS passed the safety ceiling of %s", size(r.Spec.Ceiling))
	case exit.TimedOut && r.Spec.Cutoff > 0:
		r.Fail(trial.Outrun, "still running after %s, far behind the best so far",
			target.Seconds(r.Spec.Cutoff))
	case exit.TimedOut:
		r.Fail(trial.TimedOut, "still running after %s", target.Seconds(r.Spec.Timeout))
	case !exit.Success():
		r.judgeExit(exit)
	}
	switch {
	case r.Failed():
	case exit.Leftovers > 0 && exit.Outlived:
		r.Warn("The program left processes behind that had a file open, and did not finish. They were ended, so that file may be cut off.")
	case exit.Leftovers > 0:
		r.Warn("The program left processes behind. They were ended when it exited, so work that they had yet to do is not measured.")
	case exit.Outlived:
		r.Warn("The program left processes behind that were writing files. They were let finish, which counts in cpu but not in time.")
	}
	if exit.Survivors > 0 {
		r.Warn("A process of a run could not be ended, and may disturb later runs. It may belong to another user, as under sudo.")
	}
}
