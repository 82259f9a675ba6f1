package config

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/load"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/target"
	"github.com/gotune/gotune/internal/trial"
)

const (
	// ServiceBudget is the budget of a service's experiment whose length the user has said nothing about. It leaves
	// a minute of ten for the last run and the tear-down.
	ServiceBudget = 9 * time.Minute
	// latencySlack is how much slower than the baseline's a service's p99 may get, unless the user bounds latency.
	latencySlack = 1.1
)

// Finish checks that all that was said fits together, and fills in what was not.
func (d *Draft) Finish() error {
	for _, step := range []func() error{d.finishImage, d.finishTarget, d.finishService, d.finishKnobs, d.finishGoals, d.checkMetrics} {
		if err := step(); err != nil {
			return err
		}
	}
	d.warnOfLooseBounds()
	if d.Plan.Target.ShowsSecret() {
		d.warn("The command or a shell line seems to hold a secret, and is stored, reported and uploaded as it is. Pass secrets in the environment.")
	}
	if !d.said("seed") {
		d.Plan.Seed = rand.Uint64N(1e6) // short enough to type
	}
	return nil
}

func (d *Draft) finishTarget() error {
	t := &d.Plan.Target
	if t.Benchmark != nil {
		t.Benchmark.Package = cmp.Or(d.benchPackage, ".")
		return nil
	}
	for _, name := range []string{"benchtime", "package"} {
		if at := d.places[name]; at.isFlag() {
			return hint.With(fmt.Errorf("%s is for Go benchmarks", at), "add --bench REGEX, or leave it out")
		} else if at != "" && !d.said("bench") {
			return at.blame(hint.With(fmt.Errorf("%s is for Go benchmarks", name), "add the key bench, or leave it out"))
		}
	}
	switch {
	case len(t.Command) > 0:
		return nil
	case d.sweeps():
		return hint.With(errors.New("there is no command to measure"), "name one after --, as in 'gotune sweep -- ./app input.txt', or a benchmark with --bench REGEX")
	case d.Plan.File != "":
		return hint.With(fmt.Errorf("%s names no command to tune", d.Plan.File), "name one after --, as in 'gotune tune -f FILE -- ./workload.sh'")
	case d.said("url"):
		return hint.With(errors.New("there is no server to tune"), "gotune starts it afresh for each run: name its command after --")
	}
	return hint.With(errors.New("there is no command to tune"),
		"name one after --, as in 'gotune tune -- ./app input.txt', or a benchmark with --bench REGEX")
}

func (d *Draft) finishService() error {
	s, t := d.service, &d.Plan.Target
	for _, o := range Options {
		if o.Section == serviceSection && d.said(o.Name) && !d.said("url") {
			return d.places[o.Name].blame(hint.With(errors.New("this is for a service, which needs a URL"), "add --url, or url under service in the file"))
		}
	}
	if !d.said("url") {
		return nil
	}
	t.Service = s
	s.MaxDuration = cmp.Or(s.MaxDuration, trial.Lengthening*s.Duration)
	wantsThroughput := d.Plan.Objective == trial.Objective{Metric: trial.Throughput, Maximize: true} && !t.Defines(trial.Throughput)
	if s.Load == "" && !d.said("rate") {
		s.ClosedLoop = wantsThroughput || d.said("connections")
	}
	u, _ := target.ParseURL(s.URL) // it was checked when it was set
	var blamed string
	var err error
	switch {
	case s.Ready != "" && !strings.HasPrefix(s.Ready, "/") && !strings.Contains(s.Ready, "://"):
		blamed, err = "ready", hint.With(errors.New("readiness is told by a path or a URL"), "write it like /healthz")
	case t.Benchmark != nil:
		blamed, err = "url", hint.With(errors.New("a benchmark is not a server"), "tune either the one or the other")
	case t.SameOutput:
		blamed, err = "same-output", hint.With(errors.New("a server's output is its log, which differs from run to run"), "leave it out; failed requests are counted")
	case s.MaxDuration < s.Duration:
		blamed, err = "max-duration", hint.With(fmt.Errorf("it is shorter than the duration of %s", s.Duration), "give the same time for both to keep windows from being lengthened")
	case s.Load == "" && !load.IsHTTP(u):
		blamed, err = "url", hint.With(fmt.Errorf("gotune's own load is HTTP, not %s", u.Scheme), "name a command that speaks it with --load")
	case wantsThroughput && s.Rate > 0:
		blamed, err = "rate", hint.With(errors.New("at a fixed rate, every setting that keeps up has the same throughput"), "use --rate max, or minimize cpu/request")
	case s.Load == "" && d.Plan.Timeout > 0 && d.Plan.Timeout <= s.Warmup+s.Duration:
		blamed, err = "timeout", hint.With(fmt.Errorf("a run takes %s to warm up and measure", s.Warmup+s.Duration), "raise it, or lower --duration")
	case t.HasPlaceholder("port") && !strings.Contains(s.URL+s.Ready, "{port}"):
		blamed, err = "url", hint.With(errors.New("the command has {port}, but the URL does not"), "write it like http://127.0.0.1:{port}/")
	case s.Load != "":
		for _, name := range []string{"rate", "connections", "method", "body", "targets", "duration", "max-duration", "request-timeout"} {
			if d.said(name) {
				blamed, err = name, hint.With(errors.New("this is for gotune's own load, which the load command replaces"), "tell the load command instead")
			}
		}
	}
	if err != nil {
		return d.places[blamed].blame(err)
	}
	s.Conceal()
	// A set-up command may yet write the files.
	if _, err := target.NewEndpoint(s, target.SomePorts); err != nil && t.Setup == "" {
		return err
	}
	if !d.sweeps() && !slices.ContainsFunc([]string{"budget", "runs", "confirm", "duration", "max-duration", "warmup-time", "load", "repeats"}, d.said) {
		d.Plan.Budget = ServiceBudget
	}
	return nil
}

// finishGoals gives the plan its usual objective and constraints.
func (d *Draft) finishGoals() error {
	p, s := &d.Plan, d.Plan.Target.Service
	sizes := slices.ContainsFunc(p.Knobs, func(k space.Knob) bool { return trial.IsLimit(k.Name) })
	switch {
	case p.Objective.Metric == "ns/op" && p.Target.Benchmark != nil:
		p.Objective.Metric = trial.SecPerOp
	case p.Objective.Metric != "":
	case sizes && !d.sweeps():
		p.Objective.Metric = trial.Cost
	case p.Target.Benchmark != nil:
		p.Objective.Metric = trial.SecPerOp
	case s == nil:
		p.Objective.Metric = trial.Time
	case s.ClosedLoop:
		p.Objective = trial.Objective{Metric: trial.Throughput, Maximize: true}
	case s.Load == "" || p.Target.Defines(trial.Requests):
		p.Objective.Metric = trial.CPUPerRequest
	default:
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
	if s == nil {
		return nil
	}
	bounded := func(names ...string) bool {
		return slices.ContainsFunc(p.Constraints, func(c trial.Constraint) bool { return slices.Contains(names, c.Metric) })
	}
	has := p.Target.MetricNames()
	if !d.sweeps() && slices.Contains(has, trial.P99) && p.Objective.Metric != trial.P99 && !bounded(trial.P50, trial.P90, trial.P99, trial.P999) {
		p.Constraints = append(p.Constraints, trial.Constraint{Metric: trial.P99, Bound: latencySlack, Relative: true})
	}
	if s.Load != "" && !slices.Contains(has, trial.Errors) && p.Target.Check == "" {
		d.warn("gotune cannot see the load command's failed requests, so a setting that fails them quickly would look like a gain. " +
			"Have the command print their share for --metric errors=REGEX, or exit with an error if there are any.")
	}
	if slices.Contains(has, trial.Errors) && p.Objective.Metric != trial.Errors && !bounded(trial.Errors) {
		p.Constraints = append(p.Constraints, trial.Constraint{Metric: trial.Errors, Bound: 1, Relative: true})
	}
	return nil
}

// warnOfLooseBounds speaks of the bounds that would let any setting through, however slow or broken.
func (d *Draft) warnOfLooseBounds() {
	p, s := d.Plan, d.Plan.Target.Service
	boundsSpeed := false
	for _, c := range p.Constraints {
		boundsSpeed = boundsSpeed || c.Metric != trial.RSS && c.Metric != trial.Errors
		switch {
		case s == nil || s.Load != "" || c.Relative || c.AtLeast || p.Target.Defines(c.Metric):
		case c.Metric == trial.Errors && c.Bound >= 1:
			d.warn("%s holds however many requests fail. For one in a hundred write 1%%, and for no worse than the baseline 1x.", c)
		case slices.ContainsFunc(trial.Percentiles, func(q trial.Percentile) bool { return q.Metric == c.Metric }) && c.Bound >= s.RequestTimeout.Seconds():
			d.warn("%s holds however slow the server gets, since a request ends after %s. A bare number is in seconds: for milliseconds, write it like 20ms.", c, s.RequestTimeout)
		}
	}
	if p.Objective.Metric == trial.Cost && !boundsSpeed && !d.sweeps() && d.findKnob(trial.CPULimit) != nil {
		d.warn("Nothing bounds the speed, so the smallest CPU limit that gets through a run wins, however slowly. Add a bound with --require.")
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
