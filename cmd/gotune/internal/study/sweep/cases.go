package sweep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// slowerCases names those of a cell's Go benchmarks that were shown to be beyond the gate's margin, which their mean
// would hide, and those that only seem to be. They share the cell's error rate.
func (a *Analysis) slowerCases(e *record.Experiment, i int) (broken, doubtful []string) {
	c, objective := a.Cells[i], e.Plan.Objective
	within := trial.Constraint{Bound: Bound(e.Plan), AtLeast: objective.Maximize}
	for _, name := range slices.Sorted(maps.Keys(c.Cases)) {
		r := change(a.Cells[c.Reference].only(name), c.only(name), objective.Metric, a.Level/float64(len(c.Cases)))
		if r == nil || within.Holds(r.Estimate) {
			continue
		}
		if text := fmt.Sprintf("the margin in %s (%s)", name, describeChange(r, c.Cases[name])); beyond(r, within) {
			broken = append(broken, text)
		} else {
			doubtful = append(doubtful, text)
		}
	}
	return broken, doubtful
}

// only returns the cell with one benchmark's metrics in its runs.
func (c Cell) only(name string) Cell {
	c.Good = slices.Clone(c.Good)
	for i := range c.Good {
		c.Good[i].Result.Metrics = c.Good[i].Result.Cases[name]
	}
	return c
}
