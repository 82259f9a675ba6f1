package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// smallGain is the gain that nobody would want more runs for. An interval that stays below it means no gain.
	smallGain = 0.02
	// largeGain is the gain that must be ruled out before a candidate that looks no better is given up. While the
	// interval reaches it, the runs have been too few to say anything.
	largeGain = 0.1
	// usualGain is what an inconclusive verdict plans for, when the runs suggest no gain of their own.
	usualGain = 0.05
	// clearWin is the part of its estimate that a gain must be proved to reach for confirmation to stop early. Less
	// saves a few pairs, and gives answers like "between 2% and 46%".
	clearWin = 1.0 / 3
	// confirmSlack is the share of a bound that confirmation's runs may add to a candidate's predicted memory. The highest of many peaks lies
	// some way above the highest of a few.
	confirmSlack = 0.15
	// leastProspect is the chance of proving a gain below which confirmation gives up.
	leastProspect = 0.1
)

// A look is a planned moment for a verdict.
type look struct {
	stats.Look
	planned int
	last    bool
}

// rejects ends confirmation if one run has been enough to rule the candidate out.
func (c *confirmation) rejects(runs []record.Run) bool {
	reason := c.fault(runs)
	if reason != "" {
		c.reject(c.outcome, reason)
	}
	return reason != ""
}

// fault says how one of the runs rules the candidate out, or returns "".
func (c *confirmation) fault(runs []record.Run) string {
	baseline, candidate := record.Sides(runs)
	reason := c.hardBreach(candidate, c.bounds())
	byChance := countInvalid(candidate) <= countInvalid(baseline)+mostInvalid && countInvalid(candidate) < max(len(candidate), 2)
	for _, r := range candidate {
		if reason == "" && r.Result.Status != trial.OK && (!isInvalid(r) || !byChance) {
			reason = "failed (" + r.Result.Reason + ")"
		}
	}
	if reason == "" && len(candidate) > 0 {
		reason = c.outgrown(candidate[0].Settings, slices.Concat(c.evidence, runs), confirmSlack)
	}
	return reason
}

func (c *confirmation) reject(o *record.Outcome, reason string) {
	reject(o, reason)
	c.warn("rejected", "In confirmation the candidate %s, so it is not recommended.", reason)
}

// reject sets the verdict for a candidate that does not hold.
func reject(o *record.Outcome, reason string) {
	o.Verdict, o.Rejected = record.NoGain, reason
	if o.Broken != "" {
		o.Verdict = record.Infeasible
	}
}

// judge gives the verdict that the runs support at a look, and reports whether that is final. It leaves the
// outcome alone if not, so that an interrupted experiment shows no interval that was not planned for.
func (c *confirmation) judge(runs []record.Run, at look) bool {
	verdict := *c.outcome
	if !c.weigh(runs, at, &verdict) && !at.last {
		return false
	}
	*c.outcome = verdict
	return true
}

// weigh sets the verdict that would stand if no more runs came, and reports whether more could not change it.
func (c *confirmation) weigh(runs []record.Run, at look, o *record.Outcome) (settled bool) {
	baseline, candidate := record.Pairs(runs)
	allBaseline, allCandidate := record.Sides(runs)
	objective := c.Plan.Objective
	compared := c.compare(runs)
	paired := compared.Paired
	if len(baseline) >= 2 {
		ratio := compared.RatioWithoutPenalty(at.Level) // the candidate's own stalls are weighed once the pairs have ended
		o.Ratio, o.Level, o.Absolute = &ratio, at.Level, c.AbsoluteChange()
	}
	if lost := len(allBaseline) - len(baseline); lost > 0 && at.last && overloaded(allBaseline) == "" {
		c.warn("lost pairs", "%d confirmation pairs are left out, since the baseline failed or a sample was invalid.", lost)
	}

	limits := c.weighConstraints(baseline, candidate, allCandidate, at.Level)
	killed := c.baselineFailure(allBaseline)
	if len(baseline) > 0 || killed != "" {
		o.Broken = cmp.Or(killed, limits.baselineBreach)
	}
	if limits.candidateBreach != "" {
		if limits.clearlyBroken || at.last {
			c.reject(o, limits.candidateBreach)
		}
		return limits.clearlyBroken
	}

	gain := gainOf(o.Ratio, objective.Maximize)
	switch {
	case killed != "":
		o.Verdict, settled = record.Rescued, at.Pairs >= rescuePairs
	case limits.rescues:
		o.Verdict, settled = record.Rescued, true
	case gain.Low > 0 && gain.Estimate >= search.Tie:
		o.Verdict, settled = record.Improved, gain.Low >= clearWin*gain.Estimate
	case o.Broken == "" && gain.High < smallGain:
		o.Verdict = record.NoGain
		return true
	case o.Broken == "" && gain.Estimate < search.Tie && gain.High < largeGain:
		o.Verdict = record.NoGain
		return futile(paired, gain, at, objective.Maximize)
	default:
		o.Verdict, o.PairsNeeded = record.Inconclusive, c.pairsNeeded(paired, gain, len(baseline), at)
		return o.Broken == "" && futile(paired, gain, at, objective.Maximize)
	}
	if at.last {
		c.warnOfDoubts(limits)
	}
	return settled && len(limits.doubtful) == 0
}

// baselineFailure says how the baseline plainly fails, in its first runs or in these fresh ones, or returns "".
func (c *confirmation) baselineFailure(fresh []record.Run) string {
	failure := c.hardBreach(slices.Concat(fresh, c.base.runs), c.baselineCaps())
	if failure == "" && len(fresh) >= 2 {
		return overloaded(fresh)
	}
	return failure
}

func (c *confirmation) warnOfDoubts(limits compliance) {
	for _, bound := range limits.doubtful {
		c.warn("doubt "+bound.Metric, "The candidate meets %s on average, but by less than the noise; more pairs (--confirm) would tell.", bound)
	}
}

// futile reports whether the pairs that are left are too unlikely to prove a gain to be worth the wait. Giving up can
// lose a small gain, but never makes a false one.
func futile(paired stats.Paired, gain stats.Interval, at look, maximize bool) bool {
	return 3*at.Pairs >= at.planned && gain.High < largeGain && paired.PredictivePower(at.planned, maximize) < leastProspect
}

// gainOf returns a ratio as the share gained, for which more is better. With no ratio, anything is possible.
func gainOf(ratio *stats.Interval, maximize bool) stats.Interval {
	switch {
	case ratio == nil:
		return stats.Interval{Low: math.Inf(-1), High: math.Inf(1)}
	case maximize:
		return stats.Interval{Estimate: ratio.Estimate - 1, Low: ratio.Low - 1, High: ratio.High - 1}
	}
	return stats.Interval{Estimate: 1 - ratio.Estimate, Low: 1 - ratio.High, High: 1 - ratio.Low}
}

// pairsNeeded returns how many pairs a new confirmation would need, which is always more than this one was allowed.
func (c *confirmation) pairsNeeded(paired stats.Paired, gain stats.Interval, pairs int, at look) int {
	deviation := math.Sqrt2 * stats.RelativeStdDev(record.Values(c.base.runs, c.Plan.Objective.Metric))
	if pairs >= 2 {
		deviation = paired.Deviation()
	}
	if gain.Estimate < search.Tie {
		gain.Estimate = usualGain
	}
	return max(stats.PairsFor(deviation, gain.Estimate, stats.Alpha), at.planned+(at.planned+3)/4*2, 6)
}

// A compliance is how the two sides of a confirmation meet the constraints that hold on average.
type compliance struct {
	baselineBreach, candidateBreach string
	// clearlyBroken says that noise cannot explain the candidate's breach.
	clearlyBroken bool
	// rescues says that the candidate is shown to be better than the baseline in a metric that the baseline fails on.
	rescues bool
	// doubtful holds the constraints that the candidate meets by less than the noise.
	doubtful []trial.Constraint
}

func (c *confirmation) weighConstraints(baseline, candidate, allCandidate []record.Run, level float64) compliance {
	var st compliance
	for _, bound := range c.constraints() {
		before, after := record.Values(baseline, bound.Metric), record.Values(candidate, bound.Metric)
		if bound.PerRun() || bound.Relative && len(before) == 0 {
			continue
		}
		// A relative constraint bounds the ratio within pairs, and an absolute one the candidate's own mean.
		value, shown := stats.GeoMeanInterval(record.Values(allCandidate, bound.Metric), level), c.Unit(bound.Metric).Format
		if bound.Relative {
			value, shown = stats.Pair(before, after).Ratio(level), func(v float64) string { return fmt.Sprintf("%.2fx", v) }
		}
		switch low, high := bound.Holds(value.Low), bound.Holds(value.High); {
		case withinErrorNoise(bound, value, before):
		case !bound.Holds(value.Estimate):
			st.candidateBreach = fmt.Sprintf("breaks %s with %s", bound, shown(value.Estimate))
			st.clearlyBroken = st.clearlyBroken || !low && !high
		case !low || !high:
			st.doubtful = append(st.doubtful, bound)
		}
		if absolute := bound.Absolute(stats.GeoMean(before)); len(before) > 0 && !absolute.Holds(stats.GeoMean(before)) {
			st.baselineBreach = c.describeBreach(bound, stats.GeoMean(before))
			ratio := stats.Pair(before, after).Ratio(level)
			st.rescues = st.rescues || gainOf(&ratio, bound.AtLeast).Low > 0
		}
	}
	return st
}
