package local

import (
	"cmp"
	"context"
	"errors"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// RunMetricCommands implements [target.Host]. It runs none once the run has failed.
func (r *run) RunMetricCommands(ctx context.Context) error {
	if r.ranMetricCommands {
		return nil
	}
	r.ranMetricCommands = true
	for _, m := range r.readings {
		if m.Command == "" || r.Failed() {
			continue
		}
		err := r.runLine(ctx, line{
			what: "the command for " + m.Name, text: m.Command,
			failure: trial.BadMetric, stdout: &m.Printed,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readMetrics puts the user's own metrics into the result.
func (r *run) readMetrics() {
	err := r.output.metrics.Fill(&r.Result)
	for _, m := range r.readings {
		err = cmp.Or(err, m.Fill(&r.Result, &r.output.printed))
	}
	var notFound *metric.NotFoundError
	switch {
	case errors.As(err, &notFound) && notFound.OnStdout:
		r.FailBecause(trial.BadMetric, trial.NoMetricOnStdout, "%v", err)
	case errors.Is(err, metric.ErrInvalid):
		r.Fail(trial.Invalid, "%v", err)
	case err != nil:
		r.Fail(trial.BadMetric, "%v", err)
	}
}

// StdoutTail implements [target.Host].
func (r *run) StdoutTail() []byte {
	if all := r.output.printed.Bytes(); len(all) > 0 {
		return all
	}
	return r.output.outTail.Bytes()
}

// SummarizeOutput implements [target.Host].
func (r *run) SummarizeOutput() *work.Output {
	return r.output.printedBy(r.Spec, r.Result.ExitStatus, r.written)
}
