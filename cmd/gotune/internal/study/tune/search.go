package tune

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// minCycles is the fewest collections that a benchmark's round must hold for a raised GOGC to be tried. A round
	// starts with a clean heap, so with fewer it neither pays for its garbage nor reaches its full size.
	minCycles = 2
	// shortRun is the real time below which starting the process is much of what is measured.
	shortRun = 50 * time.Millisecond
)

func (s *session) problem() search.Problem {
	automatic := len(s.Plan.AutomaticKnobs()) > 0
	p := search.Problem{
		Space: s.space(), Objective: s.Plan.Objective, Constraints: s.searchBounds(), Seed: s.Plan.Seed,
		Runs:          len(s.history()) + s.Plan.Runs - s.SearchRuns(),
		BaselineFails: s.base.broken != "", Optional: automatic, Complete: s.completer(), Ceiling: s.Host.FreeMemory,
		Runtime: s.runtime(), CPUs: float64(s.Host.CPUs), Server: s.Plan.Target.Service != nil, Exact: s.price(),
	}
	if s.factor() > 1 {
		p.Projection = s.newMemoryModel(s.evidence()).outlooks()
	}
	// What a soak has shown may rule out all that was tried. Another soak and the confirmation test what is picked then.
	p.PickUntried = len(s.failedSoaks)+min(s.attempt, len(s.soaks)) > 0 && len(s.Plan.Knobs) == 0
	// A metric that the program prints may cover another span than the one that gotune measured.
	if len(s.Plan.Target.Metrics) == 0 && !p.Server && !s.base.killed && s.base.slowest > shortRun {
		p.Busy = min(s.base.centre(trial.CPU)/s.base.centre(trial.Time), p.CPUs)
	}
	if automatic && s.Plan.Target.Benchmark != nil {
		p.MinCycles = minCycles
	}
	return p
}

// searchBounds returns the bounds with some slack on errors. A model cannot be sure that a share stays at zero,
// and confirmation has the last word. Other relative ones stay so, which lets the search allow for drift.
func (s *session) searchBounds() (bounds []trial.Constraint) {
	for _, c := range s.constraints() {
		bound, applies := s.bound(c)
		switch {
		case !applies:
			continue
		case c.Metric == trial.Errors && !c.AtLeast:
			bound.Bound = errorNoise*bound.Bound + strayErrors
		case !c.PerRun():
			bound = c
		}
		bounds = append(bounds, bound)
	}
	return bounds
}

func (s *session) history() []search.Observation {
	var history []search.Observation
	for _, r := range slices.Concat(s.base.runs, withoutMishaps(s.Stage(record.Search))) {
		history = append(history, search.Observation{Settings: r.Settings, Result: r.Result, Node: r.Node})
	}
	for _, settings := range s.failedSoaks {
		history = append(history, search.Observation{Settings: settings, Result: trial.Result{Status: trial.Crashed}})
	}
	return append(history, s.rejections()...)
}

// search spends the runs that the baseline left.
func (s *session) search(ctx context.Context) error {
	if s.fleet != nil {
		return s.fleetSearch(ctx)
	}
	for s.SearchRuns() < s.Plan.Runs && !s.searchEnded() {
		s.Unfinished = false
		if !s.affords(record.Search, 1) {
			s.warnOfBudget()
			break
		}
		s.readProbe()
		problem, history := s.problem(), s.history()
		if s.Progress != nil || s.cuts() {
			s.leader = search.Leader(problem, history)
		}
		if !s.affords(record.Search, 2) {
			problem.Runs = len(history) + 1
		}
		next := s.owed(problem, history)
		if next == nil && s.maySettle() && search.Converged(problem, history) {
			s.Say(Message{Text: fmt.Sprintf("The search has settled after %d of its %d runs.", s.SearchRuns(), s.Plan.Runs)})
			s.Plan.Runs = s.SearchRuns()
			break
		}
		if next == nil {
			strategy, err := search.New(s.Plan.Search, problem)
			if err != nil {
				return err
			}
			if next = strategy.Next(history, nil); next == nil {
				s.warnOfExhaustion(problem)
				break
			}
		}
		fresh := !slices.ContainsFunc(history, func(o search.Observation) bool { return o.Settings.Key() == next.Key() })
		if fresh && s.Plan.Repeats > 1 && (s.Plan.Runs-s.SearchRuns() < s.Plan.Repeats || !s.affords(record.Search, s.Plan.Repeats)) {
			break // it would not get its repeats
		}
		r, err := s.run(ctx, record.Run{Stage: record.Search, Settings: next})
		if err != nil {
			return err
		}
		s.inspect(r)
	}
	return nil
}

// maySettle reports whether the search may end before its runs are used.
func (s *session) maySettle() bool {
	return s.Plan.Settles && s.Plan.Search == search.Bayes && s.Plan.Repeats <= 1
}

// warnOfUntriedWords names the gaps in a search. A number that was not run lies near some that were, but a word
// might be anything.
func (s *session) warnOfUntriedWords() {
	for _, k := range s.space() {
		untried := slices.DeleteFunc(slices.Clone(k.Values), func(value string) bool {
			return slices.ContainsFunc(s.Runs, func(r record.Run) bool { return r.Settings[k.Name] == value })
		})
		if k.Kind == space.Word && len(untried) > 0 {
			s.warn("untried "+k.Name, "The search never tried %d of the %d values of %s, such as %s, so a better one may be among them; raise --runs.",
				len(untried), len(k.Values), k.Name, shell.Quote(untried[0]))
		}
	}
}

func (s *session) warnOfBudget() {
	s.Unfinished = true
	s.warn("budget", "The budget ended the search after %d of its %d runs.", s.SearchRuns(), s.Plan.Runs)
}

func (s *session) warnOfExhaustion(problem search.Problem) {
	if !slices.ContainsFunc(s.space(), func(k space.Knob) bool { return len(k.Values) != 1 || !k.Same(k.Values[0], k.Baseline) }) {
		s.warn("exhausted", "There was nothing to try: each knob's only value is the baseline's. Give one of them more.")
		return
	}
	if idle := s.idleKnobs(); len(idle) == len(s.space()) {
		s.warn("exhausted", "There was nothing to try, since GOGC makes no difference to the program.")
		return
	}
	s.warn("exhausted", "The search ended after %d runs: every other setting has failed, or is predicted to take too much memory%s%s.",
		s.SearchRuns(), map[bool]string{true: " on a larger input"}[problem.Projection != nil], map[bool]string{true: " or to leave a round with too few collections"}[problem.MinCycles > 0])
}

// searchEnded reports whether an earlier sitting went on to confirmation with the runs that the plan has now.
// Searching on would throw away its pairs.
func (s *session) searchEnded() bool {
	confirmation := s.Attempts()
	return len(confirmation) > 0 && confirmation[0].Allowed >= s.Plan.Runs
}

// owed returns settings that the plan asks for whatever the strategy thinks: the repeats of the last one, the probes,
// and then those to start from, as far as they are predicted to be safe.
func (s *session) owed(p search.Problem, history []search.Observation) space.Settings {
	runs := map[string]int{}
	for _, o := range history {
		runs[o.Settings.Key()]++
	}
	if last := history[len(history)-1]; last.Result.Status == trial.OK && runs[last.Settings.Key()] < s.Plan.Repeats {
		return last.Settings
	}
	for _, probe := range s.probes() {
		if runs[probe.Key()] == 0 {
			return probe
		}
	}
	for _, start := range s.Plan.Start {
		if settings := search.Admit(p, history, start); settings != nil && runs[settings.Key()] == 0 {
			return settings
		}
	}
	return nil
}

// explainPick names the constraint that stood in the way, if the baseline was picked over a setting that did far
// better. A noisy percentile is often all that it was.
func (s *session) explainPick(candidate space.Settings) {
	const farBetter = 0.15
	goal := s.Plan.Objective
	base := s.base.centre(goal.Metric)
	if len(candidate) > 0 || s.base.broken != "" || base <= 0 {
		return
	}
	best, text := farBetter, ""
	for _, r := range s.Stage(record.Search) {
		changes := s.space().Changes(r.Settings)
		runs := s.Tried(changes)
		values := record.Values(runs, goal.Metric)
		ratio := stats.GeoMean(values) / base
		gain := gainOf(&stats.Interval{Estimate: ratio}, goal.Maximize).Estimate
		if reason := s.breach(runs, s.bounds()); len(values) > 0 && gain > best && reason != "" && s.hardBreach(runs, s.bounds()) == "" {
			best, text = gain, fmt.Sprintf("%s changed %s by %+.0f%% in the search, but %s", shell.Line(changes.Entries(), nil), goal.Metric, 100*(ratio-1), reason)
		}
	}
	if text != "" {
		s.warn("held back", "%s. If that is noise, longer or more runs would tell; if you can live with it, loosen the bound with --require.", text)
	}
}

// pick fills in the candidate.
func (s *session) pick(outcome *record.Outcome) {
	choice := search.Pick(s.problem(), s.history())
	finite := func(f *record.Forecast) *record.Forecast {
		if f == nil || max(f.RSS, f.Grown) >= endless { // a heap with no goal is nothing to offer
			return nil
		}
		return f
	}
	outcome.Expected, outcome.MoreMemory, outcome.NextStep, s.leader = choice.Best, finite(choice.MoreMemory), finite(choice.NextStep), choice.Best
	outcome.Candidate, outcome.Constraints = space.Settings{}, s.constraints()
	if choice.Best != nil {
		outcome.Candidate = choice.Best.Settings
	}
	s.explainPick(outcome.Candidate)
	if choice.Best == nil {
		s.explainOutgrown()
	}
	failed := 0
	searched := s.Stage(record.Search)
	for _, r := range withoutMishaps(searched) {
		if r.Result.Status.Failed() {
			failed++
		}
	}
	if failed > 0 {
		s.warn("failed", "%d of the search's %d trials failed, and their settings were ruled out.", failed, len(searched))
	}
}
