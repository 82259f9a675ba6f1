package search

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// A dimension maps a knob's values onto the interval from 0 to 1.
type dimension struct {
	space.Knob
	// numbers holds a numeric list's values, in rising order. Values has the same order.
	numbers []float64
	// optional says that the baseline's value is a choice too.
	optional bool
	// feature is the index of the knob's position in a point. The next feature is nonzero if the
	// knob is unset.
	feature int
}

func newDimension(k space.Knob, feature int, optional bool) dimension {
	d := dimension{Knob: k, feature: feature, optional: optional && len(k.Values) > 0}
	if k.Kind != space.Word && len(k.Values) > 0 {
		number := func(value string) float64 { n, _ := k.Number(value); return n }
		d.Values = slices.SortedStableFunc(slices.Values(k.Values), func(a, b string) int {
			return cmp.Compare(number(a), number(b))
		})
		for _, value := range d.Values {
			d.numbers = append(d.numbers, number(value))
		}
	}
	d.optional = d.has(k.Baseline)
	return d
}

// has reports whether value is one of the choices.
func (d *dimension) has(value string) bool {
	n, isNumber := d.Number(value)
	inRange := len(d.Values) == 0 && isNumber && d.Low <= n && n <= d.High
	listed := slices.ContainsFunc(d.Values, func(v string) bool { return d.Same(v, value) })
	return inRange || listed || d.optional && value == d.Baseline
}

// isCustomKnob reports whether d is one of the program's own knobs, which the cost model does not
// cover.
func isCustomKnob(d dimension) bool {
	return d.Name != space.GOGC && d.Name != space.GOMAXPROCS && d.Name != space.GOMEMLIMIT
}

// position is the inverse of At. A list's values are evenly spaced, since people write lists on the
// scale that matters. It returns false for a value that is not a number, as when the knob is unset.
func (d *dimension) position(value string) (float64, bool) {
	if d.Kind == space.Word {
		return (float64(slices.Index(d.Values, value)) + 0.5) / float64(len(d.Values)), true
	}
	n, ok := d.Number(value)
	if !ok {
		return 0.5, false
	}
	return d.place(n), true
}

// place returns the position of a number, which need not be one of the choices.
func (d *dimension) place(n float64) float64 {
	u := (n - d.Low) / (d.High - d.Low)
	switch {
	case len(d.numbers) > 0:
		i := sort.SearchFloat64s(d.numbers, n)
		if i < len(d.numbers) && d.numbers[i] == n {
			return (float64(i) + 0.5) / float64(len(d.numbers))
		}
		return float64(i) / float64(len(d.numbers))
	case d.Log:
		u = math.Log(max(n, math.SmallestNonzeroFloat64)/d.Low) / math.Log(d.High/d.Low)
	}
	return min(max(u, -0.5), 1.5) // a baseline may lie outside the range
}

// choices returns all the knob's values, or nil if there are more than most.
func (d *dimension) choices(most int) []string {
	values := d.Choices(most)
	if values != nil && d.optional && !slices.Contains(values, d.Baseline) {
		values = append(values, d.Baseline)
	}
	return values
}

// set gives the knob a value in s, spelled as the baseline spells it if it is the same. Empty
// unsets it.
func (d *dimension) set(s space.Settings, value string) {
	if d.Baseline != "" && d.Same(value, d.Baseline) {
		value = d.Baseline
	}
	if value == "" {
		delete(s, d.Name)
	} else {
		s[d.Name] = value
	}
}
