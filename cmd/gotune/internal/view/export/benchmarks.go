package export

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/perf/benchmath"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// writeBenchmarks writes the confirmation's pairs in Go's benchmark format, exactly as they were measured. The two
// sides differ in the key "settings" alone, so 'benchstat -col settings' compares them.
func writeBenchmarks(out *bytes.Buffer, e *record.Experiment) (notes []string, err error) {
	if e.Plan.Study() == record.CompareStudy {
		return writeSides(out, e)
	}
	before, after := record.Pairs(e.Confirmation())
	groups := []record.Group{{Runs: before}, {Runs: after}}
	labels := []string{"baseline", "candidate"}
	notes = append(notes, "Compare the sides with: benchstat -col settings FILE")
	if e.Plan.Sweep != nil {
		groups, labels = sweepGroups(e)
		notes = []string{"Compare the cells with: benchstat -col settings FILE. It neither pairs the runs of a round nor corrects for the number of cells."}
	} else if len(before) == 0 {
		notes = append(notes, "There are no confirmation pairs, so these are the search's runs, which overstate the gain of the best of them.")
		groups, labels = record.Groups(slices.DeleteFunc(e.Stage(record.Baseline, record.Search), func(r record.Run) bool { return r.Result.Status != trial.OK })), nil
		for _, g := range groups {
			labels = append(labels, cmp.Or(report.OutcomeOf(e).Space.Changes(g.Settings).Line(), "baseline"))
		}
	} else if note := disagreement(e, before, after); note != "" && e.Plan.Each == nil {
		notes = append(notes, note)
	}

	w := newBenchWriter(out, e)
	program := programName(e)
	for i, g := range groups {
		out.WriteString("\n")
		w.key("settings", labels[i])
		for _, r := range g.Runs {
			whole, name := maps.Clone(measured(r.Result)), strings.ToUpper(program[:1])+program[1:]
			w.setInput(e.Plan.Each, r.Input)
			if b := e.Plan.On(r.Input).Target.Benchmark; b != nil {
				name = "Process" // for what belongs to no one case, such as its RSS
				for _, c := range b.Cases {
					w.line(c.Name, c.Iterations, r.Result.Cases[c.Name])
					maps.DeleteFunc(whole, func(metric string, _ float64) bool { _, own := r.Result.Cases[c.Name][metric]; return own })
				}
			}
			w.line(name, 1, whole)
		}
	}
	return notes, nil
}

// A benchWriter writes the lines of Go's benchmark format.
type benchWriter struct {
	out   *bytes.Buffer
	units unitNames
	// input ends each name, as in /N=1000.
	input string
}

// setInput has the lines that follow name their input, if there are several. Its value is escaped, since a slash would
// begin the next part of the name, and a final -N would be taken for GOMAXPROCS.
func (w *benchWriter) setInput(each *record.Each, input int) {
	if each.Label(input) != "" {
		w.input = "/" + word(each.Name) + "=" + strings.ReplaceAll(url.QueryEscape(each.Inputs[input].Value), "-", "%2D")
	}
}

// newBenchWriter writes what holds for all of e's runs.
func newBenchWriter(out *bytes.Buffer, e *record.Experiment) benchWriter {
	w := benchWriter{out: out, units: unitNames{e, map[string]string{}, map[string]bool{}}}
	w.key("goos", e.Host.OS)
	w.key("goarch", e.Host.Arch)
	w.key("experiment", e.ID)
	better := "lower"
	if e.Plan.Objective.Maximize {
		better = "higher"
	}
	fmt.Fprintf(out, "Unit %s better=%s\n", w.units.of(e.Plan.Objective.Metric), better)
	return w
}

func (w benchWriter) key(name, value string) {
	if value != "" {
		fmt.Fprintf(w.out, "%s: %s\n", name, strings.Join(strings.Fields(shell.Printable(value)), " "))
	}
}

// line writes one result, with the objective first.
func (w benchWriter) line(name string, iterations int, metrics map[string]float64) {
	rank := map[string]int{w.units.e.Plan.Objective.Metric: -1}
	names := slices.SortedFunc(maps.Keys(metrics), func(a, b string) int { return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b)) })
	if len(names) == 0 {
		return
	}
	fmt.Fprintf(w.out, "Benchmark%s%s %d", word(strings.TrimPrefix(name, "Benchmark")), w.input, max(iterations, 1))
	for _, metric := range names {
		fmt.Fprintf(w.out, " %s %s", decimal(metrics[metric]), w.units.of(metric))
	}
	w.out.WriteString("\n")
}

// unitNames gives each metric a unit of its own that benchstat scales correctly.
type unitNames struct {
	e     *record.Experiment
	names map[string]string
	taken map[string]bool
}

func (u unitNames) of(metric string) string {
	if name, ok := u.names[metric]; ok {
		return name
	}
	name := word(metric)
	switch unit := u.e.Unit(metric); {
	case metric == trial.SecPerOp || metric == "B/op":
	case metric == trial.Time && u.e.Plan.Target.Benchmark == nil:
		name = trial.SecPerOp
	case unit == space.Seconds:
		name += "-sec"
	case unit == space.Bytes:
		name += "-B"
	}
	for u.taken[name] {
		name += "'"
	}
	u.names[metric], u.taken[name] = name, true
	return name
}

// word returns text as one field of a line.
func word(text string) string {
	return cmp.Or(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '=' {
			return '_'
		}
		return r
	}, shell.Printable(text)), "_")
}

// disagreement runs benchstat's own test, and returns a sentence if it will differ from the verdict.
func disagreement(e *record.Experiment, before, after []record.Run) string {
	ratio, metric := report.OutcomeOf(e).Ratio, e.Plan.Objective.Metric
	x, y := record.Values(before, metric), record.Values(after, metric)
	if ratio == nil || len(x) == 0 || len(y) == 0 {
		return ""
	}
	test := benchmath.AssumeNothing.Compare(benchmath.NewSample(x, &benchmath.DefaultThresholds), benchmath.NewSample(y, &benchmath.DefaultThresholds))
	switch ours, theirs := ratio.High < 1 || ratio.Low > 1, test.P <= test.Alpha; {
	case ours && !theirs:
		return fmt.Sprintf("benchstat will see no difference (p=%.3f): it ignores which runs were pairs, so the drift that pairing cancels counts as noise.", test.P)
	case theirs && !ours:
		return fmt.Sprintf("benchstat will see a difference (p=%.3f) that gotune's stricter test, which corrects for stopping early, does not.", test.P)
	}
	return ""
}

// sweepGroups returns the runs and the name of each of a sweep's cells that did not fail. The references come
// first, since benchstat compares with its first column.
func sweepGroups(e *record.Experiment) (groups []record.Group, labels []string) {
	cells := sweep.Analyze(e).Cells
	for _, references := range []bool{true, false} {
		for i, c := range cells {
			if len(c.Good) > 0 && references == (c.Reference == i) {
				groups = append(groups, record.Group{Runs: c.Good})
				_, varying := sweep.WithInput(e.Plan, sweep.Varying(e.Plan.Knobs, c.Settings))
				labels = append(labels, varying.Line())
			}
		}
	}
	return groups, labels
}
