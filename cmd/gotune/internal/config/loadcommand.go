package config

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/loadtool"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// chooseSummary decides whether runs take their metrics from a load tool's summary, and so fail
// without one. They do if the experiment needs a metric that nothing else gives, or if the user
// names no metric and the command plainly prints a summary. Any other command may print anything.
func (d *Draft) chooseSummary() {
	p, t := d.Plan, d.Plan.Target
	if t.Service.Load == "" {
		return
	}
	without := t.MetricNames()
	t.Service.ReadSummary = true
	with := t.MetricNames()
	needed := slices.ContainsFunc(p.Metrics(), func(name string) bool {
		return slices.Contains(with, name) && !slices.Contains(without, name)
	})
	noObjective := p.Objective.Metric == "" && !t.Defines(trial.Requests) && (p.Study() != record.TuneStudy || !d.hasLimitKnob())
	t.Service.ReadSummary = needed || noObjective ||
		len(t.Metrics) == 0 && loadtool.PrintsSummary(t.Service.Load)
}

// finishLoadMetrics notes which percentiles the summary must have, and the units that the user's
// patterns for latency and errors spell out. For any other metric, such a unit is not read.
func (d *Draft) finishLoadMetrics() {
	t := d.Plan.Target
	if t.Service == nil {
		return
	}
	for _, p := range trial.Percentiles {
		if t.Service.ReadSummary && slices.Contains(d.Plan.Metrics(), p.Metric) && !t.Defines(p.Metric) {
			t.Service.NeededPercentiles = append(t.Service.NeededPercentiles, p.Metric)
		}
	}
	for i, m := range t.Metrics {
		if m.Unit == "" && (trial.IsPercentile(m.Name) || m.Name == trial.Errors) {
			t.Metrics[i].Unit = metric.SpelledUnit(m)
		}
	}
}
