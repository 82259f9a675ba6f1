package local

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
	"github.com/gotune/gotune/internal/policy"
)

// processMetrics fills in the built-in metrics of a command or a benchmark.
func (r *run) processMetrics() {
	res := &r.result
	if res.Wall > 0 {
		res.Metrics = map[string]float64{trial.Time: res.Wall.Seconds(), trial.CPU: res.CPU.Seconds(), trial.RSS: float64(res.PeakRSS)}
		r.throttling(res.Periods, res.Throttled)
	}
	if res.Status == trial.OK { // a mean over some of the cases would not compare with one over all
		means, warnings := metric.Combine(res.Cases)
		maps.Copy(res.Metrics, means)
		res.Warnings = append(res.Warnings, warnings...)
	}
}

func (r *run) throttling(periods, throttled int64) {
	if r.kernel.CPUs > 0 || periods > 0 { // the quota may be the one that gotune runs under
		r.result.Metrics[trial.Throttled] = float64(throttled) / float64(max(periods, 1))
	}
}

// runMetricCommands runs the commands that print a metric, unless the run has failed.
func (r *run) runMetricCommands(ctx context.Context) error {
	for _, m := range r.readings {
		if m.Command != "" && r.result.Status == trial.OK {
			if err := r.shell(ctx, line{what: "the command for " + m.Name, text: m.Command, failure: trial.BadMetric, stdout: &m.Printed}); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownMetrics fills in the user's metrics, and those that follow from them.
func (r *run) ownMetrics() {
	t, res := r.spec.Target, &r.result
	used := res.Metrics[trial.CPU]
	err := r.output.metrics.Fill(res)
	for _, m := range r.readings {
		err = cmp.Or(err, m.Fill(res, &r.output.printed))
	}
	if t.Benchmark == nil && t.Service == nil && res.Status == trial.OK {
		err = cmp.Or(err, r.reportedMetrics())
	}
	var notFound *metric.NotFoundError
	switch {
	case errors.As(err, &notFound) && notFound.OnStdout:
		r.failBecause(trial.BadMetric, trial.NoMetricOnStdout, "%v", err)
	case errors.Is(err, metric.ErrInvalid):
		r.fail(trial.Invalid, "%v", err)
	case err != nil:
		r.fail(trial.BadMetric, "%v", err)
	case t.Service == nil || t.Service.Load == "" || !t.Defines(trial.Requests) || res.Window == nil:
	case res.Metrics[trial.Requests] <= 0:
		r.fail(trial.BadMetric, "the load command reported no requests")
	default:
		n := res.Metrics[trial.Requests]
		for name, value := range map[string]float64{trial.CPUPerRequest: used / n, trial.Throughput: n / res.Window.Length.Seconds()} {
			if !t.Defines(name) {
				res.Metrics[name] = value
			}
		}
	}
}

// reportedMetrics reads the results of the Go benchmarks that a command ran. Where no metric asks for them, the end of
// its output is enough to tell whether two runs did the same work.
func (r *run) reportedMetrics() error {
	stdout := r.output.printed.Bytes()
	if len(stdout) == 0 {
		stdout = r.output.outTail.Bytes()
	}
	procs, set := policy.ParseMaxProcs(trial.Getenv(r.spec.Settings, space.GOMAXPROCS))
	if !set {
		procs = runtime.NumCPU()
	}
	return metric.FillReported(&r.result, r.spec.Target, string(stdout), procs == 1)
}
