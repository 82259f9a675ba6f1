package config

import (
	"os"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// inImage reports whether the program runs in an image, where this machine's folders and variables mean nothing.
func (d *Draft) inImage() bool { return d.Plan.Kube != nil }

// runPath is [Draft.path] for a file that is on the machine where the program runs.
func (d *Draft) runPath(text string) string {
	if d.inImage() {
		return text
	}
	return d.path(text)
}

// getenv returns a variable of the program's environment. An image's are found out later.
func (d *Draft) getenv(name string) string {
	if d.inImage() {
		return ""
	}
	return os.Getenv(name)
}

func (d *Draft) finishImage() error {
	if d.inImage() {
		d.Plan.Target.Dir = d.imageDir
	}
	return nil
}

// BuildKnobs returns the names of the plan's knobs that act when a program is built.
func BuildKnobs(p record.Plan) (names []string) {
	for _, k := range p.Knobs {
		if slices.Contains(buildVariables, k.Name) || slices.Contains(p.Target.Rebuild, k.Name) || p.Sweep != nil && k.Name == record.GoKnob {
			names = append(names, k.Name)
		}
	}
	return names
}
