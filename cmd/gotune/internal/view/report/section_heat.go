package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// minFullShade is the smallest change that may get the strongest colour, so that pure noise stays pale.
const minFullShade = 0.2

// heat maps GOGC by GOMAXPROCS, or else the two knobs that matter most.
func (v *tuneView) heat() *Section {
	f := v.effects
	if f == nil || len(f.knobs) < 2 {
		return nil
	}
	down, across := f.heatKnobs()
	rows, columns := f.knobs[down], f.knobs[across]
	tried := map[[2]int][]record.Run{}
	for _, r := range v.searched {
		at := [2]int{rows.of(r), columns.of(r)}
		tried[at] = append(tried[at], r)
	}
	strongest := minFullShade
	for _, runs := range tried {
		if values := record.Values(runs, v.metric); len(values) > 0 && v.better(stats.GeoMean(values), v.reference) {
			strongest = max(strongest, math.Abs(v.ratio(stats.GeoMean(values))-1))
		}
	}

	h := &chart.HeatMap{RowTitle: rows.knob.Name, ColumnTitle: columns.knob.Name, Rows: rows.labels, Columns: columns.labels}
	s := &Section{
		ID: "heat", Title: h.RowTitle + " by " + h.ColumnTitle, HeatMap: h,
		Finding: fmt.Sprintf("The search tried %d of these %d combinations.", len(tried), len(h.Rows)*len(h.Columns)),
		Caption: "A cell with a figure was tried, once for each dot; the figure is the change in " + v.metric + " in the search, where luck plays a part. Pale cells are estimates from the knobs' effects.",
	}
	if !v.baselineFinished {
		s.Caption = "A cell with a figure was tried, once for each dot. The baseline never finished, so colours compare " + v.metric + " with the median run's."
	}
	if len(f.knobs) > 2 {
		s.Caption += " Other knobs vary within a cell."
	}
	for i, rowLabel := range h.Rows {
		cells := make([]chart.Cell, len(h.Columns))
		for j, columnLabel := range h.Columns {
			ratio := f.ratio(f.intercept + f.mean[down][i] + f.mean[across][j])
			cell := chart.Cell{Tooltip: "not tried; estimated at " + Percent(ratio)}
			if runs := tried[[2]int{i, j}]; len(runs) > 0 {
				cell, ratio = v.triedCell(runs)
			}
			cell.Tooltip = fmt.Sprintf("%s=%s %s=%s: %s", h.RowTitle, rowLabel, h.ColumnTitle, columnLabel, cell.Tooltip)
			if shade := math.Round(chart.Shades * min(max((1-ratio)/strongest, -1), 1)); !math.IsNaN(shade) {
				cell.Shade = int(shade)
				if v.Plan.Objective.Maximize {
					cell.Shade = -cell.Shade
				}
			}
			cells[j] = cell
		}
		h.Cells = append(h.Cells, cells)
	}
	s.Table = h.Table()
	return s
}

// heatKnobs chooses the knobs for the rows and the columns.
func (f *effects) heatKnobs() (down, across int) {
	order := make([]int, len(f.knobs))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(f.spread(b), f.spread(a)) })
	down, across = order[0], order[1]
	gogc := slices.IndexFunc(f.knobs, func(l levels) bool { return l.knob.Name == space.GOGC })
	procs := slices.IndexFunc(f.knobs, func(l levels) bool { return l.knob.Name == space.GOMAXPROCS })
	if gogc >= 0 && procs >= 0 {
		down, across = gogc, procs
	}
	if len(f.knobs[across].labels) > max(len(f.knobs[down].labels), 6) {
		return across, down // a page has more room downward
	}
	return down, across
}

// triedCell returns the cell of these runs, and their objective over the reference.
func (v *tuneView) triedCell(runs []record.Run) (chart.Cell, float64) {
	cell, values := chart.Cell{Runs: len(runs)}, record.Values(runs, v.metric)
	if len(values) == 0 {
		cell.Text, cell.Style, cell.Tooltip = "failed", chart.Failed, FailureText(runs[0].Result)
		if runs[0].Result.Status == trial.Outrun {
			cell.Text = "slow"
		}
		return cell, 1
	}
	value := stats.GeoMean(values)
	cell.Text = v.unit.Format(value)
	if v.baselineFinished {
		cell.Text = Percent(v.ratio(value))
	}
	cell.Tooltip = fmt.Sprintf("%s %s in %s", v.metric, v.unit.Format(value), Count(len(values), "run"))
	if failed := (record.Group{Runs: runs}).Failed(); failed > 0 {
		cell.Tooltip += fmt.Sprintf(", and %d failed", failed)
	}
	has := func(key string) bool {
		return slices.ContainsFunc(runs, func(r record.Run) bool { return r.Settings.Key() == key })
	}
	switch {
	case has(v.baselineKey):
		cell.Style, cell.Tooltip = chart.Baseline, cell.Tooltip+"; the baseline"
	case has(v.candidateKey):
		cell.Style, cell.Tooltip = chart.Candidate, cell.Tooltip+"; the candidate"
	case !v.meetsConstraints(runs...):
		cell.Style, cell.Tooltip = chart.Excluded, cell.Tooltip+"; breaks a constraint"
	}
	return cell, v.ratio(value)
}
