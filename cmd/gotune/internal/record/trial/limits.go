package trial

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Limits are what a run is confined to. Zero means no limit.
type Limits struct {
	CPUs   float64 `json:"cpus,omitempty"`
	Memory int64   `json:"memory,omitempty"`
	// Enforce is auto, cgroup or watch. Empty means auto.
	Enforce string `json:"enforce,omitempty"`
	// Prices, if set, give each run the metric [Cost].
	Prices Prices `json:"prices,omitzero"`
}

// Prices are those of one core and one GiB, in any one currency and for any one span of time.
type Prices struct {
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
}

// UsualPrices are about what a large cloud asks for a month of a container, in dollars. Only their
// ratio decides which container is cheapest.
var UsualPrices = Prices{CPU: 30, Memory: 4}

// OrUsual returns p with the usual price for each that is missing.
func (p Prices) OrUsual() Prices {
	return Prices{cmp.Or(p.CPU, UsualPrices.CPU), cmp.Or(p.Memory, UsualPrices.Memory)}
}

// The knobs that set a run's limits. They never reach the program's environment.
const (
	CPULimit    = "limits.cpus"
	MemoryLimit = "limits.memory"
)

// IsLimit reports whether the named knob sets a limit.
func IsLimit(name string) bool { return name == CPULimit || name == MemoryLimit }

// Under returns l with the limits that are among the settings.
func (l Limits) Under(s space.Settings) Limits {
	if cpus, err := space.ParseCPUs(s[CPULimit]); err == nil {
		l.CPUs = cpus
	}
	if memory, err := space.ParseSize(s[MemoryLimit]); err == nil {
		l.Memory = memory
	}
	return l
}

// Cost returns the price of a container with these limits.
func (l Limits) Cost() float64 {
	return l.CPUs*l.Prices.CPU + float64(l.Memory)/space.GiB*l.Prices.Memory
}

// ParseMemory reads a memory limit. One that is too small for any program has most likely lost its
// unit.
func ParseMemory(text string) (int64, error) {
	bytes, err := space.ParseSize(text)
	if err == nil && bytes < space.MiB {
		err = hint.With(fmt.Errorf("%s is under 1 MiB, less than any program needs", text),
			"add a unit, as in 512Mi")
	}
	return bytes, err
}

// NormalizeLimit checks a value of a knob that sets a limit, and returns it as a plain number or
// size: 500m is a duration to any other knob. The value of any other knob stays as it is.
func NormalizeLimit(name, value string) (string, error) {
	switch name {
	case CPULimit:
		cpus, err := space.ParseCPUs(value)
		return strconv.FormatFloat(cpus, 'f', -1, 64), err
	case MemoryLimit:
		bytes, err := ParseMemory(value)
		return space.FormatSize(bytes), err
	}
	return value, nil
}

// LargestLimit returns the highest value of a knob that sets a limit.
func LargestLimit(k space.Knob) string {
	if len(k.Values) == 0 {
		_, high := k.Bounds()
		return high
	}
	number := func(value string) float64 { n, _ := k.Number(value); return n }
	return slices.MaxFunc(k.Values, func(a, b string) int { return cmp.Compare(number(a), number(b)) })
}

// NormalizeKnob is [NormalizeLimit] for a whole knob, given as a list or else as the two ends of a
// range.
func NormalizeKnob(name string, values []string, isRange, log bool) (k space.Knob, err error) {
	values = slices.Clone(values)
	for i := range values {
		if values[i], err = NormalizeLimit(name, values[i]); err != nil {
			return k, err
		}
	}
	if !isRange {
		return space.List(name, values)
	}
	if name == CPULimit && !strings.Contains(values[1], ".") {
		values[1] += ".0" // a quota need not be whole
	}
	return space.Range(name, values[0], values[1], log)
}

// ParsePositive reads a plain number above zero, such as a price or a rate.
func ParsePositive(text string) (float64, error) {
	v, unit, err := space.Number.Parse(text)
	if err == nil && (unit != space.Number || v <= 0) {
		err = fmt.Errorf("%q is not a plain number above zero", text)
	}
	return v, err
}
