package report

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// tables returns a comparison's figures: a row for each metric, or with several benchmarks a row for each of those.
// What the profiles show comes last.
func (v versusView) tables() []sweep.Table {
	var tables []sweep.Table
	if len(v.cases) == 1 {
		tables = append(tables, metricTable(v.cases[0]))
	} else {
		tables = append(tables, v.caseTable(), v.costTable())
	}
	for _, g := range OutcomeOf(v.Experiment).Profiles {
		tables = append(tables, v.growthTable(g))
	}
	return slices.DeleteFunc(tables, func(t sweep.Table) bool { return len(t.Rows) < 2 })
}

// changeCells returns a metric's old and new value, its change, and the interval of that.
func changeCells(m record.MetricChange) []string {
	cells := append(m.Unit.Align(m.Old, m.New), "", "")
	switch {
	case m.Old == m.New && (m.Ratio == nil || m.Ratio.Low == m.Ratio.High):
		cells[2] = "none"
	case m.Old > 0 && m.Ratio != nil:
		cells[2], cells[3] = Percent(m.Ratio.Estimate), Range(*m.Ratio)
	default:
		cells[2] = changeBetween(m.Old, m.New, m.Unit).String()
	}
	return cells
}

func metricLabel(name string) string {
	if name == trial.RSS {
		return "peak rss"
	}
	return name
}

func metricTable(c record.CaseResult) sweep.Table {
	rows := [][]string{{"", "old", "new", "change", "95% interval"}}
	for _, m := range c.Metrics {
		rows = append(rows, append([]string{metricLabel(m.Name)}, changeCells(m)...))
	}
	return sweep.Table{Keys: 1, Rows: rows}
}

func (v versusView) caseTable() sweep.Table {
	rows := [][]string{{v.Plan.Objective.Metric, "old", "new", "change", "95% interval", "verdict"}}
	for _, c := range v.cases {
		row := []string{c.Name, "-", "-", "", "", ""}
		if name := v.metric(c); name != v.Plan.Objective.Metric {
			row[0] += " (" + name + ")"
		}
		if len(c.Metrics) > 0 {
			copy(row[1:], changeCells(c.Metrics[0]))
		}
		switch {
		case c.Only != "":
			row[5] = "only in " + string(c.Only)
		case len(c.Failed) == 1:
			row[5] = "fails in " + string(c.Failed[0])
		case len(c.Failed) > 1:
			row[5] = "fails in both"
		case len(c.Breaks) > 0:
			row[5] = string(c.Verdict) + ", breaks " + c.Breaks[0]
		case v.State() == record.Finished:
			row[5] = string(c.Verdict)
		}
		rows = append(rows, row)
	}
	return sweep.Table{Keys: 1, Rows: rows}
}

// costTable shows what else each case takes: the new value, and its change if the interval shows one.
func (v versusView) costTable() sweep.Table {
	names := []string{trial.Time, trial.CPU, trial.RSS}
	if v.Plan.Target.Benchmark != nil {
		names = []string{trial.SecPerOp, "B/op", "allocs/op", trial.CPU, trial.RSS}
	} else if v.Plan.Target.Service != nil {
		names = []string{trial.CPUPerRequest, trial.P50, trial.P99, trial.Errors, trial.RSS}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == v.Plan.Objective.Metric || !slices.ContainsFunc(v.cases, func(c record.CaseResult) bool {
			return slices.ContainsFunc(c.Metrics, func(m record.MetricChange) bool { return m.Name == name })
		})
	})
	if len(names) == 0 {
		return sweep.Table{}
	}
	rows := [][]string{{""}}
	for _, name := range names {
		rows[0] = append(rows[0], metricLabel(name))
	}
	for _, c := range v.where(func(c record.CaseResult) bool { return len(c.Metrics) > 0 }) {
		row := []string{c.Name}
		for _, name := range names {
			cell := "-"
			if i := slices.IndexFunc(c.Metrics, func(m record.MetricChange) bool { return m.Name == name }); i >= 0 {
				m := c.Metrics[i]
				cell = plainValue(m.New, m.Unit)
				switch shown := m.Ratio != nil && (m.Ratio.Low > 1 || m.Ratio.High < 1); {
				case m.Old <= 0 && m.New != m.Old:
					cell += " (was " + plainValue(m.Old, m.Unit) + ")"
				case shown:
					cell += " (" + Percent(m.Ratio.Estimate) + ")"
				}
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return sweep.Table{Title: "What else the new side takes, with any change that the runs show", Keys: 1, Rows: rows}
}

func (v versusView) growthTable(g record.ProfileGrowth) sweep.Table {
	rows := [][]string{{"function", "old", "new"}}
	for _, f := range g.Functions {
		rows = append(rows, []string{f.Name, fmt.Sprintf("%.0f%%", 100*f.Old), fmt.Sprintf("%.0f%%", 100*f.New)})
	}
	title := "Functions that grew" + v.in(g.Case) + ", as a share of the old side's CPU time"
	return sweep.Table{Title: title, Keys: 1, Rows: rows}
}

// in returns the words that say which benchmark or input is meant, or "" for any other case.
func (v versusView) in(name string) string {
	switch {
	case v.Plan.Target.Benchmark != nil:
		return " in " + name
	case v.Plan.Each != nil:
		return " on " + name
	}
	return ""
}

// profileNotes says why a slower case has no table of functions.
func (v versusView) profileNotes() (notes []string) {
	profiles := OutcomeOf(v.Experiment).Profiles
	for _, g := range profiles {
		if len(g.Functions) == 0 {
			notes = append(notes, "A CPU profile shows no function that clearly grew"+v.in(g.Case)+": the change may be small, spread out, or time spent waiting.")
		}
	}
	switch {
	case len(profiles) > 0 || v.found.Verdict != record.Slower || v.State() != record.Finished || v.Plan.Kube != nil:
	case !v.Plan.CanProfile():
		notes = append(notes, "If the program can write a CPU profile, add that argument, as in -cpuprofile="+record.ProfilePlaceholder+", to see the functions that grew.")
	case v.Plan.Target.Service != nil:
		notes = append(notes, "To see the functions that grew, have both sides serve net/http/pprof.")
	default:
		notes = append(notes, "A side gave no CPU profile, so the functions that grew are not known.")
	}
	return notes
}
