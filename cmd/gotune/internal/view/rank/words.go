package rank

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// names holds the names of the settings whose paths would not be understood.
var names = map[string]string{
	"automatic": "Automatic knobs", "baseline_runs": "Fewest baseline runs", "confirm": "Most confirmation pairs",
	"constraints": "Required", "file": "Experiment file", "growth": "Input growth to hold on",
	"objective": "Goal", "runs": "Runs, or rounds", "start": "Tried first", "warmup": "Warm-up runs",
	"environment": "Runtime variables", "gotune": "Version of gotune",
	"limits.cpus": "CPU limit", "limits.memory": "Memory limit", "limits.enforce": "Limits enforced by",
	"program.hash": "Program's SHA-256", "program.go_version": "Go version",
	"target.dir": "Folder", "target.service.rate": "Requests a second",
}

// nameOf names the setting at a path: target.service.ready_timeout is "Service ready timeout".
func nameOf(path string) string {
	words := strings.NewReplacer(".", " ", "_", " ").Replace(strings.TrimPrefix(path, "target."))
	return cmp.Or(names[path], strings.ToUpper(words[:1])+words[1:])
}

// describeAt is [describe] for the values that only their place explains.
func describeAt(path string, value any) string {
	if words, ok := value.([]string); ok && path == "target.command" {
		return shell.Line(nil, words)
	}
	if size, ok := value.(int64); ok && path == "limits.memory" {
		return space.Bytes.Format(float64(size))
	}
	return describe(value)
}

// describe writes any part of a plan for people.
func describe(value any) string {
	switch v := value.(type) {
	case bool:
		return "yes" // what is not set is not described
	case space.Settings:
		return v.Line()
	case space.Knob:
		return describeKnob(v)
	case trial.Objective:
		return describeGoal(v)
	case []record.Cell:
		return describeCells(v)
	case fmt.Stringer:
		return v.String()
	}
	var parts []string
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, describe(v.Index(i).Interface()))
		}
		return strings.Join(parts, "\n")
	case reflect.Struct:
		for i := range v.NumField() {
			if key, stored := jsonKey(v.Type().Field(i)); stored && !v.Field(i).IsZero() {
				parts = append(parts, strings.TrimPrefix(key+" ", "name ")+describe(v.Field(i).Interface()))
			}
		}
		return strings.Join(parts, ", ")
	}
	return fmt.Sprint(value)
}

func describeGoal(o trial.Objective) string {
	if o.Maximize {
		return "raise " + o.Metric
	}
	return "lower " + o.Metric
}

func describeKnob(k space.Knob) string {
	var values []string
	for _, v := range k.Values {
		values = append(values, cmp.Or(v, space.Unset))
	}
	text := strings.Join(values, ", ")
	if len(values) == 0 {
		low, high := k.Bounds()
		text = low + " to " + high
	}
	if k.Log {
		text += ", spread by ratios"
	}
	if k.Baseline != "" {
		text += "; baseline " + k.Baseline
	}
	if k.Description != "" {
		text += " (" + k.Description + ")"
	}
	return text
}

// describeCells gives each cell a line, with its reference and its program.
func describeCells(cells []record.Cell) string {
	var lines []string
	for i, c := range cells {
		line := c.Settings.Line()
		if c.Reference == i {
			line += ", a reference"
		} else if c.Reference >= 0 && c.Reference < len(cells) {
			line += " against " + cells[c.Reference].Settings.Line()
		}
		if c.Hash != cells[0].Hash {
			line += fmt.Sprintf(", SHA-256 %.12s", c.Hash)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
