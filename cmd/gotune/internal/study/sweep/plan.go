package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Validate finds what is wrong with a sweep's plan before anything is built or run. Its errors are usage errors.
func Validate(p record.Plan) error {
	cells := len(p.Sweep.Cells)
	var err error
	switch {
	case cells > MaxCells:
		err = tooMany(float64(cells))
	case p.Runs < 1 || p.Runs > study.MaxRuns || p.Runs*cells > study.MaxRuns:
		err = hint.With(fmt.Errorf("%d runs of each of %d cells are out of range: the most in all is %d", p.Runs, cells, study.MaxRuns),
			"use --runs %d or fewer", study.MaxRuns/max(cells, 1))
	case p.Sweep.Gate != nil && comparisons(p.Sweep) == 0:
		err = errNothingToCompare
	case p.Sweep.Gate != nil && p.Runs < leastRounds:
		err = hint.With(fmt.Errorf("a gate cannot tell anything from fewer than %d runs of each cell", leastRounds), "leave --runs out for %d", DefaultRuns)
	}
	return hint.Usage(cmp.Or(err, study.ValidatePlan(p)))
}

// extend implements [study.Kind]. A sweep's runs are counted in rounds.
func extend(e *record.Experiment, more study.More) (bool, error) {
	if more.Confirm != nil {
		return false, hint.With(errors.New("a sweep has no confirmation"), "give it more rounds with --runs +N")
	}
	rounds, spent := 0, e.Took()
	for _, r := range e.Runs {
		rounds = max(rounds, r.Pair)
	}
	was, plan := e.Plan, e.Plan
	plan.Runs, plan.Budget = more.Runs.Total(rounds, was.Runs), more.Budget.Total(spent, was.Budget)

	finished := e.State() == record.Finished
	hasWork := plan.Runs > rounds && (more.Runs != nil || plan.Budget != was.Budget)
	round := spent / time.Duration(max(rounds, 1))
	switch {
	case more.Runs != nil && plan.Runs <= rounds && (finished || plan.Runs != was.Runs):
		err := fmt.Errorf("--runs %s gives no more than the %d rounds that sweep %s has had", more.Runs, rounds, e.ID)
		return false, hint.With(err, "for ten more, write --runs +10")
	case hasWork && plan.Budget > 0 && plan.Budget-spent < round:
		return false, study.BudgetError("sweep", e, plan.Budget, round*time.Duration(plan.Runs-rounds))
	}
	if err := Validate(plan); err != nil || !hasWork {
		return false, err
	}
	if finished {
		plan.Sweep.Extensions++
	}
	e.Plan = plan
	e.Invocation += fmt.Sprintf(" && gotune resume last --runs %d --budget %s", plan.Runs, shell.Quote(plan.Budget.String()))
	return true, nil
}
