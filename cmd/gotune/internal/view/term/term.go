// Package term shows progress and reports in a terminal, or as plain lines where there is none.
//
// [Open] returns a [Screen] for a writer. Print results with its methods, and progress through a [Meter]. All text
// from users and programs is stripped of control characters, so that it cannot drive the terminal.
package term

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// A Screen is a writer, with the width and colour support of the terminal behind it.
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

// A style holds the parameters of an ANSI escape sequence for colour or weight.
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
	text = shell.Printable(text)
	if !s.Color || st == "" {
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

// pad returns the cells on one line each, and as wide as their column. The first left columns are aligned on the left,
// and the others on the right.
func pad(rows [][]string, left int) [][]string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(oneLine(cell)))
		}
	}
	padded := make([][]string, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			format := "%*s"
			if i < left {
				format = "%-*s"
			}
			padded[r] = append(padded[r], fmt.Sprintf(format, widths[i], oneLine(cell)))
		}
	}
	return padded
}

// table returns the indented lines of a table whose first keys columns hold names, and whose others hold figures.
func table(rows [][]string, keys int) (lines []string) {
	for _, row := range pad(rows, max(keys, 1)) {
		lines = append(lines, "  "+strings.TrimRight(strings.Join(row, "   "), " "))
	}
	return lines
}

func oneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(shell.Printable(text), "\n", " "), "\t", " ")
}
