package tune

import (
	"context"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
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
		if s.rejects(slices.Concat(runs, slices.DeleteFunc(s.singles(), isInvalid)), o) {
			return nil
		}
		c := s.compare(runs)
		ratio := c.Ratio(o.Level)
		gain := gainOf(&ratio, s.Plan.Objective.Maximize)
		// Stalls that chance can well explain need only leave the mean a gain. Any others must leave it a proved one.
		alike := c.BaselineStallsToo() && c.PValue >= alikeStalls
		doubted := o.Verdict == record.Improved && (gain.Estimate < search.Tie || gain.Low <= 0 && !alike)
		if next, wanted := s.nextSingle(o, c, doubted); wanted > 0 && s.affords(record.Confirm, 1) {
			if err := s.runAlone(ctx, next, wanted); err != nil {
				o.Verdict, o.Ratio = record.Unconfirmed, nil
				return err
			}
			continue
		}
		if c.Penalty == 1 {
			return nil
		}
		counted := "That may well be chance, so the change is that of the other runs."
		if !alike {
			o.Ratio, counted = &ratio, "The change is that of the mean, which counts them."
		}
		s.warn("stalls", "The candidate stalled in %d of its %d runs, at up to %.1f times its usual cost, and the baseline in %d of %d. %s",
			len(c.Candidate.Factors), c.Candidate.Runs, slices.Max(c.Candidate.Factors), len(c.Baseline.Factors), c.Baseline.Runs, counted)
		switch {
		case !doubted || alike:
		case gain.High < smallGain:
			o.Verdict = record.NoGain
		default:
			o.Verdict, o.PairsNeeded = record.Inconclusive, min(stallRuns*runs[0].Planned, MaxRuns)
		}
		return nil
	}
}

const (
	// stallRuns is how many times the planned pairs it takes to tell whether a side stalls. Ninety runs meet a stall that
	// comes once in 25 nearly every time.
	stallRuns = 3
	// alikeStalls is the least chance at which the candidate's stalls are put down to chance. Higher would lose more
	// gains of programs that stall under any setting.
	alikeStalls = 0.05
)

// nextSingle returns the single run that a win calls for, and at most how many like it.
//
// A knob of the user's may well buy its speed with a rare stall, as a larger buffer does with its flush. Such a
// candidate must have as many runs as there are planned pairs, which a clear win does not give it. If stalls then put
// its win in doubt, both sides run on. With Go's knobs alone there is less ground for suspicion, and only the runs that
// the pairs have left are used.
func (s *session) nextSingle(o *record.Outcome, c stats.Comparison, doubted bool) (next record.Run, wanted int) {
	if o.Verdict != record.Improved || c.Candidate.Runs == 0 || c.StallsMore() && doubted {
		return next, 0
	}
	pairs, baseline := s.Confirmation(), o.Space.Baseline()
	candidate, planned := baseline.With(o.Candidate), pairs[0].Planned
	ownKnob := ownKnobs(candidate) != ownKnobs(baseline) && s.Plan.Target.Service == nil // a service has had its soak
	left := s.runsPerPair()*planned - len(pairs) - len(s.singles())
	if ownKnob {
		left = 2*stallRuns*planned - len(s.singles())
	}
	next = record.Run{Stage: record.Single, Settings: candidate, Candidate: true, Planned: planned}
	switch {
	case doubted && (!c.BaselineStallsToo() || c.Baseline.Runs <= c.Candidate.Runs):
		next.Settings, next.Candidate = baseline, false
		wanted = stallRuns*planned - c.Baseline.Runs
	case doubted:
		wanted = stallRuns*planned - c.Candidate.Runs
	case ownKnob:
		wanted = planned - c.Candidate.Runs
	}
	return next, min(wanted, left)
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
