package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// maxLevels is how many of a knob's values get a place of their own in a plot, which is enough for GOGC=auto.
// With more values, neighbours share a level.
const maxLevels = 20

// levels are the values that the search gave one knob, in order.
type levels struct {
	knob   space.Knob
	labels []string
	// levelOf gives each value's level, and rank its place among all values, from 0 to 1.
	levelOf map[string]int
	rank    map[string]float64
	// unset is what the knob amounts to if it is not set, where that is known.
	unset string
}

func (l levels) label(value string) string { return cmp.Or(value, l.unset, "unset") }

func (l levels) of(r record.Run) int { return l.levelOf[r.Settings[l.knob.Name]] }

func (v *tuneView) levels(k space.Knob) levels {
	seen := map[string]bool{k.Baseline: true}
	for _, r := range v.searched {
		seen[r.Settings[k.Name]] = true
	}
	unset := v.runtimeDefault(k.Name)
	numbers := map[string]float64{}
	for value := range seen {
		if n, ok := k.Number(cmp.Or(value, unset)); ok {
			numbers[value] = n
		} else {
			numbers[value] = math.Inf(-1)
		}
	}
	// Words keep the order that the user gave them in.
	values := slices.SortedFunc(maps.Keys(seen), func(a, b string) int {
		if order := cmp.Compare(numbers[a], numbers[b]); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(slices.Index(k.Values, a), slices.Index(k.Values, b)), cmp.Compare(a, b))
	})

	l := levels{knob: k, levelOf: map[string]int{}, rank: map[string]float64{}, unset: unset}
	share := 1
	if len(values) > maxLevels {
		share = (len(values) + maxLevels/2 - 1) / (maxLevels / 2)
	}
	start := 0
	for i, value := range values {
		switch {
		case i > 0 && k.Same(l.label(values[i-1]), l.label(value)):
		case i == 0 || i-start >= share || value == k.Baseline || values[i-1] == k.Baseline:
			l.labels = append(l.labels, l.label(value))
			start = i
		default:
			l.labels[len(l.labels)-1] = l.label(values[start]) + "–" + l.label(value)
		}
		l.levelOf[value] = len(l.labels) - 1
		l.rank[value] = float64(i) / float64(max(len(values)-1, 1))
	}
	return l
}

// runtimeDefault returns the value that the Go runtime uses if the named variable is not set, or "" for any other knob.
func (v *tuneView) runtimeDefault(name string) string {
	switch name {
	case space.GOGC:
		return "100"
	case space.GOMEMLIMIT:
		return "off"
	case space.GOMAXPROCS:
		for _, r := range v.searched {
			if gc := r.Result.GC; gc != nil && r.Settings[name] == "" {
				return strconv.Itoa(gc.Procs)
			}
		}
	}
	return ""
}
