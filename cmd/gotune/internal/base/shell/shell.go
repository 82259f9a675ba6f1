// Package shell reads and writes the text of shells and terminals. It starts no process.
//
// [Quote] and [Line] write commands that a user can paste. [Fill] puts values into a user's own
// shell line so that they stay text. [Split] and [Words] read a line, with mvdan.cc/sh as the
// parser. [Printable] and [WriteJSON] escape what could take control of a terminal.
package shell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	plain      = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+=:,./-]*$`)
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// IsName reports whether a shell takes name as a variable's.
func IsName(name string) bool { return identifier.MatchString(name) }

// Quote returns word as a shell reads it back. A word with control characters other than a newline
// takes the $'…' form, so that printing it cannot drive the terminal.
func Quote(word string) string {
	switch {
	case plain.MatchString(word):
		return word
	case Printable(word) == word:
		return "'" + inSingleQuotes.Replace(word) + "'"
	}
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "$'" + b.String() + "'"
}

// Join returns words as the arguments in a shell line.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Line returns the line that runs argv with the NAME=value entries of env added to its environment.
// Either may be empty.
func Line(env, argv []string) string {
	var words []string
	needsEnv := false
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if IsName(name) {
			words = append(words, name+"="+Quote(value))
		} else {
			words = append(words, Quote(entry))
			needsEnv = true
		}
	}
	if needsEnv {
		words = append([]string{"env"}, words...)
	}
	for i, arg := range argv {
		word := Quote(arg)
		if i == 0 && word == arg && strings.Contains(arg, "=") {
			word = "'" + arg + "'" // bare, it would be one more assignment
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// Printable replaces what could move the cursor, recolour or reorder a terminal's text with a
// visible escape. Newlines and tabs stay.
func Printable(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&b, `\x%02x`, text[i])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		i += size
	}
	return b.String()
}

// Shorten cuts text to at most so many characters, of which the last then says that there were
// more.
func Shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// InDir returns a line that goes to a folder first.
func InDir(dir, line string) string { return "cd " + Quote(dir) + " && " + line }

var leadingCd = regexp.MustCompile(`^cd (?:[^ '\\]|'[^']*'|\\')+ && `)

// WithoutDir undoes [InDir].
func WithoutDir(line string) string { return leadingCd.ReplaceAllString(line, "") }
