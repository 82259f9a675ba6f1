package metric

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// timeWords are the longer names of the units of time.
var timeWords = map[string]string{
	"nsec": "ns", "nanosecond": "ns", "nano": "ns",
	"usec": "us", "µsec": "us", "μsec": "us", "microsecond": "us", "micro": "us",
	"msec": "ms", "millisecond": "ms", "milli": "ms",
	"sec": "s", "second": "s", "min": "m0s", "minute": "m0s", "hr": "h", "hour": "h",
}

// shortUnit returns the symbol for a word such as secs or Milliseconds, or "" for any other word.
func shortUnit(word string) string { return timeWords[strings.TrimSuffix(strings.ToLower(word), "s")] }

var (
	numberAndWord = regexp.MustCompile(`^(\S*\d)[ \x{a0}\x{202f}]*(\pL+)$`)
	leadingUnit   = regexp.MustCompile(`^\s*(\pL+|%)`)
	colorCode     = regexp.MustCompile(`\x1b\[[\d;:?]*[A-Za-z]`)
	// spellsColor matches a pattern that was written for text with its colour codes in it.
	spellsColor = regexp.MustCompile(`\x1b|\\x\{?1[bB]|\\0?33|\\\[[\d;]+m`)
)

// withShortUnit rewrites a number such as "0.25 secs" with the symbol of its unit.
func withShortUnit(text string) string {
	if m := numberAndWord.FindStringSubmatch(text); m != nil && shortUnit(m[2]) != "" {
		return m[1] + shortUnit(m[2])
	}
	return text
}

// ParseSeconds reads a duration as tools spell one, such as 1.50m, 812µs or "0.0123 secs".
func ParseSeconds(text string) (float64, error) {
	return space.ParseSeconds(withShortUnit(strings.TrimSpace(text)))
}

// IsUnit reports whether the numbers of the named metric can be in that unit.
func IsUnit(name, unit string) bool {
	_, _, err := trial.UnitOf(name).Parse(withShortUnit("1" + unit))
	return err == nil && leadingUnit.FindString(unit) == unit
}

// SpelledUnit returns the unit of m that its pattern spells out after the group, as in (\d+)ms.
func SpelledUnit(m trial.Metric) string {
	parsed, err := syntax.Parse(m.Pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	word := leadingUnit.FindStringSubmatch(strings.ToLower(frameOf(parsed).after))
	if word == nil || !IsUnit(m.Name, word[1]) {
		return ""
	}
	return word[1]
}

// WithoutColor returns a copy of text without the codes that colour it or move the cursor.
func WithoutColor(text []byte) []byte { return colorCode.ReplaceAll(text, nil) }
