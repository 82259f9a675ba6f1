package tune

import (
	"context"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A soak is one long run of a service under the search's pick. A short window can miss periodic work, such as a cache
// that is rebuilt, and a high GOGC multiplies whatever that keeps alive.

const (
	// A soak lasts usualSoakRounds windows, but no more than a soakBudgetPart of the budget, and never under
	// leastSoakRounds.
	usualSoakRounds, leastSoakRounds = 10, 2
	soakBudgetPart                   = 6
	// mostSoaks is how many picks may fail theirs before the experiment gives up.
	mostSoaks = 3
)

// soakRounds returns how many windows long a soak is, or zero if the plan has none.
func (s *session) soakRounds() int {
	service := s.Plan.Target.Service
	if service == nil || s.Plan.Confirm == 0 || s.Plan.Growth == 0 {
		return 0
	}
	window := service.Duration
	if service.Load != "" {
		window = s.base.slowest
	}
	if s.Plan.Budget == 0 || window == 0 {
		return usualSoakRounds
	}
	return min(max(int(s.Plan.Budget/soakBudgetPart/window), leastSoakRounds), usualSoakRounds)
}

// lengthened returns a service whose one window is so many of its usual ones.
func lengthened(service trial.Service, rounds int) *trial.Service {
	if service.Load != "" {
		service.LoadRounds = rounds - 1
		return &service
	}
	service.Duration *= time.Duration(rounds)
	service.MaxDuration = max(service.MaxDuration, service.Duration)
	return &service
}

// recallSoaks takes in the soaks of earlier attempts and earlier searches. Those of the present attempt are taken in
// one by one as [session.soak] comes to them, so that a resumed experiment makes the picks that it made before.
func (s *session) recallSoaks() {
	for _, r := range s.Stage(record.Soak) {
		searchedSince := slices.ContainsFunc(s.Runs[r.Index:], func(later record.Run) bool { return later.Stage == record.Search })
		if r.Attempt < s.attempt || r.Allowed < s.Plan.Runs || searchedSince {
			s.takeIn(r)
			if r.Candidate && !succeeded(r) {
				s.ruleOut(r.Settings)
			}
		}
	}
}

func (s *session) takeIn(r record.Run) {
	if slices.ContainsFunc(s.soaks, func(known record.Run) bool { return known.Index == r.Index }) {
		return
	}
	s.soaks = append(s.soaks, r)
	if !r.Candidate {
		s.base.rss = max(s.base.rss, r.Result.MeasuredRSS())
	}
}

func (s *session) ruleOut(settings space.Settings) {
	if !slices.ContainsFunc(s.failedSoaks, func(known space.Settings) bool { return known.Key() == settings.Key() }) {
		s.failedSoaks = append(s.failedSoaks, settings)
	}
}

// soak gives the candidate its long run, and picks again until one holds. If none does, it sets the verdict.
func (s *session) soak(ctx context.Context, outcome *record.Outcome) (held bool, err error) {
	if s.soakRounds() == 0 {
		return true, nil
	}
	for {
		candidate := outcome.Space.Baseline().With(outcome.Candidate)
		reason, err := s.soakFault(ctx, candidate)
		if outcome.Constraints = s.constraints(); reason == "" {
			return err == nil, err
		}
		s.warn("soak "+candidate.Key(), "After a run %d times as long, %s is not recommended: it %s.", s.soakRounds(), shell.Line(outcome.Candidate.Entries(), nil), reason)
		s.ruleOut(candidate)
		next := *outcome
		if s.pick(&next); len(next.Candidate) == 0 || len(s.failedSoaks) >= mostSoaks {
			outcome.Verdict, outcome.Rejected = record.NoGain, reason
			if outcome.Broken != "" {
				outcome.Verdict = record.Infeasible
			}
			return false, nil
		}
		*outcome = next
	}
}

// soakFault says how a candidate fails in its long run, or returns "" if it holds. Where that run shows something that
// the short ones did not, the baseline gets one too: it sets the guard, and its many cycles show the live heap better.
func (s *session) soakFault(ctx context.Context, candidate space.Settings) (reason string, err error) {
	known := s.newMemoryModel(s.evidence()).side(candidate)
	r, err := s.soakOf(ctx, record.Run{Settings: candidate, Candidate: true})
	if err != nil {
		return "", err
	}
	fault := func() string {
		if !succeeded(r) && r.Result.Status != trial.OutOfMemory {
			return "failed (" + r.Result.Reason + ")"
		}
		if breach := s.hardBreach([]record.Run{r}, s.bounds()); breach != "" {
			return breach
		}
		return s.outgrown(candidate, s.evidence(), 0)
	}
	if news := !s.newMemoryModel(s.evidence()).side(candidate).Resembles(known.Program); (news || fault() != "") && !s.base.killed {
		base, err := s.soakOf(ctx, record.Run{Settings: s.space().Baseline()})
		if err != nil {
			return "", err
		}
		if !succeeded(base) {
			s.warn("soak", "The baseline fails in a run %d times as long: %s.", s.soakRounds(), base.Result.Reason)
		}
	}
	return fault(), nil
}

// soakOf takes in the soak that has r's settings, and runs it first if there is none.
func (s *session) soakOf(ctx context.Context, r record.Run) (record.Run, error) {
	r.Stage = record.Soak
	for {
		soaks := s.Stage(record.Soak)
		if i := slices.IndexFunc(soaks, func(done record.Run) bool { return done.Settings.Key() == r.Settings.Key() }); i >= 0 {
			s.takeIn(soaks[i])
			return soaks[i], nil
		}
		if err := s.runAlone(ctx, r, 1); err != nil {
			return r, err
		}
	}
}
