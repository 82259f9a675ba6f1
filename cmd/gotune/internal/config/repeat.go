package config

import (
	"os"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// ForSecrets returns a draft in which parts of a stored plan can be said again, for the sake of their secrets. It is
// never finished: [Draft.SecretSources] gives what was said.
func ForSecrets(p record.Plan) (*Draft, error) {
	d, err := New(record.Plan{Kube: p.Kube}, true)
	if p.Sweep != nil {
		d.Plan.Sweep = &record.Sweep{}
	}
	d.repeats = true
	return d, err
}

// SecretSources returns all that a draft from [ForSecrets] was told, in each form that the stored plan may have it in.
func (d *Draft) SecretSources(stored record.Plan) []record.Plan {
	said := d.Plan
	said.Target.Service, said.Knobs = d.service, append(d.repeated, said.Knobs...)
	for _, k := range stored.Knobs { // a baseline may have come from the environment
		said.Knobs = append(said.Knobs, space.Knob{Name: k.Name, Baseline: os.Getenv(k.Name)})
	}
	// A line begins with a cd, or not, by the folder that gotune was started in, and that may be another now.
	plans := []record.Plan{said}
	seen := map[string]bool{}
	for _, line := range shellLines(&stored.Target) {
		cd, _ := cutCd(*line)
		if seen[cd] {
			continue
		}
		seen[cd] = true
		moved := record.Plan{Target: said.Target}
		for _, line := range shellLines(&moved.Target) {
			_, rest := cutCd(*line)
			*line = cd + rest
		}
		plans = append(plans, moved)
	}
	return plans
}

// shellLines returns those of t, which it first parts from any target that it shares them with.
func shellLines(t *trial.Target) []*string {
	lines := []*string{&t.Setup, &t.Teardown, &t.Build, &t.Prepare, &t.Cleanup, &t.Check}
	t.Scripts, t.Metrics = append([]trial.Script{}, t.Scripts...), append([]trial.Metric{}, t.Metrics...)
	for i := range t.Scripts {
		lines = append(lines, &t.Scripts[i].Set, &t.Scripts[i].Get)
	}
	for i := range t.Metrics {
		lines = append(lines, &t.Metrics[i].Command)
	}
	if t.Service != nil {
		service := *t.Service
		t.Service, lines = &service, append(lines, &service.Load)
	}
	return lines
}

// repeatValue takes NAME=VALUE for a baseline, or NAME=a,b for a knob. Those values alone may be given that held a
// secret, so they need make no knob.
func (d *Draft) repeatValue(text string) {
	name, value, _ := strings.Cut(text, "=")
	if k, err := space.ParseKnob(text); err == nil {
		d.repeated = append(d.repeated, k)
	}
	d.repeated = append(d.repeated, space.Knob{Name: name, Baseline: value})
}
