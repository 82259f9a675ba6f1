package metric

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// labelEnd matches the end of a label that may name a unit, as in "p99 (ms):", "p99_ms=", "p99Ms"
// or "err%". A word after a number, as in "3 ms", is that number's unit, and is not matched.
var labelEnd = regexp.MustCompile(`(?:[(\[] *(?:in )?(\pL+|%) *[)\]]|` +
	`\pL[\pL\d.]*(?:[_ -](\pL+)|[_ ]?(%)|\d(\pL+))|[\p{Ll}\d](\p{Lu}\p{Ll}+))[ \t"'\]:=|]*$`)

// labelUnit returns the unit that the text before a number gives it, or "". Only a metric that is a
// time, a size or a share by its name has one. Any other is shown as it was printed.
func labelUnit(name, label string) string {
	m := labelEnd.FindStringSubmatch(label)
	if m == nil {
		return ""
	}
	word := cmp.Or(m[1:]...)
	lower := strings.ToLower(word)
	switch trial.UnitOf(name) {
	case space.Share:
		if lower == "%" || lower == "pct" || lower == "percent" {
			return "%"
		}
	case space.Seconds:
		// Larger units are left out, since min is more often a minimum.
		switch unit := cmp.Or(shortUnit(word), lower); unit {
		case "ns", "us", "µs", "μs", "ms":
			return unit
		}
	case space.Bytes:
		if strings.HasSuffix(lower, "b") && IsUnit(name, word) {
			return word
		}
	}
	return ""
}
