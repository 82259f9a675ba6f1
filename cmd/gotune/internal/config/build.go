package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// BuildKnobs returns the names of the plan's knobs that take effect when the program is built.
func BuildKnobs(p record.Plan) (names []string) {
	for _, k := range p.Knobs {
		isToolchain := p.Sweep != nil && k.Name == record.GoKnob
		if isToolchain || slices.Contains(buildVariables, k.Name) || slices.Contains(p.Target.Rebuild, k.Name) {
			names = append(names, k.Name)
		}
	}
	return names
}

// finishBuild finds the knobs that need a rebuild, and checks that each variant of the program is
// built into a file of its own, which the command runs.
func (d *Draft) finishBuild() error {
	if err := d.eachKnob(d.markForRebuild); err != nil {
		return err
	}
	const form = `write them like 'build: go build -o {binary} .' and 'command: "{binary} ARGS"'`
	t := &d.Plan.Target
	writes := strings.Contains(t.Build, trial.BinaryPlaceholder)
	runs := strings.Contains(strings.Join(t.Command, " "), trial.BinaryPlaceholder)
	switch {
	case t.Benchmark != nil && t.Build != "":
		return d.origins["build"].fail("gotune builds a benchmark itself",
			"use setup for what must come first, and --build-flags for the go command's flags")
	case t.Benchmark != nil && len(t.Rebuild) > 0:
		t.Build = t.Benchmark.BuildLine()
	case len(t.Rebuild) > 0 && !writes:
		name := t.Rebuild[0]
		return d.origins["knob "+name].fail(name+" needs a rebuild, and so a build line that writes {binary}", form)
	case writes && !runs:
		return d.origins["build"].fail("the build writes {binary}, but the command does not run it", form)
	case runs && !writes && d.findKnob("binary") == nil && d.given("command"):
		return d.origins["command"].fail("the command runs {binary}, but no build writes it", form)
	}
	return nil
}

// markForRebuild adds k to the target's Rebuild list if its value may change what is built.
func (d *Draft) markForRebuild(k *space.Knob) error {
	t := &d.Plan.Target
	forCompiler := slices.Contains(buildVariables, k.Name)
	switch {
	case slices.Contains(t.Rebuild, k.Name):
	case shell.HasPlaceholder(t.Build, k.Name), forCompiler && (t.Build != "" || t.Benchmark != nil),
		t.Benchmark != nil && shell.HasPlaceholder(t.Benchmark.BuildFlags, k.Name):
		t.Rebuild = append(t.Rebuild, k.Name)
	case d.mayChangeSource(k.Name):
		t.Rebuild = append(t.Rebuild, k.Name)
		if t.Benchmark == nil && !strings.Contains(t.Build, trial.BinaryPlaceholder) {
			err := fmt.Errorf("the build runs once, before %s is applied, "+
				"so the gate might compare a program with itself", k.Name)
			return hint.With(err, "have the build write {binary}, "+
				"or if the knob does not change what is built, give it 'rebuild: false'")
		}
	case forCompiler && !d.inImage():
		d.warn("%s acts when a program is built, so it changes nothing unless the command compiles. "+
			"A build line in gotune.yaml would build each variant.", k.Name)
	}
	return nil
}

// mayChangeSource reports whether to rebuild for a knob that a script sets, although the user has
// not said so. The script may check out or edit the source. A gate must not miss such a change, and
// neither must a benchmark, whose build the user does not see.
func (d *Draft) mayChangeSource(knob string) bool {
	if d.findScript(knob) == nil || d.given("rebuild "+knob) || d.inImage() {
		return false
	}
	t := d.Plan.Target
	gated := d.Plan.Gate() != nil
	return t.Benchmark != nil || gated && t.Build != ""
}
