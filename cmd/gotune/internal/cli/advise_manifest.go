package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/policy"
)

// manifestFlags name the file that tells advise what the metrics do not.
type manifestFlags struct {
	path, name string
	all        *pflag.FlagSet
}

func (f *manifestFlags) add(cmd *cobra.Command) {
	f.all = cmd.Flags()
	f.all.StringVar(&f.path, "manifest", "", "take the limits, and settings that the metrics lack, from the Kubernetes workload or Compose service in `FILE`; with --prometheus, also a folder")
	f.all.StringVar(&f.name, "name", "", "the manifest's container or service, as `NAME` or WORKLOAD/NAME")
	complete(cmd, "name")
}

// deployed is what --manifest has named: one container, or those of a fleet. It is zero without the flag.
type deployed struct {
	container *manifest.Container
	folder    *manifest.Folder
}

func (f *manifestFlags) read() (d deployed, err error) {
	switch isFleet := f.all.Changed("prometheus"); {
	case !f.all.Changed("manifest") && f.name != "":
		return d, hint.With(errors.New("--name picks a container of a manifest"), "add --manifest FILE, or leave it out")
	case !f.all.Changed("manifest"):
		return d, nil
	case isFleet && f.name != "":
		return d, hint.With(errors.New("with --prometheus each workload finds its container by its own name"), "leave out --name")
	case isFleet:
		d.folder, err = manifest.OpenFolder(f.path)
		return d, err
	}
	if d.container, err = manifest.Read(f.path, manifest.Choice{Name: f.name}); err != nil {
		return d, fmt.Errorf("--manifest: %w", err)
	}
	for _, r := range manifest.Resources {
		if !f.all.Changed(r.Flag()) {
			err = cmp.Or(err, d.container.CheckLimit(r))
		}
	}
	return d, err
}

// fillIn gives o what neither its metrics nor a flag has told. It returns the warnings.
func (d deployed) fillIn(o *advice.Observed) (warnings []string) {
	c := d.container
	switch {
	case d.folder != nil:
		place, err := d.folder.Find(record.ContainerOf(o.Labels))
		if err != nil {
			return []string{"--manifest was not used: " + err.Error() + "."}
		}
		c = d.folder.Container(place)
	case c == nil:
		return nil
	default: // so that an export finds the container again
		o.Labels = maps.Collect(maps.All(o.Labels))
		maps.Copy(o.Labels, c.Labels())
	}

	limits := []*advice.Value{manifest.CPU: &o.Container.CPULimit, manifest.Memory: &o.Container.MemoryLimit}
	requests := []*advice.Value{manifest.CPU: &o.Container.CPURequest, manifest.Memory: &o.Container.MemoryRequest}
	inForce := manifest.Known(c.Limits)
	for _, r := range manifest.Resources {
		if c.Limits[r].Unknown == "" && c.CheckLimit(r) == nil {
			*limits[r] = cmp.Or(*limits[r], amountOf(r, c.Limits[r].Value))
		}
		if request := c.Requests[r].Value; request > 0 {
			*requests[r] = cmp.Or(*requests[r], amountOf(r, request))
		}
	}
	if cpus, isSet := o.Container.CPULimit.Finite(); isSet {
		inForce.CPUs = cpus
	}
	if memory, isSet := o.Container.MemoryLimit.Finite(); isSet {
		inForce.Memory = int64(memory)
		for i := range o.History {
			o.History[i].Limit = cmp.Or(o.History[i].Limit, memory)
		}
	}

	var open []string // the settings that an import may hold
	for i, told := range []*advice.Value{&o.GOGC, &o.GOMAXPROCS, &o.GOMEMLIMIT} {
		name := []string{space.GOGC, space.GOMAXPROCS, space.GOMEMLIMIT}[i]
		v := c.Variable(name, inForce)
		switch stated := settingOf(name, v.Value); {
		case !told.IsZero() && !stated.IsZero() && *told != stated:
			warnings = append(warnings, fmt.Sprintf("The manifest's %s=%s is not what the program runs with, and was not used.", name, v.Value))
		case !told.IsZero():
		case v.Unknown != "":
			warnings = append(warnings, fmt.Sprintf("The manifest does not tell %s: %s.", name, v.Unknown))
		case name == space.GOMEMLIMIT && !stated.IsZero() && o.GoVersion == "":
			warnings = append(warnings, "The manifest's GOMEMLIMIT was not used, since Go before 1.19 ignores it. Add --go-version.")
		case v.Value == "":
			open = append(open, name)
		default:
			if *told = stated; v.Doubtful {
				open = append(open, name)
			}
		}
	}
	if len(open) > 0 && len(c.Imports) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s may be set by %s, which gotune does not read.", strings.Join(open, " or "), strings.Join(c.Imports, " or ")))
	}
	return warnings
}

func amountOf(r manifest.Resource, amount int64) advice.Value {
	switch {
	case amount == 0:
		return advice.None()
	case r == manifest.CPU:
		return advice.Known(float64(amount) / 1000)
	}
	return advice.Known(float64(amount))
}

// settingOf reads a variable as the runtime does. One that the runtime would not take is unknown.
func settingOf(name, text string) advice.Value {
	percent, isPercent := policy.ParseGCPercent(text)
	procs, isProcs := policy.ParseMaxProcs(text)
	limit, isLimit := policy.ParseMemoryLimit(text)
	switch {
	case text == "":
	case name == space.GOGC && isPercent && percent < 0, name == space.GOMEMLIMIT && isLimit && limit == math.MaxInt64:
		return advice.None()
	case name == space.GOGC && isPercent:
		return advice.Known(float64(percent))
	case name == space.GOMAXPROCS && isProcs:
		return advice.Known(float64(procs))
	case name == space.GOMEMLIMIT && isLimit:
		return advice.Known(float64(limit))
	}
	return advice.Value{}
}
