package rank

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// rematch returns a sweep that runs both answers in the same rounds, as a was run and with its answer
// as the reference.
func rematch(a, b answer) (advice, command string) {
	advice = "To compare the two answers in the same rounds, run this sweep."
	words := []string{"gotune", "sweep"}
	knobs := space.Settings{}
	maps.Copy(knobs, a.settings)
	maps.Copy(knobs, b.settings)
	for _, name := range slices.Sorted(maps.Keys(knobs)) {
		mine, theirs := knobValue(name, a), knobValue(name, b)
		words = append(words, "--knob", name+"="+strings.Join(slices.Compact([]string{mine, theirs}), ","))
		if mine != theirs {
			words = append(words, "--baseline", name+"="+strings.ReplaceAll(mine, `\,`, ","))
		}
	}
	rest, whole := targetWords(a.Experiment, knobs)
	if !whole {
		advice = fmt.Sprintf("To compare the two answers in the same rounds, give this sweep the program, the goal and the limits of %s.", a.ID)
		return advice, shell.Line(nil, words)
	}
	command = shell.Line(nil, append(words, rest...))
	dir := a.Plan.Target.Dir
	if bench := a.Plan.Target.Benchmark; bench != nil {
		dir = bench.Dir
	}
	if dir != "" {
		command = shell.InDir(dir, command)
	}
	return advice, command
}

// knobValue writes an answer's value of a knob as --knob reads it.
func knobValue(name string, a answer) string {
	switch value := a.settings[name]; {
	case value == "" && trial.IsLimit(name):
		return "none"
	case value == space.Unset:
		return `\` + value
	default:
		return strings.ReplaceAll(cmp.Or(value, space.Unset), ",", `\,`)
	}
}
