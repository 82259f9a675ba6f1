package tune

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
)

// An attempt is the confirmation of one candidate, as the runs on record show it.
type attempt struct {
	*subject
	// number counts the candidates that were rejected before this one.
	number int
}

// runs returns the runs of its pairs.
func (a attempt) runs() []record.Run {
	if runs := a.Confirmation(); len(runs) > 0 && runs[0].Attempt == a.number {
		return runs
	}
	return nil
}

// singles returns the single runs that have followed its pairs.
func (a attempt) singles() []record.Run {
	runs := a.runs()
	return slices.DeleteFunc(a.Stage(record.Single), func(r record.Run) bool { return r.Index < runs[len(runs)-1].Index })
}

// earlierRuns returns the runs of the attempts before it.
func (a attempt) earlierRuns() []record.Run {
	return slices.DeleteFunc(a.whole.Attempts(), func(r record.Run) bool { return r.Attempt >= a.number })
}

// pairsLeft returns how many of the plan's pairs the earlier attempts have left to every input.
func (a attempt) pairsLeft() int {
	used := 0
	for _, in := range a.inputs {
		used = max(used, ceilDiv(len(record.OnInput(a.earlierRuns(), in.input)), in.runsPerPair()))
	}
	return a.Plan.Confirm - used
}

// rejections returns what the search must know of the earlier attempts: their candidates' runs, and that each
// candidate is ruled out.
func (a attempt) rejections() []search.Observation {
	var history []search.Observation
	_, runs := record.Sides(a.earlierRuns())
	for i, r := range runs {
		history = append(history, observe(r))
		if i == len(runs)-1 || runs[i+1].Attempt != r.Attempt {
			history = append(history, ruledOut(r.Settings))
		}
	}
	return history
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
