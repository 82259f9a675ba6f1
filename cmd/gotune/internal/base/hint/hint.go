// Package hint gives errors their next step, and marks the ones that are the caller's mistake.
package hint

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

type advised struct {
	error
	next string
}

func (e advised) Unwrap() error { return e.error }

type usage struct{ error }

func (e usage) Unwrap() error { return e.error }

// With attaches a next step to err. It returns nil for a nil error.
func With(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return advised{err, fmt.Sprintf(format, args...)}
}

// Steps returns the next steps attached to err, innermost first.
func Steps(err error) []string {
	var e advised
	if !errors.As(err, &e) {
		return nil
	}
	return append(Steps(e.error), e.next)
}

// Usage marks err as a mistake in the command line or an experiment file. It returns nil for a nil error.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usage{err}
}

// IsUsage reports whether err was marked by [Usage].
func IsUsage(err error) bool {
	return errors.As(err, new(usage))
}

// At shows text under err's message, with a caret under the byte at offset.
func At(err error, text string, offset int) error {
	column := utf8.RuneCountInString(text[:min(max(offset, 0), len(text))])
	return fmt.Errorf("%w\n    %s\n    %s^", err, text, strings.Repeat(" ", column))
}

// OneLine returns err and its next steps on one line, for where there is no room for lines of hints.
func OneLine(err error) string {
	return strings.Join(append([]string{err.Error()}, Steps(err)...), "; ")
}

// Unknown returns the error for a word that names none of the known things of its kind.
func Unknown(kind, word string, known []string) error {
	err := fmt.Errorf("there is no %s named %q", kind, word)
	if near := Nearest(word, known); near != "" {
		return With(err, "did you mean %s?", near)
	}
	return With(err, "use one of %s", strings.Join(known, ", "))
}

// Nearest returns the known word that a misspelled one most likely meant, or "" if none is close.
func Nearest(word string, known []string) string {
	best, least := "", max(2, utf8.RuneCountInString(word)/3)+1
	for _, k := range known {
		if d := distance([]rune(strings.ToLower(word)), []rune(strings.ToLower(k))); d < least {
			best, least = k, d
		}
	}
	return best
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, diagonal+1)
		}
	}
	return row[len(b)]
}
