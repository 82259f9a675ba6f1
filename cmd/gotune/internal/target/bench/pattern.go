package bench

import (
	"regexp"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// A pattern of -bench has alternatives between bars, and each of those has levels between slashes. So A|B/small is all of
// A and a part of B. Neither mark counts within brackets.

// splitOutside splits a pattern at each mark that is neither escaped nor in brackets.
func splitOutside(pattern string, mark byte) (parts []string) {
	start, groups, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || inClass:
			inClass = c != ']'
		case c == '(':
			groups++
		case c == ')':
			groups--
		case c == mark && groups == 0:
			parts, start = append(parts, pattern[start:i]), i+1
		}
	}
	return append(parts, pattern[start:])
}

// topLevel returns the part of a pattern that chooses among a package's functions.
func topLevel(pattern string) (*regexp.Regexp, error) {
	var tops []string
	for _, alternative := range splitOutside(pattern, '|') {
		tops = append(tops, splitOutside(alternative, '/')[0])
	}
	return regexp.Compile(strings.Join(tops, "|"))
}

// narrow returns the pattern for what another matches of one function, or "" if that is nothing.
func narrow(pattern, function string) string {
	var kept []string
	for _, alternative := range splitOutside(pattern, '|') {
		levels := splitOutside(alternative, '/')
		if matches, err := regexp.MatchString(levels[0], function); matches || err != nil {
			levels[0] = metric.ExactPattern(function)
			kept = append(kept, strings.Join(levels, "/"))
		}
	}
	return strings.Join(kept, "|")
}
