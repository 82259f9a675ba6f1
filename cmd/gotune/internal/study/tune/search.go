package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
)

// leastRounds is how many rounds a search keeps when it puts several runs in a batch.
const leastRounds = 3

// A searcher spends the runs that the baseline left, and picks the candidates.
type searcher struct {
	*subject
	budget budget
	queue  *queue
	// attempt is the one that the next pick is for.
	attempt attempt
	// soaks holds the long runs that the pick goes by so far, and failedSoaks the settings that they ruled out.
	soaks       []record.Run
	failedSoaks []space.Settings
	// leader is the best setting so far, where that has been worked out.
	leader *record.Forecast
}

// A stop is a reason why the search chooses no more runs.
type stop int

const (
	goOn stop = iota
	noRunsLeft
	noTimeLeft
	nothingToTry
	settled
)

// schedule keeps every machine busy with the strategy's choices, and reports whether the search is over.
func (s *searcher) schedule(ctx context.Context) (done bool, err error) {
	if s.confirmationBegan() || s.SearchRuns() >= s.RunLimit() && len(s.Pending) == 0 {
		return true, nil
	}
	s.Unfinished = false
	probe{s.largest()}.read()
	problem, history := s.problem(), s.history()
	if s.Watched || slices.ContainsFunc(s.inputs, func(in *subject) bool { return s.on(in).cuts() }) {
		s.leader = search.Leader(problem, history)
	}
	if !s.budget.affords(record.Search, 2) {
		problem.Runs = len(history) + 1 // the next is the last, and should go to the likely pick
	}
	strategy, err := search.New(s.Plan.Search, problem)
	if err != nil {
		return false, err
	}

	size := max((s.RunLimit()-len(s.inputs)*len(s.base.runs))/(leastRounds*s.Fleet.Parallel), 1)
	size = min(size, s.PerBatch(s.budget.runLength()))
	why := goOn
	if !s.budget.affordsBatch(record.Search, s.Fit(max(size, s.Plan.Repeats))) {
		why = noTimeLeft
	}
	for why == goOn && s.Room() > 0 {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		var runs []record.Run
		if runs, why = s.nextBatch(strategy, problem, history, size); len(runs) > 0 {
			s.queue.launch(runs...)
		}
	}
	if len(s.Pending) > 0 {
		return false, nil
	}
	s.end(why, problem)
	return true, nil
}

// confirmationBegan reports whether an earlier process went on from the search, with the runs that the plan has now.
// Searching on would throw away its pairs.
func (s *searcher) confirmationBegan() bool {
	pairs := s.Attempts()
	return len(pairs) > 0 && pairs[0].Allowed >= s.RunLimit() || len(s.InFlight(record.Confirm, record.Soak)) > 0
}

// nextBatch chooses about size runs, each with those before it and those in flight taken into account.
func (s *searcher) nextBatch(strategy search.Strategy, p search.Problem, history []search.Observation, size int) (runs []record.Run, why stop) {
	var pending []space.Settings
	asked := map[string]int{}
	for _, o := range history {
		asked[o.Settings.Key()]++
	}
	all := slices.Clone(history) // with those that have not ended
	for _, r := range s.InFlight(record.Search) {
		pending, all = append(pending, r.Settings), append(all, observe(r))
		asked[r.Settings.Key()]++
	}
	for len(runs) < size {
		left := s.RunLimit() - s.SearchRuns() - len(pending)
		if left <= 0 {
			return runs, noRunsLeft
		}
		next := s.required(p, history, asked)
		if next == nil && s.maySettle() && search.Converged(p, history) {
			return runs, settled
		}
		if next == nil {
			next = strategy.Next(history, pending)
		}
		if next == nil {
			return runs, nothingToTry
		}
		repeats := 1
		if asked[next.Key()] == 0 {
			repeats = max(s.Plan.Repeats, 1)
		}
		if repeats > left || repeats > 1 && !s.budget.affordsBatch(record.Search, repeats) {
			return runs, noRunsLeft
		}
		for range repeats {
			r := record.Run{Stage: record.Search, Settings: next, Input: s.inputFor(next, all)}
			runs, pending, all = append(runs, r), append(pending, next), append(all, observe(r))
		}
		asked[next.Key()] += repeats
	}
	return runs, goOn
}

// required returns settings that the plan asks for whatever the strategy thinks, or nil: the repeats of the last one,
// the probe, and then those to start from, as far as they are predicted to be safe. asked counts each setting's runs.
func (s *searcher) required(p search.Problem, history []search.Observation, asked map[string]int) space.Settings {
	if last := history[len(history)-1]; last.Result.Status == trial.OK && asked[last.Settings.Key()] < s.Plan.Repeats {
		return last.Settings
	}
	if settings := (probe{s.largest()}).settings(); settings != nil && asked[settings.Key()] == 0 {
		return settings
	}
	for _, start := range s.Plan.Start {
		if settings := search.Admit(p, history, start); settings != nil && asked[settings.Key()] == 0 {
			return settings
		}
	}
	return nil
}

// maySettle reports whether the search may end before its runs are used.
func (s *searcher) maySettle() bool {
	return s.Plan.Settles && s.Plan.Search == search.Bayes && s.Plan.Repeats <= 1
}

// end notes and says why the search has ended, if that is before its runs are used.
func (s *searcher) end(why stop, problem search.Problem) {
	switch why {
	case settled:
		s.tell("settled", "The search has settled after %d of its %d runs.", s.SearchRuns(), s.RunLimit())
		s.SettledAt = s.SearchRuns()
	case noTimeLeft:
		s.Unfinished = true
		s.warn("budget", "The budget ended the search after %d of its %d runs.", s.SearchRuns(), s.RunLimit())
	case nothingToTry:
		s.warn("exhausted", "%s", s.whyNothingToTry(problem))
	}
}

func (s *searcher) whyNothingToTry(problem search.Problem) string {
	hasChoice := func(k space.Knob) bool { return len(k.Values) != 1 || !k.Same(k.Values[0], k.Baseline) }
	switch {
	case !slices.ContainsFunc(s.space(), hasChoice):
		return "There was nothing to try: each knob's only value is the baseline's. Give one of them more."
	case len(probe{s.largest()}.idleKnobs()) == len(s.space()):
		return "There was nothing to try, since GOGC makes no difference to the program."
	}
	text := fmt.Sprintf("The search ended after %d runs: every other setting has failed, or is predicted to take too much memory", s.SearchRuns())
	if problem.Projection != nil {
		text += " on a larger input"
	}
	if problem.MinCycles > 0 {
		text += " or to leave a round with too few collections"
	}
	return text + "."
}
