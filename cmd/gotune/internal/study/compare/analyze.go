package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// notableOneOff is the share of a benchmark's time beyond which a one-off cost gets a warning.
const notableOneOff = 0.25

// Analyze returns what the runs of a comparison show so far.
func Analyze(e *record.Experiment) *record.Conclusion {
	return analyze(e, e.State() == record.Finished)
}

// analyze takes the last look if ended is set. Before that, intervals are as wide as at an early look.
func analyze(e *record.Experiment, ended bool) *record.Conclusion {
	plan := e.Plan.Comparison
	c := &record.Conclusion{Margin: margin(e.Plan), Cases: []record.CaseResult{}}
	var needed float64
	for i, each := range plan.Cases {
		if each.Only != "" {
			c.Cases = append(c.Cases, record.CaseResult{Name: e.Plan.CaseName(i), Only: each.Only, Verdict: record.Inconclusive})
			continue
		}
		h, level := newHistory(e, i), stats.EarlyLevel
		if ended && h.standing() != settled {
			level = stats.EndLevel(plan.Extensions)
		}
		r := h.judge(h.counted, level)
		hopeless := len(r.Failed) > 0 || r.Ratio != nil && h.gainsByFailing(r, asCost(*r.Ratio, e.Plan.Objective))
		if !hopeless && (r.Verdict == record.Inconclusive || r.Gate == record.Inconclusive) {
			needed += h.secondsNeeded(r)
		}
		if each.OneOff > notableOneOff && h.Plan.Objective.Metric == trial.SecPerOp {
			c.Warnings = append(c.Warnings, fmt.Sprintf("About %.0f%% of the time of %s is a cost that each run pays once, "+
				"which hides as much of any change. Its interval allows for that. Do such work before the loop.", 100*each.OneOff, r.Name))
		}
		c.Cases = append(c.Cases, r)
	}
	for i := range e.Runs {
		for _, text := range warningsOf(&e.Runs[i].Result) {
			if !slices.Contains(c.Warnings, text) {
				c.Warnings = append(c.Warnings, text)
			}
		}
	}
	if !math.IsInf(needed, 1) {
		c.Needed = time.Duration(min(needed, 1e9) * float64(time.Second))
	} else if plan.Layouts > 1 {
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"The %d code layouts differ too much for more time to tell. Compare again with more --layouts.", plan.Layouts))
	}
	c.Ratio, c.Metric = geoMean(c.Cases), metricOf(c.Cases, e.Plan.Objective)
	c.Verdict, c.Method = overall(c, e.Plan.Objective), method(e, c)
	return c
}

// metricOf names what the cases' ratios are of.
func metricOf(cases []record.CaseResult, objective trial.Objective) string {
	var names []string
	for _, c := range cases {
		if c.Ratio != nil && !slices.Contains(names, c.Metrics[0].Name) {
			names = append(names, c.Metrics[0].Name)
		}
	}
	return cmp.Or(strings.Join(names, " or "), objective.Metric)
}

// geoMean averages the ends of the intervals too. Those all hold at once, so the result does.
func geoMean(cases []record.CaseResult) *stats.Interval {
	var estimates, lows, highs []float64
	for _, c := range cases {
		if r := c.Ratio; r != nil {
			estimates, lows, highs = append(estimates, r.Estimate), append(lows, r.Low), append(highs, r.High)
		}
	}
	if estimates == nil {
		return nil
	}
	return &stats.Interval{Estimate: stats.GeoMean(estimates), Low: stats.GeoMean(lows), High: stats.GeoMean(highs)}
}

// overall returns the verdict on all cases. One that is slower decides it. One that is faster does so
// only if the doubt about the others cannot outweigh it.
func overall(c *record.Conclusion, objective trial.Objective) record.Verdict {
	cases := slices.DeleteFunc(slices.Clone(c.Cases), func(r record.CaseResult) bool { return r.Only != "" })
	has := func(v record.Verdict) bool {
		return slices.ContainsFunc(cases, func(r record.CaseResult) bool { return r.Verdict == v })
	}
	switch {
	case has(record.Slower):
		return record.Slower
	case len(cases) == 0 || slices.ContainsFunc(cases, func(r record.CaseResult) bool { return r.Ratio == nil }):
		return record.Inconclusive
	case has(record.Faster) && (!has(record.Inconclusive) || asCost(*c.Ratio, objective).High < 1):
		return record.Faster
	case has(record.Inconclusive):
		return record.Inconclusive
	}
	return record.Same
}

// secondsNeeded returns the further time that would settle a case four times in five, if it lies where
// it seems to. That is infinite if its layouts differ too much.
func (h *history) secondsNeeded(r record.CaseResult) float64 {
	each := h.pairTime(h.pairing).Seconds()
	if r.Ratio == nil {
		return max(usualPairs*each, (usualTime/2).Seconds()/float64(compared(h.Plan)))
	}
	// The interval must come clear of no change, or else lie within the margin.
	change, margin := asCost(*r.Ratio, h.Plan.Objective).Estimate, margin(h.Plan)
	away := max(distance(change), margin-distance(change))
	if r.Gate == record.Inconclusive {
		away = min(away, max(math.Abs(change-1-h.Plan.Comparison.Gate.Margin), margin/2))
	}
	level := stats.EndLevel(h.Plan.Comparison.Extensions+1) / float64(compared(h.Plan))
	times := h.grouped(h.counted, h.Plan.Objective.Metric).TimesFor(away*h.undiluted(), level, h.groupsAtMost())
	return max(times-1, 0.5) * h.allSpent().Seconds()
}

// warningsOf returns what a reader must know of one run.
func warningsOf(r *trial.Result) []string {
	const largeHeap = 64 * space.MiB // collecting a smaller one now and then costs next to nothing
	if r.Window.Short(trial.SteadyCycles) && r.PeakRSS > largeHeap {
		return append(slices.Clip(r.Warnings),
			"A window holds too few garbage collections to show their cost, so a change in allocation may go unseen. Raise --duration.")
	}
	return r.Warnings
}
