package sweep

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Trial returns the target and the settings that run a cell, with its toolchain in effect.
func Trial(p record.Plan, cell space.Settings) (trial.Target, space.Settings) {
	t, settings := withBinary(p, cell)
	toolchain, ok := p.Sweep.Toolchain(cell)
	if !ok || toolchain.Binary != "" {
		return t, settings
	}
	if t.Benchmark != nil {
		t.Build = t.Benchmark.BuildLine()
	}
	if t.Build != "" {
		t.Build = toolchain.Export() + "\n" + t.Build // builds are told apart by their text
	}
	return t, settings.With(toolchain.Variables(trial.Getenv(settings, "PATH")))
}

// withBinary takes the toolchain's name out of the settings, and puts its program, if it has one, in the command.
func withBinary(p record.Plan, cell space.Settings) (trial.Target, space.Settings) {
	t, cell := WithInput(p, cell)
	toolchain, ok := p.Sweep.Toolchain(cell)
	if !ok {
		return t, cell
	}
	t.Command = trial.WithBinary(t.Command, toolchain.Binary)
	return t, with(cell, record.GoKnob, "")
}

// Repeat returns the shell line that runs a cell, without its limits.
func Repeat(p record.Plan, cell space.Settings) string {
	t, settings := withBinary(p, cell)
	unset := space.Settings{}
	for _, k := range p.Knobs {
		if slices.Contains(k.Values, "") {
			unset[k.Name] = ""
		}
	}
	line := t.Repeat(unset.With(settings))
	switch toolchain, ok := p.Sweep.Toolchain(cell); {
	case !ok || toolchain.Binary != "":
		return line
	case toolchain.Name == record.LocalGo || record.IsToolchainPath(toolchain.Name):
		return "(" + toolchain.Export() + " && " + line + ")"
	default:
		return "(export GOTOOLCHAIN=" + shell.Quote("go"+toolchain.Name) + " && " + line + ")"
	}
}
