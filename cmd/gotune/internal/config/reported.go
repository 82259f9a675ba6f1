package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// finishReported has a command that runs Go benchmarks judged by what they report.
func (d *Draft) finishReported() error {
	p, t := &d.Plan, &d.Plan.Target
	if t.KindName() != trial.CommandKind {
		return nil
	}
	runs := metric.RunsBenchmarks(*t)
	sizes := !d.sweeps() && d.sizes()
	unsaid := p.Objective.Metric == "" && !sizes && !t.Defines(trial.Time)
	if runs && unsaid || p.Objective.Metric == "ns/op" && !t.Defines("ns/op") {
		p.Objective.Metric = trial.SecPerOp
	}
	for _, name := range p.Metrics() {
		switch known := slices.Contains(t.MetricNames(), name); {
		case runs && (name == trial.Time || name == trial.CPU) && !t.Defines(name) && !metric.FixesIterations(*t):
			return hint.With(fmt.Errorf("a Go benchmark runs until its -benchtime is up, so the command's %s says nothing of its speed", name),
				"use %s in place of %s, or fix the work with -test.benchtime=1000x", trial.SecPerOp, name)
		case !known && (strings.HasSuffix(name, "/op") || runs && name != "" && name != trial.Cost):
			t.Metrics = append(t.Metrics, trial.Metric{Name: name})
		}
	}
	return nil
}
