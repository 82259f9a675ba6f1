package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
)

// moreFlags give a stored experiment more to work with.
type moreFlags struct {
	runs, confirm, budget string
}

func (f *moreFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.runs, "runs", "", "at most `N` runs before confirmation in all, or +N more than so far")
	flags.StringVar(&f.confirm, "confirm", "", "confirm afresh, with at most `N` pairs")
	flags.StringVar(&f.budget, "budget", "", "real `TIME` in all, or +TIME more than was used; 0 for no limit")
	for _, name := range []string{"runs", "confirm", "budget"} {
		complete(cmd, name)
	}
}

// extend changes e's plan as the flags say, and reports whether that gives it anything new to do.
func (f *moreFlags) extend(e *record.Experiment) (bool, error) {
	if e.Plan.Sweep != nil {
		return f.extendSweep(e)
	}
	was, plan := e.Plan, e.Plan
	searched, spent := e.SearchRuns(), e.Took()
	if err := cmp.Or(
		parseFlag("runs", f.runs, raise(searched, space.ParseCount), &plan.Runs),
		parseFlag("confirm", f.confirm, space.ParseCount, &plan.Confirm),
		parseFlag("budget", f.budget, raise(spent, space.ParseDuration), &plan.Budget),
	); err != nil {
		return false, err
	}
	plan.Settles = plan.Settles && f.runs == ""
	newPairs, finished := f.confirm != "", e.State() == record.Finished
	moreTime := was.Budget > 0 && (plan.Budget == 0 || plan.Budget > was.Budget)
	// Pairs that have given their verdict have spent its error rate, and those of another length were planned for another test.
	afresh := plan.Confirm != was.Confirm || plan.Runs > was.Runs || finished && (newPairs || moreTime)
	pairs := len(e.Confirmation()) > 0
	switch {
	case f.runs != "" && plan.Runs != was.Runs && plan.Runs <= searched, f.runs != "" && finished && !afresh:
		return false, hint.With(fmt.Errorf("--runs %s gives no more than the %d runs that experiment %s has had", f.runs, searched, e.ID),
			"for ten more, write --runs +10")
	case afresh && pairs && plan.Confirm == 0:
		return false, hint.With(errors.New("--confirm 0 would throw the confirmation away"), "give a number of pairs, or leave the flag out")
	case afresh && plan.Budget > 0 && len(e.Runs) > 0:
		// Running out would leave the experiment with less of a verdict than it has.
		need := spent / time.Duration(len(e.Runs)) * time.Duration(max(plan.Runs-searched, 0)+2*plan.Confirm)
		if left := plan.Budget - spent; left <= 0 || f.budget == "" && left < need {
			return false, hint.With(fmt.Errorf("experiment %s has used %s of its budget of %s", e.ID, spent.Round(time.Millisecond), plan.Budget),
				"add --budget +%s, or --budget 0 for no limit", need.Truncate(time.Second)+time.Second)
		}
	}
	if err := tune.Validate(plan); err != nil {
		return false, err
	}
	e.Plan = plan
	if afresh && pairs {
		e.ConfirmFrom = len(e.Runs)
		e.Warnings = append(e.Warnings, fmt.Sprintf("Confirmation began afresh after run %d, and the earlier pairs do not count. "+
			"Every confirmation has its own 1 in 40 chance of finding a gain that is not there.", len(e.Runs)))
	}
	if afresh || plan.Budget != was.Budget {
		again := []string{"gotune", "resume", "last"}
		if !plan.Settles { // or else a repeat may settle after other runs
			again = append(again, "--runs", strconv.Itoa(plan.Runs))
		}
		e.Invocation += " && " + shell.Line(nil, append(again, "--confirm", strconv.Itoa(plan.Confirm), "--budget", plan.Budget.String()))
	}
	return afresh, nil
}

// raise returns a parser that reads +N as that much more than used.
func raise[T int | time.Duration](used T, parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		text, relative := strings.CutPrefix(text, "+")
		value, err := parse(text)
		if relative {
			value += used
		}
		return value, err
	}
}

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
