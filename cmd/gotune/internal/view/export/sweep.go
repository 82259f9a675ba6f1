package export

import (
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// sweptGroups returns the runs and the name of each of a sweep's cells that did not fail. The references come
// first, since benchstat compares with its first column.
func sweptGroups(e *record.Experiment) (groups []record.Group, labels []string) {
	cells := sweep.Analyze(e).Cells
	for _, references := range []bool{true, false} {
		for i, c := range cells {
			if len(c.Good) > 0 && references == (c.Reference == i) {
				groups, labels = append(groups, record.Group{Runs: c.Good}), append(labels, sweep.Varying(e.Plan.Knobs, c.Settings).Line())
			}
		}
	}
	return groups, labels
}
