// Package hint attaches a next step to an error, and marks the errors that are the user's mistake.
//
// Where an error is made, wrap it with [With], and with [Usage] if it should give exit status 2.
// [Unknown] and [At] make the errors for a misspelled name and for a mistake within a text. Where
// the error is printed, [Steps] returns its hints and [IsUsage] its mark. Both survive wrapping
// with %w.
package hint

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

type hintError struct {
	error
	next string
}

func (e hintError) Unwrap() error { return e.error }

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// With attaches a next step to err. It returns nil for a nil error.
func With(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return hintError{err, fmt.Sprintf(format, args...)}
}

// Steps returns the next steps attached to err, innermost first.
func Steps(err error) []string {
	var e hintError
	if !errors.As(err, &e) {
		return nil
	}
	return append(Steps(e.error), e.next)
}

// Usage marks err as a mistake in the command line or an experiment file. It returns nil for a nil
// error.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// IsUsage reports whether err was marked by [Usage].
func IsUsage(err error) bool {
	return errors.As(err, new(usageError))
}

// At shows text under err's message, with a caret under the byte at offset.
func At(err error, text string, offset int) error {
	column := utf8.RuneCountInString(text[:min(max(offset, 0), len(text))])
	return fmt.Errorf("%w\n    %s\n    %s^", err, text, strings.Repeat(" ", column))
}

// OneLine returns err and its next steps on one line, for where there is no room for lines of
// hints.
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
	best := ""
	least := max(2, utf8.RuneCountInString(word)/3) + 1 // allow two edits, or one in three letters
	for _, k := range known {
		if d := editDistance([]rune(strings.ToLower(word)), []rune(strings.ToLower(k))); d < least {
			best, least = k, d
		}
	}
	return best
}

// editDistance returns the Levenshtein distance: the fewest insertions, deletions and replacements
// that turn a into b.
func editDistance(a, b []rune) int {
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
