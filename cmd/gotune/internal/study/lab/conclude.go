package lab

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// A Result is what a study showed.
type Result struct {
	Study     string        `json:"name"`
	Size      string        `json:"size"`
	Question  string        `json:"question"`
	Published string        `json:"published"`
	Tables    []sweep.Table `json:"tables"`
	// Changes has a sentence for each toolchain after the first, and Conclusions one for each. Both
	// are empty until the study has finished.
	Changes     []string `json:"changes"`
	Conclusions []string `json:"conclusions"`
}

// Conclude returns the result of the study that e ran, from e's analysis. It returns nil if e is
// some other sweep.
func Conclude(e *record.Experiment, a *sweep.Analysis) *Result {
	plan := e.Plan.Sweep
	s, found := Find(plan.Study)
	if !found || len(plan.Toolchains) == 0 || len(plan.Toolchains) > len(a.Cells) {
		return nil
	}
	r := &Result{
		Study: s.Name, Size: plan.Size, Question: s.Question, Published: s.Published,
		Tables: []sweep.Table{}, Changes: []string{}, Conclusions: []string{},
	}
	first := resultsOf(plan.Toolchains[0], e, a)
	// The comparisons between toolchains are a family of their own, with the sweep's whole error
	// rate divided among them (Bonferroni).
	level := a.Level * float64(max(a.Comparisons, 1)) / float64(max(len(a.Cells)-len(first.cells), 1))
	for i, t := range plan.Toolchains {
		results := resultsOf(t, e, a)
		for _, table := range s.tables(results) {
			table.Title = results.version + ": " + table.Title
			r.Tables = append(r.Tables, table)
		}
		if e.State() != record.Finished {
			continue
		}
		text := cmp.Or(s.conclude(results), "too few runs finished to conclude anything")
		if failed := len(results.where(sweep.Cell.Failed)); failed > 0 {
			text += fmt.Sprintf(" (%d of the %d cells failed, and are left out)", failed, len(results.cells))
		}
		r.Conclusions = append(r.Conclusions, "With "+results.version+", "+text+".")
		if i > 0 {
			r.Changes = append(r.Changes, changes(first, results, level))
		}
	}
	return r
}

// resultsOf returns the cells that were built with t.
func resultsOf(t record.Toolchain, e *record.Experiment, a *sweep.Analysis) results {
	r := results{cells: a.Cells, all: a.Cells, host: e.Host, version: "Go " + strings.TrimPrefix(t.Version, "go")}
	r.cells = r.where(func(c sweep.Cell) bool { return c.Settings[record.GoKnob] == t.Name })
	for _, other := range e.Plan.Sweep.Toolchains {
		if other.Version == t.Version && other.Name != t.Name {
			r.version += " (" + t.Name + ")"
			break
		}
	}
	return r
}

// changes compares each cell of a toolchain with the same cell of another, and names the largest
// significant differences.
func changes(before, after results, level float64) string {
	type change struct {
		ratio stats.Interval
		name  string
	}
	var faster, slower []change
	compared := 0
	for i, c := range after.cells[:min(len(after.cells), len(before.cells))] {
		ratio := sweep.Ratio(before.cells[i], c, trial.SecPerOp, level)
		if ratio == nil {
			continue
		}
		compared++
		knobs := maps.Clone(c.Settings)
		delete(knobs, record.GoKnob)
		delete(knobs, workloadKnob)
		delete(knobs, sizeKnob)
		found := change{*ratio, strings.TrimSpace(workload(c) + " " + c.Settings[sizeKnob] + " " + knobs.Line())}
		if ratio.High < 1 {
			faster = append(faster, found)
		} else if ratio.Low > 1 {
			slower = append(slower, found)
		}
	}
	count := func(found []change) string {
		if len(found) == 0 {
			return "none"
		}
		most := largest(found, func(c change) float64 { return math.Abs(math.Log(c.ratio.Estimate)) })
		return fmt.Sprintf("%d, most of all in %s, where it takes %s the time",
			len(found), most.name, times(most.ratio))
	}
	return fmt.Sprintf("Of %d cells, %s is shown to be faster than %s in %s; and slower in %s.",
		compared, after.version, before.version, count(faster), count(slower))
}

// results are the cells of one toolchain.
type results struct {
	version string
	host    record.Host
	// all holds those of every toolchain, which is what references point into.
	cells, all []sweep.Cell
}

func (r results) reference(c sweep.Cell) sweep.Cell { return r.all[c.Reference] }

func (r results) where(keep func(sweep.Cell) bool) []sweep.Cell {
	return slices.DeleteFunc(slices.Clone(r.cells), func(c sweep.Cell) bool { return !keep(c) })
}

// compared returns the cells that have a ratio to their reference.
func (r results) compared() []sweep.Cell {
	return r.where(func(c sweep.Cell) bool { return c.Ratio != nil && c.Ratio.Low > 0 })
}

// largest returns the first of the items that has the highest value. There must be some.
func largest[T any](items []T, value func(T) float64) T {
	return slices.MaxFunc(items, func(a, b T) int { return cmp.Compare(value(a), value(b)) })
}

func workload(c sweep.Cell) string { return c.Settings[workloadKnob] }

// procs returns the GOMAXPROCS that the program reported.
func procs(c sweep.Cell) float64 { return math.Round(c.Metrics[procsMetric]) }

func cost(c sweep.Cell) float64 { return c.Ratio.Estimate }

func gain(c sweep.Cell) float64 { return 1 / c.Ratio.Estimate }

// list joins phrases as a sentence does.
func list(phrases []string) string {
	if last := len(phrases) - 1; last > 0 {
		return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
	}
	return strings.Join(phrases, "")
}
