package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Layout is what is said of a sweep that has no place in its plan until the cells are laid out.
type Layout struct {
	// Go lists the toolchains as they were written.
	Go string
	// Per names the knobs that have a reference for each of their values.
	Per []string
}

func (d *Draft) sweeps() bool { return d.Plan.Sweep != nil }

// sweepWords rewords the options that mean something else to a sweep, and is empty for those that it lacks.
var sweepWords = map[string]string{
	"confirm":   "",
	"growth":    "",
	"cut-short": "",
	"search":    "",
	"from":      "",
	"bench":     "measure the Go benchmarks of PACKAGE that match `REGEX`",
	"url":       "measure the command as a server, under load on `URL`; {port} is a free port",
	"baseline":  "the reference's value of a knob, as `NAME=VALUE` (default the environment's if it is listed, or else the first)",
	"runs":      "`N` runs of each cell",
	"warmup":    "`N` runs of each reference to discard first (default 1)",
	"timeout":   "real `TIME` for one run (default: a run is left to finish, unless it hangs)",
	"cpus":      "quotas of `N,...` CPUs, such as 0.5,1,2; none is no quota",
	"memory":    "memory limits of `SIZE,...`, such as 256Mi,512Mi",
}

// SweepOptions returns the options of a draft whose plan has a sweep: its own, and those of [Options] that apply.
func SweepOptions() []Option {
	var limits, rest []Option
	for _, o := range Options {
		if about, differs := sweepWords[o.Name]; differs {
			o.Usage = about
		}
		if o.Name == "cpus" || o.Name == "memory" { // as knobs, they must be there before --baseline
			o.set = oneOrSwept("limits."+o.Name, o.set)
			limits = append(limits, o)
			continue
		}
		if o.Usage != "" {
			rest = append(rest, o)
		}
	}
	return slices.Concat([]Option{
		{Name: "go", Usage: "compile with each of the `TOOLCHAINS`: releases such as 1.24.9,1.26.8, paths, or local", set: (*Draft).setToolchains},
	}, limits, rest, []Option{
		{Name: "per", Type: List, Usage: "give each value of the knob `NAME` a reference of its own; repeatable", set: func(d *Draft, name string) error {
			d.Layout.Per = append(d.Layout.Per, name)
			return nil
		}},
		{Name: "scale", Usage: "the knob `NAME` that says how much runs in parallel (default GOMAXPROCS, the quota, or one named like workers)", set: text(func(d *Draft) *string { return &d.Plan.Sweep.Scale })},
		{Name: "fail-if-slower", Usage: "exit with 1 if a cell fails, or is shown to be worse than its reference by more than `PERCENT`", set: (*Draft).setGate},
		{Name: "strict", Type: Switch, Usage: "with --fail-if-slower, also exit with 1 if the runs cannot tell", set: (*Draft).setStrict},
	})
}

// oneOrSwept makes a knob of a limit that is given several values.
func oneOrSwept(knob string, one func(*Draft, string) error) func(*Draft, string) error {
	return func(d *Draft, text string) error {
		if strings.Contains(text, ",") || strings.Contains(text, "..") {
			return d.setKnob(knob + "=" + text)
		}
		d.Plan.Knobs = slices.DeleteFunc(d.Plan.Knobs, func(k space.Knob) bool { return k.Name == knob }) // the file's
		return one(d, text)
	}
}

func (d *Draft) setToolchains(text string) error {
	if d.Layout.Go = text; text == "" {
		return hint.With(errors.New("it names no toolchain"), "write it like 1.24.9,1.26.8")
	}
	return nil
}

func (d *Draft) setGate(text string) error {
	margin, unit, err := space.Number.Parse(text)
	if err != nil || unit != space.Share || margin < 0 {
		return hint.With(fmt.Errorf("%q is not a percentage of 0 or more", text), "write it with its sign, like 5%%")
	}
	d.Plan.Sweep.Gate = &record.Gate{Margin: margin}
	return nil
}

func (d *Draft) setStrict(text string) (err error) {
	gate := d.Plan.Sweep.Gate
	if gate == nil {
		return hint.With(errors.New("there is no gate to make strict"), "add --fail-if-slower 5%%")
	}
	gate.Strict, err = parseSwitch(text)
	return err
}
