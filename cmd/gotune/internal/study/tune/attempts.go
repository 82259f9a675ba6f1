package tune

import (
	"context"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
)

const (
	// A candidate that fails or breaks a constraint in confirmation makes way for the next best. Each attempt
	// calls a setting that does nothing a win at most 2.5% of the time, so two keep the whole within 5%.
	maxAttempts = 2
	// rescueAttempts is for a baseline that does not hold, where giving up leaves the user with nothing.
	rescueAttempts = 3
	// retryPairs is the fewest pairs that are worth another attempt.
	retryPairs = 4
)

// conclude takes the search's pick, already in outcome, to a verdict.
func (s *session) conclude(ctx context.Context, outcome *record.Outcome) error {
	most := maxAttempts
	if s.base.broken != "" {
		most = rescueAttempts
	}
	for {
		if s.attempt > 0 {
			_, rejected := record.Sides(s.rejectedRuns())
			changes := outcome.Space.Changes(rejected[len(rejected)-1].Settings)
			s.warn("attempt", "The search's pick, %s, did not hold in confirmation, so the next best was judged instead.",
				shell.Line(changes.Entries(), nil))
		}
		if held, err := s.soak(ctx, outcome); !held {
			return err
		}
		warnings, warned := slices.Clone(s.warnings), maps.Clone(s.warned)
		s.checkCandidate(outcome.Candidate)
		err := s.confirm(ctx, outcome)
		if err == nil {
			err = s.weighStalls(ctx, outcome)
		}
		if err != nil || outcome.Rejected == "" || s.attempt+1 >= most {
			return err
		}

		s.attempt++
		next := record.Outcome{Verdict: record.Unconfirmed, Space: outcome.Space, Constraints: outcome.Constraints, Broken: s.base.broken}
		s.pick(&next)
		if len(next.Candidate) == 0 || s.pairsLeft() < retryPairs || !s.affords(record.Confirm, retryPairs*s.runsPerPair()) {
			return nil
		}
		// What was said of the old candidate does not concern the new one.
		*outcome, s.warnings, s.warned = next, warnings, warned
	}
}

// Confirmation returns the runs of the present attempt.
func (s *session) Confirmation() []record.Run {
	if runs := s.Experiment.Confirmation(); len(runs) > 0 && runs[0].Attempt == s.attempt {
		return runs
	}
	return nil
}

// rejectedRuns returns the runs of the attempts before the present one.
func (s *session) rejectedRuns() []record.Run {
	return slices.DeleteFunc(slices.Clone(s.Attempts()), func(r record.Run) bool { return r.Attempt >= s.attempt })
}

// pairsLeft returns the pairs that the earlier attempts left of the plan's.
func (s *session) pairsLeft() int {
	return s.Plan.Confirm - (len(s.rejectedRuns())+s.runsPerPair()-1)/s.runsPerPair()
}

// rejections returns what the search must know of the earlier attempts: their candidates' runs, and that each
// candidate is ruled out.
func (s *session) rejections() []search.Observation {
	var history []search.Observation
	_, runs := record.Sides(s.rejectedRuns())
	for i, r := range runs {
		history = append(history, search.Observation{Settings: r.Settings, Result: r.Result, Node: r.Node})
		if i == len(runs)-1 || runs[i+1].Attempt != r.Attempt {
			history = append(history, search.Observation{Settings: r.Settings, Result: trial.Result{Status: trial.Crashed}})
		}
	}
	return history
}
