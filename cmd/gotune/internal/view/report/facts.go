package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Fact is one line on what was run, and where.
type Fact struct{ Name, Value string }

// Facts returns what a reader needs to judge whether the result carries over to them.
func Facts(e *record.Experiment) []Fact {
	goal := "lower "
	if e.Plan.Objective.Maximize {
		goal = "raise "
	}
	o := OutcomeOf(e)
	goal += e.Plan.Objective.Metric
	for _, c := range o.Constraints {
		goal += ", keeping " + c.String()
	}
	if e.Plan.Growth > 1 {
		goal += ", and holding on " + times(e.Plan.Growth) + " the input"
	}
	var knobs []string
	for _, k := range o.Space {
		knobs = append(knobs, k.Name)
	}
	program, baseline := e.Program.Path, "Go's defaults"
	if e.Program.GoVersion != "" {
		program += ", " + e.Program.GoVersion
	}
	if e.Program.Hash != "" {
		program += fmt.Sprintf(", SHA-256 %.12s", e.Program.Hash)
	}
	if settings := e.Host.Runtime.With(o.Space.Baseline()); len(settings) > 0 {
		baseline = Describe(settings)
	}
	facts := slices.DeleteFunc([]Fact{
		{"Target", e.Title()},
		{"Load", load(e.Plan.Target.Service)},
		{"Project", e.Plan.Project},
		{"Goal", goal},
		{"Knobs", strings.Join(knobs, ", ")},
		{"Baseline", baseline},
		{"Limits", cmp.Or(Limits(e.Plan.Limits.CPUs, e.Plan.Limits.Memory), "none of its own")},
		{"Program", program},
		{"Machine", strings.TrimPrefix(e.Host.Name+", "+Machine(e.Host), ", ")},
		{"Image", image(e.Plan.Kube)},
		{"Nodes", nodes(e.Runs)},
		{"gotune", e.Gotune},
		{"Started", e.Created.Format("2006-01-02 15:04 -0700")},
		{"Took", span(e.Took()) + " for " + Count(len(e.Runs), "run")},
	}, func(f Fact) bool { return f.Value == "" })
	if e.Plan.Sweep != nil {
		return sweepFacts(e, facts)
	}
	return facts
}

// load says what a service was put under.
func load(s *trial.Service) string {
	switch {
	case s == nil:
		return ""
	case s.Load != "":
		return s.Load
	case s.ClosedLoop:
		return s.URL + " in a closed loop"
	}
	return fmt.Sprintf("%s at %.6g requests a second", s.URL, s.Rate)
}

// Machine describes a host by all that shapes a measurement.
func Machine(h record.Host) string {
	text := fmt.Sprintf("%s/%s with %s", h.OS, h.Arch, Count(h.CPUs, "CPU"))
	if own := Limits(h.CPUQuota, h.MemoryLimit); own != "" {
		text += ", limited to " + own
	}
	return text
}

// Limits describes a quota and a memory limit, or is empty if there is neither.
func Limits(cpus float64, memory int64) string {
	var parts []string
	if cpus > 0 {
		parts = append(parts, Count(cpus, "CPU"))
	}
	if memory > 0 {
		parts = append(parts, space.Bytes.Format(float64(memory)))
	}
	return strings.Join(parts, " and ")
}

// Count writes a number of things.
func Count[N int | float64](n N, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// span writes a stretch of real time no more finely than anyone cares.
func span(d time.Duration) string {
	if d < 10*time.Second {
		return space.Seconds.Format(d.Seconds())
	}
	return d.Round(time.Second).String()
}

// EntryResult says in a few words what came of a listed experiment, or how far it is.
func EntryResult(e record.Entry) string {
	switch {
	case e.State != record.Finished && e.Most > 0:
		return fmt.Sprintf("%d of up to %d runs", e.Runs, e.Most)
	case e.State != record.Finished:
		return Count(e.Runs, "run")
	case e.Cells > 0:
		return Count(e.Cells, "cell")
	case e.Ratio != nil:
		return e.Objective + " " + Percent(e.Ratio.Estimate)
	}
	return ""
}
