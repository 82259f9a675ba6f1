package term

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// List writes one line for each experiment.
func (s Screen) List(entries []record.Entry) error {
	rows := [][]string{{"ID", "STARTED", "PROJECT", "VERDICT", "RESULT", "TARGET"}}
	projects := false
	for _, e := range entries {
		projects = projects || e.Project != ""
		rows = append(rows, []string{
			e.ID, e.Created.Local().Format("2006-01-02 15:04"), cmp.Or(e.Project, "-"),
			cmp.Or(string(e.Verdict), string(e.State)), cmp.Or(report.EntryResult(e), "-"), e.Title,
		})
	}
	for i := range rows {
		if !projects {
			rows[i] = slices.Delete(rows[i], 2, 3)
		}
	}
	return s.columns(rows)
}

// Details writes what an experiment ran and where, and if asked each of its runs, to go before its report.
func (s Screen) Details(e *record.Experiment, runs bool) error {
	var b strings.Builder
	for _, f := range append(report.Facts(e), report.Fact{Name: "Repeat", Value: e.Invocation}) {
		if f.Value != "" {
			fmt.Fprintf(&b, "%s  %s\n", s.paint(faint, fmt.Sprintf("%-8s", f.Name)), shell.Printable(f.Value))
		}
	}
	if _, err := io.WriteString(s, b.String()+"\n"); err != nil || !runs {
		return err
	}
	metric, name := e.Plan.Objective.Metric, report.RunNames(e)
	rows := [][]string{{"RUN", "STAGE", "STATUS", metric, trial.RSS, "SETTINGS"}}
	for _, r := range e.Runs {
		figure := func(name string, unit space.Unit) string {
			switch v, ok := r.Result.Metrics[name]; {
			case !ok:
				return "-"
			case r.Result.Status == trial.Outrun:
				return ">" + unit.Format(v)
			default:
				return unit.Format(v)
			}
		}
		rows = append(rows, []string{
			strconv.Itoa(r.Index + 1), string(r.Stage), string(r.Result.Status),
			figure(metric, e.Unit(metric)), figure(trial.RSS, space.Bytes), name(r),
		})
	}
	if err := s.columns(rows); err != nil {
		return err
	}
	_, err := io.WriteString(s, "\n")
	return err
}

// columns writes rows under a heading, lined up on the left, each on one line whatever it holds.
func (s Screen) columns(rows [][]string) error {
	var b strings.Builder
	for n, row := range pad(rows, len(rows[0])) {
		end := len(row) - 1
		line, last := strings.Join(row[:end], "  ")+"  ", oneLine(rows[n][end])
		// In a narrow terminal the last column is shortened, but keeps enough to tell its rows apart.
		if s.Width > 0 {
			last = shell.Shorten(last, max(s.Width-1-utf8.RuneCountInString(line), 20))
		}
		line += last
		if n == 0 {
			line = s.paint(faint, line)
		}
		b.WriteString(line + "\n")
	}
	_, err := io.WriteString(s, b.String())
	return err
}
