package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

func (d *Draft) setMetric(text string) error {
	m, err := trial.ParseMetric(text)
	d.addMetric(m)
	return err
}

// metricName returns the one spelling of names that look the same: é is one character or two, by the keyboard.
func metricName(text string) string { return norm.NFC.String(strings.ReplaceAll(text, "\u00a0", " ")) }

func (d *Draft) addMetric(m trial.Metric) {
	m.Name = metricName(m.Name)
	metrics := &d.Plan.Target.Metrics
	if d.overrides("metric " + m.Name) {
		*metrics = slices.DeleteFunc(*metrics, func(old trial.Metric) bool { return old.Name == m.Name })
	}
	*metrics = append(*metrics, m)
}

func objective(maximize bool) func(*Draft, string) error {
	return func(d *Draft, name string) error {
		if before := d.places["objective"]; before != "" && before.isFlag() == d.at.isFlag() {
			return hint.With(errors.New("an experiment has one objective, not both --minimize and --maximize"),
				"keep one, and bound the other metric with --require")
		}
		d.Plan.Objective, d.places["objective"] = trial.Objective{Metric: metricName(name), Maximize: maximize}, d.at
		return nil
	}
}

func boundKey(c trial.Constraint) string { return fmt.Sprint("bound ", c.Metric, c.AtLeast) }

func (d *Draft) setConstraint(text string) error {
	c, err := trial.ParseConstraint(metricName(text))
	if d.overrides(boundKey(c)) {
		d.Plan.Constraints = slices.DeleteFunc(d.Plan.Constraints, func(old trial.Constraint) bool { return boundKey(old) == boundKey(c) })
	}
	d.Plan.Constraints = append(d.Plan.Constraints, c)
	return err
}

const (
	// latencySlack is how much slower than the baseline's a service's p99 may get, unless the user bounds latency.
	latencySlack = 1.1
	// timeSlack is the same for the real time of a run, where the goal is to save CPU time or memory.
	timeSlack = 1.05

	// defaultGrowth is how much larger than a tuning input of a second or so the real one often is. More would cost
	// programs with a small heap some of their gain.
	defaultGrowth = 10
	mostGrowth    = 1e6
)

func parseGrowth(text string) (float64, error) {
	factor, err := trial.ParsePositive(strings.TrimSuffix(strings.TrimSpace(text), "x"))
	if err == nil && (factor < 1 || factor > mostGrowth) {
		err = fmt.Errorf("a growth of %s is out of range", text)
	}
	return factor, hint.With(err, "give a factor from 1 to a million, such as 10; 1 is for an input that is the largest there will be")
}

func (d *Draft) setChangesOutput(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		d.Plan.Target.ChangesOutput = append(d.Plan.Target.ChangesOutput, strings.TrimSpace(name))
	}
	return nil
}

// checkChangesOutput refuses a name that is no knob's, which would leave the output compared after all.
func (d *Draft) checkChangesOutput() error {
	known := d.Plan.AutomaticKnobs()
	for _, k := range d.Plan.Knobs {
		known = append(known, k.Name)
	}
	if d.Layout.Go != "" {
		known = append(known, record.GoKnob)
	}
	for _, name := range d.Plan.Target.ChangesOutput {
		if !slices.Contains(known, name) {
			return d.places["changes-output"].blame(hint.Unknown("knob", name, known))
		}
	}
	return nil
}

// sizes reports whether one of the container's limits is a knob.
func (d *Draft) sizes() bool {
	return slices.ContainsFunc(d.Plan.Knobs, func(k space.Knob) bool { return trial.IsLimit(k.Name) })
}

func (d *Draft) bounded(names ...string) bool {
	return slices.ContainsFunc(d.Plan.Constraints, func(c trial.Constraint) bool { return slices.Contains(names, c.Metric) })
}

// boundTime keeps a search for less CPU time, memory or cost from paying for it with real time. A service has p99 for that.
func (d *Draft) boundTime() {
	p := &d.Plan
	frugal := !p.Objective.Maximize && slices.Contains([]string{trial.CPU, trial.RSS, trial.Cost}, p.Objective.Metric)
	has := p.Target.MetricNames()
	if frugal && slices.Contains(has, trial.Time) && !slices.Contains(has, trial.P99) && !d.bounded(trial.Time, trial.SecPerOp) && !p.Target.Defines(trial.Cost) {
		p.Constraints = append(p.Constraints, trial.Constraint{Metric: trial.Time, Bound: timeSlack, Relative: true, Default: true})
	}
}

// finishGoals gives the plan its usual objective and constraints.
func (d *Draft) finishGoals() error {
	if err := d.checkChangesOutput(); err != nil {
		return err
	}
	p := &d.Plan
	kind, err := target.Of(p.Target)
	if err != nil {
		return err
	}
	sizes := d.sizes()
	switch {
	case p.Objective.Metric == "ns/op" && p.Target.Benchmark != nil:
		p.Objective.Metric = trial.SecPerOp
	case p.Objective.Metric != "":
	case sizes && !d.sweeps():
		p.Objective.Metric = trial.Cost
	default:
		p.Objective = kind.Objective(p.Target)
	}
	if p.Objective.Metric == "" {
		return d.places["load"].blame(hint.With(errors.New("gotune cannot tell how much work a load command got done"),
			`add --metric 'requests=(\d+) requests' to lower cpu/request, or name a metric of yours with --minimize or --maximize`))
	}
	if p.Objective.Metric == trial.Cost && !sizes && !p.Target.Defines(trial.Cost) {
		return d.places["objective"].blame(hint.With(errors.New("the cost is that of the limits, and no knob changes those"),
			"add --knob %s=0.5,1,2 or --knob %s=256Mi,512Mi", trial.CPULimit, trial.MemoryLimit))
	}
	if sizes || d.said("cpu-price") || d.said("memory-price") {
		p.Limits.Prices = p.Limits.Prices.OrUsual()
	}
	if !d.sweeps() {
		p.Growth = cmp.Or(p.Growth, defaultGrowth)
		d.boundTime()
	}
	s := p.Target.Service
	if s == nil {
		return nil
	}
	has := p.Target.MetricNames()
	if !d.sweeps() && slices.Contains(has, trial.P99) && p.Objective.Metric != trial.P99 && !d.bounded(trial.P50, trial.P90, trial.P99, trial.P999) {
		p.Constraints = append(p.Constraints, trial.Constraint{Metric: trial.P99, Bound: latencySlack, Relative: true})
	}
	if s.Load != "" && !slices.Contains(has, trial.Errors) && p.Target.Check == "" {
		d.warn("gotune cannot see the load command's failed requests, so a setting that fails them quickly would look like a gain. " +
			"Have the command print their share for --metric errors=REGEX, or exit with an error if there are any.")
	}
	if slices.Contains(has, trial.Errors) && p.Objective.Metric != trial.Errors && !d.bounded(trial.Errors) {
		p.Constraints = append(p.Constraints, trial.Constraint{Metric: trial.Errors, Bound: 1, Relative: true})
	}
	return nil
}

// warnOfLooseBounds speaks of the bounds that would let any setting through, however slow or broken.
func (d *Draft) warnOfLooseBounds() {
	p, s := d.Plan, d.Plan.Target.Service
	for _, c := range p.Constraints {
		switch {
		case s == nil || s.Load != "" || c.Relative || c.AtLeast || p.Target.Defines(c.Metric):
		case c.Metric == trial.Errors && c.Bound >= 1:
			d.warn("%s holds however many requests fail. For one in a hundred write 1%%, and for no worse than the baseline 1x.", c)
		case slices.ContainsFunc(trial.Percentiles, func(q trial.Percentile) bool { return q.Metric == c.Metric }) && c.Bound >= s.RequestTimeout.Seconds():
			d.warn("%s holds however slow the server gets, since a request ends after %s. A bare number is in seconds: for milliseconds, write it like 20ms.", c, s.RequestTimeout)
		}
	}
}

// checkMetrics gives a file's unknown metric its place. The experiment checks the plan again, whatever its source.
func (d *Draft) checkMetrics() error {
	known := d.Plan.Target.MetricNames()
	if d.Plan.Limits.Prices != (trial.Prices{}) {
		known = append(known, trial.Cost)
	}
	check := func(name string, at place) error {
		if at == "" || at.isFlag() || d.Plan.Target.Benchmark != nil || slices.Contains(known, name) {
			return nil
		}
		return at.blame(hint.Unknown("metric", name, known))
	}
	err := check(d.Plan.Objective.Metric, d.places["objective"])
	for _, c := range d.Plan.Constraints {
		err = cmp.Or(err, check(c.Metric, d.places[boundKey(c)]))
	}
	return err
}
