package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func describePlan(p record.Plan) string {
	var v planView
	v.target(p.Target)
	v.inputs(p)
	switch p.Study() {
	case record.SweepStudy:
		v.cells(p)
	case record.CompareStudy:
		v.sides(p)
	default:
		v.knobs(p)
		v.goals(p)
		v.length(p)
	}
	v.manifest(p.Manifest)
	v.row("project", p.Project)
	return v.String()
}

const labelWidth = 11

// A planView is a plan in labelled rows.
type planView struct{ strings.Builder }

// row writes those of the lines that are not empty, with the label beside the first.
func (v *planView) row(label string, lines ...string) {
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			fmt.Fprintf(v, "%-*s%s\n", labelWidth, label, line)
			label = ""
		}
	}
}

func (v *planView) target(t trial.Target) {
	if b := t.Benchmark; b != nil {
		v.row("benchmark", shell.Quote(b.Pattern)+" in "+shell.Quote(b.Package)+when(b.BuildFlags != "", ", built with %s", b.BuildFlags))
	} else {
		v.row("command", shell.Line(nil, t.Command)+when(t.Stdin != "", " < %s", shell.Quote(t.Stdin)))
	}
	v.row("folder", t.Dir)
	v.row("set-up", t.Setup)
	v.row("build", t.Build)
	v.row("prepare", t.Prepare)
	if t.Service != nil {
		v.service(t.Service)
	}
	v.row("check", t.Check, when(t.SameOutput, "stdout is the same as the baseline's"), when(len(t.ChangesOutput) > 0, "%s may change the output", phrase(t.ChangesOutput...)))
	statuses := []string{"0"}
	for _, status := range t.AcceptExit {
		statuses = append(statuses, strconv.Itoa(status))
	}
	v.row("exit", when(len(statuses) > 1, "status %s, and the same in every run", strings.Join(statuses, " or ")))
	v.row("clean-up", t.Cleanup)
	v.row("tear-down", t.Teardown)
	var metrics []string
	for _, m := range t.Metrics {
		source := cmp.Or(when(m.File != "", "the file %s", m.File), when(m.Command != "", "the output of %s", m.Command), "stdout")
		metrics = append(metrics, fmt.Sprintf("%s: %s in %s", m.Name, cmp.Or(m.Pattern, m.JSON, "the last line"), source))
	}
	v.row("metrics", metrics...)
}

// inputs lists them, each with the rows in which it differs from the first, which the rows above are for.
func (v *planView) inputs(p record.Plan) {
	if p.Each == nil {
		return
	}
	shown, lines := v.String(), []string{p.Each.Label(0) + ": as above"}
	for i := 1; i < p.Inputs(); i++ {
		var own planView
		own.target(p.On(i).Target)
		var differing []string
		for line := range strings.Lines(own.String()) {
			if !strings.Contains(shown, line) {
				differing = append(differing, strings.TrimSpace(line[labelWidth:]))
			}
		}
		lines = append(lines, p.Each.Label(i)+": "+cmp.Or(strings.Join(differing, "; "), "the same"))
	}
	v.row("inputs", append(lines, when(len(p.Target.Variables) > 0, "each is in the variable %s", p.Each.Name))...)
}

func (v *planView) service(s *trial.Service) {
	v.row("ready", fmt.Sprintf("when %s, within %s", cmp.Or(when(s.Ready != "", "%s succeeds", s.ReadyURL()), s.URL+" answers"), s.ReadyTimeout))
	if s.Load != "" {
		v.row("load", s.Load, when(s.Warmup > 0, "run for %s first, to warm up", s.Warmup))
		return
	}
	pace := fmt.Sprintf("%g a second", s.Rate)
	switch {
	case s.ClosedLoop:
		pace = "in a closed loop"
	case s.Rate == 0:
		pace = fmt.Sprintf("at %.0f%% of the rate that saturates the baseline", 100*trial.SaturationShare)
	}
	request := cmp.Or(s.Method, when(s.Body+s.BodyFile != "", "POST"), "GET") + " " + s.URL
	v.row("load", phrase(cmp.Or(when(s.TargetsFile != "", "the targets in %s", s.TargetsFile), request), pace, when(s.Connections > 0, "%d connections", s.Connections)),
		strings.Join(s.Headers, "\n"), when(s.Body != "", "body: %.200s", s.Body), when(s.BodyFile != "", "body: the file %s", s.BodyFile))
	v.row("window", fmt.Sprintf("%s after %s of warm-up", s.Duration, s.Warmup)+
		when(s.MaxDuration > s.Duration, "; up to %s, until it holds %d collections", s.MaxDuration, trial.SteadyCycles))
}

func (v *planView) knobs(p record.Plan) {
	var lines []string
	for _, k := range p.Knobs {
		script := slices.IndexFunc(p.Target.Scripts, func(s trial.Script) bool { return s.Knob == k.Name })
		how := when(slices.Contains(p.Target.Rebuild, k.Name), "built once for each value")
		today := cmp.Or(k.Baseline, "unset")
		if script >= 0 {
			how, today = "set by "+p.Target.Scripts[script].Set, cmp.Or(k.Baseline, "as it is")
		}
		lines = append(lines, fmt.Sprintf("%s (%s)", k, phrase("baseline "+today, how)))
	}
	v.row("knobs", append(lines, when(len(p.Automatic) > 0, "%s (automatic)", phrase(p.Automatic...)))...)
	l := p.Limits
	v.row("limits", phrase(when(l.CPUs > 0, "%s CPUs", strconv.FormatFloat(l.CPUs, 'f', -1, 64)), when(l.Memory > 0, "%s of memory", space.FormatSize(l.Memory)),
		when(l.Memory > 0 && l.Enforce != "auto", "held by %s", l.Enforce), when(l.Prices.CPU > 0, "priced at %g a core and %g a GiB", l.Prices.CPU, l.Prices.Memory)))
}

func (v *planView) goals(p record.Plan) {
	v.row("goal", cmp.Or(when(p.Objective.Maximize, "maximize "), "minimize ")+p.Objective.Metric)
	var bounds []string
	for _, c := range p.Constraints {
		bounds = append(bounds, c.String())
	}
	guarded := p.Study() == record.TuneStudy && !slices.ContainsFunc(p.Constraints, func(c trial.Constraint) bool { return c.Metric == trial.RSS })
	v.row("require", phrase(append(bounds, when(guarded, "rss within the memory guard"))...))
	v.row("growth", when(p.Growth > 1, "the answer must hold on %g times the input", p.Growth))
}

func (v *planView) length(p record.Plan) {
	v.row("runs", phrase(fmt.Sprintf("up to %d to search", p.Runs), when(p.Warmup > 0, "%d of them to warm up", p.Warmup),
		when(p.BaselineRuns > 0, "at least %d of the baseline", p.BaselineRuns), when(p.Repeats > 1, "at least %d of each setting", p.Repeats),
		fmt.Sprintf("then up to %d pairs to confirm", p.Confirm)))
	var usual time.Duration
	if s := p.Target.Service; s != nil && s.Load == "" {
		usual = time.Duration(p.Runs+2*p.Confirm) * (s.Warmup + s.Duration)
	}
	v.row("time", phrase(when(usual > 0, "about %s of load if all are run", usual.Round(time.Second)), when(p.Budget > 0, "at most %s in all", p.Budget),
		when(p.Timeout > 0, "at most %s a run", p.Timeout)))
	v.row("search", fmt.Sprintf("%s, seed %d", p.Search, p.Seed))
}

func (v *planView) cells(p record.Plan) {
	var toolchains, cells []string
	for _, t := range p.Sweep.Toolchains {
		toolchains = append(toolchains, t.Version+" in "+t.Root)
	}
	runs, seconds := 0, 0.0
	for i, c := range p.Sweep.Cells {
		cells = append(cells, sweep.Varying(p.Knobs, c.Settings).Line()+when(c.Reference == i, " (reference)"))
		runs, seconds = runs+sweep.Rounds(p, c), seconds+float64(sweep.Rounds(p, c))*c.Seconds
	}
	v.row("go", toolchains...)
	v.row("cells", cells...)
	v.row("limits", record.DescribeLimits(p.Limits.CPUs, p.Limits.Memory))
	v.goals(p)
	if g := p.Sweep.Gate; g != nil {
		v.row("gate", fmt.Sprintf("no cell more than %g%% worse than its reference", 100*g.Margin))
	}
	v.row("runs", fmt.Sprintf("%d in %s, seed %d", runs, report.Count(p.Runs, "round"), p.Seed))
	v.row("time", phrase(when(seconds > 0, "about %s", time.Duration(seconds+1)*time.Second), when(p.Budget > 0, "at most %s in all", p.Budget)))
}

func (v *planView) sides(p record.Plan) {
	c := p.Comparison
	v.row("old", c.Old.Describe())
	v.row("new", c.New.Describe())
	v.row("limits", record.DescribeLimits(p.Limits.CPUs, p.Limits.Memory))
	v.goals(p)
	if c.Gate != nil {
		v.row("gate", fmt.Sprintf("no case more than %g%% worse", 100*c.Gate.Margin))
	}
	v.row("runs", phrase(when(p.Runs > 0, "up to %d pairs of each case", p.Runs), when(c.Layouts > 1, "in %d layouts", c.Layouts), fmt.Sprint("seed ", p.Seed)))
	v.row("time", when(p.Budget > 0, "at most %s in all", p.Budget))
}

func (v *planView) manifest(m *record.Manifest) {
	if m != nil {
		v.row("manifest", m.Container.String()+" in "+m.File, m.Variables.Line())
	}
}
