package report

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// mostRepeats is the most pairs or rounds that a report asks for. Few would wait for more, and so
// large a number comes from a difference too small to plan by.
const mostRepeats = 200

// Describe formats the settings that differ from the baseline, as in "GOGC=400 GOMAXPROCS=2".
func Describe(changes space.Settings) string {
	if len(changes) == 0 {
		return "the baseline"
	}
	return changes.Line()
}

// FailureText says why a run gave no result.
func FailureText(r trial.Result) string {
	if r.Status == trial.Outrun {
		return "cut short: " + r.Reason
	}
	return "failed: " + r.Reason
}

// Percent writes a ratio as a signed change, such as -29%. Small ones get a decimal.
func Percent(ratio float64) string {
	change := 100 * (ratio - 1)
	if math.Abs(change) < 9.95 {
		return space.Signed(change) + "%"
	}
	return fmt.Sprintf("%+.0f%%", change)
}

// Range formats a ratio's interval, as in "-33% to -25%".
func Range(ratio stats.Interval) string { return Percent(ratio.Low) + " to " + Percent(ratio.High) }

func summarize(e *record.Experiment, o *record.Outcome) string {
	candidate, metric := Describe(o.Candidate), e.Plan.Objective.Metric
	pairs, _ := record.Pairs(e.Confirmation())
	_, held := record.Sides(e.Confirmation())
	effect := ""
	if o.Ratio != nil {
		change, interval := confirmedChange(e, o)
		effect = fmt.Sprintf("changes %s %s (95%% interval %s, from %d fresh pairs)", metric, change.phrase(), interval, len(pairs))
		if n := e.Plan.Inputs(); n > 1 {
			effect = fmt.Sprintf("changes %s %s on the geometric mean of %d inputs (95%% interval %s, from %d fresh pairs)", metric, change.phrase(), n, interval, len(pairs))
		}
	}
	keep := "Keep the defaults"
	if len(o.Space.Baseline()) > 0 {
		keep = "Keep your settings"
	}
	broken := ""
	if o.Broken != "" {
		broken = " The baseline " + o.Broken + "."
	}

	switch {
	case o.Verdict == record.Improved:
		return fmt.Sprintf("Improved: %s %s.", candidate, effect)
	case o.Verdict == record.Rescued && effect != "":
		return fmt.Sprintf("Rescued: the baseline %s. %s keeps within the limits, and %s.", o.Broken, candidate, effect)
	case o.Verdict == record.Rescued:
		return fmt.Sprintf("Rescued: the baseline %s. %s kept within the limits in all %d fresh runs.", o.Broken, candidate, len(held))
	case o.Verdict == record.Infeasible && o.Rejected != "":
		return fmt.Sprintf("Infeasible: the baseline %s, and in fresh runs the best candidate, %s, %s.", o.Broken, candidate, o.Rejected)
	case o.Verdict == record.Infeasible:
		return fmt.Sprintf("Infeasible: the baseline %s, and no setting tried keeps within the limits. Loosen the limit, or search more widely.", o.Broken)
	case o.Verdict == record.NoGain && o.Rejected != "":
		return fmt.Sprintf("%s: in fresh runs the best candidate, %s, %s.", keep, candidate, o.Rejected)
	case o.Verdict == record.NoGain && effect != "":
		return fmt.Sprintf("%s: the best candidate, %s, %s.", keep, candidate, effect)
	case o.Verdict == record.NoGain:
		return fmt.Sprintf("%s: in %s, nothing within the constraints looked more than 1%% better.", keep, Count(len(e.Runs), "run"))
	case o.Verdict == record.Inconclusive && o.PairsNeeded == 0:
		return summarizeOutOfBudget(e, o, effect) + broken
	case o.Verdict == record.Inconclusive:
		if effect == "" {
			effect = "has too few pairs for an interval"
		}
		if o.PairsNeeded > mostRepeats {
			return fmt.Sprintf("Inconclusive: %s %s. The difference is too small to prove against this much noise.%s", candidate, effect, broken)
		}
		return fmt.Sprintf("Inconclusive: %s %s. About %d pairs (%d runs) would tell: --confirm %d.%s",
			candidate, effect, o.PairsNeeded, 2*o.PairsNeeded, o.PairsNeeded, broken)
	}
	return summarizeUnconfirmed(e, o) + broken
}

// summarizeOutOfBudget describes a search that ran out of budget before it proved a gain.
func summarizeOutOfBudget(e *record.Experiment, o *record.Outcome, effect string) string {
	text := fmt.Sprintf("Inconclusive: the budget ended the search after %d of its %d runs", e.SearchRuns(), e.Plan.Runs)
	switch {
	case len(e.Stage(record.Search)) == 0:
		return text + ", before any setting was tried."
	case o.Rejected != "" || effect != "":
		return fmt.Sprintf("%s, and its best candidate so far, %s, %s.", text, Describe(o.Candidate), cmp.Or(o.Rejected, effect))
	}
	return text + ", before it had found anything better."
}

// Notes returns sentences on what the candidate does to the collector, on memory, and on what more would buy.
func (r *Report) Notes() []string { return r.notes }

func describeCollector(c Collector) []string {
	before, after := c.Baseline, c.Candidate
	if before == nil || after == nil || math.Round(before.Cycles) == math.Round(after.Cycles) {
		return nil
	}
	return []string{fmt.Sprintf("Garbage collections go from %.0f a run to %.0f, and their share of the time from about %.0f%% to %.0f%%.",
		before.Cycles, after.Cycles, 100*before.Share, 100*after.Share)}
}

// describeCPUSaving suggests --minimize cpu if the candidate was not shown to be faster, but clearly used less CPU
// time. That happens when the collector runs on processors that would otherwise be idle.
func describeCPUSaving(e *record.Experiment, o *record.Outcome) []string {
	const worthMention = 0.05
	if metric := e.Plan.Objective.Metric; o.Ratio == nil || o.Verdict.Recommends() || o.Rejected != "" || metric != trial.Time && metric != trial.SecPerOp {
		return nil
	}
	baseline, candidate := record.Pairs(e.Confirmation())
	before, after := record.Values(baseline, trial.CPU), record.Values(candidate, trial.CPU)
	if len(before) < 2 || len(before) != len(after) {
		return nil
	}
	ratio := stats.Pair(before, after).Ratio(o.Level)
	if ratio.High > 1-worthMention {
		return nil
	}
	return []string{fmt.Sprintf("In the same pairs cpu changed by %s. If that is what you pay for, tune again with --minimize cpu.", Percent(ratio.Estimate))}
}
