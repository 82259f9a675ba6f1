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
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// defaultLimits apply where neither the plan nor the template sets a limit. A pod without limits
// would get whatever its neighbours leave, which changes from run to run.
var defaultLimits = trial.Limits{CPUs: 1, Memory: space.GiB}

// CompletePlan fills in the image and the limits that p leaves to its pod template, and rejects
// what a cluster cannot run. built names the knobs that need a rebuild: nothing is built in a
// cluster, so each of their values needs an image.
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
		if p.Study() == record.TuneStudy && k.Baseline == "" && choosesImage(p.Kube, k.Name) {
			p.Knobs[i].Baseline = k.At(0)
			warnings = append(warnings, fmt.Sprintf("The baseline runs the image for %s=%s, its first value. "+
				"If you use another, give it with --baseline %[1]s=VALUE.", k.Name, k.At(0)))
		}
	}
	if err := checkImages(*p); err != nil {
		return nil, err
	}
	if p.Target.Build != "" && len(built) == 0 {
		warnings = append(warnings, "The build line is not run: with --kube the program is the one in the image.")
	}
	for _, target := range p.Targets() {
		target.Build, target.Rebuild = "", nil // the images replace the builds
	}
	if provisionsVolumes(t.pod) {
		warnings = append(warnings, "Each pod gets new volumes for the template's claims, "+
			"without the data of a running pod. If the program needs data, fill them in an init container.")
	}
	more, err := completeLimits(p, t)
	return append(warnings, more...), err
}

// TemplateChanged reports whether the template's file differs from the hash in k, and updates k.
func TemplateChanged(k *record.Kube) (changed bool, err error) {
	t, err := readTemplate(k.Template)
	if err != nil {
		return false, err
	}
	changed = t.hash != k.TemplateHash
	k.TemplateHash = t.hash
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
				"build an image for each value, and name them with "+
					"--image 'IMAGE:{%s}' or --image-for '%s=VALUE=IMAGE'", name, name)
		}
	}
	t := p.Target
	switch {
	case t.Benchmark != nil:
		return hint.With(errors.New("--bench builds from source, and with --kube nothing is built"),
			`put the binary from 'go test -c' in the image, and run it: -- /pkg.test -test.run '^$' -test.bench REGEX`)
	case t.Build != "" && strings.Contains(strings.Join(t.Command, " "), trial.BinaryPlaceholder):
		return hint.With(errors.New("the command runs the {binary} of a build line, and with --kube nothing is built"),
			"put the program in the image, and name it after --")
	case p.Limits.Enforce == "watch":
		return hint.With(errors.New("--enforce watch is for this machine: with --kube the container enforces the limits"),
			"leave it out")
	}
	return nil
}

// baselineOf returns the settings that the probe prepares the target with.
func baselineOf(p record.Plan) space.Settings {
	if s := p.Sweep; s != nil && len(s.Cells) > 0 {
		_, settings := sweep.WithInput(p, s.Cells[s.Cells[0].Reference].Settings)
		return settings
	}
	return p.Knobs.Baseline()
}

// completeLimits takes each limit that p lacks from the template, or else from defaultLimits.
func completeLimits(p *record.Plan, t *template) (warnings []string, err error) {
	inTemplate, err := t.limits()
	if err != nil {
		return nil, fmt.Errorf("the resources in the pod template: %w", err)
	}
	limits := &p.Limits
	fromKnobs := trial.Limits{}.Under(baselineOf(*p))
	const warning = "No %s was given, so each trial gets %v. " +
		"The best settings depend on it: give the limit that you deploy with."

	if t.sharedLimits && (limits.CPUs+fromKnobs.CPUs == 0 || limits.Memory+fromKnobs.Memory == 0) {
		warnings = append(warnings, "Each trial gets the limits of the template's whole pod. "+
			"If its sidecars use much of them, give the program's share with --cpus and --memory.")
	}
	switch {
	case limits.CPUs+fromKnobs.CPUs > 0:
	case inTemplate.CPUs > 0:
		limits.CPUs = inTemplate.CPUs
	default:
		limits.CPUs = defaultLimits.CPUs
		warnings = append(warnings, fmt.Sprintf(warning, "--cpus", limits.CPUs))
	}
	switch {
	case limits.Memory+fromKnobs.Memory > 0:
	case inTemplate.Memory >= space.MiB:
		limits.Memory = inTemplate.Memory
	case inTemplate.Memory > 0:
		err := fmt.Errorf("the memory in the pod template is %s, less than any program needs",
			space.FormatSize(inTemplate.Memory))
		return nil, hint.With(err, "write it like 512Mi: to Kubernetes, 512m is about half a byte")
	default:
		limits.Memory = defaultLimits.Memory
		warnings = append(warnings, fmt.Sprintf(warning, "--memory", space.FormatSize(limits.Memory)))
	}
	return warnings, checkLimits(*p)
}

// checkLimits rejects the limits that a Guaranteed pod cannot have.
func checkLimits(p record.Plan) error {
	for _, k := range p.Knobs {
		if trial.IsLimit(k.Name) && slices.Contains(k.Values, "") {
			return hint.With(fmt.Errorf("%s cannot be none with --kube, where requests equal limits", k.Name),
				"give the node's whole size instead")
		}
	}
	knob, _ := p.Knobs.Find(trial.CPULimit)
	quotas := []float64{p.Limits.CPUs, knob.Low}
	for _, value := range knob.Values {
		quotas = append(quotas, p.Limits.Under(space.Settings{knob.Name: value}).CPUs)
	}
	for _, cpus := range quotas {
		if cpus > 0 && cpus < 0.001 { // it would be written as 0m, which means no limit
			return hint.With(fmt.Errorf("%g CPUs are less than Kubernetes can give", cpus), "give 1m or more")
		}
	}
	return nil
}
