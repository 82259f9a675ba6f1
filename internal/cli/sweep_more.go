package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/shell"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/sweep"
)

// extendSweep is [moreFlags.extend] for a sweep, whose runs are counted in rounds.
func (f *moreFlags) extendSweep(e *record.Experiment) (bool, error) {
	if f.confirm != "" {
		return false, hint.With(errors.New("a sweep has no confirmation"), "give it more rounds with --runs +N")
	}
	was, plan, rounds, spent := e.Plan, e.Plan, 0, e.Took()
	for _, r := range e.Runs {
		rounds = max(rounds, r.Pair)
	}
	if err := cmp.Or(
		parseFlag("runs", f.runs, raise(rounds, space.ParseCount), &plan.Runs),
		parseFlag("budget", f.budget, raise(spent, space.ParseDuration), &plan.Budget),
	); err != nil {
		return false, err
	}
	finished := e.State() == record.Finished
	more := plan.Runs > rounds && (f.runs != "" || plan.Budget != was.Budget)
	round := spent / time.Duration(max(rounds, 1))
	switch {
	case f.runs != "" && plan.Runs <= rounds && (finished || plan.Runs != was.Runs):
		return false, hint.With(fmt.Errorf("--runs %s gives no more than the %d rounds that sweep %s has had", f.runs, rounds, e.ID), "for ten more, write --runs +10")
	case more && plan.Budget > 0 && plan.Budget-spent < round:
		return false, hint.With(fmt.Errorf("sweep %s has used %s of its budget of %s", e.ID, spent.Round(time.Millisecond), plan.Budget),
			"add --budget +%s, or --budget 0 for no limit", (round*time.Duration(plan.Runs-rounds)).Truncate(time.Second)+time.Second)
	}
	if err := sweep.Validate(plan); err != nil || !more {
		return false, err
	}
	if e.Plan = plan; finished {
		plan.Sweep.Extensions++
	}
	e.Invocation += " && " + shell.Line(nil, []string{"gotune", "resume", "last", "--runs", strconv.Itoa(plan.Runs), "--budget", plan.Budget.String()})
	return true, nil
}
