package sweep

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Level returns a knob's value as people read it.
func Level(name, value string) string {
	switch {
	case value != "":
		return value
	case trial.IsLimit(name):
		return "none"
	}
	return space.Unset
}

// Varying returns a cell's value of each knob that has more than one, or of every knob if none has.
func Varying(knobs space.Space, settings space.Settings) space.Settings {
	shown := space.Settings{}
	for _, k := range VaryingKnobs(knobs) {
		shown[k.Name] = Level(k.Name, settings[k.Name])
	}
	return shown
}

// VaryingKnobs returns the knobs that have more than one value, or all if none has.
func VaryingKnobs(knobs space.Space) space.Space {
	if varying := slices.DeleteFunc(slices.Clone(knobs), func(k space.Knob) bool { return len(k.Values) < 2 }); len(varying) > 0 {
		return varying
	}
	return knobs
}

// A Table is rows under a heading. Its first Keys columns say which cell a row is about.
type Table struct {
	Title string     `json:"title"`
	Keys  int        `json:"keys"`
	Rows  [][]string `json:"rows"`
}
