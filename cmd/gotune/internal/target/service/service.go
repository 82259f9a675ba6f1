// Package service is the kind of target that is a server. Each run starts it afresh, waits until
// it is ready, warms it up, measures it under load for a window of time, and stops it. The load
// comes from package load, or from a command of the user's, and is outside the server's limits.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/command"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// Target implements [target.Target] for servers.
type Target struct{}

// Objective is the most throughput in a closed loop. At a fixed rate it is the least CPU time
// for a request. There is none under a load command whose requests are not counted.
func (Target) Objective(t trial.Target) trial.Objective {
	switch s := t.Service; {
	case s.ClosedLoop:
		return trial.Objective{Metric: trial.Throughput, Maximize: true}
	case s.Load == "" || s.ReadSummary || t.Defines(trial.Requests):
		return trial.Objective{Metric: trial.CPUPerRequest}
	}
	return trial.Objective{}
}

// Serves is true.
func (Target) Serves() bool { return true }

// Check looks for the server's program.
func (Target) Check(p *target.Prepared, baseline space.Settings) error {
	return command.Target{}.Check(p, baseline)
}

// Verify refuses metrics of the user's that cannot be true. It derives those for each request from
// the user's metric of requests.
func (Target) Verify(r *target.Run) {
	t, res := r.Spec.Target, &r.Result
	if share := r.BuiltIn[trial.Errors]; t.Service.Load != "" && share > 0 && res.Metrics[trial.Errors] >= 1 {
		res.Metrics[trial.Errors] = share
		r.Warn("The pattern of errors gives a count, so their share is taken from the load tool's summary.")
	}
	if err := metric.CheckService(t, *res); err != nil {
		r.Fail(trial.BadMetric, "%v", err)
	}
	if t.Service.Load == "" || !t.Defines(trial.Requests) {
		return
	}
	requests := res.Metrics[trial.Requests]
	if requests <= 0 {
		r.Fail(trial.BadMetric, "the load command reported no requests")
		return
	}
	if !t.Defines(trial.CPUPerRequest) {
		res.Metrics[trial.CPUPerRequest] = r.BuiltIn[trial.CPU] / requests
	}
	if !t.Defines(trial.Throughput) {
		res.Metrics[trial.Throughput] = requests / res.Window.Length.Seconds()
	}
}

// Prepare builds the server as a command is built. If the user gave no rate, it finds one.
func (Target) Prepare(ctx context.Context, p *target.Prepared, o target.Options) error {
	if err := (command.Target{}).Prepare(ctx, p, o); err != nil {
		return err
	}
	s := *p.Target.Service
	p.Target.Service = &s
	files, err := ReadFiles(&s)
	if err != nil {
		return hint.Usage(err)
	}
	if _, err := newEndpoint(&s, files, trial.SomePorts); err != nil {
		return hint.Usage(err)
	}
	if p.Target.Setup == "" && !runsLines(p.Target) {
		p.Program.RequestsHash = files.hash()
	}
	if s.Rate > 0 || s.ClosedLoop || s.Load != "" {
		return nil
	}
	most, strained, err := saturate(ctx, p.Target, o)
	if err != nil {
		return err
	}
	s.Saturation = most
	s.Rate, _ = strconv.ParseFloat(strconv.FormatFloat(trial.SaturationShare*most, 'g', 2, 64), 64) // two digits are all that it has
	who := "the server saturated"
	if strained {
		who = "the load generator, not the server, was the bottleneck"
	}
	p.Warn("No rate was given: %s at %.0f requests a second, so it is measured at %.0f%% of that, %g a second. Give your real traffic with --rate.",
		who, most, 100*trial.SaturationShare, s.Rate)
	return nil
}

// saturate returns the baseline's highest throughput. It adds connections while they pay, since a
// server that waits for others needs many.
func saturate(ctx context.Context, t trial.Target, o target.Options) (most float64, strained bool, err error) {
	const worthMore = 1.25
	probe := *t.Service
	probe.ClosedLoop = true
	t.Service = &probe
	limit := cmp.Or(probe.Connections, openConnections)
	for probe.Connections = min(16, limit); ; probe.Connections = min(4*probe.Connections, limit) {
		o.Tell(fmt.Sprintf("Finding the saturation rate with %d connections", probe.Connections))
		result, err := o.Runner.Run(ctx,
			trial.Spec{Target: t, Settings: o.Settings, Limits: o.Limits, Timeout: o.Timeout})
		switch {
		case err != nil:
			return 0, false, err
		case result.Status != trial.OK && most > 0:
			return most, strained, nil // so many connections were too many
		case result.Status != trial.OK:
			err = hint.With(target.WithOutput(errors.New("the baseline failed while its saturation rate was sought: "+result.Reason), result.Output),
				"see it for yourself: %s", t.Repeat(o.Settings))
			if result.Window != nil && result.Cause != trial.RequestsRejected {
				err = hint.With(err, "if the load was too much for it, give a lower one with --rate")
			}
			return 0, false, err
		}
		before, throughput := most, result.Metrics[trial.Throughput]
		if throughput > most {
			most, strained = throughput, result.Window.Strained
		}
		if throughput < worthMore*before || probe.Connections == limit {
			return math.Max(most, 1), strained, nil
		}
	}
}
