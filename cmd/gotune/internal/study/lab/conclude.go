package lab

import (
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
	// Changes has a sentence for each toolchain after the first, and Conclusions one for each. Both are empty
	// until the study has finished.
	Changes     []string `json:"changes"`
	Conclusions []string `json:"conclusions"`
}

// Conclude reads a, the analysis of e, as the study that e is. It returns nil for any other sweep.
func Conclude(e *record.Experiment, a *sweep.Analysis) *Result {
	plan := e.Plan.Sweep
	s, found := Find(plan.Study)
	if !found || len(plan.Toolchains) > len(a.Cells) {
		return nil
	}
	r := &Result{Study: s.Name, Size: plan.Size, Question: s.Question, Published: s.Published, Tables: []sweep.Table{}, Changes: []string{}, Conclusions: []string{}}
	var all []results
	for _, t := range plan.Toolchains {
		own := results{all: a.Cells, host: e.Host, version: "Go " + strings.TrimPrefix(t.Version, "go")}
		own.cells = slices.DeleteFunc(slices.Clone(a.Cells), func(c sweep.Cell) bool { return c.Settings[record.GoKnob] != t.Name })
		if slices.ContainsFunc(plan.Toolchains, func(other record.Toolchain) bool { return other.Version == t.Version && other.Name != t.Name }) {
			own.version += " (" + t.Name + ")"
		}
		for _, table := range s.tables(own) {
			table.Title = own.version + ": " + table.Title
			r.Tables = append(r.Tables, table)
		}
		all = append(all, own)
	}
	if e.State() != record.Finished {
		return r
	}
	for i, own := range all {
		text := "too few cells ran to conclude anything"
		if found := s.conclude(own); found != "" {
			text = found
		}
		if failed := len(own.where(sweep.Cell.Failed)); failed > 0 {
			text += fmt.Sprintf(" (%d of the %d cells failed, and are left out)", failed, len(own.cells))
		}
		r.Conclusions = append(r.Conclusions, "With "+own.version+", "+text+".")
		if i > 0 {
			// These comparisons are a family of their own, as large as the sweep's error rate is shared among.
			r.Changes = append(r.Changes, changes(all[0], own, a.Level*float64(max(a.Comparisons, 1))/float64(max(len(a.Cells)-len(all[0].cells), 1))))
		}
	}
	return r
}

// changes holds each of a toolchain's cells against the same cell of another, and names the largest differences shown.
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
		knobs := maps.Clone(c.Settings)
		maps.DeleteFunc(knobs, func(name, _ string) bool { return name == record.GoKnob || name == workloadKnob || name == sizeKnob })
		found := change{*ratio, strings.TrimSpace(workload(c) + " " + c.Settings[sizeKnob] + " " + knobs.Line())}
		if compared++; ratio.High < 1 {
			faster = append(faster, found)
		} else if ratio.Low > 1 {
			slower = append(slower, found)
		}
	}
	say := func(word string, found []change) string {
		if len(found) == 0 {
			return word + " in none"
		}
		most := largest(found, func(c change) float64 { return math.Abs(math.Log(c.ratio.Estimate)) })
		return fmt.Sprintf("%s in %d, most of all in %s, where it takes %s the time", word, len(found), most.name, times(most.ratio))
	}
	return fmt.Sprintf("Of %d cells, %s is shown to be faster than %s%s; and %s.", compared, after.version, before.version, say("", faster), say("slower", slower))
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

// largest returns the first of the items, of which there must be some, that has the highest value.
func largest[T any](items []T, value func(T) float64) T {
	best := items[0]
	for _, item := range items {
		if value(item) > value(best) {
			best = item
		}
	}
	return best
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
