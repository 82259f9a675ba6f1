package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// overallTable returns a row for each combination of a sweep's knobs, with its geometric mean over the inputs.
func (v sweepView) overallTable() sweep.Table {
	t := sweep.Table{Title: "The geometric mean over the inputs", Keys: 1, Rows: [][]string{{"settings", "change", "95% interval", ""}}}
	for _, o := range v.Overall {
		row := []string{cmp.Or(o.Settings.Line(), "all"), "", "", cmp.Or(o.Objection, string(o.Mark))}
		if o.Ratio != nil {
			row[1], row[2] = Percent(o.Ratio.Estimate), Range(*o.Ratio)
		} else if first := o.Cells[0]; v.Cells[first].Reference == first {
			row[3] = cmp.Or(row[3], "reference")
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// overallSummary names the best combination that is no worse on any input. measured says what the sweep has run.
func (v sweepView) overallSummary(measured string) string {
	better := slices.DeleteFunc(slices.Clone(v.Overall), func(o sweep.Overall) bool { return o.Mark != sweep.Better })
	if len(better) == 0 {
		return fmt.Sprintf("%s: nothing was shown to be better over the %d inputs and no worse on each.", measured, v.Plan.Inputs())
	}
	order := func(a, b sweep.Overall) int { return cmp.Compare(a.Ratio.Estimate, b.Ratio.Estimate) }
	best := slices.MinFunc(better, order)
	if v.Plan.Objective.Maximize {
		best = slices.MaxFunc(better, order)
	}
	return fmt.Sprintf("%s: %d better over the %d inputs and no worse on each. At best, %s changes %s by %s (95%% interval %s) on their geometric mean.",
		measured, len(better), v.Plan.Inputs(), best.Settings.Line(), v.Plan.Objective.Metric, Percent(best.Ratio.Estimate), Range(*best.Ratio))
}
