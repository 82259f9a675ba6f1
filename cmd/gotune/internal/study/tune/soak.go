package tune

import (
	"reflect"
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
		window = s.whole.base.slowest
	}
	if s.Plan.Budget == 0 || window == 0 {
		return usualSoakRounds
	}
	return min(max(int(s.Plan.Budget/soakBudgetPart/window)/len(s.whole.soaked()), leastSoakRounds), usualSoakRounds)
}

// soaked returns the inputs that get a soak: all but those that differ from another only in having a lower rate.
func (s *subject) soaked() []*subject {
	return slices.DeleteFunc(slices.Clone(s.inputs), func(in *subject) bool {
		return in.Plan.Target.Service == nil || slices.ContainsFunc(s.inputs, func(other *subject) bool {
			t, service := in.Plan.Target, *in.Plan.Target.Service
			t.Service, service.Rate = &service, other.Plan.Target.Service.Rate
			return in.Plan.Target.Service.Rate < service.Rate && reflect.DeepEqual(t, other.Plan.Target)
		})
	})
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
		in := s.of(r)
		in.base.rss, s.base.rss = max(in.base.rss, r.Result.MeasuredRSS()), max(s.base.rss, r.Result.MeasuredRSS())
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
	// expected is the candidate's memory on each input, as the short runs showed it.
	expected map[*subject]growth.Program
}

// schedule queues the next long run, and reports whether the soak is over and whether o's candidate has held. If none
// does, it sets the verdict.
func (s *soak) schedule(o *record.Outcome) (done, held bool) {
	for s.soakRounds() > 0 {
		candidate := o.Space.Baseline().With(o.Candidate)
		reason := ""
		for _, in := range s.soaked() {
			r, ended := s.runs(in, candidate)
			if !ended {
				return false, false
			}
			o.Constraints = s.constraints()
			if reason = s.fault(r); reason != "" {
				reason += in.where()
				break
			}
		}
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
		*o = next
		clear(s.expected)
	}
	return true, true
}

// runs queues what is missing of a candidate's soak. Once all has ended, it returns the candidate's long run.
//
// If that run fails, or shows something that the short ones did not, the baseline gets one too: it sets the guard, and
// its many cycles show the live heap better.
func (s *soak) runs(in *subject, candidate space.Settings) (r record.Run, ended bool) {
	memory := func() growth.Program { return in.newMemoryModel(s.on(in).evidence()).scenario(candidate).Program }
	if _, known := s.expected[in]; !known {
		s.expected[in] = memory()
	}
	r, ended = s.run(record.Run{Stage: record.Soak, Input: in.input, Settings: candidate, Candidate: true})
	if !ended || in.base.killed || memory().Resembles(s.expected[in]) && s.fault(r) == "" {
		return r, ended
	}
	baseline, ended := s.run(in.baselineRun(record.Soak))
	if ended && !baseline.Succeeded() {
		in.warn("soak", "The baseline fails in a run %d times as long: %s.", s.soakRounds(), baseline.Result.Reason)
	}
	return r, ended
}

// run returns the long run that has wanted's settings, and has the pick go by it. If there is none, it queues one.
func (s *soak) run(wanted record.Run) (r record.Run, found bool) {
	for _, r := range s.Stage(record.Soak) {
		if r.Settings.Key() == wanted.Settings.Key() && r.Input == wanted.Input {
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
	in := s.of(r)
	if breach := in.hardBreach([]record.Run{r}, in.bounds()); breach != "" {
		return breach
	}
	return in.outgrown(r.Settings, s.on(in).evidence(), 0)
}
