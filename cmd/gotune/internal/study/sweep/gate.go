package sweep

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// A Judgment is what a gate found. It goes by the intervals in the table, so a sweep in which no cell is beyond the
// margin fails at most one time in forty, and one in which a cell is passes at most as often.
type Judgment struct {
	record.Gate
	Verdict record.Verdict `json:"verdict"`
	// Fails says that the exit status is 1.
	Fails bool `json:"fails"`
	// Slower, Broken and Unsure hold the indexes of the cells that were shown to be beyond the margin, that failed
	// or broke a constraint, and that may be on either side of the margin or of a constraint.
	Slower []int `json:"slower,omitempty"`
	Broken []int `json:"broken,omitempty"`
	Unsure []int `json:"unsure,omitempty"`
	// Unmeasured holds the indexes of the references that failed, so that nothing can be said of their cells.
	Unmeasured []int `json:"unmeasured,omitempty"`
	// RunsNeeded is about how many of each cell would settle an inconclusive verdict, or zero if no sweep has so many.
	RunsNeeded int `json:"runs_needed,omitempty"`
}

// Bound returns the ratio to the reference at which a cell is the gate's margin slower. For a rate that is where the
// same work takes so much longer.
func Bound(p record.Plan) float64 {
	if p.Objective.Maximize {
		return 1 / (1 + p.Sweep.Gate.Margin)
	}
	return 1 + p.Sweep.Gate.Margin
}

func (a *Analysis) judge(e *record.Experiment) *Judgment {
	j := &Judgment{Gate: *e.Plan.Sweep.Gate, Verdict: record.Passed}
	within := trial.Constraint{Bound: Bound(e.Plan), AtLeast: e.Plan.Objective.Maximize}
	for i, c := range a.Cells {
		switch r := c.Change; {
		case c.Reference == i && c.Failed():
			j.Unmeasured = append(j.Unmeasured, i)
		case a.Cells[c.Reference].Failed():
		case c.Failed() || len(c.Breaks) > 0:
			j.Broken = append(j.Broken, i)
		case c.Reference == i:
		case beyond(r, within):
			j.Slower = append(j.Slower, i)
		// A cell's void samples may well have been its slow ones.
		case !inside(r, within) || c.Void > a.Cells[c.Reference].Void:
			a.Cells[i].MayBreak = nil // the doubt about the whole cell covers that about its benchmarks
			j.Unsure, j.RunsNeeded = append(j.Unsure, i), max(j.RunsNeeded, a.runsToTell(c, e.Plan.Objective.Metric, within.Bound))
		default:
			for _, bound := range a.doubtful(e, c) {
				a.Cells[i].MayBreak = append(a.Cells[i].MayBreak, bound.String())
				j.RunsNeeded = max(j.RunsNeeded, a.runsToTell(c, bound.Metric, bound.Bound))
			}
			if len(a.Cells[i].MayBreak) > 0 {
				j.Unsure = append(j.Unsure, i)
			}
		}
	}
	switch {
	case len(j.Unmeasured) > 0:
		j.Verdict, j.Fails, j.RunsNeeded = record.Unmeasured, true, 0
	case len(j.Slower)+len(j.Broken) > 0:
		j.Verdict, j.Fails, j.RunsNeeded = record.Slower, true, 0
	case len(j.Unsure) > 0:
		j.Verdict, j.Fails = record.Inconclusive, j.Strict || slices.ContainsFunc(j.Unsure, func(i int) bool {
			// A cell with too few runs to compare may be so slow that it spent the budget.
			c := a.Cells[i]
			return c.Change == nil || !within.Holds(c.Change.Estimate) && a.stallsAlone(c, e.Plan.Objective)
		})
	}
	if j.RunsNeeded > study.MaxRuns/max(len(a.Cells), 1) {
		j.RunsNeeded = 0
	}
	return j
}

// stallsAlone reports whether c stalled time and again, and its reference never. Ten rounds are too few for the
// interval to show that. Whatever the rate at which two equal cells stall, it happens at most 1 time in 50.
func (a *Analysis) stallsAlone(c Cell, goal trial.Objective) bool {
	const often = 4
	before, after := Paired(a.Cells[c.Reference], c, goal.Metric)
	compared := stats.Compare(before, after, nil, nil, goal.Maximize)
	return len(compared.Candidate.Factors) >= often && len(compared.Baseline.Factors) == 0
}

// doubtful returns the relative bounds that c was shown neither to keep nor to break.
func (a *Analysis) doubtful(e *record.Experiment, c Cell) []trial.Constraint {
	reference := a.Cells[c.Reference]
	return slices.DeleteFunc(slices.Clone(e.Plan.Constraints), func(bound trial.Constraint) bool {
		// Every service has the bound of no more errors, which two equal cells could never be shown to keep.
		if !bound.Relative || bound.PerRun() || reference.Metrics[bound.Metric] == 0 || bound.Metric == trial.Errors && bound.Bound == 1 {
			return true
		}
		return inside(change(reference, c, bound.Metric, a.Level), bound)
	})
}

// runsToTell returns the rounds that would show on which side of a bound c lies, four times in five, if it lies
// where it seems to. One that seems close is taken to be half the margin away: so few runs cannot place it better.
func (a *Analysis) runsToTell(c Cell, metric string, bound float64) int {
	ratio := Ratio(a.Cells[c.Reference], c, metric, a.Level)
	if ratio == nil {
		return max(2*a.Rounds, DefaultRuns)
	}
	deviation := stats.Pair(Paired(a.Cells[c.Reference], c, metric)).Deviation()
	distance := max(math.Abs(ratio.Estimate-bound), math.Abs(bound-1)/2, 1e-9)
	return max(stats.PairsFor(deviation, distance, a.Level/2), a.Rounds*3/2) // the next look has half the level
}

// sameProgram reports whether two cells of a gate differ in nothing but the choice of their program, and have the same.
func sameProgram(p record.Plan, a, b record.Cell) bool {
	t := p.Target
	return p.Sweep.Gate != nil && a.Hash != "" && a.Hash == b.Hash && !slices.ContainsFunc(p.Knobs, func(k space.Knob) bool {
		chooses := slices.Contains(t.Rebuild, k.Name) || len(t.Command) > 0 && shell.HasPlaceholder(t.Command[0], k.Name)
		return a.Settings[k.Name] != b.Settings[k.Name] && !chooses
	})
}
