package tune

import (
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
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
func (s *subject) soakRounds() int {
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

// recallSoaks has the pick go by the soaks of earlier attempts and earlier searches. Those of the present attempt are
// included one by one as [soak.schedule] comes to them, so that a resumed experiment makes the picks that it made before.
func (s *searcher) recallSoaks() {
	for _, r := range s.Stage(record.Soak) {
		searchedSince := slices.ContainsFunc(s.Runs[r.Index:], func(later record.Run) bool { return later.Stage == record.Search })
		if r.Attempt < s.attempt.number || r.Allowed < s.RunLimit() || searchedSince {
			s.includeSoak(r)
			if r.Candidate && !r.Succeeded() {
				s.ruleOut(r.Settings)
			}
		}
	}
}

func (s *searcher) includeSoak(r record.Run) {
	if slices.ContainsFunc(s.soaks, func(known record.Run) bool { return known.Index == r.Index }) {
		return
	}
	s.soaks = append(s.soaks, r)
	if !r.Candidate {
		s.base.rss = max(s.base.rss, r.Result.MeasuredRSS())
	}
}

func (s *searcher) ruleOut(settings space.Settings) {
	if !slices.ContainsFunc(s.failedSoaks, func(known space.Settings) bool { return known.Key() == settings.Key() }) {
		s.failedSoaks = append(s.failedSoaks, settings)
	}
}

// A soak gives the candidate of one attempt its long run, and picks again until one holds.
type soak struct {
	*searcher
	// expected is the candidate's memory as the short runs showed it.
	expected *growth.Program
}

// schedule queues the next long run, and reports whether the soak is over and whether o's candidate has held. If none
// does, it sets the verdict.
func (s *soak) schedule(o *record.Outcome) (done, held bool) {
	for s.soakRounds() > 0 {
		candidate := o.Space.Baseline().With(o.Candidate)
		r, ended := s.runs(candidate)
		if !ended {
			return false, false
		}
		o.Constraints = s.constraints()
		reason := s.fault(r)
		if reason == "" {
			break
		}
		s.warn("soak "+candidate.Key(), "After a run %d times as long, %s is not recommended: it %s.", s.soakRounds(), o.Candidate.Line(), reason)
		s.ruleOut(candidate)
		next := *o
		s.pick(&next)
		if len(next.Candidate) == 0 || len(s.failedSoaks) >= mostSoaks {
			reject(o, reason)
			return true, false
		}
		*o, s.expected = next, nil
	}
	return true, true
}

// runs queues what is missing of a candidate's soak. Once all has ended, it returns the candidate's long run.
//
// If that run fails, or shows something that the short ones did not, the baseline gets one too: it sets the guard, and
// its many cycles show the live heap better.
func (s *soak) runs(candidate space.Settings) (r record.Run, ended bool) {
	memory := func() growth.Program { return s.newMemoryModel(s.evidence()).scenario(candidate).Program }
	if s.expected == nil {
		expected := memory()
		s.expected = &expected
	}
	r, ended = s.run(record.Run{Stage: record.Soak, Settings: candidate, Candidate: true})
	if !ended || s.base.killed || memory().Resembles(*s.expected) && s.fault(r) == "" {
		return r, ended
	}
	baseline, ended := s.run(s.baselineRun(record.Soak))
	if ended && !baseline.Succeeded() {
		s.warn("soak", "The baseline fails in a run %d times as long: %s.", s.soakRounds(), baseline.Result.Reason)
	}
	return r, ended
}

// run returns the long run that has wanted's settings, and has the pick go by it. If there is none, it queues one.
func (s *soak) run(wanted record.Run) (r record.Run, found bool) {
	for _, r := range s.Stage(record.Soak) {
		if r.Settings.Key() == wanted.Settings.Key() {
			s.includeSoak(r)
			return r, true
		}
	}
	s.queue.launchAlone(wanted, s.attempt.number, 1)
	return r, false
}

// fault says how a candidate fails in its long run, or returns "" if it holds.
func (s *soak) fault(r record.Run) string {
	if !r.Succeeded() && r.Result.Status != trial.OutOfMemory {
		return "failed (" + r.Result.Reason + ")"
	}
	if breach := s.hardBreach([]record.Run{r}, s.bounds()); breach != "" {
		return breach
	}
	return s.outgrown(r.Settings, s.evidence(), 0)
}
