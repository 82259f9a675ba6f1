package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// fillSweep fills in the report of a sweep.
func (r *Report) fillSweep(e *record.Experiment) {
	a := sweep.Analyze(e)
	r.Sweep, r.Verdict, r.Metrics = a, a.Verdict, []Comparison{}
	r.Study = lab.Conclude(e, a)
	for _, text := range a.Warnings {
		if !slices.Contains(r.Warnings, text) {
			r.Warnings = append(r.Warnings, text)
		}
	}
	for _, run := range e.Runs {
		if run.Result.Status == trial.OK {
			continue
		}
		r.Runs.Failed++
		if run.Stage != record.Warmup { // its cell will fail again, or else it does not matter
			r.Failures = append(r.Failures, Failure{
				Run: run.Index + 1, Settings: sweep.Varying(e.Plan.Knobs, run.Settings), Status: run.Result.Status, Reason: run.Result.Reason,
				Output: run.Result.Output, Command: sweep.Repeat(e.Plan, run.Settings),
			})
		}
	}
	v := sweepView{e, a}
	r.Summary, r.tables, r.notes = v.summary(), v.tables(), v.notes()
	if s := r.Study; s != nil {
		r.tables = s.Tables
		r.notes = slices.DeleteFunc(slices.Concat(r.notes, s.Changes, []string{s.Published}), func(text string) bool { return text == "" })
		r.Summary = cmp.Or(strings.Join(s.Conclusions, " "), r.Summary)
	}
}

// Tables returns a sweep's figures, the main ones first.
func (r *Report) Tables() []sweep.Table { return r.tables }

// A sweepView holds what the parts of a sweep's report share.
type sweepView struct {
	*record.Experiment
	*sweep.Analysis
}

func (v sweepView) name(c sweep.Cell) string {
	return sweep.Varying(v.Plan.Knobs, c.Settings).Line()
}

// change describes how a cell differs from its reference. The cell must have been compared with it.
func (v sweepView) change(c sweep.Cell) string {
	if c.FromZero() {
		return fmt.Sprintf("%s changes %s %s against %s", v.name(c), v.Plan.Objective.Metric, v.fromZero(c), v.name(v.Cells[c.Reference]))
	}
	return fmt.Sprintf("%s changes %s by %s (95%% interval %s) against %s",
		v.name(c), v.Plan.Objective.Metric, Percent(c.Ratio.Estimate), Range(*c.Ratio), v.name(v.Cells[c.Reference]))
}

// fromZero describes the change of a cell whose reference is zero, for which there is no percentage.
func (v sweepView) fromZero(c sweep.Cell) string {
	return "from 0 to " + v.Unit(v.Plan.Objective.Metric).Format(*c.GeoMean)
}

func (v sweepView) where(keep func(sweep.Cell) bool) []sweep.Cell {
	return slices.DeleteFunc(slices.Clone(v.Cells), func(c sweep.Cell) bool { return !keep(c) })
}

// extremes returns the best and the worst of some cells that have a change.
func (v sweepView) extremes(cells []sweep.Cell) (best, worst sweep.Cell) {
	order := func(a, b sweep.Cell) int { return cmp.Compare(a.Change.Estimate, b.Change.Estimate) }
	best, worst = slices.MinFunc(cells, order), slices.MaxFunc(cells, order)
	if v.Plan.Objective.Maximize {
		return worst, best
	}
	return best, worst
}

func (v sweepView) summary() string {
	done := fmt.Sprintf("%s, in round %d of %d", Count(len(v.Runs), "run"), max(v.Rounds, 1), v.Plan.Runs)
	switch {
	case v.State() == record.Failed:
		return summarizeUnconfirmed(v.Experiment, nil)
	case v.State() == record.Running:
		return "Running, after " + done + ". Differences are marked once the sweep has finished."
	case v.State() == record.Stopped:
		return "Stopped after " + done + ". Differences are marked once the sweep has finished."
	case v.Verdict == record.Infeasible:
		return fmt.Sprintf("Infeasible: none of the %s ran to its end.", Count(len(v.Cells), "cell"))
	case v.Gate != nil:
		return v.gateSummary()
	}
	better := v.where(func(c sweep.Cell) bool { return c.Mark == sweep.Better && len(c.Breaks) == 0 })
	worse := v.where(func(c sweep.Cell) bool { return c.Mark == sweep.Worse })
	text := fmt.Sprintf("Measured %s in %s", Count(len(v.Cells), "cell"), Count(v.Rounds, "round"))
	if failed := len(v.where(sweep.Cell.Failed)); failed > 0 {
		text += fmt.Sprintf(", of which %d failed", failed)
	}
	switch {
	case len(v.Overall) > 1:
		return v.overallSummary(text)
	case len(better) > 0:
		best, _ := v.extremes(better)
		return fmt.Sprintf("%s: %d better than the reference and %d worse. At best, %s.", text, len(better), len(worse), v.change(best))
	case len(worse) > 0:
		_, worst := v.extremes(worse)
		return fmt.Sprintf("%s: %d worse than the reference, and none better within the constraints. At worst, %s.", text, len(worse), v.change(worst))
	case len(v.where(func(c sweep.Cell) bool { return c.Mark == sweep.Better })) > 0:
		return text + ": those that are better than the reference break a constraint."
	case len(v.where(func(c sweep.Cell) bool { return c.Change != nil })) > 0:
		return text + ": no difference from the reference was shown."
	case len(v.where(func(c sweep.Cell) bool { return v.Cells[c.Reference].Failed() })) > 0:
		return text + ". The reference is among those, so nothing is compared; name another with --baseline."
	}
	return text + "."
}

func (v sweepView) gateSummary() string {
	g := v.Gate
	margin := fmt.Sprintf("%.4g%%", 100*g.Margin)
	pick := func(indexes []int) (cells []sweep.Cell) {
		for _, i := range indexes {
			cells = append(cells, v.Cells[i])
		}
		return cells
	}
	others := func(n int) string {
		if n < 2 {
			return ""
		}
		return fmt.Sprintf(" That goes for %d cells in all.", n)
	}
	switch {
	case len(g.Unmeasured) > 0:
		c := v.Cells[g.Unmeasured[0]]
		return fmt.Sprintf("Could not measure: the reference, %s, failed (%s). That says nothing of the change; make the reference work first.", v.name(c), c.Reason)
	case len(g.Slower) > 0:
		_, worst := v.extremes(pick(g.Slower))
		return fmt.Sprintf("Slower: %s, which is beyond the %s allowed.%s", v.change(worst), margin, others(len(g.Slower)))
	case len(g.Broken) > 0:
		c := v.Cells[g.Broken[0]]
		if c.Failed() {
			return fmt.Sprintf("The gate fails: %s failed (%s).", v.name(c), c.Reason)
		}
		return fmt.Sprintf("The gate fails: %s %s.", v.name(c), c.Remark())
	case len(g.Unsure) == 0:
		return fmt.Sprintf("Passed: every cell was shown to be no more than %s worse than its reference.", margin)
	}
	first := v.Cells[g.Unsure[0]]
	text := fmt.Sprintf("Inconclusive: %s is within the %s allowed, but %s.", v.name(first), margin, first.Remark())
	if open := slices.DeleteFunc(pick(g.Unsure), func(c sweep.Cell) bool { return len(c.MayBreak) > 0 }); len(open) > 0 {
		why := v.name(open[0]) + " has too few runs to compare"
		if compared := slices.DeleteFunc(slices.Clone(open), func(c sweep.Cell) bool { return c.Change == nil }); len(compared) > 0 {
			_, worst := v.extremes(compared)
			why = v.change(worst)
		}
		text = fmt.Sprintf("Inconclusive: %s, so it may or may not be within the %s allowed.%s", why, margin, others(len(open)))
	}
	if g.RunsNeeded > mostRepeats {
		text += " With this much noise, it is too close to the limit to tell."
	} else if g.RunsNeeded > 0 {
		text += fmt.Sprintf(" About %d rounds would tell.", g.RunsNeeded)
	}
	if !g.Fails {
		text += " The gate lets it pass; --strict would not."
	} else if !g.Strict {
		text += " The gate fails, since that may hide a large loss."
	}
	return text
}

// maxScalingNotes bounds the sentences on scaling. The JSON has them all.
const maxScalingNotes = 12

func (v sweepView) notes() (notes []string) {
	if v.Comparisons > 1 {
		notes = append(notes, fmt.Sprintf("The intervals are widened for %d comparisons, so that 95%% of the time all of them include the true change.", v.Comparisons))
	}
	if v.Verdict == record.Infeasible {
		return notes // nothing ran, so there is nothing to say of scaling
	}
	if len(v.Scaling) > 0 && !slices.ContainsFunc(v.Scaling, func(s sweep.Scaling) bool { return s.Finding != v.Scaling[0].Finding }) {
		return append(notes, v.Scaling[0].Finding)
	}
	for _, s := range v.Scaling[:min(len(v.Scaling), maxScalingNotes)] {
		notes = append(notes, "For "+s.Others.Line()+": "+s.Finding)
	}
	return notes
}
