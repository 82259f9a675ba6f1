// Package sweep measures every combination of some knobs' values, and compares each with a reference.
//
// [LayOut] lays out the cells, the engine runs them in shuffled rounds through [Kind],
// and [Analyze] turns the runs into intervals, a gate's verdict and a law of scaling.
package sweep

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// MaxCells bounds a sweep. Beyond it nobody reads the table, and the correction leaves little to be shown.
	MaxCells = 256
	// DefaultRuns is the number of rounds unless the user says otherwise. At 10% noise and with ten cells they show
	// a difference of about 20% four times in five.
	DefaultRuns = 10
	// rangeSteps is how many values stand for a range that has too many to run them all: enough for a curve.
	rangeSteps = 8
	// mostWhole is the length up to which a range of whole numbers is run in full.
	mostWhole = 32
)

// Levels returns k as a list. Its baseline is the reference's value: the one that it had, if that is in the list,
// and else the first.
func Levels(k space.Knob) space.Knob {
	values := slices.Clone(k.Values)
	if len(values) == 0 && !k.Log {
		values = k.Choices(mostWhole)
	}
	if len(values) == 0 {
		values = spread(k)
	}
	i := slices.IndexFunc(values, func(v string) bool { return k.Same(v, k.Baseline) })
	return space.Knob{Name: k.Name, Kind: k.Kind, Values: values, Baseline: values[max(i, 0)], Description: k.Description}
}

// spread returns some values of a range, with both its ends. By ratios they double, if that makes few enough.
func spread(k space.Knob) []string {
	low, high := k.Bounds()
	values := []string{low}
	if k.Log && k.High <= k.Low*(1<<(2*rangeSteps)) && k.High >= 4*k.Low {
		for v := 2 * k.Low; v < k.High/math.Sqrt2; v *= 2 {
			value, _ := space.Knob{Kind: k.Kind, Low: v, High: v}.Bounds()
			values = append(values, value)
		}
	} else {
		for i := 1; i < rangeSteps-1; i++ {
			values = append(values, k.At(float64(i)/(rangeSteps-1)))
		}
	}
	return slices.Compact(append(values, high))
}

// grid returns every combination of the knobs' values, with the last knob changing fastest. A cell's reference has
// each knob at its baseline, except for those named in per, of which it has the cell's own value.
func grid(knobs space.Space, per []string) ([]record.Cell, error) {
	count := 1.0
	for _, k := range knobs {
		count *= float64(len(k.Values))
	}
	if count > MaxCells {
		return nil, tooMany(count)
	}
	all := []space.Settings{{}}
	for _, k := range knobs {
		var next []space.Settings
		for _, settings := range all {
			for _, value := range k.Values {
				next = append(next, with(settings, k.Name, value))
			}
		}
		all = next
	}
	places := map[string]int{}
	for i, settings := range all {
		places[settings.Key()] = i
	}
	cells := make([]record.Cell, len(all))
	for i, settings := range all {
		reference := knobs.Baseline()
		for _, name := range per {
			reference = with(reference, name, settings[name])
		}
		cells[i] = record.Cell{Settings: settings, Reference: places[reference.Key()]}
	}
	return cells, nil
}

// with returns a copy of settings with one value changed, or unset if it is empty.
func with(settings space.Settings, name, value string) space.Settings {
	if settings = settings.With(space.Settings{name: value}); value == "" {
		delete(settings, name)
	}
	return settings
}

func tooMany(cells float64) error {
	return hint.With(fmt.Errorf("%.0f cells are too many: the most in a sweep is %d", cells, MaxCells),
		"list fewer values, or let 'gotune tune' search them for the best")
}

// comparisons counts the cells that are not references.
func comparisons(s *record.Sweep) (n int) {
	for i, c := range s.Cells {
		if c.Reference != i {
			n++
		}
	}
	return n
}
