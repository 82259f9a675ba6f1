package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// buildVariables are the environment variables that only the go command reads.
var buildVariables = []string{
	"GOEXPERIMENT", "GOAMD64", "GOARM64", "GOARM", "GO386", "GOFLAGS", "GOTOOLCHAIN", "GOFIPS140", "CGO_ENABLED",
	"GOMIPS", "GOMIPS64", "GOPPC64", "GORISCV64",
	"CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_FFLAGS", "CGO_LDFLAGS",
}

// setKnob reads the value of --knob. For the runtime's variables, NAME=auto lets the search choose
// the values.
func (d *Draft) setKnob(text string) error {
	name, values, _ := strings.Cut(text, "=")
	if values == "auto" && slices.Contains(record.RuntimeKnobs, name) {
		d.removeKnob(name)
		d.Plan.Automatic = append(d.Plan.Automatic, name)
		return nil
	}
	k, err := listKnob(name, space.SplitList(values), func(words []string) (space.Knob, error) {
		if !strings.Contains(text, "=") {
			return space.ParseKnob(text)
		}
		return parseKnob(name, strings.Join(words, ","))
	})
	d.addKnob(k)
	return err
}

func parseKnob(name, values string) (space.Knob, error) {
	if !trial.IsLimit(name) {
		return space.ParseKnob(name + "=" + values)
	}
	values, log := strings.CutSuffix(values, ":log")
	words := strings.SplitN(values, "..", 2)
	isRange := len(words) == 2
	if !isRange {
		words = strings.Split(values, ",")
	}
	return trial.NormalizeKnob(name, words, isRange, log)
}

// addKnob adds k. If a flag replaces a knob of the file's, its baseline and description are kept.
func (d *Draft) addKnob(k space.Knob) {
	if old := d.findKnob(k.Name); d.overrides("knob "+k.Name) && old != nil {
		k.Baseline, k.Description = old.Baseline, old.Description
		*old = k
		return
	}
	d.Plan.Knobs = append(d.Plan.Knobs, k)
}

func (d *Draft) setBaseline(text string) error {
	name, value, _ := strings.Cut(text, "=")
	k := d.findKnob(name)
	if k == nil {
		if taken, err := d.setDeployedBaseline(name, value); taken {
			return err
		}
		if d.Plan.Study() == record.CompareStudy {
			return hint.With(fmt.Errorf("no manifest gives %q", name), "set the variable in gotune's environment")
		}
		return hint.With(fmt.Errorf("there is no knob named %q", name),
			"add --knob %s=..., or set the variable in gotune's environment", name)
	}
	err := d.setKnobBaseline(k, value)
	if len(hint.Steps(err)) == 0 {
		return hint.With(err, "write it as %s=VALUE", name)
	}
	return err
}

// setKnobBaseline gives k a baseline that the user has named, which may be unset.
func (d *Draft) setKnobBaseline(k *space.Knob, word string) (err error) {
	d.origins["baseline "+k.Name] = d.at
	k.Baseline = ""
	if !isUnset(k.Name, word) {
		k.Baseline, err = normalize(k.Name, unescapeUnset(word))
	}
	return err
}

func (d *Draft) setChangesOutput(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		d.Plan.Target.ChangesOutput = append(d.Plan.Target.ChangesOutput, strings.TrimSpace(name))
	}
	return nil
}

func normalize(name, value string) (string, error) {
	if trial.IsLimit(name) {
		return trial.NormalizeLimit(name, value)
	}
	return space.Normalize(name, value)
}

// eachKnob calls f for each knob up to the first error, and gives that the knob's origin.
func (d *Draft) eachKnob(f func(*space.Knob) error) error {
	for i := range d.Plan.Knobs {
		k := &d.Plan.Knobs[i]
		if err := f(k); err != nil {
			return d.origins["knob "+k.Name].wrap(err)
		}
	}
	return nil
}

// checkKnobs rejects the knobs that no study can vary.
func (d *Draft) checkKnobs() error {
	if len(d.Plan.Knobs)+len(d.Plan.Automatic) == 0 {
		return d.noKnobs
	}
	return d.eachKnob(func(k *space.Knob) error {
		switch {
		case d.Plan.Target.HasPlaceholder(k.Name) && d.mayBeUnset(*k):
			return hint.With(fmt.Errorf("{%s} cannot be left unset", k.Name),
				`give it a value in every run; for the word itself, write \unset`)
		case d.isOwnPlaceholder(k.Name):
			return hint.With(fmt.Errorf("{%s} is gotune's own placeholder", k.Name), "give the knob another name")
		case strings.HasPrefix(k.Name, "limits.") && !trial.IsLimit(k.Name):
			return hint.With(fmt.Errorf("there is no limit named %s", k.Name),
				"use %s or %s", trial.CPULimit, trial.MemoryLimit)
		}
		return nil
	})
}

// isOwnPlaceholder reports whether gotune itself fills in {name}: a service's port, or a build's
// binary.
func (d *Draft) isOwnPlaceholder(name string) bool {
	t, braced := d.Plan.Target, "{"+name+"}"
	return t.Service != nil && trial.PortPlaceholder.MatchString(braced) ||
		t.Build != "" && braced == trial.BinaryPlaceholder
}

// checkChangesOutput rejects a name that is not a knob's. The output would be compared after all.
func (d *Draft) checkChangesOutput() error {
	known := d.Plan.AutomaticKnobs()
	for _, k := range d.Plan.Knobs {
		known = append(known, k.Name)
	}
	if d.Layout.Go != "" {
		known = append(known, record.GoKnob)
	}
	for _, name := range d.Plan.Target.ChangesOutput {
		if !slices.Contains(known, name) {
			return d.origins["changes-output"].wrap(hint.Unknown("knob", name, known))
		}
	}
	return nil
}

// finishBaseline gives k a baseline if the user has not.
func (d *Draft) finishBaseline(k *space.Knob) error {
	switch script := d.findScript(k.Name); {
	case script != nil:
		script.Baseline = k.Baseline
		if k.Baseline == "" && script.Get == "" {
			return hint.With(fmt.Errorf("gotune could not set %s back after a run", k.Name),
				"give the knob its value today, or a script that prints it")
		}
	case k.Baseline != "" || d.given("baseline "+k.Name):
	case d.Plan.Target.HasPlaceholder(k.Name): // it cannot be left unset
		k.Baseline = k.At(0)
		d.warn("The baseline runs with {%s} as %s, its first value. "+
			"If you use another, give it with --baseline %[1]s=VALUE.", k.Name, k.Baseline)
	default:
		k.Baseline = d.Getenv(k.Name)
	}
	return nil
}

var placeholder = regexp.MustCompile(`(?:^|[^$])\{(\w+)\}`)

// warnOfStrayPlaceholders warns of a {word} in the command that looks like a misspelled knob. Any
// other braces are taken to be meant for the program.
func (d *Draft) warnOfStrayPlaceholders() {
	t := d.Plan.Target
	var unplaced []string
	for _, k := range d.Plan.Knobs {
		if !t.HasPlaceholder(k.Name) {
			unplaced = append(unplaced, k.Name)
		}
	}
	for _, m := range placeholder.FindAllStringSubmatch(strings.Join(t.Command, " "), -1) {
		near := hint.Nearest(m[1], unplaced)
		if near != "" && !d.isOwnPlaceholder(m[1]) && d.findKnob(m[1]) == nil {
			d.warn("{%s} names no knob and is passed on as it is. Did you mean {%s}?", m[1], near)
		}
	}
}

func (d *Draft) findKnob(name string) *space.Knob {
	if i := slices.IndexFunc(d.Plan.Knobs, func(k space.Knob) bool { return k.Name == name }); i >= 0 {
		return &d.Plan.Knobs[i]
	}
	return nil
}

// findScript returns the script that sets a knob, or nil.
func (d *Draft) findScript(knob string) *trial.Script {
	scripts := d.Plan.Target.Scripts
	if i := slices.IndexFunc(scripts, func(s trial.Script) bool { return s.Knob == knob }); i >= 0 {
		return &scripts[i]
	}
	return nil
}

func (d *Draft) removeKnob(name string) {
	d.Plan.Knobs = slices.DeleteFunc(d.Plan.Knobs, func(k space.Knob) bool { return k.Name == name })
}
