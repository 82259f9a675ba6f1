package tune

import (
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// pick fills in the candidate.
func (s *searcher) pick(outcome *record.Outcome) {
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
	s.explainUneven(choice.Uneven)
	for _, in := range s.inputs {
		s.on(in).explainPick(outcome.Candidate)
		if choice.Best == nil {
			s.on(in).explainOutgrown()
		}
	}
	failed := 0
	searched := s.Stage(record.Search)
	for _, r := range withoutChanceInvalids(searched) {
		if r.Result.Status.Failed() {
			failed++
		}
	}
	if failed > 0 {
		s.warn("failed", "%d of the search's %d trials failed, and their settings were ruled out.", failed, len(searched))
	}
}

// explainPick names the constraint that stood in the way, if the baseline was picked over a setting that did far
// better. A noisy percentile is often all that it was.
func (s *searcher) explainPick(candidate space.Settings) {
	const farBetter = 0.15
	goal := s.Plan.Objective
	base := s.base.geoMean(goal.Metric)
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
			best, text = gain, fmt.Sprintf("%s changed %s by %+.0f%% in the search, but %s", changes.Line(), goal.Metric, 100*(ratio-1), reason)
		}
	}
	if text != "" {
		s.warn("held back", "%s. If that is noise, longer or more runs would tell; if you can live with it, loosen the bound with --require.", text)
	}
}

// explainOutgrown names a setting that held in its runs, if nothing was picked because of the larger input.
func (s *searcher) explainOutgrown() {
	for _, g := range record.Groups(s.Stage(record.Search)) {
		if g.Failed() > 0 || s.breach(g.Runs, s.bounds()) != "" {
			continue
		}
		if reason := s.outgrown(g.Settings, s.evidence(), 0); reason != "" {
			s.warn("outgrown", "%s held in the search, but %s. If this input is the largest there will be, tune with --growth 1.",
				s.space().Changes(g.Settings).Line(), reason)
			return
		}
	}
}
