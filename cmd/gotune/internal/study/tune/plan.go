package tune

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
)

const (
	// DefaultConfirm is the most confirmation pairs unless the user says otherwise. At 10% noise they show a gain
	// of 8% four times in five.
	DefaultConfirm = 30
	// MaxRuns bounds the runs of a search, and the pairs of a confirmation.
	MaxRuns = 10000
	// usualBaselineRuns is the fewest that show both the noise and a slow first run.
	usualBaselineRuns = 3
)

func defaultRuns(knobs int) int { return max(20, 10*knobs) }

// DefaultRuns returns the most runs before confirmation, for a plan with that many knobs that does not say.
// Repeats get more runs, though not in proportion: the search needs none of its own then.
func DefaultRuns(p record.Plan, knobs int) int {
	runs := defaultRuns(knobs)
	if p.Kube != nil {
		runs = max(runs, fleetRounds*p.Kube.Parallel)
	}
	return min(runs*max((p.Repeats+1)/2, 1)+max(p.BaselineRuns, p.Repeats), MaxRuns)
}

// baselineRuns returns how many runs the baseline gets out of the plan's.
func baselineRuns(p record.Plan) int {
	return max(min(usualBaselineRuns, (p.Runs-p.Warmup)/3), p.BaselineRuns, p.Repeats, 1)
}

// Validate finds what is wrong with a plan before anything is built or run. Its errors are usage errors.
func Validate(p record.Plan) error { return hint.Usage(validate(p)) }

func validate(p record.Plan) error {
	if err := p.Knobs.Validate(); err != nil {
		return err
	}
	if _, err := search.New(p.Search, search.Problem{}); err != nil {
		return err
	}
	counts := []int{p.Runs, p.Confirm, p.Warmup, p.BaselineRuns, p.Repeats}
	for i, name := range []string{"runs", "confirmation pairs", "warm-ups", "baseline runs", "repeats"} {
		if counts[i] < 0 || counts[i] > MaxRuns {
			return hint.With(fmt.Errorf("%d %s are out of range", counts[i], name), "give a number up to %d", MaxRuns)
		}
	}
	if p.Runs == 0 {
		p.Runs = DefaultRuns(p, len(p.Knobs))
	}
	if least := p.Warmup + baselineRuns(p) + max(p.Repeats, 1); p.Runs < least {
		return hint.With(fmt.Errorf("a limit of %d on the runs leaves none for the search, since warm-ups and the baseline count too", p.Runs),
			"use --runs %d or more", least+defaultRuns(len(p.Knobs))/2)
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
			return unknownMetric(name, known)
		}
	}
	return nil
}

func unknownMetric(name string, known []string) error {
	return hint.With(hint.Unknown("metric", name, slices.Compact(slices.Sorted(slices.Values(known)))), "or define it with --metric '%s=REGEX'", name)
}
