package term

import (
	"fmt"
	"io"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// maxFailures and maxOutputLines keep the verdict on the screen. The JSON has every failure whole.
const maxFailures, maxOutputLines = 3, 6

// Report writes r for people. The verdict comes first, and the line to paste last.
func (s Screen) Report(r *report.Report) error {
	switch {
	case r.Sweep != nil:
		return s.tables(r, report.Count(r.Runs.Search, "run"))
	case r.Versus != nil:
		return s.tables(r, report.Count(r.Versus.Pairs, "pair"))
	}
	blocks := [][]string{{s.paint(styleOf(r.Verdict), s.wrap(r.Summary))}, s.figures(r)}
	runs := report.Count(r.Runs.Search, "run") + " to search"
	if r.Runs.Soak > 0 {
		runs += fmt.Sprintf(", %d to soak", r.Runs.Soak)
	}
	if r.Runs.Recheck > 0 {
		runs += fmt.Sprintf(", %d to check the baseline", r.Runs.Recheck)
	}
	blocks = append(blocks, s.remarks(r, fmt.Sprintf("%s and %d to confirm", runs, r.Runs.Confirm))...)
	if r.Command != "" {
		blocks = append(blocks, []string{"    " + s.paint(bold, r.Command)})
	}
	return s.write(blocks)
}

func styleOf(v record.Verdict) style {
	switch v {
	case record.Improved, record.Rescued, record.Passed, record.Faster, record.Same:
		return green
	case record.Infeasible, record.Slower, record.Unmeasured:
		return red
	}
	return bold
}

// remarks returns the blocks that follow the figures of any report: the key, notes, failures, warnings and the next command.
func (s Screen) remarks(r *report.Report, runs string) [][]string {
	blocks := [][]string{s.key(r), s.prose("", "", r.Notes())}
	for _, f := range r.Failures[:min(len(r.Failures), maxFailures)] {
		blocks = append(blocks, s.failure(f))
	}
	if more := len(r.Failures) - maxFailures; more > 0 {
		blocks = append(blocks, []string{fmt.Sprintf("%d more failed; --json lists them all.", more)})
	}
	footer := []string{s.paint(faint, fmt.Sprintf("Experiment %s: %s, seed %d.", r.ID, runs, r.Seed))}
	if next := r.Next(); next != "" {
		footer = append(footer, "To go on: "+s.paint(bold, next))
	}
	return append(blocks, s.prose(yellow, "warning: ", r.Warnings), footer)
}

// write writes the blocks that have any lines, with an empty line between them.
func (s Screen) write(blocks [][]string) error {
	var texts []string
	for _, lines := range blocks {
		if len(lines) > 0 {
			texts = append(texts, strings.Join(lines, "\n")+"\n")
		}
	}
	_, err := io.WriteString(s, strings.Join(texts, "\n"))
	return err
}

func (s Screen) prose(st style, prefix string, sentences []string) []string {
	lines := make([]string, len(sentences))
	for i, text := range sentences {
		lines[i] = s.paint(st, s.wrap(prefix+text))
	}
	return lines
}

// key returns a line for each row or column that needs explaining.
func (s Screen) key(r *report.Report) (lines []string) {
	for _, term := range r.Key() {
		lines = append(lines, s.paint(faint, s.wrap("  "+term.String())))
	}
	return lines
}

// figures returns the table of both sides.
func (s Screen) figures(r *report.Report) []string {
	rows := r.Table()
	if rows == nil {
		return nil
	}
	return s.dimHeading(table(rows, 1))
}

func (s Screen) dimHeading(lines []string) []string {
	lines[0] = s.paint(faint, lines[0])
	return lines
}

func (s Screen) failure(f report.Failure) []string {
	lines := []string{s.paint("", fmt.Sprintf("Run %d, with %s, failed: %s", f.Run, f.Name(), f.Reason))}
	if output := strings.TrimRight(f.Output, "\n"); output != "" {
		all := strings.Split(output, "\n")
		for _, line := range all[max(len(all)-maxOutputLines, 0):] {
			lines = append(lines, s.paint(faint, "  | "+line))
		}
	}
	return append(lines, s.paint("", "  repeat: "+f.Command))
}
