package compare

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// rematch returns a sweep that runs both answers in the same rounds, as a was run and with its answer
// as the reference.
func rematch(a, b answer) (advice, command string) {
	advice = "To compare the two answers in the same rounds, run this sweep."
	words := []string{"gotune", "sweep"}
	for _, name := range slices.Sorted(maps.Keys(a.settings.With(b.settings))) {
		mine, theirs := knobValue(name, a), knobValue(name, b)
		words = append(words, "--knob", name+"="+strings.Join(slices.Compact([]string{mine, theirs}), ","))
		if mine != theirs {
			words = append(words, "--baseline", name+"="+strings.ReplaceAll(mine, `\,`, ","))
		}
	}
	rest, whole := targetWords(a.Experiment)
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
		command = "cd " + shell.Quote(dir) + " && " + command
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

// targetWords returns the flags and arguments that run e's program as e did. If its plan has anything
// that these leave out, whole is false.
func targetWords(e *record.Experiment) (words []string, whole bool) {
	p, left := e.Plan, e.Plan.Target
	flag := func(name string, field *string) {
		if *field != "" {
			words, *field = append(words, name, *field), ""
		}
	}
	whole = p.Kube == nil && p.Limits.Prices == trial.Prices{} && e.PipedInput == "" && !trial.IsPiped(left.Stdin)

	for _, m := range left.Metrics {
		whole = whole && m.Pattern != "" && m == trial.Metric{Name: m.Name, Pattern: m.Pattern}
		words = append(words, "--metric", m.Name+"="+m.Pattern)
	}
	direction := "--minimize"
	if p.Objective.Maximize {
		direction = "--maximize"
	}
	words = append(words, direction, p.Objective.Metric)
	if p.Limits.CPUs > 0 {
		words = append(words, "--cpus", fmt.Sprint(p.Limits.CPUs))
	}
	if p.Limits.Memory > 0 {
		words = append(words, "--memory", space.FormatSize(p.Limits.Memory))
	}
	if p.Limits.Enforce != "" && p.Limits.Enforce != "auto" {
		words = append(words, "--enforce", p.Limits.Enforce)
	}
	flag("--stdin", &left.Stdin)
	flag("--prepare", &left.Prepare)
	flag("--cleanup", &left.Cleanup)
	flag("--check", &left.Check)

	if b := left.Benchmark; b != nil {
		words = append(words, "--bench", b.Pattern, cmp.Or(b.Package, "."))
	} else {
		words = append(append(words, "--"), left.Command...)
	}
	left.Command, left.Dir, left.Metrics, left.Benchmark, left.SameOutput = nil, "", nil, nil, false
	return words, whole && reflect.ValueOf(left).IsZero()
}
