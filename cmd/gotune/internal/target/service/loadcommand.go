package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/loadtool"
)

// A round is one run of the load command.
type round struct {
	sandbox.Exit
	stdout, stderr loadtool.Output
	// lastLines returns the end of what it printed.
	lastLines func() string
}

// summary returns the tool's summary. A wrapper may have sent that to stderr.
func (r *round) summary() (*loadtool.Summary, error) {
	summary, err := r.stdout.Summary()
	if errors.Is(err, loadtool.ErrNoSummary) {
		return r.stderr.Summary()
	}
	return summary, err
}

// runLoadCommand measures the server while the user's own command loads it. For the warm-up, that
// command is run once before and cut short. A soak has several whole rounds: the last is measured,
// and the errors of all count.
func (s *server) runLoadCommand(ctx context.Context) error {
	if s.Warmup > 0 {
		if _, err := s.runRound(ctx, io.Discard, s.Warmup); err != nil {
			return err
		}
	}
	var succeeded, failed int64
	for left := s.LoadRounds; left >= 0 && !s.Failed(); left-- {
		stdout := io.Discard
		if left == 0 {
			stdout = s.Stdout
		}
		open := s.mark(0)
		r, err := s.runRound(ctx, stdout, 0)
		if err != nil {
			return err
		}
		if left == 0 {
			closed := s.mark(0)
			s.window(open, closed, r.Wall)
			s.Result.Metrics[trial.Time] = r.Wall.Seconds()
			s.Result.Metrics[trial.CPU] = (closed.CPU - open.CPU).Seconds()
			if summary, err := r.summary(); err == nil {
				s.Result.Answers = summary.Responses()
			}
		}
		if summary := s.checkRound(r); summary != nil && !s.Failed() {
			succeeded, failed = succeeded+summary.Succeeded, failed+summary.Failed
			s.Result.Metrics[trial.Errors] = float64(failed) / float64(succeeded+failed)
			if left == 0 && s.ReadSummary {
				s.setFromSummary(summary)
			}
		}
		if s.Failed() {
			s.Result.Output = r.lastLines()
		}
	}
	return nil
}

// checkRound fails the run if a round went wrong. It returns the round's summary, if the run has a
// use for one: a user's own pattern for errors falls back on it.
func (s *server) checkRound(r *round) *loadtool.Summary {
	summary, err := r.summary()
	switch {
	case r.Code == loadtool.K6Thresholds && err == nil && summary.Tool == "k6":
		s.Fail(trial.Crashed, "a threshold of k6 failed, which fails the run; "+
			"to have it measured, add --no-thresholds, and give the bounds with --require")
	case !r.Success():
		s.Fail(trial.Crashed, "the load command failed: %s", target.Ending(r.Exit))
	case !s.ReadSummary && (err != nil || summary.Succeeded+summary.Failed == 0):
	case !s.ReadSummary:
		if summary.Failed > 0 && s.Spec.Target.Defines(trial.Requests) {
			s.Warn("Some of %s's requests failed, and your metric requests may count them as work done. "+
				"Leave that metric out, and gotune counts those that succeed.", summary.Tool)
		}
		if s.Spec.Target.Defines(trial.Errors) {
			return summary
		}
	case errors.Is(err, loadtool.ErrNoSummary):
		s.Fail(trial.BadMetric, "%v; have it print one as text or JSON, "+
			`or name its numbers, as in --metric 'requests=(\d+) requests'`, err)
	case err != nil:
		s.Fail(trial.BadMetric, "%v", err)
	default:
		s.checkSummary(summary, r.Wall)
		return summary
	}
	return nil
}

// checkSummary fails the run unless summary tells of a load that went well, and took about as long
// as its command.
func (s *server) checkSummary(summary *loadtool.Summary, wall time.Duration) {
	const (
		// A tool rounds its duration, and takes time to start and to report.
		rounding = 10 * time.Millisecond
		overhead = time.Second
	)
	total := summary.Succeeded + summary.Failed
	took := time.Duration(summary.Seconds * float64(time.Second))
	switch {
	case total == 0:
		s.Fail(trial.BadMetric, "%s finished no request; check its URL, and give it longer", summary.Tool)
	case summary.Failed > summary.Succeeded:
		s.Fail(trial.Crashed, "%d of %s's %d requests failed; check what it asks for",
			summary.Failed, summary.Tool, total)
	case took > wall+wall/100+rounding:
		s.Fail(trial.BadMetric, "%s tells of %s of load, but the load command took %s; "+
			"check that it does not print an earlier run's report", summary.Tool, target.Seconds(took), target.Seconds(wall))
	case wall > took+took/2+overhead:
		s.Warn("The load command runs for much longer than the load that %s reports. "+
			"All the CPU time that the server uses meanwhile counts in cpu/request.", summary.Tool)
	}
	if summary.Failed > 0 && !s.Failed() {
		s.Warn("Some of %s's requests failed. They count in errors and as no work done, "+
			"but not as slow: the latencies are the tool's own.", summary.Tool)
	}
}

// setFromSummary turns the measured round's summary into metrics.
func (s *server) setFromSummary(summary *loadtool.Summary) {
	for _, name := range s.NeededPercentiles {
		if err := summary.Need(name); err != nil {
			s.Fail(trial.BadMetric, "%v", err)
		}
	}
	for _, warning := range summary.Warnings {
		s.Warn("%s", warning)
	}
	s.Result.Window.Requests = summary.Succeeded + summary.Failed
	m := s.Result.Metrics
	maps.DeleteFunc(summary.Latency, func(_ string, seconds float64) bool { return seconds == 0 })
	maps.Copy(m, summary.Latency)
	m[trial.Requests] = float64(summary.Succeeded)
	m[trial.Throughput] = m[trial.Requests] / summary.Seconds
	m[trial.CPUPerRequest] = m[trial.CPU] / m[trial.Requests]
}

// runRound runs the load command until it ends, or the server does. stdout gets a copy of its own.
func (s *server) runRound(ctx context.Context, stdout io.Writer, timeout time.Duration) (*round, error) {
	r := &round{}
	line := shell.Fill(s.Endpoint.Command, map[string]string{"url": s.Endpoint.URL.String()})
	c, lastLines := s.Shell(line, io.MultiWriter(stdout, &r.stdout))
	c.Stderr = io.MultiWriter(c.Stderr, &r.stderr)
	c.Timeout = timeout
	loading, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-s.process.Done():
			cancel(errEnded)
		case <-loading.Done():
		}
	}()
	exit, err := s.Loader.Run(loading, c)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), context.Cause(loading), err)
	}
	r.Exit, r.lastLines = exit, lastLines
	return r, nil
}
