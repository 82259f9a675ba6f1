package report

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// maxPlottedCases keeps the page of a large comparison readable.
const maxPlottedCases = 6

// versusSections returns a comparison's further tables, and the pairs of the cases that matter most.
func versusSections(e *record.Experiment, r *Report) (sections []Section) {
	for i, t := range r.tables {
		if i > 0 {
			sections = append(sections, Section{ID: fmt.Sprint("table", i), Title: t.Title, Table: t.Rows, Wide: true})
		}
	}
	v := newVersusView(e, r.Versus.Conclusion)
	pairs := Section{
		ID: "pairs", Title: "The change within each pair", Wide: true,
		Caption: "Each pair is one run of each side, made together so that a machine that speeds up or slows down affects both.",
	}
	for _, c := range v.compared() {
		if plot := v.pairPlot(c); len(plot.Points) > 0 && len(pairs.Plots) < maxPlottedCases {
			pairs.Plots = append(pairs.Plots, plot)
		}
	}
	if len(pairs.Plots) > 0 {
		sections = append(sections, pairs)
	}
	return sections
}

func (v versusView) pairPlot(c record.CaseResult) chart.Plot {
	index := slices.IndexFunc(v.found.Cases, func(each record.CaseResult) bool { return each.Name == c.Name })
	metric := v.metric(c)
	unit := v.Unit(metric)
	plot := chart.Plot{Title: c.Name, Rules: []chart.Rule{{At: 1, Style: chart.Guide, Label: "no change"}}}
	before, after := v.PairsOf(index)
	for i := range before {
		if x, y := before[i].Result.Metrics[metric], after[i].Result.Metrics[metric]; x > 0 && y > 0 {
			values := unit.Align(x, y)
			plot.Points = append(plot.Points, chart.Point{
				X: float64(i + 1), Y: y / x, Style: chart.Candidate,
				Tooltip: fmt.Sprintf("Pair %d: %s to %s, %s", before[i].Pair, values[0], values[1], Percent(y/x)),
			})
		}
	}
	_, ratios := coordinates(plot.Points)
	if len(ratios) == 0 {
		return plot
	}
	if c.Ratio != nil && c.Ratio.Low > 0 {
		plot.Bands = []chart.Band{{Low: c.Ratio.Low, High: c.Ratio.High}}
		plot.Rules = append(plot.Rules, chart.Rule{At: c.Ratio.Estimate, Style: chart.Trend})
		plot.Legend = []chart.LegendItem{{Style: chart.Trend, Shape: "line", Label: "estimate"}, {Shape: "band", Label: "95% interval"}}
		ratios = append(ratios, c.Ratio.Low, c.Ratio.High)
	}
	plot.X, plot.Y = chart.Count("pair", len(before)), chart.Change(c.Name+", new against old", ratios)
	return plot
}
