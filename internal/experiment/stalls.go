package experiment

import (
	"context"
	"slices"

	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/search"
	"github.com/gotune/gotune/internal/stats"
)

// compare returns the objective of a confirmation's runs. The stalls in all other runs of either side count too: the
// search picks a setting in spite of one, and a short confirmation will most likely meet none.
func (s *session) compare(runs []record.Run) stats.Comparison {
	baseline, candidate := record.Pairs(runs)
	var others [2][]record.Run
	for i, side := range [][]record.Run{baseline, candidate} {
		for _, r := range s.Runs {
			isPaired := slices.ContainsFunc(side, func(paired record.Run) bool { return paired.Index == r.Index })
			// The very first run may be slow for its cold caches.
			if len(side) > 0 && r.Settings.Key() == side[0].Settings.Key() && !isPaired && r.Index > 0 && r.Stage != record.Warmup && r.Stage != record.Soak {
				others[i] = append(others[i], r)
			}
		}
	}
	values := func(runs []record.Run) []float64 { return record.Values(runs, s.Plan.Objective.Metric) }
	return stats.Compare(values(baseline), values(candidate), values(others[0]), values(others[1]), s.Plan.Objective.Maximize)
}

// weighStalls charges a confirmed candidate for the stalls that only it has had, with single runs of either side where
// the pairs have been too few to tell.
func (s *session) weighStalls(ctx context.Context, o *record.Outcome) error {
	runs := s.Confirmation()
	if o.Ratio == nil || len(runs) == 0 {
		return nil
	}
	for {
		if s.rejects(slices.Concat(runs, s.singles()), o) {
			return nil
		}
		c := s.compare(runs)
		ratio := c.Ratio(o.Level)
		gain := gainOf(&ratio, s.Plan.Objective.Maximize)
		lost := o.Verdict == record.Improved && (gain.Low <= 0 || gain.Estimate < search.Tie)
		if next, wanted := s.nextSingle(o, c, lost); wanted > 0 && s.affords(record.Confirm, 1) {
			if err := s.runAlone(ctx, next, wanted); err != nil {
				o.Verdict, o.Ratio = record.Unconfirmed, nil
				return err
			}
			continue
		}
		if c.Charge > 1 {
			o.Ratio = &ratio
			s.warn("stalls", "The candidate stalled in %d of its %d runs, at up to %.1f times its usual cost, and the baseline in %d of %d. The verdict is on the mean, which counts them.",
				len(c.Candidate.Factors), c.Candidate.Runs, slices.Max(c.Candidate.Factors), len(c.Baseline.Factors), c.Baseline.Runs)
		}
		if lost {
			o.Verdict, o.PairsNeeded = record.Inconclusive, min(stallRuns*runs[0].Planned, MaxRuns)
		}
		return nil
	}
}

// stallRuns is how many times the planned pairs it takes to tell whether a side stalls. Ninety runs meet a stall that
// comes once in 25 nearly every time.
const stallRuns = 3

// nextSingle returns the single run that a win calls for, and at most how many like it.
//
// A knob of the user's may well buy its speed with a rare stall, as a larger buffer does with its flush. Such a
// candidate must have as many runs as there are planned pairs, which a clear win does not give it. If its stalls
// then cost it the win, the baseline gets its chance to show that it stalls alike. With Go's knobs alone there is
// no such ground for doubt, and the baseline gets only the runs that the pairs have left.
func (s *session) nextSingle(o *record.Outcome, c stats.Comparison, lost bool) (next record.Run, wanted int) {
	pairs, baseline := s.Confirmation(), o.Space.Baseline()
	candidate, planned := baseline.With(o.Candidate), pairs[0].Planned
	ownKnob := ownKnobs(candidate) != ownKnobs(baseline) && s.Plan.Target.Service == nil // whose soak has looked
	next = record.Run{Stage: record.Single, Settings: baseline, Planned: planned}
	_, ofCandidate := record.Sides(s.singles())
	left := s.runsPerPair()*planned - len(pairs) - len(s.singles())
	switch {
	case o.Verdict != record.Improved || c.Candidate.Runs == 0:
		return next, 0
	case lost && ownKnob:
		return next, min(stallRuns*planned-c.Baseline.Runs, stallRuns*planned+len(ofCandidate)-len(s.singles()))
	case lost:
		return next, left
	case ownKnob:
		next.Settings, next.Candidate = candidate, true
		return next, min(planned-c.Candidate.Runs, planned-len(ofCandidate))
	}
	return next, 0
}

// singles returns the single runs that have followed the present confirmation.
func (s *session) singles() []record.Run {
	runs := s.Confirmation()
	return slices.DeleteFunc(slices.Clone(s.Runs[runs[len(runs)-1].Index:]), func(r record.Run) bool { return r.Stage != record.Single })
}

// runAlone makes a run that is no part of a pair. A fleet is given up to so many like it, since a pod takes long to start.
func (s *session) runAlone(ctx context.Context, r record.Run, most int) error {
	r.Attempt, r.Allowed = s.attempt, s.Plan.Runs
	if s.fleet == nil {
		_, err := s.run(ctx, r)
		return err
	}
	if len(s.fleet.Flying(r.Stage)) == 0 {
		s.launch(slices.Repeat([]record.Run{r}, min(most, mostPerBatch)))
	}
	_, err := s.land(ctx)
	return err
}
