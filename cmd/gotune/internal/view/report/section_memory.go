package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// sameMemory is the ratio of two peaks of RSS below which they count as the same.
const sameMemory = 1.1

// memory plots each setting's objective against its peak RSS, with the frontier and the limits.
func (v *tuneView) memory() *Section {
	metric, better := v.metric, v.better
	if metric == trial.RSS { // plot what saving memory costs in another metric
		names := metricNames(v.Experiment, v.searched)
		metric = trial.Time
		if len(names) > 1 && !slices.Contains(names, metric) {
			metric = names[1]
		}
		better = func(a, b float64) bool { return a < b }
	}
	unit := v.Unit(metric)
	plot := chart.Plot{Title: metric + " against peak RSS, for each setting"}
	type dot struct {
		rss, value      float64
		name, objection string
	}
	var working []dot
	among := ""
	for _, g := range record.Groups(v.searched) {
		point := chart.Point{Style: v.style(g.Runs...), Y: worstEdge(better(1, 0))}
		for _, r := range g.Runs {
			point.X = max(point.X, r.Result.Metrics[trial.RSS])
		}
		name, peak := v.name(g.Settings), space.Bytes.Format(point.X)
		switch values := record.Values(g.Runs, metric); {
		case point.X <= 0, len(values) == 0 && g.Failed() == 0: // a run that was cut short never reached its peak
			continue
		case point.Style == chart.Failed:
			if len(values) > 0 {
				among = " from a setting that never failed"
			}
			point.Tooltip = fmt.Sprintf("%s: failed in %d of %s, peak RSS %s", name, g.Failed(), Count(len(g.Runs), "run"), peak)
		case len(values) == 0:
			continue
		default:
			point.Y = stats.GeoMean(values)
			point.Tooltip = fmt.Sprintf("%s: %s %s, peak RSS %s, %s", name, metric, unit.Format(point.Y), peak, Count(len(g.Runs), "run"))
			working = append(working, dot{point.X, point.Y, name, v.objection(v.find(g.Settings))})
		}
		plot.Points = append(plot.Points, point)
	}
	if len(working) == 0 {
		return nil
	}

	s := &Section{
		ID: "memory", Title: "What memory buys", Table: [][]string{{"best for its memory", "peak rss", metric, "note"}},
		Caption: "A dot is one setting in the search. The line follows the best result for each amount of memory; a dot from one run may lie on it by luck.",
	}
	slices.SortStableFunc(working, func(a, b dot) int { return cmp.Compare(a.rss, b.rss) })
	frontier, best := chart.Line{Style: chart.Trend}, working[0]
	for i, next := range working {
		if i == 0 || better(next.value, best.value) {
			frontier.Points = append(frontier.Points, [2]float64{next.rss, best.value}, [2]float64{next.rss, next.value})
			s.Table = append(s.Table, []string{next.name, space.Bytes.Format(next.rss), unit.Format(next.value), next.objection})
			best = next
		}
	}
	frontier.Points = append(frontier.Points, [2]float64{working[len(working)-1].rss, best.value})
	s.Finding = fmt.Sprintf("The best %s seen in the search%s, %s, took %s.", metric, among, unit.Format(best.value), space.Bytes.Format(best.rss))
	if best.objection != "" {
		s.Finding += fmt.Sprintf(" That was with %s, which %s.", best.name, best.objection)
	} else if !v.outcome.Verdict.Recommends() && best.name != Describe(nil) {
		s.Finding += " That is no confirmed gain."
	}
	if least := working[0]; working[len(working)-1].rss < sameMemory*least.rss {
		s.Finding += " Every setting took about as much, so memory does not explain their differences."
	} else if least != best {
		s.Finding += fmt.Sprintf(" With the least memory, %s, it was %s.", space.Bytes.Format(least.rss), unit.Format(least.value))
	}

	xs, ys := coordinates(plot.Points)
	for _, c := range v.bounds {
		if c.PerRun() {
			plot.Rules = append(plot.Rules, chart.Rule{At: c.Bound, Vertical: true, Style: chart.Limit, Label: "allowed: " + space.Bytes.Format(c.Bound)})
			xs = append(xs, c.Bound)
		}
	}
	// A machine's own limit far above all that was allowed would only squeeze the dots together.
	if _, limit := v.Limits(); limit > 0 && (limit == v.Plan.Limits.Memory || float64(limit) < 2*slices.Max(xs)) {
		plot.Rules = append(plot.Rules, chart.Rule{At: float64(limit), Vertical: true, Style: chart.Limit, Label: "limit: " + space.Bytes.Format(float64(limit))})
		xs = append(xs, float64(limit))
	}
	plot.X, plot.Y = chart.Numeric("peak RSS", space.Bytes, xs), chart.Numeric(v.axisTitle(metric), unit, ys)
	plot.Lines = []chart.Line{frontier}
	plot.Legend = append(legend(plot.Points), chart.LegendItem{Style: chart.Trend, Shape: "line", Label: "best for its memory"})
	s.Plots = []chart.Plot{plot}
	return s
}
