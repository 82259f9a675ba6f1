package tune

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

const (
	// DefaultConfirm is the most confirmation pairs unless the user says otherwise. At 10% noise they show a gain
	// of 8% four times in five.
	DefaultConfirm = 30
	// usualBaselineRuns is the fewest that show both the noise and a slow first run.
	usualBaselineRuns = 3
	// usualRounds is how many runs each parallel machine gets by default, the baseline's included. A search needs a
	// few rounds however wide they are, since each can only use what the ones before it showed.
	usualRounds = 4
	// runsPerInput is what each further input adds to the most runs of a search, beside its baseline.
	runsPerInput = 4
)

func runsFor(knobs int) int { return max(20, 10*knobs) }

// DefaultRuns returns the most runs before confirmation, for a plan with that many knobs that does not say.
// Repeats get more runs, though not in proportion: the search needs none of its own then.
func DefaultRuns(p record.Plan, knobs int) int {
	runs := runsFor(knobs)
	if p.Kube != nil {
		runs = max(runs, usualRounds*p.Kube.Parallel)
	}
	runs += (p.Inputs() - 1) * (p.Warmup + max(usualBaselineRuns, p.BaselineRuns, p.Repeats) + runsPerInput)
	return min(runs*max((p.Repeats+1)/2, 1)+max(p.BaselineRuns, p.Repeats), study.MaxRuns)
}

// resolve chooses the runs if the user did not. That takes the host's limits, which decide what knobs there are.
func resolve(e *record.Experiment) record.Plan {
	p := e.Plan
	if p.Runs == 0 {
		s := newSubject(&study.State{Experiment: e})
		p.Runs, p.Settles = DefaultRuns(p, len(s.space())), p.Kube == nil
	}
	return p
}

// baselineRuns returns how many runs the baseline gets on each input, out of the plan's.
func baselineRuns(p record.Plan) int {
	return max(min(usualBaselineRuns, (p.Runs/p.Inputs()-p.Warmup)/3), p.BaselineRuns, p.Repeats, 1)
}

// Validate finds what is wrong with a plan before anything is built or run. Its errors are usage errors.
func Validate(p record.Plan) error {
	_, unknownSearch := search.New(p.Search, search.Problem{})
	if err := cmp.Or(study.ValidatePlan(p), unknownSearch); err != nil {
		return hint.Usage(err)
	}
	p.Runs = cmp.Or(p.Runs, DefaultRuns(p, len(p.Knobs)))
	if least := p.Inputs() * (p.Warmup + baselineRuns(p) + max(p.Repeats, 1)); p.Runs < least {
		err := fmt.Errorf("a limit of %d on the runs leaves none for the search, since warm-ups and the baseline count too", p.Runs)
		return hint.Usage(hint.With(err, "use --runs %d or more", least+runsFor(len(p.Knobs))/2))
	}
	return nil
}

// extend implements [study.Kind]. More runs reopen the search. A confirmation is never made longer, since that would
// spoil its error rate: it starts afresh.
func extend(e *record.Experiment, more study.More) (bool, error) {
	searched, spent, was := e.SearchRuns(), e.Took(), e.Plan
	limit, plan := more.Runs.Total(searched, e.RunLimit()), was
	plan.Budget = more.Budget.Total(spent, was.Budget)
	if more.Runs != nil {
		plan.Runs, plan.Settles = limit, false
	}
	if more.Confirm != nil {
		plan.Confirm = *more.Confirm
	}

	isFinished, hasPairs := e.State() == record.Finished, len(e.Confirmation()) > 0
	moreTime := was.Budget > 0 && (plan.Budget == 0 || plan.Budget > was.Budget)
	// Pairs that have given their verdict have spent its error rate, and those of another length were planned for another test.
	afresh := plan.Confirm != was.Confirm || limit > e.RunLimit() || isFinished && (more.Confirm != nil || moreTime)
	switch {
	case more.Runs != nil && (limit != e.RunLimit() && limit <= searched || isFinished && !afresh):
		err := fmt.Errorf("--runs %s gives no more than the %d runs that experiment %s has had", more.Runs, searched, e.ID)
		return false, hint.With(err, "for ten more, write --runs +10")
	case afresh && hasPairs && plan.Confirm == 0:
		return false, hint.With(errors.New("--confirm 0 would throw the confirmation away"), "give a number of pairs, or leave the flag out")
	case afresh && plan.Budget > 0 && len(e.Runs) > 0:
		// Running out would leave the experiment with less of a verdict than it has.
		need := spent / time.Duration(len(e.Runs)) * time.Duration(max(limit-searched, 0)+2*plan.Confirm)
		if left := plan.Budget - spent; left <= 0 || more.Budget == nil && left < need {
			return false, study.BudgetError("experiment", e, plan.Budget, need)
		}
	}
	if err := Validate(plan); err != nil {
		return false, err
	}

	e.Plan = plan
	if more.Runs != nil {
		e.SettledAt = 0
	}
	if afresh && hasPairs {
		e.ConfirmFrom = len(e.Runs)
		e.Warnings = append(e.Warnings, fmt.Sprintf("Confirmation began afresh after run %d, and the earlier pairs do not count. "+
			"Every confirmation has its own 1 in 40 chance of finding a gain that is not there.", len(e.Runs)))
	}
	if afresh || plan.Budget != was.Budget {
		e.Invocation += " && gotune resume last"
		if !plan.Settles { // or else a repeat may settle after other runs
			e.Invocation += fmt.Sprint(" --runs ", plan.Runs)
		}
		e.Invocation += fmt.Sprintf(" --confirm %d --budget %s", plan.Confirm, shell.Quote(plan.Budget.String()))
	}
	return afresh, nil
}
