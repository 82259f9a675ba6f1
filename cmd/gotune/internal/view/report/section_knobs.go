package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// significant is how many standard errors from zero an effect must be for the report to state it. It is above the
// usual two because each knob has many levels, and any of them may look good by chance.
const significant = 2.5

// knobs shows what each knob does with the others held at the baseline, on one scale.
func (v *tuneView) knobs() *Section {
	f := v.effects
	if f == nil {
		return nil
	}
	s := &Section{
		ID: "knobs", Title: "Each knob's effect", Wide: true, Table: [][]string{{"knob", "baseline", "best", "change", "worst", "change"}},
		Caption: "The line is the estimated change from this knob alone, with two standard errors either way; a dot is a run with the other knobs' " +
			"effects taken out. It comes from the search's runs and assumes that effects multiply, so it explains but does not prove.",
	}
	residuals, tips := make([]float64, len(f.runs)), make([]string, len(f.runs))
	for i, r := range f.runs {
		residuals[i], tips[i] = f.residual(i), v.tooltip(r)
	}
	var all []float64
	var findings, idle []string
	for k, l := range f.knobs {
		plot := chart.Plot{Title: "The effect of " + l.knob.Name, X: chart.Categories(l.knob.Name, l.labels), Rules: []chart.Rule{{At: 1, Style: chart.Guide}}}
		line := chart.Line{Style: chart.Trend}
		for i, r := range f.runs[:min(len(f.runs), 2000)] { // more dots would only hide each other
			y := f.ratio(f.mean[k][l.of(r)] + residuals[i])
			plot.Points = append(plot.Points, chart.Point{X: float64(l.of(r)), Y: y, Style: chart.Excluded, Tooltip: tips[i]})
			all = append(all, y)
		}
		best, worst, shown := l.base, l.base, false
		for level, mean := range f.mean[k] {
			x, low, high := float64(level), f.ratio(mean-2*f.stdErr[k][level]), f.ratio(mean+2*f.stdErr[k][level])
			point := chart.Point{X: x, Y: f.ratio(mean), Style: chart.Tried}
			point.Tooltip = fmt.Sprintf("%s=%s: %s (%s to %s)", l.knob.Name, l.labels[level], Percent(point.Y), Percent(low), Percent(high))
			if level == l.base {
				point.Style, point.Tooltip = chart.Baseline, fmt.Sprintf("%s=%s, as in the baseline", l.knob.Name, l.labels[level])
			}
			line.Points = append(line.Points, [2]float64{x, point.Y})
			all = append(all, low, high)
			plot.Points = append(plot.Points, point)
			plot.Lines = append(plot.Lines, chart.Line{Points: [][2]float64{{x, low}, {x, high}}, Style: chart.Tried})
			if v.better(mean, f.mean[k][best]) {
				best = level
			} else if v.better(f.mean[k][worst], mean) {
				worst = level
			}
			shown = shown || math.Abs(mean) > max(significant*f.stdErr[k][level], 0.01)
		}
		plot.Lines = append(plot.Lines, line)
		s.Plots = append(s.Plots, plot)
		gain, loss := Percent(f.ratio(f.mean[k][best])), Percent(f.ratio(f.mean[k][worst]))
		s.Table = append(s.Table, []string{l.knob.Name, l.labels[l.base], l.labels[best], gain, l.labels[worst], loss})
		switch {
		case !shown:
			idle = append(idle, l.knob.Name)
		case math.Abs(f.mean[k][best]) > significant*f.stdErr[k][best]:
			findings = append(findings, fmt.Sprintf("%s at %s changes %s by about %s.", l.knob.Name, l.labels[best], v.metric, gain))
		default:
			findings = append(findings, fmt.Sprintf("%s shows no clear gain, and at %s changes %s by about %s.", l.knob.Name, l.labels[worst], v.metric, loss))
		}
	}
	if len(idle) > 0 {
		findings = append(findings, "No effect of "+strings.Join(idle, " or ")+" shows above the noise.")
	}
	s.Finding = strings.Join(findings, " ")
	axis := chart.Change("change in "+v.metric, slices.Clip(all))
	for i := range s.Plots {
		s.Plots[i].Y = axis
	}
	return s
}
