package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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

// A run is a trial under way.
type run struct {
	*Runner
	spec trial.Spec
	// piped says that the program gets its input through a pipe.
	piped bool
	// kernel holds the limits for the cgroup, and watched the memory limit that sampling polices.
	kernel  sandbox.Limits
	watched int64
	output  *output
	result  trial.Result
	// written is the bytes that the program passed to write calls.
	written int64
	// binary is the file that this run's build wrote, and ports are a service's.
	binary string
	ports  trial.Ports
	// afterwards holds the lines that undo what has been done so far.
	afterwards []line
	// readings are those of the metrics that are not a pattern on stdout.
	readings []*metric.Reading
}

func (r *Runner) newRun(spec trial.Spec) (*run, error) {
	spec.Limits = spec.Limits.Under(spec.Settings)
	kernel, watched, err := divide(spec.Limits)
	if err != nil {
		return nil, err
	}
	output, err := newOutput(spec)
	if err != nil {
		return nil, err
	}
	run := &run{Runner: r, spec: spec, kernel: kernel, watched: watched, output: output, result: trial.Result{Status: trial.OK}}
	granted := r.Granted(spec.Limits)
	if granted.CPUs < spec.Limits.CPUs {
		run.warn("Runs get %.4g CPUs, not %.4g, because gotune itself is limited to that.", granted.CPUs, spec.Limits.CPUs)
	}
	if granted.Memory < spec.Limits.Memory {
		run.warn("Runs get %s of memory, not %s, because gotune itself is limited to that.", size(granted.Memory), size(spec.Limits.Memory))
	}
	return run, nil
}

func size(bytes int64) string { return space.Bytes.Format(float64(bytes)) }

func (r *run) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.result.Warnings, text) {
		r.result.Warnings = append(r.result.Warnings, text)
	}
}

// fail records why the run failed, unless it has failed before.
func (r *run) fail(status trial.Status, format string, args ...any) {
	r.failBecause(status, "", format, args...)
}

// failBecause is fail with a cause.
func (r *run) failBecause(status trial.Status, cause trial.Cause, format string, args ...any) {
	if r.result.Status == trial.OK {
		r.result.Status, r.result.Cause, r.result.Reason = status, cause, fmt.Sprintf(format, args...)
	}
}

// measure runs the program and reads its metrics, as far as it got.
func (r *run) measure(ctx context.Context) error {
	t, res := r.spec.Target, &r.result
	res.Metrics, r.readings = map[string]float64{}, metric.BeginReadings(t)
	var err error
	rounds := 1
	switch {
	case t.Service != nil:
		err = r.serve(ctx)
	case t.Benchmark != nil:
		rounds, err = max(len(t.Benchmark.Cases), 1), r.benchmarks(ctx, *t.Benchmark)
	default:
		err = r.execute(ctx, nil, r.output)
	}
	if err == nil && t.Service == nil {
		r.processMetrics()
		err = r.runMetricCommands(ctx)
	}
	if err != nil {
		return err
	}
	if r.spec.Limits.Prices != (trial.Prices{}) {
		res.Metrics[trial.Cost] = r.spec.Limits.Cost()
	}
	r.ownMetrics()
	if res.GC = r.output.summary(); res.GC != nil {
		res.GC.Processes = (res.GC.Processes + rounds - 1) / rounds // gotune's own rounds are not the program's processes
	}
	if res.Status == trial.OK {
		res.Digest = r.output.digest()
		if t.Service == nil && t.Benchmark == nil {
			res.Printed = r.output.printedBy(r.spec, r.written)
		}
		return nil
	}
	res.Output = cmp.Or(res.Output, r.output.lastWords())
	if res.Status == trial.Crashed && goOutOfMemory.MatchString(res.Output) {
		res.Status, res.Cause, res.Reason = trial.OutOfMemory, "", "the Go runtime could get no more memory"
	}
	return nil
}

// benchmarks runs the rounds of b, up to the first that fails.
func (r *run) benchmarks(ctx context.Context, b trial.Benchmark) error {
	r.result.Cases = map[string]map[string]float64{}
	for _, round := range metric.Rounds(b) {
		err := r.execute(ctx, round.Args, io.MultiWriter(r.output, metric.NewBenchReader(round, r.result.Cases)))
		if err != nil {
			return err
		}
		if round.Name != "" && r.result.Cases[round.Name] == nil {
			r.fail(trial.BadMetric, "%s reported no result: it was skipped, or its name depends on the settings", round.Name)
		}
		if r.result.Status != trial.OK {
			break
		}
	}
	return nil
}

// execute runs one process of the trial, and adds what it used to the result.
func (r *run) execute(ctx context.Context, args []string, stdout io.Writer) error {
	process, err := r.start(args, stdout, r.output.stderr())
	if process == nil {
		return err
	}
	if r.await(ctx, process) {
		r.fail(trial.TimedOut, "it did nothing for %s", seconds(r.spec.Idle))
	}
	exit, err := process.Stop(0)
	if err = cmp.Or(ctx.Err(), err); err == nil {
		r.record(exit)
	}
	return err
}

// await waits until the process or ctx has ended, or reports that the process has been idle for as long as it may.
func (r *run) await(ctx context.Context, process *sandbox.Process) (idle bool) {
	// idleShare of a CPU is more than a Go runtime uses that has nothing to run.
	const looks, idleShare = 4, 0.001
	var tick <-chan time.Time
	if r.spec.Idle > 0 {
		tick = time.Tick(r.spec.Idle / looks)
	}
	var used time.Duration
	for still := 0; still < looks; {
		select {
		case <-process.Done():
			return false
		case <-ctx.Done():
			return false
		case <-tick:
			now := process.Usage().CPU
			if still++; (now - used).Abs().Seconds() > idleShare*r.spec.Idle.Seconds()/looks {
				still = 0
			}
			used = now
		}
	}
	return true
}

// start starts a process of the trial. If the program is to blame that there is none, the run has failed.
func (r *run) start(args []string, stdout, stderr io.Writer) (*sandbox.Process, error) {
	t := r.spec.Target
	knobs, argv := t.Apply(r.spec.Settings)
	knobs, argv = r.ports.Apply(t, knobs, trial.WithBinary(argv, r.binary))
	if t.Benchmark != nil && r.binary != "" {
		argv[0] = r.binary
	}
	c := sandbox.Config{
		Args: append(argv, args...), Env: append(environ(t.Dir), knobs...), Dir: t.Dir,
		Stdout: stdout, Stderr: stderr, Limits: r.confinement(), MaxRSS: r.maxRSS(),
	}
	if r.spec.Trace {
		c.Env = append(c.Env, "GODEBUG="+gctrace.Enable(lookup(c.Env, "GODEBUG")))
	}
	c.Env = append(c.Env, r.adaptiveEnv(c.Env)...)
	if limit := cmp.Or(r.spec.Cutoff, r.spec.Timeout); limit > 0 {
		c.Timeout = max(limit-r.result.Wall, time.Nanosecond)
	}
	var err error
	if c.Path, err = target.Find(argv[0], t.Dir, r.spec.Settings); err != nil {
		r.fail(trial.Crashed, "%v", err)
		return nil, nil
	}
	if t.Stdin != "" {
		if c.Stdin, err = openInput(trial.InDir(t.Dir, t.Stdin), r.piped); err != nil {
			r.fail(trial.Crashed, "cannot read the input: %v", err)
			return nil, nil
		}
		defer c.Stdin.Close()
	}
	process, err := r.box.Start(c)
	if errors.As(err, new(*sandbox.StartError)) {
		r.fail(trial.Crashed, "%v", err)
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
	if r.watched == 0 || r.spec.Ceiling == 0 {
		return max(r.watched, r.spec.Ceiling)
	}
	return min(r.watched, r.spec.Ceiling)
}

func (r *run) record(exit sandbox.Exit) {
	res := &r.result
	res.Wall, res.CPU, res.PeakRSS = res.Wall+exit.Wall, res.CPU+exit.CPU, max(res.PeakRSS, exit.RSS)
	res.System, r.written = res.System+exit.System, r.written+exit.Written
	if slices.Compare(exit.Go.Sizes, res.Processes) > 0 { // of a benchmark's rounds, the largest counts
		res.Processes, res.GoVersion = exit.Go.Sizes, exit.Go.Oldest
	}
	res.Periods, res.Throttled, res.OOMKills = res.Periods+exit.Periods, res.Throttled+exit.Throttled, res.OOMKills+exit.OOMKills
	switch {
	case exit.OOMKills > 0 && r.kernel.Memory > 0:
		r.fail(trial.OutOfMemory, "killed by the kernel at the memory limit of %s", size(r.Granted(r.spec.Limits).Memory))
	case exit.OOMKills > 0:
		r.fail(trial.OutOfMemory, "killed by the kernel for lack of memory")
	case exit.OverRSS && r.maxRSS() == r.watched:
		r.fail(trial.OutOfMemory, "RSS passed the memory limit of %s", size(r.watched))
	case exit.OverRSS:
		r.fail(trial.OutOfMemory, "RSS passed the safety ceiling of %s", size(r.spec.Ceiling))
	case exit.TimedOut && r.spec.Cutoff > 0:
		r.fail(trial.Outrun, "still running after %s, far behind the best so far", space.Seconds.Format(r.spec.Cutoff.Seconds()))
	case exit.TimedOut:
		r.fail(trial.TimedOut, "still running after %s", space.Seconds.Format(r.spec.Timeout.Seconds()))
	case !exit.Success():
		r.fail(trial.Crashed, "%s", ending(exit))
	case exit.Leftovers > 0:
		r.warn("The program left processes behind. They were ended when it exited, so work that they had yet to do is not measured.")
	}
	if exit.Survivors > 0 {
		r.warn("A process of a run could not be ended, and may disturb later runs. It may belong to another user, as under sudo.")
	}
}

// ending says how a process ended.
func ending(exit sandbox.Exit) string {
	if exit.Code < 0 {
		return fmt.Sprintf("signal %d (%v)", int(exit.Signal), exit.Signal)
	}
	return fmt.Sprintf("exit status %d", exit.Code)
}
