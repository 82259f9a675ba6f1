package redact

import (
	"slices"
	"strings"
)

// The texts here are shell lines, but also URLs, logs, and lines that were quoted twice or cut
// short. No parser takes them all, so a value is read leniently from where it starts.

var (
	// quoted matches a value in quotes, also where those are escaped for an outer pair.
	quoted = compile(`^(?:'\\''(.*?)'\\''|\\"(.*?)\\"|'((?:'\\''|[^'])*)'|"((?:\\.|[^"\\])*)"|['"](\S.*))`)
	// bare matches a word, in which a quote is a part only if it opens and closes there. In a
	// line that was quoted again, '\'' at the word's end closes an inner quote.
	bare = compile(`^(?:\\[^"\n]|'\\''[^\s']|'(?:[^\s',;:)\]}\\]|\\[^'])[^'\n]*'|"[^\s",;:)\]}][^"\n]*"|[^\s'";&|\\\x00-\x1f])*`)
	// nextPair is where the following item of a list like a=1,b=2 begins.
	nextPair   = compile(`,[\w.-]+=`)
	jsonNumber = compile(`^\d*`)
)

// readWord returns the value that starts at that offset, without the quotes around it.
func readWord(text string, at int) span {
	rest := text[at:]
	end := len(bare().FindString(rest))
	if inner, length := readQuoted(rest); length > 0 && length >= end {
		return span{from: at + inner.from, to: at + inner.to}
	}
	if m := nextPair().FindStringIndex(rest[:end]); m != nil {
		end = m[0]
	}
	return span{from: at, to: at + end}
}

// readJSON returns the string or the number that starts at that offset.
func readJSON(text string, at int) span {
	inner, length := readQuoted(text[at:])
	if length == 0 {
		inner.to = len(jsonNumber().FindString(text[at:]))
	}
	return span{from: at + inner.from, to: at + inner.to}
}

// readQuoted returns what is inside the quotes that text starts with, and the length with them,
// which is zero if there are none.
func readQuoted(text string) (inner span, length int) {
	m := quoted().FindStringSubmatchIndex(text)
	for i := 2; i < len(m); i += 2 {
		if m[i] >= 0 {
			return span{from: m[i], to: m[i+1]}, m[1]
		}
	}
	return span{}, 0
}

var (
	// argumentPrefix is the part of an argument that comes before its value, if it has one.
	argumentPrefix = compile(`^(?:--?[\w.-]+(?:=|$)|-[A-Za-z])`)
	assigned       = compile(`^([\w.-]+=)\S*$`)
	inWord         = strings.NewReplacer("'", "_", "\n", "_")
)

// findInCommand returns, for each word of a command, the secrets that only its position reveals:
// the word after --password, or all the rest of --password=a&b. It searches twice, the second time
// with $ and ` as plain characters, since no shell expands an argument.
func findInCommand(words []string, find func(string) []span) [][]span {
	spans := findInWords(words, find)
	literal := slices.Clone(words)
	for i, word := range words {
		literal[i] = asLiteral(word)
		if i > 0 && strings.HasPrefix(word, "-") && !isFlag(word) && takesPassword(words[i-1]) {
			spans[i] = append(spans[i], span{to: len(word)})
		}
	}
	for i, found := range findInWords(literal, find) {
		if literal[i] != words[i] {
			found = append(found, findInURLs(literal[i])...)
			found = slices.DeleteFunc(found, func(at span) bool { return at.maybeSetting || at.precautionary })
			spans[i] = append(spans[i], found...)
		}
	}
	return spans
}

func takesPassword(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= ") && suspicionOf(word) == certain
}

var noReference = strings.NewReplacer("$", "_", "`", "_")

// asLiteral replaces the characters that make a word look like a reference to a variable. A word
// with spaces may be a line for "sh -c", so only its first character is replaced.
func asLiteral(word string) string {
	if strings.ContainsAny(word, " \t\n") {
		return noReference.Replace(word[:1]) + word[1:]
	}
	return noReference.Replace(word)
}

// findInWords joins the words into a line in which each value is quoted, runs find on it, and maps
// the spans back to the words.
func findInWords(words []string, find func(string) []span) [][]span {
	var line strings.Builder
	values, prefixLengths := make([]span, len(words)), make([]int, len(words))
	for i, word := range words {
		head := argumentPrefix().FindString(word)
		if m := assigned().FindStringSubmatch(word); m != nil {
			head = m[1]
		}
		values[i] = span{from: line.Len(), to: line.Len() + len(head)} // -pSECRET looks like a flag
		line.WriteString(head)
		if value := word[len(head):]; value != "" || head == "" {
			values[i] = span{from: line.Len() + 1, to: line.Len() + 1 + len(value)}
			prefixLengths[i] = len(head)
			line.WriteString("'" + inWord.Replace(value) + "'")
		}
		line.WriteString(" ")
	}
	spans := make([][]span, len(words))
	for _, found := range find(line.String()) {
		for i, value := range values {
			if found.to == value.to && found.from >= value.from {
				spans[i] = append(spans[i], shift([]span{found}, prefixLengths[i]-value.from)...)
			}
		}
	}
	return spans
}
