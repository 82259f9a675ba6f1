package study

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// MaxRuns bounds each count in a plan, such as the runs of a search or the pairs of a confirmation.
const MaxRuns = 10000

// ValidatePlan finds what is wrong with the parts of a plan that every study has.
func ValidatePlan(p record.Plan) error {
	if err := p.Knobs.Validate(); err != nil {
		return err
	}
	counts := []int{p.Runs, p.Confirm, p.Warmup, p.BaselineRuns, p.Repeats}
	for i, name := range []string{"runs", "confirmation pairs", "warm-ups", "baseline runs", "repeats"} {
		if counts[i] < 0 || counts[i] > MaxRuns {
			return hint.With(fmt.Errorf("%d %s are out of range", counts[i], name), "give a number up to %d", MaxRuns)
		}
	}
	for _, k := range p.Knobs {
		if p.Target.HasPlaceholder(k.Name) && k.Baseline == "" {
			return hint.With(fmt.Errorf("the baseline has no value to put in {%s}", k.Name), "give one with --baseline %s=VALUE", k.Name)
		}
	}
	for _, c := range p.Constraints {
		if c.Metric == trial.RSS && c.Bound <= 0 {
			return hint.With(errors.New("no program runs in no memory"), "give a size, as in --require 'rss<=512MiB'")
		}
	}
	return validateMetrics(p)
}

// validateMetrics checks that every metric in use is one that the target can have.
func validateMetrics(p record.Plan) error {
	for i, m := range p.Target.Metrics {
		if (trial.Target{Metrics: p.Target.Metrics[:i]}).Defines(m.Name) {
			return hint.With(fmt.Errorf("the metric %s is defined twice", m.Name), "give each --metric a name of its own")
		}
	}
	known := p.Target.MetricNames()
	if p.Limits.Prices != (trial.Prices{}) {
		known = append(known, trial.Cost)
	}
	if p.Target.Benchmark != nil {
		return nil // a benchmark can report any unit, and its first run tells which
	}
	for _, name := range p.Metrics() {
		if !slices.Contains(known, name) {
			return UnknownMetric(name, known)
		}
	}
	return nil
}

// UnknownMetric returns the error for a metric that is not among the known ones.
func UnknownMetric(name string, known []string) error {
	return hint.With(hint.Unknown("metric", name, slices.Compact(slices.Sorted(slices.Values(known)))), "or define it with --metric '%s=REGEX'", name)
}
