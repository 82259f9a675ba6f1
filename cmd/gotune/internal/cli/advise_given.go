package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// givenFlags holds what the user tells of a process that its metrics do not.
type givenFlags struct {
	cpus, memory, percent, limit, version, cpuUsed, rss string
	manifest                                            manifestFlags
}

func (f *givenFlags) add(cmd *cobra.Command) {
	for _, flag := range []struct {
		into        *string
		name, usage string
	}{
		{&f.cpus, "cpus", "the container's quota of `N` CPUs, such as 1.5 or 500m"},
		{&f.memory, "memory", "the container's memory limit of `SIZE`, such as 512Mi"},
		{&f.percent, "gogc", "today's GOGC, as `N` or off, if the metrics lack it"},
		{&f.limit, "gomemlimit", "today's GOMEMLIMIT, as `SIZE` or off, if the metrics lack it"},
		{&f.version, "go-version", "the program's `RELEASE` of Go, such as 1.24, if the metrics lack it"},
		{&f.cpuUsed, "cpu-used", "the `N` cores that it uses, if the metrics lack them"},
		{&f.rss, "rss", "its peak RSS of `SIZE`, if the metrics lack it"},
	} {
		cmd.Flags().StringVar(flag.into, flag.name, "", flag.usage)
		complete(cmd, flag.name)
	}
	f.manifest.add(cmd)
}

// given is [givenFlags] once read.
type given struct {
	cpus, memory, percent, limit, cpuUsed, rss advice.Value
	version                                    string
	deployed                                   deployed
}

var goRelease = regexp.MustCompile(`^1\.\d+(\.\d+|rc\d+)?$`)

func (f *givenFlags) parse() (given, error) {
	cpus := func(text string) (advice.Value, error) {
		n, err := space.ParseCPUs(text)
		return advice.Known(n), err
	}
	size := func(text string) (advice.Value, error) {
		bytes, err := space.ParseSize(text)
		if err == nil && bytes < space.MiB {
			err = hint.With(fmt.Errorf("no Go program fits in %d bytes", bytes), "write it with a unit, like 512Mi")
		}
		return advice.Known(float64(bytes)), err
	}
	setting := func(name string) func(string) (advice.Value, error) {
		return func(text string) (advice.Value, error) {
			text, err := space.Normalize(name, text)
			v, isNumber := space.Knob{Name: name, Kind: space.Size}.Number(text)
			if !isNumber { // as with GOGC=-1
				return advice.None(), err
			}
			return advice.Known(v), err
		}
	}
	release := func(text string) (string, error) {
		if text = strings.TrimPrefix(text, "go"); !goRelease.MatchString(text) {
			return "", hint.With(fmt.Errorf("%q is not a release of Go", text), "write it like 1.24; 'go version PROGRAM' tells it")
		}
		return "go" + text, nil
	}
	var g given
	err := errors.Join(
		parseFlag("cpus", f.cpus, cpus, &g.cpus), parseFlag("cpu-used", f.cpuUsed, cpus, &g.cpuUsed),
		parseFlag("memory", f.memory, size, &g.memory), parseFlag("rss", f.rss, size, &g.rss),
		parseFlag("gogc", f.percent, setting(space.GOGC), &g.percent),
		parseFlag("gomemlimit", f.limit, setting(space.GOMEMLIMIT), &g.limit),
		parseFlag("go-version", f.version, release, &g.version))
	if err == nil {
		g.deployed, err = f.manifest.read()
	}
	return g, err
}

// fillIn adds to o what it lacks. What the program says of itself wins.
func (g given) fillIn(o *advice.Observed) (warnings []string, err error) {
	if o.Container.MemoryLimit.IsZero() {
		for i := range o.History {
			o.History[i].Limit = g.memory.Or(0)
		}
	}
	unused := func(flag string) { warnings = append(warnings, "--"+flag+" was not used, since the metrics tell it.") }
	if o.GoVersion == "" {
		o.GoVersion = g.version
	} else if g.version != "" {
		unused("go-version")
	}
	if o.GoVersion == "" && o.GOMEMLIMIT.IsZero() && !g.limit.IsZero() {
		return nil, hint.With(errors.New("whether GOMEMLIMIT works depends on the release of Go, which the metrics do not tell"), "add --go-version")
	}
	setting := func(flag string, told advice.Value, into *advice.Value) {
		if into.IsZero() {
			*into = told
		} else if !told.IsZero() && told != *into {
			unused(flag)
		}
	}
	setting("cpus", g.cpus, &o.Container.CPULimit)
	setting("memory", g.memory, &o.Container.MemoryLimit)
	setting("gogc", g.percent, &o.GOGC)
	setting("gomemlimit", g.limit, &o.GOMEMLIMIT)
	metric := func(flag string, told advice.Value, q advice.Quantity) {
		v, isTold := told.Get()
		if _, has := o.Metrics[q]; isTold && has {
			unused(flag)
		} else if isTold {
			series.Set(o, q, advice.Stat{Mean: v})
		}
	}
	metric("cpu-used", g.cpuUsed, advice.CPU)
	metric("rss", g.rss, advice.RSS)
	return append(warnings, g.deployed.fillIn(o)...), nil
}
