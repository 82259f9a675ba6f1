package space

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// The runtime's own variables.
const (
	GOGC       = "GOGC"
	GOMAXPROCS = "GOMAXPROCS"
	GOMEMLIMIT = "GOMEMLIMIT"
)

// A Kind is the type of a knob's values.
type Kind string

// The kinds. All but Word have an order and a distance.
const (
	Integer  Kind = "integer"
	Real     Kind = "real"
	Size     Kind = "size"
	Duration Kind = "duration"
	Word     Kind = "word"
)

// A Knob is one thing to vary: a list of values, or a range.
type Knob struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Values lists the choices as they are handed to the program. It is empty for a range.
	Values []string `json:"values,omitempty"`
	// Low and High bound a range, in bytes for sizes and seconds for durations.
	Low  float64 `json:"low,omitempty"`
	High float64 `json:"high,omitempty"`
	// Log spreads a range by ratios instead of differences.
	Log bool `json:"log,omitempty"`
	// Baseline is the value that the program has today, which need not be among the choices. Empty
	// means unset.
	Baseline    string `json:"baseline,omitempty"`
	Description string `json:"description,omitempty"`
}

// Number returns what a value of k amounts to, if it is a number at all. "off" is infinite for the
// variables that accept it.
func (k Knob) Number(value string) (float64, bool) {
	if value == "off" && (k.Name == GOGC || k.Name == GOMEMLIMIT) {
		return math.Inf(1), true
	}
	switch k.Kind {
	case Size:
		n, err := ParseSize(value)
		return float64(n), err == nil
	case Duration:
		s, err := ParseSeconds(value)
		return s, err == nil
	case Integer, Real:
		v, suffix, err := splitQuantity(value)
		return v, err == nil && suffix == ""
	default:
		return 0, false
	}
}

// Same reports whether two spellings are one value of k, as 1GiB and 1024MiB are.
func (k Knob) Same(a, b string) bool {
	if a == b {
		return true
	}
	x, okX := k.Number(a)
	y, okY := k.Number(b)
	return okX && okY && x == y
}

// At returns the value that lies the fraction u of the way through k's choices.
func (k Knob) At(u float64) string {
	u = min(max(u, 0), 1)
	if n := len(k.Values); n > 0 {
		return k.Values[min(int(u*float64(n)), n-1)]
	}
	low, high := k.Low, k.High
	if k.Kind == Integer {
		low, high = low-0.499, high+0.499 // the end values get a whole step, like the others
	}
	v := low*(1-u) + high*u
	if k.Log {
		v = math.Exp(math.Log(low)*(1-u) + math.Log(high)*u)
	}
	return k.format(v)
}

// format rounds v to a value that people would write, within k's range.
func (k Knob) format(v float64) string {
	// A search of tens of noisy runs cannot place a knob more finely than this.
	step := (k.High - k.Low) / 200
	if k.Log {
		step = min(step, v/50)
	}
	unit := 1.0
	for k.Kind == Size && step >= unit*1024/10 {
		unit *= 1024
	}
	power := math.Floor(math.Log10(step / unit))
	if k.Kind == Integer || k.Kind == Size {
		power = max(power, 0)
	}
	if step > 0 {
		v = math.Round(v/unit/math.Pow(10, power)) * math.Pow(10, power) * unit
	}
	return k.text(min(max(v, k.Low), k.High))
}

// text writes a number as a value of k.
func (k Knob) text(v float64) string {
	switch k.Kind {
	case Size:
		return FormatSize(int64(v))
	case Duration:
		return time.Duration(math.Round(v * 1e9)).String()
	case Integer:
		return strconv.FormatInt(int64(math.Round(v)), 10)
	default:
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 15, 64), 64) // 0.3, not 0.30000000000000004
		return strconv.FormatFloat(min(max(rounded, k.Low), k.High), 'f', -1, 64)
	}
}

// Choices returns every value of k, or nil if there are more than limit or k is continuous.
func (k Knob) Choices(limit int) []string {
	switch {
	case len(k.Values) > limit:
		return nil
	case len(k.Values) > 0:
		return slices.Clone(k.Values)
	case k.Kind != Integer || k.High-k.Low >= float64(limit):
		return nil
	}
	var values []string
	for v := k.Low; v <= k.High; v++ {
		values = append(values, k.text(v))
	}
	return values
}

// Bounds returns the lowest and highest value of a range as they are written.
func (k Knob) Bounds() (low, high string) { return k.text(k.Low), k.text(k.High) }
