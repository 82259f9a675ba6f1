package config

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

// Layout holds the options of a sweep that decide its cells, and are not stored themselves.
type Layout struct {
	// Go lists the toolchains as they were written.
	Go string
	// Per names the knobs that have a reference for each of their values.
	Per []string
}

// sweepUsage replaces the usage of the options that mean something else to a sweep. It is empty
// for those that a sweep does not have.
var sweepUsage = map[string]string{
	"confirm":   "",
	"growth":    "",
	"cut-short": "",
	"search":    "",
	"from":      "",
	"bench":     "measure the Go benchmarks of PACKAGE that match `REGEX`",
	"url":       "measure the command as a server, under load on `URL`; {port} is a free port",
	"baseline":  "the reference's value of a knob, as `NAME=VALUE` (default the environment's if it is listed, or else the first)",
	"each":      "run every cell on each of the inputs `NAME=a,b,c`, which go in place of {NAME}, or else into that variable",
	"runs":      "`N` runs of each cell",
	"warmup":    "`N` runs of each reference to discard first (default 1)",
	"timeout":   "real `TIME` for one run (default: a run is left to finish, unless it hangs)",
	"cpus":      "quotas of `N,...` CPUs, such as 0.5,1,2; none is no quota",
	"memory":    "memory limits of `SIZE,...`, such as 256Mi,512Mi",
}

// SweepOptions returns the options of a sweep: its own, and those of [Options] that apply.
func SweepOptions() []Option {
	var limits, rest []Option
	for _, o := range Options {
		if description, differs := sweepUsage[o.Name]; differs {
			o.Usage = description
		}
		if o.Name == "cpus" || o.Name == "memory" { // they may become knobs, so they precede --baseline
			o.set = limitOrKnob("limits."+o.Name, o.set)
			limits = append(limits, o)
			continue
		}
		if o.Usage != "" {
			rest = append(rest, o)
		}
	}
	return slices.Concat([]Option{
		{Name: "go", set: (*Draft).setToolchains,
			Usage: "compile with each of the `TOOLCHAINS`: releases such as 1.24.9,1.26.8, paths, or local"},
	}, limits, rest, []Option{
		{Name: "per", Type: List,
			Usage: "give each value of the knob `NAME` a reference of its own; repeatable",
			set:   (*Draft).setPer},
		{Name: "scale", set: text(func(d *Draft) *string { return &d.Plan.Sweep.Scale }),
			Usage: "the knob `NAME` that says how much runs in parallel (default GOMAXPROCS, the quota, or one named like workers)"},
		{Name: "fail-if-slower", set: (*Draft).setGate,
			Usage: "exit with 1 if a cell fails, or is shown to be worse than its reference by more than `PERCENT`"},
		{Name: "strict", Type: Switch, set: (*Draft).setStrict,
			Usage: "with --fail-if-slower, also exit with 1 if the runs cannot tell"},
	})
}

// limitOrKnob returns a setter that takes one value as a fixed limit, and several as a knob.
func limitOrKnob(knob string, one func(*Draft, string) error) func(*Draft, string) error {
	return func(d *Draft, text string) error {
		if strings.Contains(text, ",") || strings.Contains(text, "..") {
			return d.setKnob(knob + "=" + text)
		}
		d.removeKnob(knob) // the flag overrides the file
		return one(d, text)
	}
}

func (d *Draft) setToolchains(text string) error {
	d.Layout.Go = text
	if text == "" {
		return hint.With(errors.New("it names no toolchain"), "write it like 1.24.9,1.26.8")
	}
	return nil
}

func (d *Draft) setGate(text string) error {
	margin, unit, err := space.Number.Parse(text)
	if err != nil || unit != space.Share || margin < 0 {
		return hint.With(fmt.Errorf("%q is not a percentage of 0 or more", text),
			"write it with its sign, like 5%%")
	}
	if gate := (&record.Gate{Margin: margin}); d.Plan.Study() == record.CompareStudy {
		d.Plan.Comparison.Gate = gate
	} else {
		d.Plan.Sweep.Gate = gate
	}
	return nil
}

func (d *Draft) setStrict(text string) (err error) {
	gate := d.Plan.Gate()
	if gate == nil {
		return hint.With(errors.New("there is no gate to make strict"), "add --fail-if-slower 5%%")
	}
	gate.Strict, err = parseSwitch(text)
	return err
}

func (d *Draft) setPer(name string) error {
	d.Layout.Per = append(d.Layout.Per, name)
	return nil
}

// finishSweep completes the plan of a sweep: the knobs' reference values, and the objective.
func (d *Draft) finishSweep() error {
	if err := d.eachKnob(d.finishSweepKnob); err != nil {
		return err
	}
	return d.finishObjective()
}

// finishSweepKnob makes sure that a baseline which the user has named is one of the values run.
func (d *Draft) finishSweepKnob(k *space.Knob) error {
	if d.hasUnsetBaseline(*k) && len(k.Values) == 0 {
		return errUnsetInRange
	}
	if d.given("baseline " + k.Name) {
		listBaseline(k)
	}
	if trial.IsLimit(k.Name) || d.Plan.Target.HasPlaceholder(k.Name) && d.findScript(k.Name) == nil {
		return nil // without a baseline, the first value is the reference
	}
	return d.finishBaseline(k)
}
