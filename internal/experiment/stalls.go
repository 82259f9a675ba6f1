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

// weighStalls charges a confirmed candidate for the stalls that only it has had. If they cost it its win, the runs that
// the confirmation has left go to the baseline, which may yet show that it stalls alike.
func (s *session) weighStalls(ctx context.Context, o *record.Outcome) error {
	runs := s.Confirmation()
	if o.Ratio == nil || len(runs) == 0 {
		return nil
	}
	for {
		c := s.compare(runs)
		if c.Charge == 1 {
			return nil
		}
		ratio := c.Ratio(o.Level)
		gain := gainOf(&ratio, s.Plan.Objective.Maximize)
		lost := o.Verdict == record.Improved && (gain.Low <= 0 || gain.Estimate < search.Tie)
		if left := s.runsPerPair()*runs[0].Planned - len(runs) - len(s.stallChecks()); lost && left > 0 && s.affords(record.Confirm, 1) {
			if err := s.runAlone(ctx, record.Run{Stage: record.Recheck, Settings: o.Space.Baseline(), Planned: runs[0].Planned}, left); err != nil {
				o.Verdict, o.Ratio = record.Unconfirmed, nil
				return err
			}
			continue
		}
		o.Ratio = &ratio
		s.warn("stalls", "The candidate stalled in %d of its %d runs, at up to %.1f times its usual cost, and the baseline in %d of %d. The verdict is on the mean, which counts them.",
			len(c.Candidate.Factors), c.Candidate.Runs, slices.Max(c.Candidate.Factors), len(c.Baseline.Factors), c.Baseline.Runs)
		if lost {
			// So rare an event needs many more runs to be weighed.
			const moreForStalls = 3
			o.Verdict, o.PairsNeeded = record.Inconclusive, min(moreForStalls*runs[0].Planned, MaxRuns)
		}
		return nil
	}
}

// stallChecks returns the runs of the baseline alone that have followed the present confirmation.
func (s *session) stallChecks() []record.Run {
	runs := s.Confirmation()
	return slices.DeleteFunc(slices.Clone(s.Runs[runs[len(runs)-1].Index:]), func(r record.Run) bool { return r.Stage != record.Recheck })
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
