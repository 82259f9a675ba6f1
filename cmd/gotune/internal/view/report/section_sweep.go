package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// maxFacets bounds the plots of a section, and the heat maps. maxLines is how many colours there are.
const maxFacets, maxLines = 18, 6

// sweepSections returns the evidence for a sweep's report.
func sweepSections(e *record.Experiment, r *Report) (sections []Section) {
	for i, t := range r.tables[min(1, len(r.tables)):] { // the first stands beside the verdict
		sections = append(sections, Section{ID: fmt.Sprint("table", i+2), Title: t.Title, Table: t.Rows, Wide: true})
	}
	v := sweepView{e, r.Sweep}
	if len(e.Plan.Knobs) == 0 || !slices.ContainsFunc(v.Cells, func(c sweep.Cell) bool { return c.Status == trial.OK }) {
		return sections
	}
	g, metric := v.grid(), e.Plan.Objective.Metric
	sections = append(sections,
		g.lines("lines", metric, v.Unit(metric), "A dot is a cell's centre, and the upright stroke its own 95% interval. Whether two cells differ is for the table to say.",
			func(c sweep.Cell) (low, centre, high float64) {
				if i := c.Interval; i != nil {
					return i.Low, *c.GeoMean, i.High
				}
				return *c.GeoMean, *c.GeoMean, *c.GeoMean
			}),
		g.lines("rss", "peak rss", space.Bytes, "A dot is the highest peak of any of a cell's runs.", func(c sweep.Cell) (low, centre, high float64) { return c.RSS, c.RSS, c.RSS }))
	if s := v.scaling(); len(s.Plots) > 0 {
		sections = append(sections, s)
	}
	for i, f := range g.facets {
		if len(f.rows) > 1 && len(f.columns) > 1 {
			sections = append(sections, g.heat(i, f))
		}
	}
	return sections
}

// A grid arranges the cells by one knob across and one down, with a facet for each combination of the others.
type grid struct {
	sweepView
	across, down space.Knob
	facets       []*facet
	// hidden counts the facets beyond maxFacets.
	hidden int
}

type facet struct {
	name          string
	rows, columns []string
	// cells holds the index of each by its row and column.
	cells map[[2]string]int
}

func (v sweepView) grid() grid {
	knobs := slices.Clone(sweep.VaryingKnobs(v.Plan.Knobs))
	at := slices.IndexFunc(knobs, func(k space.Knob) bool { return k.Name == v.Plan.Sweep.Scale })
	if at < 0 {
		at = len(knobs) - 1
	}
	g := grid{sweepView: v, across: knobs[at]}
	knobs = slices.Delete(knobs, at, at+1)
	if len(knobs) > 0 {
		g.down, knobs = knobs[len(knobs)-1], knobs[:len(knobs)-1]
	}
	byName := map[string]*facet{}
	for i, c := range v.Cells {
		others := space.Settings{}
		for _, k := range knobs {
			others[k.Name] = sweep.Level(k.Name, c.Settings[k.Name])
		}
		name := others.Line()
		if byName[name] == nil {
			byName[name] = &facet{name: name, cells: map[[2]string]int{}}
			g.facets = append(g.facets, byName[name])
		}
		f := byName[name]
		row, column := sweep.Level(g.down.Name, c.Settings[g.down.Name]), sweep.Level(g.across.Name, c.Settings[g.across.Name])
		f.cells[[2]string{row, column}] = i
		if !slices.Contains(f.rows, row) {
			f.rows = append(f.rows, row)
		}
		if !slices.Contains(f.columns, column) {
			f.columns = append(f.columns, column)
		}
	}
	g.facets, g.hidden = g.facets[:min(len(g.facets), maxFacets)], max(len(g.facets)-maxFacets, 0)
	return g
}

// lines plots a figure across the grid, with a line for each row.
func (g grid) lines(id, name string, unit space.Unit, caption string, figure func(sweep.Cell) (low, centre, high float64)) Section {
	s := Section{ID: id, Title: name + " by " + g.across.Name, Caption: caption}
	higherIsBetter := g.Plan.Objective.Maximize && name == g.Plan.Objective.Metric
	for _, f := range g.facets {
		for rows := range slices.Chunk(f.rows, maxLines) {
			plot := chart.Plot{Title: strings.TrimSpace(s.Title + " " + f.name), X: chart.Categories(g.across.Name, f.columns)}
			var ys []float64
			for i, row := range rows {
				line := chart.Line{Style: chart.Series(i)}
				for j, column := range f.columns {
					at, has := f.cells[[2]string{row, column}]
					c, x := g.Cells[at], float64(j)+0.04*(float64(i)-float64(len(rows)-1)/2) // apart, so that strokes do not hide each other
					if has && c.Failed() {
						plot.Points = append(plot.Points, chart.Point{X: x, Y: worstEdge(higherIsBetter), Style: chart.Failed, Tooltip: g.name(c) + " failed: " + c.Reason})
					} else if has && c.GeoMean != nil {
						low, y, high := figure(c)
						plot.Points = append(plot.Points, chart.Point{X: x, Y: y, Style: line.Style, Tooltip: g.name(c) + ": " + unit.Format(y)})
						plot.Lines = append(plot.Lines, chart.Line{Points: [][2]float64{{x, low}, {x, high}}, Style: line.Style})
						line.Points = append(line.Points, [2]float64{x, y})
						ys = append(ys, low, high)
					}
				}
				plot.Lines = append(plot.Lines, line)
				if len(f.rows) > 1 {
					plot.Legend = append(plot.Legend, chart.LegendItem{Style: line.Style, Shape: "line", Label: g.down.Name + "=" + row})
				}
			}
			plot.Y = chart.Numeric(strings.TrimSuffix(name+", "+f.name, ", "), unit, ys)
			s.Plots = append(s.Plots, plot)
		}
	}
	s.Wide = len(s.Plots) > 1
	if g.hidden > 0 {
		s.Caption += fmt.Sprintf(" %d more combinations are in the table alone.", g.hidden)
	}
	return s
}

// heat returns a facet's heat map. Only a difference that was shown has a colour.
func (g grid) heat(index int, f *facet) Section {
	h := &chart.HeatMap{RowTitle: g.down.Name, ColumnTitle: g.across.Name, Rows: f.rows, Columns: f.columns, Measured: true}
	s := Section{
		ID: fmt.Sprint("heat", index+1), Title: strings.TrimSuffix(h.RowTitle+" by "+h.ColumnTitle+", "+f.name, ", "), HeatMap: h,
		Caption: "The figure is a cell's " + g.Plan.Objective.Metric + ". It has a colour only where it was shown to differ from its reference.",
	}
	strength := func(c sweep.Cell) float64 { return min(math.Abs(math.Log(max(c.Change.Estimate, 1e-3))), 10) }
	strongest := minFullShade
	for _, c := range g.Cells {
		if c.Mark != "" {
			strongest = max(strongest, strength(c))
		}
	}
	unit := g.Unit(g.Plan.Objective.Metric)
	for _, row := range f.rows {
		cells := make([]chart.Cell, len(f.columns))
		for j, column := range f.columns {
			at, has := f.cells[[2]string{row, column}]
			switch c := g.Cells[at]; {
			case has && c.Failed():
				cells[j] = chart.Cell{Text: "failed", Tooltip: g.name(c) + " failed: " + c.Reason, Runs: 1, Style: chart.Failed}
			case has && c.GeoMean != nil:
				cell := chart.Cell{Text: unit.Format(*c.GeoMean), Tooltip: g.name(c), Runs: c.Runs}
				if c.Change != nil {
					cell.Tooltip = g.change(c)
				}
				if c.Mark != "" {
					cell.Shade = int(math.Ceil(chart.Shades * strength(c) / strongest))
				}
				if c.Mark == sweep.Worse {
					cell.Shade = -cell.Shade
				}
				if c.Reference == at {
					cell.Style, cell.Tooltip = chart.Baseline, cell.Tooltip+", a reference"
				} else if len(c.Breaks) > 0 {
					cell.Style, cell.Tooltip = chart.Excluded, cell.Tooltip+"; "+c.Remark()
				}
				cells[j] = cell
			default:
				cells[j].Tooltip = "not run"
			}
		}
		h.Cells = append(h.Cells, cells)
	}
	s.Table = h.Table()
	return s
}

// scaling plots each fitted law through its points, as a multiple of the first point's throughput.
func (v sweepView) scaling() Section {
	const steps = 60
	s := Section{ID: "scaling", Title: "Scaling", Caption: "Dots are measured, and the curve is the Universal Scalability Law that fits them best."}
	for _, fit := range v.Scaling {
		if fit.Law == nil || len(s.Plots) == maxFacets {
			continue
		}
		first, last, name := fit.At[0], fit.At[len(fit.At)-1], cmp.Or(fit.Others.Line(), "against the first")
		plot, curve, base := chart.Plot{Title: "Throughput by " + fit.Knob + ", " + name}, chart.Line{Style: chart.Trend}, fit.Law.At(first)
		for i, at := range fit.Points {
			c := v.Cells[at]
			y := *c.GeoMean
			if !v.Plan.Objective.Maximize {
				y = 1 / y
			}
			plot.Points = append(plot.Points, chart.Point{X: fit.At[i], Y: y / base, Style: chart.Tried, Tooltip: fmt.Sprintf("%s: %.2fx", v.name(c), y/base)})
		}
		xs, ys := coordinates(plot.Points)
		for i := range steps + 1 {
			x := first * math.Pow(last/first, float64(i)/steps)
			curve.Points = append(curve.Points, [2]float64{x, fit.Law.At(x) / base})
			ys = append(ys, fit.Law.At(x)/base)
		}
		if fit.Knee != nil {
			plot.Rules = []chart.Rule{{At: fit.Knee.Estimate, Vertical: true, Style: chart.Guide, Label: "knee"}}
		}
		plot.X, plot.Y, plot.Lines = chart.Numeric(fit.Knob, space.Number, xs), chart.Numeric("throughput, "+name, space.Number, ys), []chart.Line{curve}
		s.Plots = append(s.Plots, plot)
	}
	s.Wide = len(s.Plots) > 1
	return s
}
