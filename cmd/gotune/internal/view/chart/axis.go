package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// logScaleRatio is the ratio of the greatest value to the least above which an axis is logarithmic.
	logScaleRatio = 12
	// margin is the share of an axis left free at each end, so that no point sits on the frame.
	margin = 0.06
	// wideChars and narrowChars are the characters that fit along a wide plot, and along one on a phone.
	wideChars, narrowChars = 64, 36
)

// An Axis places values along one side of a plot.
type Axis struct {
	Title string `json:"title"`
	Ticks []Tick `json:"ticks"`

	low, high float64
	log       bool
}

// A Tick is a labelled position on an axis.
type Tick struct {
	// At is in percent of the axis.
	At    float64 `json:"at"`
	Label string  `json:"label"`
	// Minor ticks lose their labels along a narrow plot.
	Minor bool `json:"minor,omitempty"`
}

// Position returns where a value lies, in percent of the axis. A value beyond either end is clamped to it.
func (a Axis) Position(v float64) float64 {
	if a.log {
		v = math.Log(max(v, 0))
	}
	at := 100 * (v - a.low) / (a.high - a.low)
	if math.IsNaN(at) {
		return 50
	}
	return math.Round(100*min(max(at, 0), 100)) / 100
}

// Numeric returns an axis that holds all the values, with round ticks in their unit.
func Numeric(title string, unit space.Unit, values []float64) Axis {
	a, low, high := bareAxis(title, values, true)
	scale, suffix := multiple(unit, max(math.Abs(low), math.Abs(high)))
	if !a.log {
		for _, v := range steps(low/scale, high/scale, 0) {
			a.Ticks = append(a.Ticks, Tick{At: a.Position(v * scale), Label: number(v) + suffix})
		}
		return a.withoutOverlap()
	}
	a.Title += " (log scale)"
	for _, v := range powers(low, high, unit == space.Bytes) {
		scale, suffix := multiple(unit, v)
		a.Ticks = append(a.Ticks, Tick{At: a.Position(v), Label: number(v/scale) + suffix})
	}
	return a.withoutOverlap()
}

// Change returns an axis for ratios, labelled as changes in percent. It always holds "no change".
func Change(title string, ratios []float64) Axis {
	a, low, high := bareAxis(title, append(slices.Clone(ratios), 1), false)
	for _, v := range steps(100*(low-1), 100*(high-1), 0) {
		label := number(v) + "%"
		if v > 0 {
			label = "+" + label
		}
		a.Ticks = append(a.Ticks, Tick{At: a.Position(1 + v/100), Label: label})
	}
	return a.withoutOverlap()
}

// Count returns an axis for the whole numbers from 1 to n.
func Count(title string, n int) Axis {
	pad := max(0.6, 0.015*float64(n))
	a := Axis{Title: title, low: 1 - pad, high: float64(n) + pad}
	for _, v := range steps(1, float64(n), 1) {
		a.Ticks = append(a.Ticks, Tick{At: a.Position(v), Label: number(v)})
	}
	return a.withoutOverlap()
}

// Categories returns an axis with the labels evenly spaced, at the values 0, 1, 2 and so on.
func Categories(title string, labels []string) Axis {
	a := Axis{Title: title, low: -0.5, high: float64(len(labels)) - 0.5}
	for i, label := range labels {
		a.Ticks = append(a.Ticks, Tick{At: a.Position(float64(i)), Label: shell.Shorten(label, 14)})
	}
	return a.withoutOverlap()
}

// bareAxis returns an axis without ticks that holds the values, and the values at its ends.
func bareAxis(title string, values []float64, mayLog bool) (a Axis, low, high float64) {
	const huge = 1e150 // beyond this, the arithmetic on ends and steps could overflow
	low, high = huge, -huge
	for _, v := range values {
		if !math.IsNaN(v) {
			low, high = min(low, max(v, -huge)), max(high, min(v, huge))
		}
	}
	if low > high {
		low, high = 0, 1
	}
	if mayLog && low > 1/huge && high > logScaleRatio*low {
		pad := math.Pow(high/low, margin)
		return Axis{Title: title, low: math.Log(low / pad), high: math.Log(high * pad), log: true}, low / pad, high * pad
	}
	pad := margin * (high - low)
	if size := max(math.Abs(low), math.Abs(high)); size < 1/huge {
		pad = 1
	} else if pad < size*1e-6 {
		pad = size / 10
	}
	a = Axis{Title: title, low: low - pad, high: high + pad}
	if low >= 0 && mayLog {
		return a, max(a.low, 0), a.high // no negative tick for values that cannot be negative
	}
	return a, a.low, a.high
}

// steps returns three to seven round numbers between low and high, with a step no smaller than least.
func steps(low, high, least float64) (values []float64) {
	rough := max((high-low)/6.5, least)
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	for i := math.Ceil(low / step); i*step <= high && len(values) < 8; i++ {
		values = append(values, i*step+0) // adding zero turns -0 into 0
	}
	return values
}

// powers returns up to seven round numbers, spread by ratios between low and high.
func powers(low, high float64, binary bool) (values []float64) {
	base, factors := 10.0, []float64{1}
	if binary {
		base = 2
	} else if high/low < 150 {
		factors = []float64{1, 2, 5}
	}
	first, last := math.Floor(math.Log(low)/math.Log(base)), math.Log(high)/math.Log(base)
	for power := first; power <= last; power += math.Ceil((last - first) / 7) {
		for _, factor := range factors {
			if v := factor * math.Pow(base, power); v >= low && v <= high {
				values = append(values, v)
			}
		}
	}
	return values
}

// multiple returns the multiple of a unit in which v is written, and its suffix.
func multiple(unit space.Unit, v float64) (float64, string) {
	switch {
	case unit == space.Share:
		return 0.01, "%"
	case unit == space.Number && v >= 1e4 && v < 1e12:
		i := int(math.Log10(v)) / 3
		return math.Pow(1000, float64(i)), []string{"", "k", "M", "G", "T"}[i]
	}
	if _, suffix, ok := strings.Cut(unit.Format(v), " "); ok {
		if scale, _, err := unit.Parse("1" + suffix); err == nil {
			return scale, " " + suffix
		}
	}
	return 1, ""
}

func number(v float64) string {
	if v == 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'g', 7, 64)
}

// withoutOverlap drops the ticks whose labels would run into each other, and marks those that would on a phone.
func (a Axis) withoutOverlap() Axis {
	every := func(room int) int {
		longest := 0
		for _, t := range a.Ticks {
			longest = max(longest, utf8.RuneCountInString(t.Label))
		}
		return max((len(a.Ticks)*(longest+1)+room-1)/room, 1)
	}
	all, wide := a.Ticks, every(wideChars)
	a.Ticks = []Tick{}
	for i := 0; i < len(all); i += wide {
		a.Ticks = append(a.Ticks, all[i])
	}
	narrow := every(narrowChars)
	for i := range a.Ticks {
		a.Ticks[i].Minor = i%narrow != 0
	}
	return a
}
