package term

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// sweep writes a sweep's report. Its tables may fill the screen, so the conclusion comes last.
func (s Screen) sweep(r *report.Report) error {
	var blocks [][]string
	conclusions := []string{r.Summary}
	if r.Study != nil {
		blocks = append(blocks, s.prose(bold, "", []string{r.Study.Question}))
		if len(r.Study.Conclusions) > 0 {
			conclusions = r.Study.Conclusions
		}
	}
	for i, t := range r.Tables() {
		parts := s.fitted(t)
		if len(parts) > 0 && (i > 0 || r.Study != nil) {
			parts[0] = append([]string{s.paint("", t.Title)}, parts[0]...)
		}
		blocks = append(blocks, parts...)
	}
	blocks = append(blocks, s.remarks(r, report.Count(r.Runs.Search, "run"))...)
	return s.write(append(blocks, s.prose(styleOf(r.Verdict), "", conclusions)))
}

// fitted returns a table's lines. One that is wider than the terminal comes in parts, each with the key columns.
func (s Screen) fitted(t sweep.Table) (parts [][]string) {
	part := func(from, to int) []string {
		rows := make([][]string, len(t.Rows))
		for i, row := range t.Rows {
			rows[i] = slices.Concat(row[:t.Keys], row[from:to])
			for j := range rows[i] {
				rows[i][j] = oneLine(rows[i][j])
			}
		}
		for j := range t.Keys { // names line up on the left
			width := 0
			for _, row := range rows {
				width = max(width, utf8.RuneCountInString(row[j]))
			}
			for _, row := range rows {
				row[j] = fmt.Sprintf("%-*s", width, row[j])
			}
		}
		return table(rows)
	}
	fits := func(lines []string) bool {
		return s.Width == 0 || !slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line)+2 >= s.Width })
	}
	for from, end := t.Keys, len(t.Rows[0]); from < end; {
		to := end
		for to > from+1 && !fits(part(from, to)) {
			to--
		}
		parts, from = append(parts, s.inset(part(from, to))), to
	}
	return parts
}
