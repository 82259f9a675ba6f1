package compare

import (
	"errors"
	"fmt"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// extend implements [study.Kind]. A comparison's runs are counted in pairs of each case. What is given takes the place
// of whatever bound had ended it.
func extend(e *record.Experiment, more study.More) (bool, error) {
	if more.Confirm != nil {
		return false, hint.With(errors.New("a comparison has no confirmation"), "give it more time with --budget +1m")
	}
	if more == (study.More{}) {
		return false, nil
	}
	pairs := 0
	for i := range e.Plan.Comparison.Cases {
		before, _ := e.PairsOf(i)
		pairs = max(pairs, len(before))
	}
	plan, finished := e.Plan, e.State() == record.Finished
	if finished {
		plan.Runs, plan.Budget = 0, 0
	}
	plan.Runs, plan.Budget = more.Runs.Total(pairs, plan.Runs), more.Budget.Total(e.Took(), plan.Budget)
	switch {
	case more.Runs != nil && plan.Runs <= pairs:
		err := fmt.Errorf("--runs %s gives no more than the %d pairs that comparison %s has had", more.Runs, pairs, e.ID)
		return false, hint.With(err, "for ten more, write --runs +10")
	case plan.Budget > 0 && plan.Budget <= e.Took():
		return false, study.BudgetError("comparison", e, plan.Budget, time.Minute)
	case finished && plan.Budget == 0 && plan.Runs == 0:
		return false, hint.With(errors.New("a comparison needs an end"), "give it more time with --budget +1m")
	}
	if err := study.ValidatePlan(plan); err != nil {
		return false, err
	}
	if finished {
		plan.Comparison.Extensions++
	}
	e.Plan = plan
	e.Invocation += " && gotune resume last --budget " + shell.Quote(plan.Budget.String())
	if plan.Runs > 0 {
		e.Invocation += fmt.Sprint(" --runs ", plan.Runs)
	}
	return true, nil
}
