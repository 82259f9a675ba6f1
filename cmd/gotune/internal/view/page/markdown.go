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
	// maxBytes keeps a report within the 65,536 characters of a comment on GitHub, with some to spare for closing tags.
	maxBytes = 60000
	// These keep any one part from taking all of that.
	maxTableRows, maxQuotedFailures, maxQuotedBytes, maxLineLength = 40, 5, 2000, 1000
)

// Markdown writes e's report for a pull request: the answer in view, and the evidence folded away.
func Markdown(w io.Writer, e *record.Experiment) error {
	if r := e.Advice(); r != nil {
		return adviceMarkdown(w, r)
	}
	d, m := newDocument(e), &markdown{}
	m.block("**" + escapeMarkdown(d.Summary) + "**")
	if d.Study != nil && len(d.Study.Tables) > 0 {
		m.block(escapeMarkdown(d.Study.Tables[0].Title))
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
				m.block(escapeMarkdown(s.Finding))
				m.table(s.Table)
			})
		}
	}
	if len(d.Failures) > 0 {
		m.fold(report.Count(len(d.Failures), "failed run"), func() { m.failures(d.Failures) })
	}
	var terms []string
	for _, t := range d.Terms() {
		terms = append(terms, t.String())
	}
	if len(terms) > 0 {
		m.fold("What the words mean", func() { m.list("", terms) })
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
	// full says that a block was left out because it did not fit.
	full bool
}

func (m *markdown) block(text string) {
	if m.size+len(text) > maxBytes {
		m.full = true
	} else if text != "" {
		m.blocks = append(m.blocks, text)
		m.size = m.size + len(text) + 2
	}
}

func (m *markdown) list(prefix string, items []string) {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+prefix+escapeMarkdown(item))
	}
	m.block(strings.Join(lines, "\n"))
}

func (m *markdown) table(rows [][]string) {
	var lines []string
	for i, row := range rows[:min(len(rows), maxTableRows+1)] {
		line := "|"
		for _, cell := range row {
			line += " " + escapeMarkdown(cell) + " |"
		}
		lines = append(lines, line)
		if i == 0 {
			lines = append(lines, "| --- |"+strings.Repeat(" ---: |", len(row)-1))
		}
	}
	m.block(strings.Join(lines, "\n"))
	if more := len(rows) - maxTableRows - 1; more > 0 {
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

// fold puts what body writes in a collapsed block, or writes nothing if not even the title fits.
func (m *markdown) fold(title string, body func()) {
	// Markdown is not read inside an HTML block, but references are.
	before := len(m.blocks)
	m.block("<details><summary>" + references(title, "&<>") + "</summary>")
	if len(m.blocks) > before {
		body()
		m.blocks = append(m.blocks, "</details>")
	}
}

func (m *markdown) failures(failures []report.Failure) {
	for _, f := range failures[:min(len(failures), maxQuotedFailures)] {
		m.block(escapeMarkdown(fmt.Sprintf("Run %d, with %s: %s", f.Run, f.Name(), f.Reason)))
		m.code("text", "$ "+f.Command+"\n"+strings.ToValidUTF8(f.Output[max(len(f.Output)-maxQuotedBytes, 0):], ""))
	}
	if more := len(failures) - maxQuotedFailures; more > 0 {
		m.block(fmt.Sprintf("%d more failed.", more))
	}
}

// escapeMarkdown returns text as Markdown that shows it on one line as it is: with no markup, link, mention or formula.
func escapeMarkdown(text string) string {
	text = references(strings.TrimSpace(shell.Shorten(text, maxLineLength)), "&<>\\`*_[]|~$")
	if len(text) > 1 && strings.ContainsRune("#+-=", rune(text[0])) && (text[1] < '0' || text[1] > '9') {
		text = `\` + text // it would begin a heading, a list or a rule
	}
	return text
}

// references writes the special characters of text as character references, and breaks up what GitHub would
// still turn into a link or a mention.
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
