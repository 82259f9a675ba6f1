package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

const (
	// maxOtherRows bounds a knob's rows in the table that do not start from the baseline.
	maxOtherRows = 3
	// maxDots bounds the settings in a plot. More would only hide each other.
	maxDots = 2000
	// loneRemark follows the figure of a lone contrast.
	loneRemark = "but one stalled run could explain that"
)

// knobs shows what each knob does while the others stay as they are.
func (v *tuneView) knobs() *Section {
	if len(v.effects) == 0 || !slices.ContainsFunc(v.settings, (*setting).finished) {
		return nil
	}
	s := &Section{
		ID: "knobs", Title: "Each knob's effect", Wide: true, Finding: v.describeEffects(),
		Table:      [][]string{{"value", "compared with", "change in " + v.metric, "note"}},
		TableTitle: "The comparisons, and which are within the noise",
		Caption: "A dot is a setting that was run. A line joins settings that differ only in this knob, and the strong " +
			"line has the other knobs as in the baseline. Noise alone gives a line some slope. " +
			"A cross is a value with no finished run, which has no figure.",
	}
	for _, f := range v.effects {
		s.Plots = append(s.Plots, v.effectPlot(f))
		s.Table = append(s.Table, v.effectRows(f)...)
	}
	return s
}

// effectRows lists a knob's changes from the baseline, the largest elsewhere that do not repeat
// those, and its dead values.
func (v *tuneView) effectRows(f *effect) (rows [][]string) {
	add := func(c contrast) {
		against, change := f.name(c.from), "within the noise"
		if others := v.others(c.to, f.index); others != "" {
			against += ", both with " + others
		}
		if c.shown {
			change = v.change(c.from, c.to).String()
		}
		basis := Count(len(c.to.values), "search run")
		if v.judged(c.from, c.to) {
			basis = "from the confirmation"
		}
		if c.lone {
			change, basis = "uncertain", v.change(c.from, c.to).String()+", "+loneRemark
		}
		rows = append(rows, []string{f.name(c.to), against, change, cmp.Or(v.objection(c.to), basis)})
	}
	for _, c := range f.contrasts {
		if c.from == v.baseline {
			add(c)
		}
	}
	elsewhere := slices.DeleteFunc(f.shown(), func(c contrast) bool {
		return slices.ContainsFunc(f.contrasts, func(alone contrast) bool {
			alike := f.name(alone.to) == f.name(c.to) && v.gains(alone.from, alone.to) == v.gains(c.from, c.to)
			return alone.from == v.baseline && alone.shown && alike
		})
	})
	for _, c := range elsewhere[:min(len(elsewhere), maxOtherRows)] {
		add(c)
	}
	for _, d := range v.dead[f.index] {
		rows = append(rows, []string{f.knob.Name + "=" + f.labels[d.level], "", "no figure", d.String()})
	}
	return rows
}

// name returns the knob with its value in s, as in "GOGC=400".
func (f *effect) name(s *setting) string { return f.knob.Name + "=" + s.labels[f.index] }

// effectPlot plots every finished setting by its value of one knob.
func (v *tuneView) effectPlot(f *effect) chart.Plot {
	plot := chart.Plot{Title: "The effect of " + f.knob.Name, X: chart.Categories(f.knob.Name, f.labels)}
	for _, series := range f.series {
		line := chart.Line{Style: chart.Guide}
		if slices.Contains(series, v.baseline) {
			line.Style = chart.Trend
		}
		for _, s := range series {
			if s.finished() && len(plot.Points) < maxDots {
				point := v.settingPoint(s)
				point.X = float64(f.of(s.runs[0]))
				plot.Points = append(plot.Points, point)
				line.Points = append(line.Points, [2]float64{point.X, point.Y})
			}
		}
		if len(line.Points) > 1 {
			plot.Lines = append(plot.Lines, line)
		}
	}
	for _, d := range v.dead[f.index] {
		plot.Points = append(plot.Points, chart.Point{
			X: float64(d.level), Y: worstEdge(v.Plan.Objective.Maximize), Style: chart.Failed,
			Tooltip: fmt.Sprintf("%s=%s: %s", f.knob.Name, f.labels[d.level], d),
		})
	}
	_, ys := coordinates(plot.Points)
	plot.Y, plot.Legend = chart.Numeric(v.axisTitle(v.metric), v.unit, ys), legend(plot.Points)
	if v.baseline.finished() {
		plot.Rules = []chart.Rule{{At: v.baseline.mean, Style: chart.Guide}}
	}
	return plot
}

// settingPoint returns the dot of a finished setting, without its X.
func (v *tuneView) settingPoint(s *setting) chart.Point {
	point := chart.Point{Y: s.mean, Style: v.settingStyle(s)}
	basis := "in " + Count(len(s.values), "search run")
	if v.judged(v.baseline, s) && v.baseline.mean > 0 && v.noise.logs {
		point.Y, basis = v.baseline.mean*v.outcome.Ratio.Estimate, "by the confirmed change"
	}
	point.Tooltip = fmt.Sprintf("%s: %s %s %s", v.name(s.runs[0].Settings), v.metric, v.unit.Format(point.Y), basis)
	if objection := v.objection(s); objection != "" {
		point.Tooltip += "; " + objection
	}
	return point
}

func (v *tuneView) settingStyle(s *setting) chart.Style {
	switch {
	case s == v.baseline:
		return chart.Baseline
	case s == v.candidate && v.outcome.Verdict != record.Infeasible && v.outcome.Rejected == "":
		return chart.Candidate
	case v.objection(s) != "":
		return chart.Excluded
	}
	return chart.Tried
}
