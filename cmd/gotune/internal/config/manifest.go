package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/policy"
)

// manifestOptions holds the options that start an experiment from the file that deploys it.
type manifestOptions struct {
	path, name string
	// baseline holds what --baseline gives for variables that are no knobs.
	baseline space.Settings
	// container is kept once it has been read, for further inputs. The file may be a pipe.
	container *manifest.Container
}

// deployedVariables change how any Go program runs, so a manifest's are taken although they are no
// knobs.
var deployedVariables = slices.Concat(policy.RuntimeVariables, policy.Variables, []string{"GODEBUG", policy.AutoMemLimitVariable})

func (d *Draft) setManifest(text string) error {
	d.manifest.path, d.manifest.baseline = d.path(text), space.Settings{}
	if text == "" {
		return hint.With(errors.New("it names no file"), "name a Kubernetes manifest or a Compose file")
	}
	return nil
}

// setDeployedBaseline takes the --baseline of a variable that a manifest would otherwise give, and
// reports whether it is one.
func (d *Draft) setDeployedBaseline(name, word string) (taken bool, err error) {
	if d.manifest.path == "" || !slices.Contains(deployedVariables, name) {
		return false, nil
	}
	k := space.Knob{Name: name}
	err = d.setKnobBaseline(&k, word)
	d.manifest.baseline[name] = k.Baseline
	return true, err
}

// finishManifest takes the limits and the baseline from the manifest, where no flag has given them.
func (d *Draft) finishManifest() error {
	if d.manifest.path == "" {
		if d.given("name") {
			return d.origins["name"].fail("it picks a container of a manifest", "add --manifest FILE, or leave it out")
		}
		return nil
	}
	var err error
	if d.manifest.container == nil {
		d.manifest.container, err = manifest.Read(d.shortPath(d.manifest.path), manifest.Choice{Name: d.manifest.name, Program: d.Plan.Target.ProgramName()})
	}
	c := d.manifest.container
	if err == nil {
		d.Plan.Manifest = &record.Manifest{File: d.manifest.path, Container: c.Container, Requests: manifest.Known(c.Requests)}
		if c.PatchedBy != "" {
			d.warn("The patches in %s are not applied. If they change %s, give --manifest the output of 'kubectl kustomize'.", c.PatchedBy, c)
		}
		if err = d.takeLimits(c); err == nil {
			err = d.takeVariables(c)
		}
	}
	return d.origins["manifest"].wrap(err)
}

func (d *Draft) shortPath(path string) string {
	return strings.TrimPrefix(path, d.workDir+string(os.PathSeparator))
}

// beatsManifest reports whether the user has given an option that wins over the manifest. A flag
// does, and so does an experiment file, unless a flag has named the manifest.
func (d *Draft) beatsManifest(option string) bool {
	return d.origins[option].isFlag() || d.given(option) && !d.origins["manifest"].isFlag()
}

func (d *Draft) takeLimits(c *manifest.Container) error {
	for _, r := range manifest.Resources {
		knob := d.findKnob("limits." + r.Flag())
		if d.beatsManifest(r.Flag()) || knob != nil && (d.Plan.Study() == record.SweepStudy || d.beatsManifest("baseline "+knob.Name)) {
			continue
		}
		if err := c.CheckLimit(r); err != nil {
			return err
		}
		if r.Set(&d.Plan.Limits, c.Limits[r].Value); knob != nil {
			knob.Baseline = "" // so that it becomes the plan's limit
		}
	}
	return nil
}

func (d *Draft) takeVariables(c *manifest.Container) error {
	names := slices.Clone(deployedVariables)
	for _, k := range d.Plan.Knobs {
		if d.Plan.Target.IsVariable(k.Name) && !slices.Contains(names, k.Name) && !slices.Contains(buildVariables, k.Name) {
			names = append(names, k.Name)
		}
	}
	limits := d.Plan.Limits.Under(d.Plan.Knobs.Baseline())
	taken := maps.Clone(d.manifest.baseline)
	var open []string // the names that an import may set
	for _, name := range names {
		if d.beatsManifest("baseline " + name) {
			continue
		}
		v, own := c.Variable(name, limits), d.Getenv(name)
		switch {
		case v.Unknown != "" && own == "":
			return hint.With(fmt.Errorf("%s of %s is unknown: %s", name, c, v.Unknown), "give it with --baseline %s=VALUE, or %[1]s=unset", name)
		case v.Value == "":
			if own != "" {
				d.warn("The manifest gives %s no value, so the baseline has that of gotune's environment.", name)
			} else if slices.Contains(policy.RuntimeVariables, name) || d.findKnob(name) != nil {
				open = append(open, name)
			}
			continue
		case name == space.GOMEMLIMIT && policy.CheckSetting(name, v.Value) != "":
			return hint.With(fmt.Errorf("%s has GOMEMLIMIT=%s, with which no Go program can run", c, v.Value), "%s", policy.CheckSetting(name, v.Value))
		case own != "" && own != v.Value:
			d.warn("The baseline has the manifest's %s, not that of gotune's environment. --baseline gives it another.", name)
		}
		if taken[name] = v.Value; v.Doubtful {
			open = append(open, name)
		}
		if k := d.findKnob(name); k != nil {
			k.Baseline = ""
			delete(d.origins, "baseline "+name)
		}
		if v.Computed && (d.findKnob(trial.CPULimit) != nil || d.findKnob(trial.MemoryLimit) != nil) && c.Variable(name, trial.Limits{}) != v {
			d.warn("In the manifest %s follows a limit. Here it stays %s, whatever limits are tried.", name, v.Value)
		}
	}
	if len(open) > 0 && len(c.Imports) > 0 {
		d.warn("%s also takes variables from %s, which gotune does not read. If that sets %s, give the value with --baseline.",
			c, strings.Join(c.Imports, " and "), strings.Join(open, " or "))
	}
	d.Plan.Manifest.Variables, d.Plan.Manifest.Given = taken, slices.Sorted(maps.Keys(d.manifest.baseline))
	return nil
}
