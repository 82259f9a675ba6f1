package page

import (
	"fmt"
	"io"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

const (
	// room keeps a report within the 65,536 characters of a comment on GitHub, with some to spare for its folds.
	room = 60000
	// These keep any one part from taking all of that.
	tableRows, quotedFailures, quotedBytes, lineLength = 40, 5, 2000, 1000
)

// Markdown writes e's report for a pull request: the answer in view, and the evidence folded away.
func Markdown(w io.Writer, e *record.Experiment) error {
	d, m := newDocument(e), &markdown{}
	m.block("**" + literal(d.Summary) + "**")
	if d.Study != nil && len(d.Study.Tables) > 0 {
		m.block(literal(d.Study.Tables[0].Title))
	}
	m.table(d.Table())
	if d.Command != "" {
		m.code("sh", d.Command)
	}
	m.list("", d.Notes())
	m.list("**Warning:** ", d.Warnings)
	if e.Failure != "" {
		m.code("text", e.Failure)
	}
	for _, s := range d.Sections {
		if len(s.Table) > 1 {
			m.fold(s.Title, func() {
				m.block(literal(s.Finding))
				m.table(s.Table)
			})
		}
	}
	if len(d.Failures) > 0 {
		m.fold(report.Count(len(d.Failures), "failed run"), func() { m.failures(d.Failures) })
	}
	m.fold("How to repeat experiment "+e.ID, func() {
		if e.Invocation != "" {
			m.code("sh", e.Invocation)
		}
		var facts []string
		for _, f := range d.Facts {
			facts = append(facts, f.Name+": "+f.Value)
		}
		m.list("", facts)
	})
	if m.full {
		m.blocks = append(m.blocks, "Parts are left out to fit a comment. The HTML report has them.")
	}
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

type markdown struct {
	blocks []string
	size   int
	// full says that a block was left out for want of room.
	full bool
}

func (m *markdown) block(text string) {
	if m.size+len(text) > room {
		m.full = true
	} else if text != "" {
		m.blocks, m.size = append(m.blocks, text), m.size+len(text)+2
	}
}

func (m *markdown) list(prefix string, items []string) {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+prefix+literal(item))
	}
	m.block(strings.Join(lines, "\n"))
}

func (m *markdown) table(rows [][]string) {
	var lines []string
	for i, row := range rows[:min(len(rows), tableRows+1)] {
		line := "|"
		for _, cell := range row {
			line += " " + literal(cell) + " |"
		}
		if lines = append(lines, line); i == 0 {
			lines = append(lines, "| --- |"+strings.Repeat(" ---: |", len(row)-1))
		}
	}
	m.block(strings.Join(lines, "\n"))
	if more := len(rows) - tableRows - 1; more > 0 {
		m.block(report.Count(more, "more row") + " left out.")
	}
}

// code writes text in a fence that nothing in it can close.
func (m *markdown) code(language, text string) {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	m.block(fence + language + "\n" + strings.TrimRight(shell.Printable(text), "\n") + "\n" + fence)
}

func (m *markdown) fold(title string, body func()) {
	// Markdown is not read inside an HTML block, but references are.
	before := len(m.blocks)
	if m.block("<details><summary>" + references(title, "&<>") + "</summary>"); len(m.blocks) > before {
		body()
		m.blocks = append(m.blocks, "</details>")
	}
}

func (m *markdown) failures(failures []report.Failure) {
	for _, f := range failures[:min(len(failures), quotedFailures)] {
		m.block(literal(fmt.Sprintf("Run %d, with %s: %s", f.Run, report.Describe(f.Settings), f.Reason)))
		m.code("text", "$ "+f.Command+"\n"+strings.ToValidUTF8(f.Output[max(len(f.Output)-quotedBytes, 0):], ""))
	}
	if more := len(failures) - quotedFailures; more > 0 {
		m.block(fmt.Sprintf("%d more failed.", more))
	}
}

// literal returns text as Markdown that shows it on one line as it is: with no markup, link, mention or formula.
func literal(text string) string {
	text = references(strings.TrimSpace(shell.Shorten(text, lineLength)), "&<>\\`*_[]|~$")
	if len(text) > 1 && strings.ContainsRune("#+-=", rune(text[0])) && (text[1] < '0' || text[1] > '9') {
		text = `\` + text // it would begin a heading, a list or a rule
	}
	return text
}

// references writes the special characters of text as character references, and breaks up what a forge would
// turn into a link or a notification even so.
func references(text, special string) string {
	var b strings.Builder
	text = shell.Printable(text)
	for i, r := range text {
		switch {
		case r == '\n' || r == '\t':
			b.WriteByte(' ')
		case strings.ContainsRune(special, r):
			fmt.Fprintf(&b, "&#%d;", r)
		case r == '@' || r == '#' && i > 0, r == ':' && strings.HasPrefix(text[i:], "://"):
			b.WriteString(string(r) + "&#8288;") // a word joiner, which takes no room
		case r == '.' && strings.HasSuffix(strings.ToLower(text[max(i-3, 0):i]), "www"):
			b.WriteString("&#8288;.")
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
