package config

import (
	"os"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// ForSecrets returns a draft for the flags with which a user gives a stored plan's secrets again,
// when resuming it. Call [Draft.SecretSources] on it in place of [Draft.Finish].
func ForSecrets(p record.Plan) (*Draft, error) {
	d, err := New(record.Plan{Kube: p.Kube}, true)
	d.forSecrets = true
	return d, err
}

// SecretSources returns partial plans that hold what a draft from [ForSecrets] was given, in each
// form that the stored plan may have it in.
func (d *Draft) SecretSources(stored record.Plan) []record.Plan {
	given := d.Plan
	given.Target.Service = d.service
	if b := stored.Target.Benchmark; b != nil {
		given.Target.Benchmark = &trial.Benchmark{Package: b.Package, BuildFlags: shell.Join(d.buildFlags)}
		if stored.Study() != record.CompareStudy { // where the line is the user's own
			given.Target.Build = given.Target.Benchmark.BuildLine()
		}
	}
	given.Knobs = slices.Concat(d.knobValues, given.Knobs)
	for _, k := range stored.Knobs { // a baseline may have come from the environment
		given.Knobs = append(given.Knobs, space.Knob{Name: k.Name, Baseline: os.Getenv(k.Name)})
	}
	// Whether a shell line begins with a cd depends on the directory that gotune was started in,
	// which may be another now. So the lines are also offered with each cd that the stored ones
	// have.
	plans := []record.Plan{given}
	seen := map[string]bool{}
	for _, line := range shellLines(&stored.Target) {
		cd, _ := cutCd(*line)
		if seen[cd] {
			continue
		}
		seen[cd] = true
		moved := record.Plan{Target: given.Target}
		for _, line := range shellLines(&moved.Target) {
			_, rest := cutCd(*line)
			*line = cd + rest
		}
		plans = append(plans, moved)
	}
	for i := 0; stored.Each != nil && i < stored.Inputs(); i++ {
		for _, p := range plans[:len(seen)+1] {
			p.Target, _ = p.Target.WithInput(stored.Each.Name, stored.Each.Inputs[i].Value)
			plans = append(plans, p)
		}
	}
	return plans
}

// shellLines returns pointers to t's shell lines. It first copies the parts that t may share with
// another target, so that the lines can be changed.
func shellLines(t *trial.Target) []*string {
	lines := []*string{&t.Setup, &t.Teardown, &t.Build, &t.Prepare, &t.Cleanup, &t.Check}
	t.Scripts, t.Metrics = slices.Clone(t.Scripts), slices.Clone(t.Metrics)
	for i := range t.Scripts {
		lines = append(lines, &t.Scripts[i].Set, &t.Scripts[i].Get)
	}
	for i := range t.Metrics {
		lines = append(lines, &t.Metrics[i].Command)
	}
	if t.Service != nil {
		service := *t.Service
		t.Service = &service
		lines = append(lines, &service.Load)
	}
	return lines
}

// addKnobValues takes NAME=VALUE from --baseline, or NAME=a,b from --knob. The user may give only
// the values that held a secret, so they need not make a valid knob.
func (d *Draft) addKnobValues(text string) {
	if k, err := space.ParseKnob(text); err == nil {
		d.knobValues = append(d.knobValues, k)
	}
	name, value, _ := strings.Cut(text, "=")
	d.knobValues = append(d.knobValues, space.Knob{Name: name, Baseline: value})
}
