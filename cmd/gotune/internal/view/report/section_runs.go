package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// maxMeasures bounds the metrics, and the knobs, that the explorer offers: each adds one number per run to the page.
const maxMeasures = 16

// progress plots the objective run by run.
func (v *tuneView) progress() *Section {
	plot := chart.Plot{Title: v.metric + " in each run"}
	best := chart.Line{Style: chart.Trend}
	bestRun, bestValue, lastSearched := 0, 0.0, 0.0
	for i, r := range v.Runs {
		point := chart.Point{X: float64(i + 1), Y: worstEdge(v.Plan.Objective.Maximize), Style: v.style(r), Tooltip: v.tooltip(r)}
		if point.Style != chart.Failed {
			point.Y = r.Result.Metrics[v.metric]
			point.Tooltip += ": " + v.unit.Format(point.Y)
		}
		plot.Points = append(plot.Points, point)
		if i > 0 && (r.Stage != v.Runs[i-1].Stage || i == v.ConfirmFrom) && len(plot.Rules) < 8 {
			plot.Rules = append(plot.Rules, chart.Rule{At: point.X - 0.5, Vertical: true, Style: chart.Guide, Label: string(r.Stage)})
		}
		if r.Stage != record.Baseline && r.Stage != record.Search {
			continue
		}
		lastSearched = point.X
		if point.Style != chart.Failed && v.meetsConstraints(r) && (bestRun == 0 || v.better(point.Y, bestValue)) {
			if bestRun > 0 {
				best.Points = append(best.Points, [2]float64{point.X, bestValue})
			}
			best.Points = append(best.Points, [2]float64{point.X, point.Y})
			bestRun, bestValue = i+1, point.Y
		}
	}
	_, ys := coordinates(plot.Points)
	if len(ys) == 0 {
		return nil
	}
	s := &Section{ID: "progress", Title: "Run by run", Caption: "A slope among the baseline's dots is the machine drifting."}
	plot.X, plot.Y = chart.Count("run", len(v.Runs)), chart.Numeric(v.axisTitle(v.metric), v.unit, ys)
	plot.Legend = legend(plot.Points)
	if bestRun > 0 {
		best.Points = append(best.Points, [2]float64{lastSearched, bestValue})
		plot.Lines = []chart.Line{best}
		plot.Legend = append(plot.Legend, chart.LegendItem{Style: chart.Trend, Shape: "line", Label: "best so far"})
		s.Finding = fmt.Sprintf("The search's best run within the constraints was run %d, with %s.", bestRun, v.unit.Format(bestValue))
		s.Finding += " One run owes something to luck, so it does not decide the verdict."
	}
	s.Plots = []chart.Plot{plot}
	return s
}

// explorer offers every metric and knob of the runs that finished.
func (v *tuneView) explorer() *Section {
	runs := slices.DeleteFunc(slices.Clone(v.Runs), func(r record.Run) bool { return r.Result.Status != trial.OK })
	if len(runs) < 2 {
		return nil
	}
	x := &chart.Explorer{}
	var points []chart.Point
	for _, r := range runs {
		x.Styles = append(x.Styles, v.style(r))
		x.Tooltips = append(x.Tooltips, v.tooltip(r))
		points = append(points, chart.Point{Style: v.style(r)})
	}
	x.Legend = legend(points)
	add := func(name string, unit space.Unit, value func(record.Run) (float64, bool)) {
		if m, ok := measure(name, unit, runs, value); ok {
			x.Measures = append(x.Measures, m)
		}
	}
	names := metricNames(v.Experiment, runs)
	for _, name := range names[:min(len(names), maxMeasures)] {
		add(name, v.Unit(name), func(r record.Run) (float64, bool) { value, ok := r.Result.Metrics[name]; return value, ok })
	}
	x.X = min(1, len(x.Measures))
	if before := v.report.Collector.Baseline; before != nil {
		add("collector's cycles", space.Number, func(r record.Run) (float64, bool) {
			c, _ := record.Collector([]record.Run{r})
			return c.Cycles, r.Stage.Traced()
		})
		x.X = len(x.Measures)
		add("collector's share", space.Share, func(r record.Run) (float64, bool) {
			c, _ := record.Collector([]record.Run{r})
			return c.Share, r.Stage.Traced()
		})
	}
	for _, l := range v.varied[:min(len(v.varied), maxMeasures)] {
		m := chart.Measure{Name: l.knob.Name, Axis: chart.Categories(l.knob.Name, l.labels)}
		for _, r := range runs {
			m.Add(float64(l.of(r)), l.labels[l.of(r)])
		}
		x.Measures = append(x.Measures, m)
	}
	order := chart.Measure{Name: "run", Axis: chart.Count("run", len(v.Runs))}
	for _, r := range runs {
		order.Add(float64(r.Index+1), fmt.Sprint(r.Index+1))
	}
	x.Measures = append(x.Measures, order)
	return &Section{ID: "explore", Title: "Anything against anything", Explorer: x, Caption: "A dot is a run that finished."}
}

// measure returns one value of each run on its axis, and reports whether any run has that value.
func measure(name string, unit space.Unit, runs []record.Run, value func(record.Run) (float64, bool)) (chart.Measure, bool) {
	values, found := slices.Repeat([]float64{math.NaN()}, len(runs)), false
	for i, r := range runs {
		if n, ok := value(r); ok {
			values[i], found = n, true
		}
	}
	m := chart.Measure{Name: name, Axis: chart.Numeric(name, unit, values)}
	for _, n := range values {
		m.Add(n, unit.Format(n))
	}
	return m, found
}
