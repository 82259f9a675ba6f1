package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/loadtool"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

func (d *Draft) setMetric(text string) error {
	m, err := trial.ParseMetric(text)
	d.addMetric(m)
	return err
}

// metricName gives one spelling to names that look the same: é can be one code point or two.
func metricName(text string) string { return norm.NFC.String(strings.ReplaceAll(text, "\u00a0", " ")) }

func (d *Draft) addMetric(m trial.Metric) {
	m.Name = metricName(m.Name)
	metrics := &d.Plan.Target.Metrics
	if d.overrides("metric " + m.Name) {
		*metrics = slices.DeleteFunc(*metrics, func(old trial.Metric) bool { return old.Name == m.Name })
	}
	*metrics = append(*metrics, m)
}

// objective returns the setter of minimize or maximize. A flag replaces the file's objective.
func objective(maximize bool) func(*Draft, string) error {
	return func(d *Draft, name string) error {
		if before := d.origins["objective"]; before != "" && before.isFlag() == d.at.isFlag() {
			return hint.With(errors.New("an experiment has one objective, not both --minimize and --maximize"),
				"keep one, and bound the other metric with --require")
		}
		d.Plan.Objective = trial.Objective{Metric: metricName(name), Maximize: maximize}
		d.origins["objective"] = d.at
		return nil
	}
}

func boundKey(c trial.Constraint) string { return fmt.Sprint("bound ", c.Metric, c.AtLeast) }

func (d *Draft) setConstraint(text string) error {
	c, err := trial.ParseConstraint(metricName(text))
	if d.overrides(boundKey(c)) {
		d.Plan.Constraints = slices.DeleteFunc(d.Plan.Constraints, func(old trial.Constraint) bool {
			return boundKey(old) == boundKey(c)
		})
	}
	d.Plan.Constraints = append(d.Plan.Constraints, c)
	return err
}

// ParseGrowth reads the value of --growth.
func ParseGrowth(text string) (float64, error) {
	const maxGrowth = 1e6
	factor, err := trial.ParsePositive(strings.TrimSuffix(strings.TrimSpace(text), "x"))
	if err == nil && (factor < 1 || factor > maxGrowth) {
		err = fmt.Errorf("a growth of %s is out of range", text)
	}
	return factor, hint.With(err,
		"give a factor from 1 to a million, such as 10; 1 is for an input that is the largest there will be")
}

// hasLimitKnob reports whether one of the container's limits is a knob.
func (d *Draft) hasLimitKnob() bool {
	return slices.ContainsFunc(d.Plan.Knobs, func(k space.Knob) bool { return trial.IsLimit(k.Name) })
}

// bounded reports whether any of the metrics has a constraint.
func (d *Draft) bounded(metrics ...string) bool {
	return slices.ContainsFunc(d.Plan.Constraints, func(c trial.Constraint) bool {
		return slices.Contains(metrics, c.Metric)
	})
}

// finishObjective gives the plan its target's default objective, and the prices for the cost.
func (d *Draft) finishObjective() error {
	if err := d.addBenchmarkMetrics(); err != nil {
		return err
	}
	p := &d.Plan
	kind, err := target.Of(p.Target)
	if err != nil {
		return err
	}
	switch {
	case p.Objective.Metric == "":
		p.Objective = kind.Objective(p.Target)
	case p.Objective.Metric == "ns/op" && p.Target.Benchmark != nil:
		p.Objective.Metric = trial.SecPerOp
	}
	if p.Objective.Metric == trial.Cost && !d.hasLimitKnob() && !p.Target.Defines(trial.Cost) {
		return d.origins["objective"].fail("the cost is that of the limits, and no knob changes those",
			"add --knob limits.cpus=0.5,1,2 or --knob limits.memory=256Mi,512Mi")
	}
	if d.hasLimitKnob() || d.given("cpu-price") || d.given("memory-price") {
		p.Limits.Prices = p.Limits.Prices.OrUsual()
	}
	return nil
}

// addBenchmarkMetrics lets a plain command that runs Go benchmarks, such as "go test -bench .", be
// judged by the results that it prints.
func (d *Draft) addBenchmarkMetrics() error {
	p, t := &d.Plan, &d.Plan.Target
	if t.KindName() != trial.CommandKind {
		return nil
	}
	benchmarks := metric.RunsBenchmarks(*t)
	switch name := p.Objective.Metric; {
	case name == "" && benchmarks && !t.Defines(trial.Time), name == "ns/op" && !t.Defines(name):
		p.Objective.Metric = trial.SecPerOp
	}
	for _, name := range p.Metrics() {
		isTime := (name == trial.Time || name == trial.CPU) && !t.Defines(name)
		if benchmarks && isTime && !metric.FixesIterations(*t) {
			err := fmt.Errorf("a Go benchmark runs until its -benchtime is up, "+
				"so the command's %s says nothing of its speed", name)
			return hint.With(err, "use %s in place of %s, or fix the work with -test.benchtime=1000x",
				trial.SecPerOp, name)
		}
		printed := strings.HasSuffix(name, "/op") || benchmarks && name != "" && name != trial.Cost
		if printed && !slices.Contains(t.MetricNames(), name) {
			t.Metrics = append(t.Metrics, trial.Metric{Name: name})
		}
	}
	return nil
}

// boundErrors keeps a service from failing more requests than its baseline does. Failing is often
// cheaper than answering, so it would otherwise look like a gain.
func (d *Draft) boundErrors() {
	p, s := &d.Plan, d.Plan.Target.Service
	switch {
	case s == nil:
	case slices.Contains(p.Target.MetricNames(), trial.Errors):
		if p.Objective.Metric != trial.Errors && !d.bounded(trial.Errors) {
			p.Constraints = append(p.Constraints, trial.Constraint{Metric: trial.Errors, Bound: 1, Relative: true})
		}
	case s.Load != "" && p.Target.Check == "":
		d.warn("gotune cannot see the load command's failed requests, " +
			"so a setting that fails them quickly would look like a gain. " +
			"If it prints the summary of " + loadtool.Names + ", add --require 'errors<=1x'. " +
			"If not, have it print their share for --metric errors=REGEX, or exit with an error if there are any.")
	}
}

// warnOfLooseBounds warns of a service's bounds that hold however slow or broken it is.
func (d *Draft) warnOfLooseBounds() {
	s := d.Plan.Target.Service
	if s == nil {
		return
	}
	for _, c := range d.Plan.Constraints {
		isLatency := trial.IsPercentile(c.Metric)
		switch {
		case c.Relative || c.AtLeast || s.Load == "" && d.Plan.Target.Defines(c.Metric):
		case c.Metric == trial.Errors && c.Bound >= 1:
			d.warn("%s holds however many requests fail. "+
				"For one in a hundred write 1%%, and for no worse than the baseline 1x.", c)
		case isLatency && c.Bound >= s.RequestTimeout.Seconds() && s.Load != "":
			d.warn("%s allows a latency of %s. A bare number is in seconds: for milliseconds, write it like 20ms.",
				c, space.Seconds.Format(c.Bound))
		case isLatency && c.Bound >= s.RequestTimeout.Seconds():
			d.warn("%s holds however slow the server gets, since a request ends after %s. "+
				"A bare number is in seconds: for milliseconds, write it like 20ms.", c, s.RequestTimeout)
		}
	}
}

// checkMetrics reports an unknown metric in a file, with its position. Those in flags are found
// later, when the experiment checks its whole plan.
func (d *Draft) checkMetrics() error {
	known := d.Plan.Target.MetricNames()
	if d.Plan.Limits.Prices != (trial.Prices{}) {
		known = append(known, trial.Cost)
	}
	check := func(name string, at origin) error {
		if at == "" || at.isFlag() || d.Plan.Target.Benchmark != nil || slices.Contains(known, name) {
			return nil
		}
		return at.wrap(hint.Unknown("metric", name, known))
	}
	err := check(d.Plan.Objective.Metric, d.origins["objective"])
	for _, c := range d.Plan.Constraints {
		err = cmp.Or(err, check(c.Metric, d.origins[boundKey(c)]))
	}
	return err
}
