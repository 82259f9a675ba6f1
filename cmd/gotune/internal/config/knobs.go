package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// buildVariables are those that only the go command reads.
var buildVariables = []string{"GOEXPERIMENT", "GOAMD64", "GOARM64", "GOARM", "GO386", "GOFLAGS", "GOTOOLCHAIN", "GOFIPS140", "CGO_ENABLED"}

// setKnob reads a knob as its flag writes it. For the runtime's, NAME=auto keeps the automatic values.
func (d *Draft) setKnob(text string) error {
	name, values, _ := strings.Cut(text, "=")
	if values == "auto" && slices.Contains(record.RuntimeKnobs, name) {
		d.Plan.Knobs = slices.DeleteFunc(d.Plan.Knobs, func(k space.Knob) bool { return k.Name == name })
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

// addKnob keeps what a file says of a knob beside its values, if a flag gives it others.
func (d *Draft) addKnob(k space.Knob) {
	if old := d.findKnob(k.Name); d.overrides("knob "+k.Name) && old != nil {
		k.Baseline, k.Description = old.Baseline, old.Description
		*old = k
		return
	}
	d.Plan.Knobs = append(d.Plan.Knobs, k)
}

func (d *Draft) setBaseline(text string) (err error) {
	name, value, _ := strings.Cut(text, "=")
	k := d.findKnob(name)
	if k == nil {
		return hint.With(fmt.Errorf("there is no knob named %q", name), "add --knob %s=..., or set the variable in gotune's environment", name)
	}
	if err = d.giveBaseline(k, value); err != nil && len(hint.Steps(err)) == 0 {
		return hint.With(err, "write it as %s=VALUE", name)
	}
	return err
}

func normalize(name, value string) (string, error) {
	if trial.IsLimit(name) {
		return trial.NormalizeLimit(name, value)
	}
	return space.Normalize(name, value)
}

// finishKnobs settles how each knob takes effect, and its baseline.
func (d *Draft) finishKnobs() error {
	p := &d.Plan
	if d.noKnobs != nil && len(p.Knobs)+len(p.Automatic) == 0 {
		return d.noKnobs
	}
	if err := d.finishBuild(); err != nil {
		return err
	}
	for i := range p.Knobs {
		if err := d.finishKnob(&p.Knobs[i]); err != nil {
			return d.places["knob "+p.Knobs[i].Name].blame(err)
		}
	}
	// The cheapest container is of no use without the runtime's settings for it.
	if !d.sweeps() && len(p.Knobs) > 0 && len(p.Automatic) == 0 && !slices.ContainsFunc(p.Knobs, func(k space.Knob) bool { return !trial.IsLimit(k.Name) }) {
		p.Automatic = slices.Clone(record.RuntimeKnobs)
	}
	d.warnOfStrayPlaceholders()
	return d.finishReported()
}

func (d *Draft) finishKnob(k *space.Knob) error {
	t, limits := &d.Plan.Target, &d.Plan.Limits
	script := slices.IndexFunc(t.Scripts, func(s trial.Script) bool { return s.Knob == k.Name })
	if err := d.finishUnset(k); err != nil {
		return err
	}
	switch {
	case t.Service != nil && trial.PortPlaceholder.MatchString("{"+k.Name+"}"), t.Build != "" && "{"+k.Name+"}" == trial.BinaryPlaceholder:
		return hint.With(fmt.Errorf("{%s} is gotune's own placeholder", k.Name), "give the knob another name")
	case strings.HasPrefix(k.Name, "limits.") && !trial.IsLimit(k.Name):
		return hint.With(fmt.Errorf("there is no limit named %s", k.Name), "use %s or %s", trial.CPULimit, trial.MemoryLimit)
	case d.sweeps() && (trial.IsLimit(k.Name) || t.HasPlaceholder(k.Name) && script < 0): // the first value is the reference's
	case trial.IsLimit(k.Name):
		given := ""
		if k.Name == trial.CPULimit && limits.CPUs > 0 {
			given = strconv.FormatFloat(limits.CPUs, 'f', -1, 64)
		} else if k.Name == trial.MemoryLimit && limits.Memory > 0 {
			given = space.FormatSize(limits.Memory)
		}
		if flag := d.places[strings.TrimPrefix(k.Name, "limits.")]; flag.isFlag() && !d.places["baseline"].isFlag() {
			k.Baseline = given
		}
		k.Baseline = cmp.Or(k.Baseline, given, trial.LargestLimit(*k))
		*limits = limits.Under(space.Settings{k.Name: k.Baseline})
	case script >= 0:
		if t.Scripts[script].Baseline = k.Baseline; k.Baseline == "" && t.Scripts[script].Get == "" {
			return hint.With(fmt.Errorf("gotune could not set %s back after a run", k.Name), "give the knob its value today, or a script that prints it")
		}
	case k.Baseline != "" || d.said("baseline "+k.Name):
	case t.HasPlaceholder(k.Name): // it cannot be left unset
		k.Baseline = k.At(0)
		d.warn("The baseline runs with {%s} as %s, its first value. If you use another, give it with --baseline %s=VALUE.", k.Name, k.Baseline, k.Name)
	default:
		k.Baseline = d.getenv(k.Name)
	}
	return nil
}

// finishBuild finds the knobs that need a rebuild, and checks that each variant will have a file of its own.
func (d *Draft) finishBuild() error {
	t := &d.Plan.Target
	for _, k := range d.Plan.Knobs {
		switch forCompiler := slices.Contains(buildVariables, k.Name); {
		case slices.Contains(t.Rebuild, k.Name):
		case shell.HasPlaceholder(t.Build, k.Name), forCompiler && (t.Build != "" || t.Benchmark != nil):
			t.Rebuild = append(t.Rebuild, k.Name)
		case d.mayChangeSource(k.Name):
			if t.Rebuild = append(t.Rebuild, k.Name); t.Benchmark == nil && !strings.Contains(t.Build, trial.BinaryPlaceholder) {
				err := fmt.Errorf("the build runs once, before %s is applied, so the gate might compare a program with itself", k.Name)
				return d.places["knob "+k.Name].blame(hint.With(err, "have the build write {binary}, or if the knob does not change what is built, give it 'rebuild: false'"))
			}
		case forCompiler && !d.inImage():
			d.warn("%s acts when a program is built, so it changes nothing unless the command compiles. A build line in gotune.yaml would build each variant.", k.Name)
		}
	}
	const form = "write them like 'build: go build -o {binary} .' and 'command: \"{binary} ARGS\"'"
	writes, runs := strings.Contains(t.Build, trial.BinaryPlaceholder), slices.ContainsFunc(t.Command, func(arg string) bool { return strings.Contains(arg, trial.BinaryPlaceholder) })
	switch {
	case t.Benchmark != nil && t.Build != "":
		return d.places["build"].blame(hint.With(errors.New("gotune builds a benchmark itself"), "use setup for what must come first, and the knob GOFLAGS for the compiler's flags"))
	case t.Benchmark != nil && len(t.Rebuild) > 0:
		t.Build = t.Benchmark.BuildLine()
	case len(t.Rebuild) > 0 && !writes:
		return d.places["knob "+t.Rebuild[0]].blame(hint.With(fmt.Errorf("%s needs a rebuild, and so a build line that writes {binary}", t.Rebuild[0]), form))
	case writes && !runs:
		return d.places["build"].blame(hint.With(errors.New("the build writes {binary}, but the command does not run it"), form))
	case runs && !writes && d.findKnob("binary") == nil && d.said("command"):
		return d.places["command"].blame(hint.With(errors.New("the command runs {binary}, but no build writes it"), form))
	}
	return nil
}

// mayChangeSource reports whether a script's knob is built for although nothing asks for that. A script may well check
// out or edit the source. A gate must not miss it, and nor must a benchmark, whose build the user does not see.
func (d *Draft) mayChangeSource(name string) bool {
	t := d.Plan.Target
	gated := d.sweeps() && d.Plan.Sweep.Gate != nil && t.Build != ""
	return (gated || t.Benchmark != nil) && !d.inImage() && !d.said("rebuild "+name) &&
		slices.ContainsFunc(t.Scripts, func(s trial.Script) bool { return s.Knob == name })
}

var placeholder = regexp.MustCompile(`(?:^|[^$])\{(\w+)\}`)

// warnOfStrayPlaceholders warns of braces that look meant for a knob which has none. Other braces are the program's own.
func (d *Draft) warnOfStrayPlaceholders() {
	t := d.Plan.Target
	var unplaced []string
	for _, k := range d.Plan.Knobs {
		if !t.HasPlaceholder(k.Name) {
			unplaced = append(unplaced, k.Name)
		}
	}
	for _, m := range placeholder.FindAllStringSubmatch(strings.Join(t.Command, " "), -1) {
		own := t.Service != nil && trial.PortPlaceholder.MatchString(m[0]) || t.Build != "" && strings.HasSuffix(m[0], trial.BinaryPlaceholder)
		if near := hint.Nearest(m[1], unplaced); !own && d.findKnob(m[1]) == nil && near != "" {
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
