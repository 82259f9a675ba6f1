// Package term shows progress and reports in a terminal, or as plain lines where there is none.
package term

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// A Screen is somewhere to write, and what it can do.
type Screen struct {
	io.Writer
	// Width is the terminal's columns, and zero for a file or a pipe.
	Width int
	Color bool
}

// Open finds out whether w is a terminal. Colour is off where NO_COLOR is set (https://no-color.org).
func Open(w io.Writer) Screen {
	s := Screen{Writer: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		s.Width, s.Color = 80, os.Getenv("NO_COLOR") == ""
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			s.Width = width
		}
	}
	return s
}

// A style is the parameters of an escape sequence that selects a look.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	green  style = "1;32"
	red    style = "1;31"
	yellow style = "33"
)

// paint returns text made safe to print, in a style if the screen has colour.
func (s Screen) paint(st style, text string) string {
	if text = shell.Printable(text); !s.Color || st == "" {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

// wrap breaks prose between words to fit a terminal. In a file, a sentence stays on one line for grep.
func (s Screen) wrap(text string) string {
	if s.Width == 0 {
		return text
	}
	var b strings.Builder
	column := 0
	for i, word := range strings.Split(text, " ") {
		length := utf8.RuneCountInString(word)
		switch {
		case i > 0 && column+1+length >= s.Width:
			b.WriteString("\n")
			column = 0
		case i > 0:
			b.WriteString(" ")
			column++
		}
		b.WriteString(word)
		column += length
	}
	return b.String()
}

// table lines up rows: the first column on the left and the others on the right.
func table(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		line := ""
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if i == 0 {
				line = cell + padding
			} else {
				line += "   " + padding + cell
			}
		}
		lines[r] = strings.TrimRight(line, " ")
	}
	return lines
}
