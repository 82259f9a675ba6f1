package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// tables returns the cells' figures, then their other metrics and their benchmarks, if they have any.
func (v sweepView) tables() []sweep.Table {
	metric := v.Plan.Objective.Metric
	unit := v.Unit(metric)
	main := v.table("Each cell")
	main.addValues(metric, unit, func(c sweep.Cell) *float64 { return c.GeoMean })
	main.addText("±", func(c sweep.Cell) string {
		if c.Interval == nil || *c.GeoMean == 0 {
			return ""
		}
		return strings.TrimPrefix(Percent(1+(c.Interval.High-c.Interval.Low)/2/max(*c.GeoMean, -*c.GeoMean)), "+")
	})
	main.addText("change", func(c sweep.Cell) string {
		if c.FromZero() {
			return v.fromZero(c)
		}
		if c.Ratio != nil {
			return Percent(c.Ratio.Estimate)
		}
		return ""
	})
	main.addText("95% interval", func(c sweep.Cell) string {
		if c.Ratio != nil {
			return Range(*c.Ratio)
		}
		return ""
	})
	main.addText("", sweep.Cell.Remark)
	for i, c := range v.Cells {
		if row := main.Rows[i+1]; c.Reference == i && len(v.Cells) > 1 && row[len(row)-1] == "" && len(row) > main.Keys {
			row[len(row)-1] = "reference"
		}
	}
	main.addValues("real", space.Seconds, func(c sweep.Cell) *float64 { return &c.Real })
	main.addValues("user", space.Seconds, func(c sweep.Cell) *float64 { return &c.User })
	main.addValues("system", space.Seconds, func(c sweep.Cell) *float64 { return &c.System })
	main.addFormatted("speed-up", "%.2fx", 1, func(c sweep.Cell) *float64 { return c.Speedup })
	main.addFormatted("efficiency", "%.0f%%", 100, func(c sweep.Cell) *float64 { return c.Efficiency })
	main.addFormatted("throttled", "%.0f%%", 100, func(c sweep.Cell) *float64 { return c.Throttled })
	main.addValues("peak rss", space.Bytes, func(c sweep.Cell) *float64 { return &c.RSS })

	others, cases := v.table("Other metrics"), v.table(metric+" of each benchmark")
	others.addMetrics(v.Unit, func(c sweep.Cell) map[string]float64 { return c.Metrics }, metric, trial.Time, trial.CPU, trial.RSS, trial.Throttled, trial.Cost)
	cases.addMetrics(func(string) space.Unit { return unit }, func(c sweep.Cell) map[string]float64 { return c.Cases })
	tables := []sweep.Table{main.Table}
	if len(v.Overall) > 0 {
		tables = append(tables, v.overallTable())
	}
	for _, t := range []*cellTable{others, cases} {
		if len(t.Rows[0]) > t.Keys {
			tables = append(tables, t.Table)
		}
	}
	return tables
}

// A cellTable builds a table with a row for each cell, one column at a time.
type cellTable struct {
	sweep.Table
	cells []sweep.Cell
}

func (v sweepView) table(title string) *cellTable {
	t := &cellTable{sweep.Table{Title: title, Rows: make([][]string, len(v.Cells)+1)}, v.Cells}
	knobs := sweep.VaryingKnobs(v.Plan.Knobs)
	for _, k := range knobs[:min(len(knobs), space.MaxKnobs)] {
		t.addText(k.Name, func(c sweep.Cell) string { return sweep.Level(k.Name, c.Settings[k.Name]) })
	}
	t.Keys = len(t.Rows[0])
	return t
}

// addText adds a column. One with a heading is left out if it would be empty.
func (t *cellTable) addText(heading string, text func(sweep.Cell) string) {
	if heading != "" && !slices.ContainsFunc(t.cells, func(c sweep.Cell) bool { return text(c) != "" }) {
		return
	}
	t.Rows[0] = append(t.Rows[0], heading)
	for i, c := range t.cells {
		t.Rows[i+1] = append(t.Rows[i+1], text(c))
	}
}

// addFormatted adds a column of scaled values in a fixed form.
func (t *cellTable) addFormatted(heading, form string, scale float64, value func(sweep.Cell) *float64) {
	t.addText(heading, func(c sweep.Cell) string {
		if n := value(c); n != nil {
			return fmt.Sprintf(form, scale**n)
		}
		return ""
	})
}

// addValues adds a column in one unit and precision, for the cells that ran.
func (t *cellTable) addValues(heading string, unit space.Unit, value func(sweep.Cell) *float64) {
	var values []float64
	for _, c := range t.cells {
		if n := value(c); n != nil && c.Status == trial.OK {
			values = append(values, *n)
		}
	}
	texts := unit.Align(values...)
	t.addText(heading, func(c sweep.Cell) string {
		if n := value(c); n != nil && c.Status == trial.OK {
			return texts[max(slices.Index(values, *n), 0)]
		}
		return ""
	})
}

// addMetrics adds a column for each of the cells' named values.
func (t *cellTable) addMetrics(unit func(string) space.Unit, values func(sweep.Cell) map[string]float64, except ...string) {
	all := map[string]float64{}
	for _, c := range t.cells {
		maps.Copy(all, values(c))
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return slices.Contains(except, name) })
	for _, name := range names[:min(len(names), 2*maxMeasures)] {
		t.addValues(name, unit(name), func(c sweep.Cell) *float64 {
			if n, has := values(c)[name]; has {
				return &n
			}
			return nil
		})
	}
}
