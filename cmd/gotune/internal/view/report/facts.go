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
type Fact struct {
	Name, Value string
	// Incidental marks a fact that differs between any two experiments, such as the time of the start.
	Incidental bool
}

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
		if c.Relative {
			goal += " the baseline's"
		}
	}
	if e.Plan.Growth > 1 {
		goal += ", and staying safe on " + times(e.Plan.Growth) + " the input"
	}
	var knobs []string
	for _, k := range o.Space {
		knobs = append(knobs, k.Name)
	}
	facts := []Fact{
		{Name: "Target", Value: e.Title()},
		{Name: "Inputs", Value: describeEach(e.Plan, func(i int) string { return e.Plan.Each.Label(i) })},
		{Name: "Load", Value: describeLoads(e.Plan)},
		{Name: "Project", Value: e.Plan.Project},
		{Name: "Goal", Value: goal},
		{Name: "Knobs", Value: strings.Join(knobs, ", ")},
		baselineFact(e, o),
		{Name: "Manifest", Value: describeManifest(e.Plan.Manifest)},
		{Name: "Limits", Value: cmp.Or(record.DescribeLimits(e.Plan.Limits.CPUs, e.Plan.Limits.Memory), "none set for this experiment")},
		programFact(e),
		{Name: "Machine", Value: strings.TrimPrefix(e.Host.Name+", "+e.Host.Describe(), ", ")},
		{Name: "Image", Value: describeImages(e.Plan.Kube)},
		{Name: "Nodes", Value: describeNodes(e.Runs)},
		{Name: "gotune", Value: e.Gotune},
		{Name: "Started", Value: e.Created.Format("2006-01-02 15:04 -0700"), Incidental: true},
		{Name: "Took", Value: formatDuration(e.Took()) + " for " + Count(len(e.Runs), "run"), Incidental: true},
	}
	if e.Plan.Study() == record.CompareStudy { // the two sides belong together
		i := slices.IndexFunc(facts, func(f Fact) bool { return f.Name == "New" })
		facts[i-1], facts[i] = facts[i], facts[i-1]
	}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}

// baselineFact gives the baseline's settings. A sweep has no single baseline, so it gives the number of cells.
func baselineFact(e *record.Experiment, o *record.Outcome) Fact {
	if c := e.Plan.Comparison; c != nil {
		return Fact{Name: "Old", Value: describeSide(c.Old)}
	}
	if s := e.Plan.Sweep; s != nil {
		cells := fmt.Sprintf("%d, in %s", len(s.Cells), Count(e.Plan.Runs, "round"))
		if len(e.Host.Runtime) > 0 {
			cells += ", over the environment's " + Describe(e.Host.Runtime)
		}
		return Fact{Name: "Cells", Value: cells}
	}
	return Fact{Name: "Baseline", Value: cmp.Or(e.Host.Runtime.With(o.Space.Baseline()).Line(), "Go's defaults")}
}

// programFact identifies the binary, or the Go versions if a sweep built one with each.
func programFact(e *record.Experiment) Fact {
	if c := e.Plan.Comparison; c != nil {
		return Fact{Name: "New", Value: describeSide(c.New)}
	}
	if s := e.Plan.Sweep; s != nil && len(s.Toolchains) > 0 && e.Program.Path != "" {
		var versions []string
		for _, t := range s.Toolchains {
			versions = append(versions, t.Version)
		}
		return Fact{Name: "Go", Value: strings.Join(versions, ", ")}
	}
	program := e.Program.Path
	if e.Program.GoVersion != "" {
		program += ", " + e.Program.GoVersion
	}
	if e.Program.Hash != "" {
		program += fmt.Sprintf(", SHA-256 %.12s", e.Program.Hash)
	}
	return Fact{Name: "Program", Value: program}
}

// describeSide identifies a side of a comparison, and the Go that built it.
func describeSide(s record.Side) string {
	text := s.Describe()
	if s.WorkingTree && s.Commit != "" {
		text += fmt.Sprintf(" at %.10s", s.Commit)
	}
	if len(s.Builds) == 0 {
		return text
	}
	b := s.Builds[0]
	if b.GoVersion != "" {
		text += ", " + b.GoVersion
	}
	if s.Path != "" && len(b.Layouts) > 0 {
		text += fmt.Sprintf(", SHA-256 %.12s", b.Layouts[0].Hash)
	}
	return text
}

// describeImages names the images that ran on a cluster, or is empty.
func describeImages(k *record.Kube) string {
	if k == nil {
		return ""
	}
	images := []string{k.Image}
	for _, v := range k.Variants {
		images = append(images, v.Image+" for "+Describe(v.When))
	}
	return strings.TrimPrefix(strings.Join(images, ", "), ", ")
}

// describeNodes names the cluster nodes that the runs used, or is empty.
func describeNodes(runs []record.Run) string {
	const most = 4
	var names []string
	for _, r := range runs {
		if r.Node != "" {
			names = append(names, r.Node)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}

// describeEach lists what describe says of each of several inputs, without repeats. It is empty if there is only one.
func describeEach(p record.Plan, describe func(input int) string) string {
	var texts []string
	for i := 0; p.Each != nil && i < min(p.Inputs(), record.MaxInputs); i++ {
		texts = append(texts, describe(i))
	}
	return strings.Join(slices.Compact(texts), ", ")
}

func describeLoads(p record.Plan) string {
	return cmp.Or(describeEach(p, func(i int) string { return describeLoad(p.On(i).Target.Service) }), describeLoad(p.Target.Service))
}

// describeLoad says what load a service was under.
func describeLoad(s *trial.Service) string {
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

// Count formats a number with its noun, as in "1 run" or "2 runs".
func Count[N int | float64](n N, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// formatDuration rounds a long duration to seconds.
func formatDuration(d time.Duration) string {
	if d < 10*time.Second {
		return space.Seconds.Format(d.Seconds())
	}
	return d.Round(time.Second).String()
}

// EntryResult says in a few words what came of a listed experiment, or how far it is.
func EntryResult(e record.Entry) string {
	switch {
	case e.Verdict == record.Predicted:
		return Count(e.Runs, "workload")
	case e.State != record.Finished && e.Most > 0:
		return fmt.Sprintf("%d of up to %d runs", e.Runs, e.Most)
	case e.State != record.Finished:
		return Count(e.Runs, "run")
	case e.Cells > 0:
		return Count(e.Cells, "cell")
	case e.Absolute != nil:
		return e.Objective + " " + changeBetween(e.Absolute.From, e.Absolute.To, e.Absolute.Unit).String()
	case e.Ratio != nil:
		return e.Objective + " " + Percent(e.Ratio.Estimate)
	}
	return ""
}

func describeManifest(m *record.Manifest) string {
	if m == nil {
		return ""
	}
	return m.Container.String() + " in " + m.File
}
