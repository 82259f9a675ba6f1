package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Table returns the figures of both sides as rows of equal length under a heading, or nil if there are none.
// The name of a Go benchmark among several is indented under the objective's, and so is that of an input.
func (r *Report) Table() [][]string {
	if len(r.tables) > 0 {
		return r.tables[0].Rows
	}
	if len(r.Metrics) == 0 {
		return nil
	}
	rows := [][]string{{"", "baseline", "candidate", "change", "95% interval"}}
	width := 4
	if slices.ContainsFunc(r.Inputs, func(in Input) bool { return in.Ratio != nil }) {
		width = 5
	}
	for _, c := range r.Metrics {
		row := c.row("")
		rows = append(append(rows, row), r.inputRows(c.Name)...)
		if c.Name != r.Objective.Metric {
			continue
		}
		if r.Ratio != nil && r.Confirmed {
			row[3], row[4] = r.change.String(), r.interval
		}
		for _, c := range r.Cases {
			rows = append(rows, c.row("  "))
			if c.Ratio != nil {
				width = 5
			}
		}
	}
	if len(r.Candidate) == 0 {
		width = 2
	} else if !r.Confirmed {
		rows[0][0] = "search runs"
	}
	for i := range rows {
		rows[i] = rows[i][:width]
	}
	return rows
}

// describeUnevenRuns explains a verdict that is more than a point from what the table's own values give.
func (r *Report) describeUnevenRuns() []string {
	if r.Ratio == nil || !r.Confirmed || len(r.Metrics) == 0 || r.Objective.Metric == trial.RSS {
		return nil
	}
	c := r.Metrics[0]
	if c.Baseline == nil || c.Candidate == nil || *c.Baseline <= 0 {
		return nil
	}
	plain := *c.Candidate / *c.Baseline
	if math.Abs(plain-r.Ratio.Estimate) <= 0.01 {
		return nil
	}
	return []string{fmt.Sprintf("The table's two values of %s are typical runs, and differ by %s. The change of %s also allows for unusually slow runs.",
		c.Name, Percent(plain), r.change)}
}

func (c Comparison) row(indent string) []string {
	row := []string{indent + c.Name, "-", "-", "", ""}
	if c.Name == trial.RSS {
		row[0] = "peak rss"
	}
	if c.Predicted {
		row[0] += " (predicted)"
	}
	if c.Ratio != nil {
		row[4] = Range(*c.Ratio)
	}
	switch {
	case c.Baseline != nil && c.Candidate != nil:
		copy(row[1:], c.Unit.Align(*c.Baseline, *c.Candidate))
		if more := *c.Candidate - *c.Baseline; c.Name == trial.RSS {
			row[3] = space.Signed(more/space.MiB) + " MiB"
		} else if c.Unit == space.Share {
			row[3] = space.Signed(100*more) + " points"
		} else if *c.Baseline > 0 || more != 0 {
			row[3] = changeBetween(*c.Baseline, *c.Candidate, c.Unit).String()
		}
	case c.Baseline != nil:
		row[1] = c.Unit.Format(*c.Baseline)
	case c.Candidate != nil:
		row[2] = c.Unit.Format(*c.Candidate)
	}
	return row
}
