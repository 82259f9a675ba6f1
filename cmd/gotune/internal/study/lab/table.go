package lab

import (
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// A column is a heading, and a function that gives each cell's text.
type column struct {
	heading string
	text    func(sweep.Cell) string
}

// table returns a row for each cell: the keys that name it, its figures, and its verdict or
// failure.
func table(title string, cells []sweep.Cell, keys []column, figures ...column) sweep.Table {
	t := sweep.Table{Title: title, Keys: len(keys), Rows: make([][]string, len(cells)+1)}
	for j, col := range append(append(keys, figures...), column{"", sweep.Cell.Remark}) {
		t.Rows[0] = append(t.Rows[0], col.heading)
		for i, c := range cells {
			text := "-"
			if c.Status == trial.OK || j < len(keys) || col.heading == "" {
				text = col.text(c)
			}
			t.Rows[i+1] = append(t.Rows[i+1], text)
		}
	}
	return t
}

func knob(name string) column {
	return column{name, func(c sweep.Cell) string { return sweep.Level(name, c.Settings[name]) }}
}

func metric(heading, name string, unit space.Unit) column {
	return column{heading, func(c sweep.Cell) string { return unit.Format(c.Metrics[name]) }}
}

var (
	timeColumn = metric("time", trial.Time, space.Seconds)
	rssColumn  = column{"peak rss", func(c sweep.Cell) string { return space.Bytes.Format(c.RSS) }}
	// cpuColumn includes the set-up, which the time leaves out.
	cpuColumn        = column{"cpu", func(c sweep.Cell) string { return space.Seconds.Format(c.User + c.System) }}
	efficiencyColumn = column{"efficiency", func(c sweep.Cell) string {
		if c.Efficiency == nil {
			return ""
		}
		return fmt.Sprintf("%.0f%%", 100**c.Efficiency)
	}}
)

// ratio is a cell's time over its reference's, or with speed set the other way round.
func ratio(heading string, speed bool) column {
	return column{heading, func(c sweep.Cell) string {
		switch {
		case c.Ratio != nil && speed:
			return times(inverse(*c.Ratio))
		case c.Ratio != nil:
			return times(*c.Ratio)
		case c.Speedup == nil || *c.Speedup == 1:
			return ""
		case speed: // too few rounds for an interval
			return factor(*c.Speedup) + "x"
		}
		return factor(1 / *c.Speedup) + "x"
	}}
}

func inverse(i stats.Interval) stats.Interval {
	return stats.Interval{Estimate: 1 / i.Estimate, Low: 1 / i.High, High: 1 / i.Low}
}

// factor writes a ratio to three significant digits, or with two decimals below 1.
func factor(v float64) string {
	if v < 1 {
		return fmt.Sprintf("%.2f", v)
	}
	return space.Number.Format(v)
}

// times writes a ratio and its interval, as in 1.20x (1.10 to 1.31).
func times(i stats.Interval) string {
	return fmt.Sprintf("%sx (%s to %s)", factor(i.Estimate), factor(i.Low), factor(i.High))
}
