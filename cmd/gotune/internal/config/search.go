package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	// A search may not buy its gain with speed, unless the user bounds speed in another way. These
	// are the default bounds, as ratios to the baseline: for a service's p99, and for a run's real
	// time when the goal is less CPU time, memory or cost. Tighter ones would reject good settings
	// for noise.
	latencySlack, timeSlack = 1.1, 1.05

	// defaultGrowth is how much larger the real input is assumed to be than the one that is tuned
	// on. More would cost programs with a small heap some of their gain.
	defaultGrowth = 10

	// serviceBudget limits the search of a service whose length no option sets. It leaves one
	// minute in ten for the last run and the tear-down.
	serviceBudget = 9 * time.Minute
)

// finishSearch completes the plan of a search: baselines, objective, bounds and budget.
func (d *Draft) finishSearch() error {
	p := &d.Plan
	if err := d.eachKnob(d.finishSearchKnob); err != nil {
		return err
	}
	// The cheapest container is of no use without the runtime's settings for it.
	onlyLimits := !slices.ContainsFunc(p.Knobs, func(k space.Knob) bool { return !trial.IsLimit(k.Name) })
	if len(p.Knobs) > 0 && onlyLimits && len(p.Automatic) == 0 {
		p.Automatic = slices.Clone(record.RuntimeKnobs)
	}
	if p.Objective.Metric == "" && d.hasLimitKnob() {
		p.Objective.Metric = trial.Cost
	}
	if err := d.finishObjective(); err != nil {
		return err
	}
	p.Growth = cmp.Or(p.Growth, defaultGrowth)
	d.boundSpeed()
	setLength := []string{"budget", "runs", "confirm", "repeats", "duration", "max-duration", "warmup-time", "load"}
	if p.Target.Service != nil && !slices.ContainsFunc(setLength, d.given) {
		p.Budget = serviceBudget
	}
	return nil
}

// finishSearchKnob gives k its baseline, and checks that a search can leave it unset if it must.
func (d *Draft) finishSearchKnob(k *space.Knob) error {
	switch unsetBaseline := d.hasUnsetBaseline(*k); {
	case trial.IsLimit(k.Name) && d.mayBeUnset(*k):
		return hint.With(fmt.Errorf("%s cannot be none in a search, which compares the cost of the limits", k.Name),
			"give the machine's whole size instead, or use 'gotune sweep'")
	case trial.IsLimit(k.Name):
		d.setLimitBaseline(k)
		return nil
	case unsetBaseline && d.inImage():
		return hint.With(fmt.Errorf("with --kube the baseline has the image's own %s", k.Name),
			"leave the baseline out, and list unset among the values")
	case unsetBaseline && len(k.Values) == 0 && d.Getenv(k.Name) != "":
		return errUnsetInRange
	case unsetBaseline:
		listBaseline(k)
	}
	return d.finishBaseline(k)
}

// setLimitBaseline sets the baseline of limits.cpus or limits.memory, and the plan's limit with it.
// It is the first that is given of: --baseline, --cpus or --memory, the file's baseline, the
// file's limit, and the knob's largest value.
func (d *Draft) setLimitBaseline(k *space.Knob) {
	limits := &d.Plan.Limits
	var limit string
	switch {
	case k.Name == trial.CPULimit && limits.CPUs > 0:
		limit = strconv.FormatFloat(limits.CPUs, 'f', -1, 64)
	case k.Name == trial.MemoryLimit && limits.Memory > 0:
		limit = space.FormatSize(limits.Memory)
	}
	option := strings.TrimPrefix(k.Name, "limits.")
	if d.origins[option].isFlag() && !d.origins["baseline"].isFlag() {
		k.Baseline = limit
	}
	k.Baseline = cmp.Or(k.Baseline, limit, trial.LargestLimit(*k))
	*limits = limits.Under(space.Settings{k.Name: k.Baseline})
}

// boundSpeed adds the default bound on latency or, where there is no latency, on real time.
func (d *Draft) boundSpeed() {
	p := &d.Plan
	metrics := p.Target.MetricNames()
	savesResources := !p.Objective.Maximize &&
		slices.Contains([]string{trial.CPU, trial.RSS, trial.Cost}, p.Objective.Metric)
	switch {
	case slices.Contains(metrics, trial.P99):
		if p.Target.Service != nil && p.Objective.Metric != trial.P99 &&
			!d.bounded(trial.P50, trial.P90, trial.P99, trial.P999) {
			p.Constraints = append(p.Constraints,
				trial.Constraint{Metric: trial.P99, Bound: latencySlack, Relative: true})
		}
	case savesResources && slices.Contains(metrics, trial.Time):
		if !d.bounded(trial.Time, trial.SecPerOp) && !p.Target.Defines(trial.Cost) {
			p.Constraints = append(p.Constraints,
				trial.Constraint{Metric: trial.Time, Bound: timeSlack, Relative: true, Default: true})
		}
	}
}
