package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// maxLayouts bounds the links of one program, each of which takes time and disk.
const maxLayouts = 64

// compareUsage replaces the usage of the options that mean something else to a comparison. It is
// empty for those that a comparison does not have.
var compareUsage = map[string]string{
	"knob": "", "changes-output": "", "same-output": "", "growth": "", "confirm": "", "warmup": "",
	"cut-short": "", "search": "", "from": "", "cpu-price": "", "memory-price": "",

	"bench":       "compare the Go benchmarks of PACKAGES that match `REGEX`",
	"benchtime":   "the `TIME` that one run of a benchmark takes",
	"build":       "a shell `LINE` that builds {binary} in a copy of each side; with --bench, one to run there first, such as go generate",
	"each":        "compare on each of the inputs `NAME=a,b,c`, which go in place of {NAME}, or else into that variable",
	"url":         "compare the command as a server, under load on `URL`; {port} is a free port",
	"accept-exit": "the command may exit with `STATUS`, as a linter or a diff does; repeatable",
	"check":       "fail a run if the shell `LINE`, reading its stdout, fails",
	"minimize":    "judge by the metric `NAME`, of which less is better (default time; sec/op with --bench, cpu/request and p50 with --url)",
	"maximize":    "judge by the metric `NAME`, of which more is better",
	"require":     "exit with 3 if NEW breaks `'NAME<=VALUE'` or >=; 1.1x is relative to OLD; repeatable",
	"manifest":    "take the limits and the runtime's variables, for both sides, from the Kubernetes workload or Compose service in `FILE`",
	"baseline":    "with --manifest, a variable's value in place of the file's, as `NAME=VALUE`",
	"runs":        "at most `N` pairs of each case",
}

// CompareOptions returns the options of a comparison: its own, and those of [Options] that apply.
func CompareOptions() []Option {
	options := []Option{
		{Name: "fail-if-slower", set: (*Draft).setGate,
			Usage: "exit with 3 if a case is shown to be worse in NEW by more than `PERCENT`"},
		{Name: "strict", Type: Switch, set: (*Draft).setStrict,
			Usage: "with --fail-if-slower, also exit with 3 if the runs cannot tell"},
		{Name: "layouts", Type: Count,
			Usage: "link each side with its functions in `N` random orders; 1 leaves the linker's own (default: as many as time allows)",
			set:   into(func(d *Draft) *int { return &d.Plan.Comparison.Layouts }, parseLayouts)},
	}
	for _, o := range Options {
		if description, differs := compareUsage[o.Name]; differs {
			o.Usage = description
		}
		if o.Usage != "" {
			options = append(options, o)
		}
	}
	return options
}

func parseLayouts(text string) (int, error) {
	n, err := space.ParseCount(text)
	if err == nil && (n < 1 || n > maxLayouts) {
		err = hint.With(fmt.Errorf("%d layouts are out of range", n), "give a number from 1 to %d", maxLayouts)
	}
	return n, err
}

// SetPackages names the packages of a comparison's benchmarks.
func (d *Draft) SetPackages(patterns []string) {
	d.Plan.Comparison.Packages, d.benchPackage = patterns, strings.Join(patterns, " ")
}

// checkSides checks that the command will run each side's own program. Anything else would compare a
// program with itself, and find them the same.
func (d *Draft) checkSides() error {
	const form = "write it like: gotune compare main --build 'go build -o {binary} ./cmd/app' -- {binary} ARGS"
	c, t := d.Plan.Comparison, d.Plan.Target
	builds := c.Old.FromSource() || c.New.FromSource()
	runs := slices.ContainsFunc(t.Command, func(arg string) bool { return strings.Contains(arg, trial.BinaryPlaceholder) })
	switch {
	case !builds && t.Build != "":
		return d.origins["build"].fail("both sides are built already", "leave it out, or name git revisions")
	case c.Layouts > 1 && (!c.Old.FromSource() || !c.New.FromSource()):
		return d.origins["layouts"].fail("gotune can vary the layout only if it builds both sides", "leave it out, or name git revisions")
	case d.inImage() && runs:
		return hint.With(errors.New("with --kube there is no {binary}"), "write the program's path in the images")
	case d.inImage():
	case t.Benchmark != nil && c.Old.FromSource() != c.New.FromSource():
		return hint.With(errors.New("--bench cannot compare a built program with a revision"), "name two revisions, or two binaries from 'go test -c'")
	case t.Benchmark != nil && !builds && len(c.Packages) > 0:
		return hint.With(fmt.Errorf("test binaries have their package in them, so %s names nothing", shell.Join(c.Packages)),
			"leave it out, and run gotune in the package's folder")
	case t.Benchmark != nil && strings.Contains(t.Build, trial.BinaryPlaceholder):
		return d.origins["build"].fail("gotune builds a benchmark itself", "leave {binary} out: with --bench the line is for what must come first")
	case t.Benchmark != nil:
	case !runs && !builds:
		return hint.With(errors.New("the command does not run {binary}, so both sides would be the same"),
			"write it like: gotune compare ./old ./new -- {binary} ARGS")
	case !runs:
		return hint.With(errors.New("the command does not run {binary}, so both sides would be the same"), form)
	case builds && !strings.Contains(t.Build, trial.BinaryPlaceholder):
		return hint.With(errors.New("a revision needs a --build line that writes {binary}"), form)
	}
	return nil
}

// finishComparison completes the plan of a comparison.
func (d *Draft) finishComparison() error {
	p := &d.Plan
	chosen := p.Objective.Metric != ""
	if err := d.finishObjective(); err != nil {
		return err
	}
	if !chosen && p.Objective.Metric == trial.CPUPerRequest {
		p.Comparison.Latency = trial.P50
	}
	if p.Objective.Metric == "" {
		return hint.With(errors.New("there is no metric to judge by"), "name one with --minimize or --maximize")
	}
	if d.inImage() {
		c := p.Comparison
		p.Knobs = space.Space{{Name: record.SideKnob, Kind: space.Word, Values: []string{string(record.Old), string(record.New)}, Baseline: string(record.Old)}}
		p.Kube.Image = c.Old.Image
		p.Kube.Variants = []record.Variant{{When: space.Settings{record.SideKnob: string(record.New)}, Image: c.New.Image}}
	}
	return nil
}
