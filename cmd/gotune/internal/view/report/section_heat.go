package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// minFullShade is the smallest change that may get the strongest colour.
const minFullShade = 0.2

// heat maps GOGC by GOMAXPROCS, or else the two knobs that matter most. Any other knob has one
// value throughout, so that it cannot explain a difference between cells. A GOMEMLIMIT that was far
// out of reach counts as none.
func (v *tuneView) heat() *Section {
	if len(v.effects) < 2 || !slices.ContainsFunc(v.settings, (*setting).finished) {
		return nil
	}
	rows, columns := v.heatKnobs()
	slice := v.heatSlice(rows, columns)
	if len(slice) < 2 {
		return nil
	}
	// Where neighbouring values share a level, a cell shows one of its settings.
	tried := map[[2]int]*setting{}
	strongest := minFullShade
	for _, s := range slice {
		at := [2]int{rows.of(s.runs[0]), columns.of(s.runs[0])}
		if shown := tried[at]; shown == nil || v.claimToCell(s) > v.claimToCell(shown) {
			tried[at] = s
		}
		if s.finished() && v.baseline.finished() && v.gains(v.baseline, s) {
			strongest = max(strongest, contrast{from: v.baseline, to: s}.size())
		}
	}

	h := &chart.HeatMap{RowTitle: rows.knob.Name, ColumnTitle: columns.knob.Name, Rows: rows.labels, Columns: columns.labels}
	differ := v.noise.test(len(tried))
	for i, rowLabel := range h.Rows {
		cells := make([]chart.Cell, len(h.Columns))
		for j, columnLabel := range h.Columns {
			cell := chart.Cell{Tooltip: "not tried" + v.deadRemark(rows, i) + v.deadRemark(columns, j)}
			if s := tried[[2]int{i, j}]; s != nil {
				cell = v.triedCell(s, differ, strongest)
			}
			cell.Tooltip = fmt.Sprintf("%s=%s %s=%s: %s", h.RowTitle, rowLabel, h.ColumnTitle, columnLabel, cell.Tooltip)
			cells[j] = cell
		}
		h.Cells = append(h.Cells, cells)
	}

	s := &Section{ID: "heat", Title: h.RowTitle + " by " + h.ColumnTitle, HeatMap: h, Table: h.Table()}
	s.Finding = fmt.Sprintf("The search tried %d of these %d combinations", len(tried), len(h.Rows)*len(h.Columns))
	s.Finding += v.describeSlice(slice, rows, columns)
	if v.candidate != v.baseline && !slices.Contains(slice, v.candidate) {
		s.Finding += ". The candidate differs in another knob, and is not among them"
	}
	s.Caption = "A dot is a run, and an empty cell was not tried."
	if v.baseline.finished() {
		s.Finding += fmt.Sprintf(". A figure is the change in %s from the baseline; with ~ it is within the noise.", v.metric)
		if slices.ContainsFunc(slices.Collect(maps.Values(tried)), func(s *setting) bool { return v.mayHaveStalled(s, differ) }) {
			s.Finding += " With ? it rests on one bad run, which may have stalled."
		}
		s.Caption += " The candidate's figure is the confirmation's, if there was one. The others come from the search, where luck plays a part."
	} else {
		s.Finding += fmt.Sprintf(". The baseline never finished, so a figure is %s itself.", v.metric)
	}
	s.Finding = strings.Join(slices.Concat([]string{s.Finding}, v.describeDead(rows), v.describeDead(columns)), " ")
	return s
}

// heatKnobs chooses the knobs for the rows and the columns.
func (v *tuneView) heatKnobs() (down, across *effect) {
	weight := func(f *effect) float64 {
		if shown := f.shown(); len(shown) > 0 {
			return 1 + shown[0].size()
		}
		if _, picked := v.outcome.Candidate[f.knob.Name]; picked || f.trend != 0 {
			return 1
		}
		return 0
	}
	order := slices.SortedStableFunc(slices.Values(v.effects), func(a, b *effect) int { return cmp.Compare(weight(b), weight(a)) })
	down, across = order[0], order[1]
	gogc := slices.IndexFunc(order, func(f *effect) bool { return f.knob.Name == space.GOGC })
	procs := slices.IndexFunc(order, func(f *effect) bool { return f.knob.Name == space.GOMAXPROCS })
	if gogc >= 0 && procs >= 0 {
		down, across = order[gogc], order[procs]
	}
	if len(across.labels) > max(len(down.labels), 6) {
		return across, down // a page has more room downward
	}
	return down, across
}

// heatSlice returns settings that differ only in the two knobs: those around the candidate, unless
// another group is more than twice as large.
func (v *tuneView) heatSlice(down, across *effect) []*setting {
	weight := func(group []*setting) int {
		if slices.Contains(group, v.candidate) {
			return 2*len(group) + 1
		}
		return len(group)
	}
	groups := v.groupBy(func(s *setting) string {
		if limit := v.limitIndex(); limit >= 0 && !reachesLimit(s, s.labels[limit]) {
			return keyWithout(s.labels, down.index, across.index, limit)
		}
		return keyWithout(s.labels, down.index, across.index)
	})
	return slices.MaxFunc(groups, func(a, b []*setting) int { return cmp.Compare(weight(a), weight(b)) })
}

// limitIndex returns the place of GOMEMLIMIT among the knobs that varied, or -1.
func (v *tuneView) limitIndex() int {
	return slices.IndexFunc(v.varied, func(l levels) bool { return l.knob.Name == space.GOMEMLIMIT })
}

// reachesLimit reports whether a GOMEMLIMIT may have acted on a run of s. It has not if there is
// none, or if each run finished in less than half as much memory.
func reachesLimit(s *setting, limit string) bool {
	size, err := space.ParseSize(limit)
	return err == nil && slices.ContainsFunc(s.runs, func(r record.Run) bool {
		peak := r.Result.Metrics[trial.RSS]
		return !r.Succeeded() || peak <= 0 || 2*peak >= float64(size)
	})
}

// describeSlice returns the clause that says what the knobs outside the heat map were.
func (v *tuneView) describeSlice(slice []*setting, down, across *effect) string {
	apart, remark := []int{down.index, across.index}, ""
	if limit := v.limitIndex(); limit >= 0 && !slices.Contains(apart, limit) &&
		slices.ContainsFunc(slice, func(s *setting) bool { return s.labels[limit] != slice[0].labels[limit] }) {
		apart, remark = append(apart, limit), ". GOMEMLIMIT differs among them, but no run came near it"
	}
	if len(v.effects) == len(apart) {
		return remark
	}
	return " with " + cmp.Or(v.others(slice[0], apart...), "the other knobs as in the baseline") + remark
}

// claimToCell orders the settings that share a cell: the candidate, the baseline, and then by runs.
func (v *tuneView) claimToCell(s *setting) int {
	switch {
	case s == v.candidate:
		return math.MaxInt
	case s == v.baseline && s.finished():
		return math.MaxInt - 1
	}
	return len(s.values)
}

// deadRemark is added to the tooltip of a cell that was not tried, if no run with that level succeeded.
func (v *tuneView) deadRemark(f *effect, level int) string {
	for _, d := range v.dead[f.index] {
		if d.level == level && d.excuse == "" {
			return fmt.Sprintf("; every run with %s=%s %s", f.knob.Name, f.labels[level], ending(d.runs))
		}
	}
	return ""
}

// triedCell returns the cell of a setting. A change of the size strongest gets the full colour.
func (v *tuneView) triedCell(s *setting, differ func(a, b *setting) bool, strongest float64) chart.Cell {
	cell := chart.Cell{Runs: len(s.runs)}
	if !s.finished() {
		cell.Text, cell.Style, cell.Tooltip = "failed", chart.Failed, FailureText(s.runs[0].Result)
		if (record.Group{Runs: s.runs}).Failed() == 0 && s.runs[0].Result.Status == trial.Outrun {
			cell.Text = "too slow"
		}
		return cell
	}
	cell.Text = v.unit.Format(s.mean)
	cell.Tooltip = fmt.Sprintf("%s %s in %s", v.metric, cell.Text, Count(len(s.values), "search run"))
	switch {
	case s == v.baseline:
		cell.Text = "baseline"
	case !v.baseline.finished():
	case v.mayHaveStalled(s, differ):
		cell.Text = v.change(v.baseline, s).String() + "?"
		cell.Tooltip += ", " + loneRemark
	case v.differ(v.baseline, s, differ):
		cell.Text = v.change(v.baseline, s).String()
		share := min(contrast{from: v.baseline, to: s}.size()/strongest, 1)
		cell.Shade = max(int(math.Round(chart.Shades*share)), 1)
		if !v.gains(v.baseline, s) {
			cell.Shade = -cell.Shade
		}
	default:
		cell.Text = "~" + v.change(v.baseline, s).String()
	}
	if style := v.settingStyle(s); style != chart.Tried {
		cell.Style = style
	}
	if s == v.candidate && s != v.baseline {
		cell.Tooltip += "; the candidate"
	}
	if objection := v.objection(s); objection != "" {
		cell.Tooltip += "; " + objection
	}
	return cell
}
