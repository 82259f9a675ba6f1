package compare

import (
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const defaultMargin = 0.02

// Analyze returns what the runs of a comparison show so far.
func Analyze(e *record.Experiment) *record.Conclusion {
	c := &record.Conclusion{Verdict: record.Inconclusive, Margin: defaultMargin, Cases: []record.CaseResult{}}
	var ratios []stats.Interval
	count := map[record.Verdict]int{}
	for i := range e.Plan.Comparison.Cases {
		r := analyzeCase(e, i)
		if c.Cases = append(c.Cases, r); r.Only == "" {
			count[r.Verdict]++
		}
		if r.Ratio != nil {
			ratios = append(ratios, *r.Ratio)
		}
	}
	if len(ratios) > 0 {
		var estimates, lows, highs []float64
		for _, r := range ratios {
			estimates, lows, highs = append(estimates, r.Estimate), append(lows, r.Low), append(highs, r.High)
		}
		c.Ratio = &stats.Interval{Estimate: stats.GeoMean(estimates), Low: stats.GeoMean(lows), High: stats.GeoMean(highs)}
	}
	for _, v := range []record.Verdict{record.Slower, record.Inconclusive, record.Faster, record.Same} {
		if count[v] > 0 {
			c.Verdict = v
			break
		}
	}
	return c
}

func analyzeCase(e *record.Experiment, index int) record.CaseResult {
	plan, objective := e.Plan.Comparison, e.Plan.Objective
	result := record.CaseResult{Name: plan.Cases[index].Name, Only: plan.Cases[index].Only, Verdict: record.Inconclusive}
	runs := slices.DeleteFunc(e.Stage(record.Paired), func(r record.Run) bool { return r.Case != index })
	for _, r := range runs {
		if !r.Succeeded() && !slices.Contains(result.Failed, r.Side()) {
			result.Failed = append(result.Failed, r.Side())
		}
	}
	before, after := e.PairsOf(index)
	if result.Pairs = len(before); result.Pairs < 2 || len(result.Failed) > 0 {
		return result
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(before[0].Result.Metrics)), func(name string) bool { return name == objective.Metric })
	for _, name := range append([]string{objective.Metric}, others...) {
		if x, y := record.Values(before, name), record.Values(after, name); len(x) == len(y) && len(x) > 1 {
			ratio := stats.Pair(x, y).Ratio(stats.Alpha / float64(len(plan.Cases)))
			result.Metrics = append(result.Metrics, record.MetricChange{Name: name, Unit: e.Unit(name), Old: stats.GeoMean(x), New: stats.GeoMean(y), Ratio: &ratio})
		}
	}
	if len(result.Metrics) == 0 {
		return result
	}
	result.Ratio = result.Metrics[0].Ratio
	low, high := result.Ratio.Low, result.Ratio.High
	if objective.Maximize {
		low, high = 1/high, 1/low
	}
	switch {
	case low > 1:
		result.Verdict = record.Slower
	case high < 1:
		result.Verdict = record.Faster
	case low >= 1-defaultMargin && high <= 1+defaultMargin:
		result.Verdict = record.Same
	}
	switch g := plan.Gate; {
	case g == nil:
	case low > 1+g.Margin:
		result.Gate = record.Slower
	case high <= 1+g.Margin:
		result.Gate = record.Passed
	default:
		result.Gate = record.Inconclusive
	}
	return result
}
