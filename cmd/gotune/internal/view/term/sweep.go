package term

import (
	"slices"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// tables writes the report of a sweep or a comparison. Its tables may fill the screen, so the conclusion comes last.
func (s Screen) tables(r *report.Report, runs string) error {
	var blocks [][]string
	conclusions := []string{r.Summary}
	if r.Study != nil {
		blocks = append(blocks, s.prose(bold, "", []string{r.Study.Question}))
		if len(r.Study.Conclusions) > 0 {
			conclusions = r.Study.Conclusions
		}
	}
	for i, t := range r.Tables() {
		parts := s.splitToFit(t)
		if len(parts) > 0 && (i > 0 || r.Study != nil) {
			parts[0] = append([]string{s.paint("", t.Title)}, parts[0]...)
		}
		blocks = append(blocks, parts...)
	}
	blocks = append(blocks, s.remarks(r, runs)...)
	return s.write(append(blocks, s.prose(styleOf(r.Verdict), "", conclusions)))
}

// splitToFit returns a table's lines. One that is wider than the terminal comes in parts, each with the key columns.
func (s Screen) splitToFit(t sweep.Table) (parts [][]string) {
	part := func(from, to int) []string {
		rows := make([][]string, len(t.Rows))
		for i, row := range t.Rows {
			rows[i] = slices.Concat(row[:t.Keys], row[from:to])
		}
		return table(rows, t.Keys)
	}
	fits := func(lines []string) bool {
		return s.Width == 0 || !slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) >= s.Width })
	}
	for from, end := t.Keys, len(t.Rows[0]); from < end; {
		to := end
		for to > from+1 && !fits(part(from, to)) {
			to--
		}
		parts = append(parts, s.dimHeading(part(from, to)))
		from = to
	}
	return parts
}
