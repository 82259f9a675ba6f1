package kube

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// usualLimits are those of a trial for which neither the plan nor the template has any. A pod with none would get
// whatever its neighbours leave.
var usualLimits = trial.Limits{CPUs: 1, Memory: space.GiB}

// CompletePlan fills in what a plan leaves to its template, and finds what a cluster cannot do. The knobs named in
// built need a rebuild, and so an image for each value. It returns warnings.
func CompletePlan(p *record.Plan, built []string) (warnings []string, err error) {
	t, err := readTemplate(p.Kube.Template)
	if err != nil {
		return nil, err
	}
	p.Kube.TemplateHash = t.hash
	if image, _ := t.trial["image"].(string); p.Kube.Image == "" {
		p.Kube.Image = image
	}
	if err := checkTarget(*p, built); err != nil {
		return nil, err
	}
	for i, k := range p.Knobs {
		if p.Sweep == nil && k.Baseline == "" && choosesImage(p.Kube, k.Name) {
			p.Knobs[i].Baseline = k.At(0)
			warnings = append(warnings, fmt.Sprintf("The baseline runs the image for %s=%s, its first value. If you use another, give it with --baseline %[1]s=VALUE.", k.Name, k.At(0)))
		}
	}
	if err := checkImages(*p); err != nil {
		return nil, err
	}
	if p.Target.Build != "" && len(built) == 0 {
		warnings = append(warnings, "The build line is not run: with --kube the program is the one in the image.")
	}
	p.Target.Build, p.Target.Rebuild = "", nil // the images stand for them
	more, err := completeLimits(p, t)
	return append(warnings, more...), err
}

// TemplateChanged reports whether the template's file differs from the one that the plan began with.
func TemplateChanged(k *record.Kube) (changed bool, err error) {
	t, err := readTemplate(k.Template)
	if err != nil {
		return false, err
	}
	changed, k.TemplateHash = t.hash != k.TemplateHash, t.hash
	return changed, nil
}

func checkTarget(p record.Plan, built []string) error {
	for _, name := range built {
		if !choosesImage(p.Kube, name) {
			what := "the knob " + name
			if name == record.GoKnob {
				what = "--go"
			}
			return hint.With(fmt.Errorf("%s needs a rebuild, and with --kube nothing is built", what),
				"build an image for each value, and name them with --image 'IMAGE:{%s}' or --image-for '%s=VALUE=IMAGE'", name, name)
		}
	}
	switch t := p.Target; {
	case t.Benchmark != nil:
		return hint.With(errors.New("--bench builds from source, and with --kube nothing is built"),
			`put the binary from 'go test -c' in the image, and run it: -- /pkg.test -test.run '^$' -test.bench REGEX`)
	case slices.ContainsFunc(t.Command, func(arg string) bool { return t.Build != "" && strings.Contains(arg, trial.BinaryPlaceholder) }):
		return hint.With(errors.New("the command runs the {binary} of a build line, and with --kube nothing is built"), "put the program in the image, and name it after --")
	case p.Limits.Enforce == "watch":
		return hint.With(errors.New("--enforce watch is for this machine: with --kube the container holds the limits"), "leave it out")
	}
	return nil
}

// baselineOf returns the settings that the probe gets the target ready for.
func baselineOf(p record.Plan) space.Settings {
	if s := p.Sweep; s != nil && len(s.Cells) > 0 {
		return s.Cells[s.Cells[0].Reference].Settings
	}
	return p.Knobs.Baseline()
}

func completeLimits(p *record.Plan, t *template) (warnings []string, err error) {
	for _, k := range p.Knobs {
		if trial.IsLimit(k.Name) && slices.Contains(k.Values, "") {
			return nil, hint.With(fmt.Errorf("%s cannot be none with --kube, where requests equal limits", k.Name), "give the node's whole size instead")
		}
	}
	// A sweep's cells have the limits that are knobs.
	l, swept := &p.Limits, trial.Limits{}.Under(baselineOf(*p))
	asked := t.trial.clone().child("resources")
	given := asked.child("limits")
	given.fill(asked.child("requests"))
	if text := given["cpu"]; l.CPUs+swept.CPUs == 0 && text != nil {
		l.CPUs, err = space.ParseCPUs(fmt.Sprint(text))
	}
	if text := given["memory"]; l.Memory+swept.Memory == 0 && text != nil && err == nil {
		l.Memory, err = trial.ParseMemory(fmt.Sprint(text))
	}
	if err != nil {
		return nil, fmt.Errorf("the resources in the pod template: %w", err)
	}
	quota, _ := p.Knobs.Find(trial.CPULimit)
	quotas := []float64{l.CPUs, quota.Low}
	for _, value := range quota.Values {
		quotas = append(quotas, l.Under(space.Settings{quota.Name: value}).CPUs)
	}
	if i := slices.IndexFunc(quotas, func(n float64) bool { return n > 0 && n < 0.001 }); i >= 0 { // 0m would be no limit at all
		return nil, hint.With(fmt.Errorf("%g CPUs are less than Kubernetes can give", quotas[i]), "give 1m or more")
	}
	if l.CPUs+swept.CPUs == 0 {
		l.CPUs = usualLimits.CPUs
		warnings = append(warnings, fmt.Sprintf("No --cpus was given, so each trial gets %g. The best settings depend on it: give the limit that you deploy with.", l.CPUs))
	}
	if l.Memory+swept.Memory == 0 {
		l.Memory = usualLimits.Memory
		warnings = append(warnings, fmt.Sprintf("No --memory was given, so each trial gets %s. The best settings depend on it: give the limit that you deploy with.", space.FormatSize(l.Memory)))
	}
	return warnings, nil
}
