package report

import (
	"fmt"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// pairs shows the confirmation: each pair's two runs, and their ratios against the interval.
func (v *tuneView) pairs() *Section {
	runs := v.Confirmation()
	if len(runs) == 0 {
		return nil
	}
	s := &Section{ID: "pairs", Title: "Confirmation", Wide: true}
	sides := chart.Plot{Title: "Both runs of each pair"}
	first, count := runs[0].Pair, 1
	for _, r := range runs {
		point := chart.Point{X: float64(r.Pair - first + 1), Y: r.Result.Metrics[v.metric], Style: chart.Baseline, Tooltip: v.tooltip(r)}
		count = max(count, r.Pair-first+1)
		switch {
		case r.Result.Status != trial.OK:
			point.Y, point.Style = worstEdge(v.Plan.Objective.Maximize), chart.Failed
		case r.Candidate:
			point.Style = chart.Candidate
			fallthrough
		default:
			point.Tooltip += ": " + v.unit.Format(point.Y)
		}
		sides.Points = append(sides.Points, point)
	}
	_, values := coordinates(sides.Points)
	sides.X, sides.Y, sides.Legend = chart.Count("pair", count), chart.Numeric(v.axisTitle(v.metric), v.unit, values), legend(sides.Points)

	changes := chart.Plot{Title: "The change within each pair", X: sides.X, Rules: []chart.Rule{{At: 1, Style: chart.Guide, Label: "no change"}}}
	before, after := record.Pairs(runs)
	s.Table = [][]string{{"pair", "baseline", "candidate", "change"}}
	won := 0
	for i := range before {
		x, b, c := float64(before[i].Pair-first+1), before[i].Result.Metrics[v.metric], after[i].Result.Metrics[v.metric]
		if v.better(c, b) {
			won++
		}
		sides.Lines = append(sides.Lines, chart.Line{Points: [][2]float64{{x, b}, {x, c}}, Style: chart.Guide})
		row := append([]string{strconv.Itoa(before[i].Pair)}, append(v.unit.Align(b, c), "")...)
		row[3] = changeBetween(b, c, v.unit).String()
		if b > 0 && !v.report.Change().absolute {
			changes.Points = append(changes.Points, chart.Point{X: x, Y: c / b, Style: chart.Candidate, Tooltip: fmt.Sprintf("Pair %s: %s to %s, %s", row[0], row[1], row[2], row[3])})
		}
		s.Table = append(s.Table, row)
	}
	s.Plots = []chart.Plot{sides}
	if len(before) == 0 {
		_, alone := record.Sides(runs)
		s.Table, s.Finding = nil, fmt.Sprintf("The candidate finished %d of its %s. No run of the baseline pairs with them.",
			len(record.Values(alone, v.metric)), Count(len(alone), "fresh run"))
		return s
	}

	_, ratios := coordinates(changes.Points)
	s.Finding = fmt.Sprintf("The candidate was better in %d of %s.", won, Count(len(before), "pair"))
	s.Caption = "Each pair is two fresh runs, one straight after the other in random order, so that a machine that speeds up or slows down affects both. Only these runs decide the verdict."
	if ratio := v.outcome.Ratio; ratio != nil {
		s.Finding += fmt.Sprintf(" Over all pairs it changes %s %s (95%% interval %s).", v.metric, v.report.Change().phrase(), v.report.Interval())
		changes.Bands = []chart.Band{{Low: ratio.Low, High: ratio.High}}
		changes.Rules = append(changes.Rules, chart.Rule{At: ratio.Estimate, Style: chart.Trend})
		changes.Legend = []chart.LegendItem{{Style: chart.Trend, Shape: "line", Label: "estimate"}, {Shape: "band", Label: "95% interval"}}
		ratios = append(ratios, ratio.Low, ratio.High)
	} else if v.State() != record.Finished {
		s.Finding += " That is no verdict yet: the test draws its interval only where it planned to."
	}
	if v.outcome.Rejected != "" {
		s.Finding += " It is not recommended, because it " + v.outcome.Rejected + "."
	}
	if len(changes.Points) > 0 {
		changes.Y = chart.Change("candidate against baseline", ratios)
		s.Plots = append(s.Plots, changes)
	}
	return s
}
