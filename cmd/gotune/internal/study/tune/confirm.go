package tune

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// rescuePairs is how often a candidate must hold when the baseline plainly does not. There is no small difference
// to find then, only a chance of failing to rule out.
const rescuePairs = 10

// confirm judges the candidate on fresh runs, with tracing off. The search's own runs cannot do that: the
// candidate was picked for having done well in them.
func (s *session) confirm(ctx context.Context, outcome *record.Outcome) error {
	baseline := outcome.Space.Baseline()
	candidate := baseline.With(outcome.Candidate)
	planned := s.plannedPairs()
	if _, earlier := record.Sides(s.Confirmation()); len(earlier) > 0 {
		candidate = earlier[0].Settings
		outcome.Candidate = outcome.Space.Changes(candidate)
	}
	if planned == 0 {
		return nil
	}
	if s.fleet != nil {
		return s.fleetConfirm(ctx, outcome, candidate, planned)
	}
	looks := stats.Looks(planned, planned)
	for {
		runs := s.Confirmation()
		pairs, half := len(runs)/s.runsPerPair(), len(runs)%s.runsPerPair()
		if s.rejects(runs, outcome) {
			return nil
		}
		if half == 0 {
			if pairs > 0 && pairs < planned && !s.affords(record.Confirm, s.runsPerPair()) {
				s.warn("budget pairs", "The budget ended confirmation after %d of its %d pairs.", pairs, planned)
				looks = stats.Looks(planned, pairs)
			}
			i := slices.IndexFunc(looks, func(l stats.Look) bool { return l.Pairs == pairs })
			if i >= 0 && s.judge(runs, look{looks[i], planned, i == len(looks)-1}, outcome) {
				return nil
			}
		}
		r, err := s.run(ctx, s.pairRun(pairs, half, candidate, planned))
		if err != nil {
			return err
		}
		s.inspect(r)
	}
}

// pairRun returns one half of the pair that follows so many.
func (s *session) pairRun(pairs, half int, candidate space.Settings, planned int) record.Run {
	r := record.Run{Stage: record.Confirm, Settings: s.space().Baseline(), Pair: pairs + 1, Planned: planned, Allowed: s.Plan.Runs, Attempt: s.attempt}
	if s.base.killed || s.candidateFirst(pairs) == (half == 0) {
		r.Settings, r.Candidate = candidate, true
	}
	return r
}

// runsPerPair is one where the baseline is killed, which leaves nothing to compare with.
func (s *session) runsPerPair() int {
	if s.base.killed {
		return 1
	}
	return 2
}

// plannedPairs fixes the most pairs before the first is run, as the test's error rate requires.
func (s *session) plannedPairs() int {
	if runs := s.Confirmation(); len(runs) > 0 {
		return runs[0].Planned
	}
	pairs := s.pairsLeft()
	if s.hardBreach(s.base.runs, s.bounds()) != "" || overloaded(s.base.runs) != "" {
		pairs = min(pairs, rescuePairs)
	}
	if s.Plan.Budget > 0 && s.pace() > 0 {
		pairs = min(pairs, max(int(s.left(record.Confirm)/s.pace())/s.runsPerPair(), 0))
	}
	if pairs == 0 && s.Plan.Confirm > 0 {
		s.warn("budget pairs", "The budget left no time to confirm the candidate.")
	}
	return pairs
}

// candidateFirst draws a pair's order. Each two pairs hold both orders, so that neither side gains from going first.
func (s *session) candidateFirst(pair int) bool {
	const stream = 1 << 62 // apart from the search's
	return rand.New(rand.NewPCG(s.Plan.Seed, stream+uint64(pair/2))).IntN(2) == pair%2
}
