package tune

import (
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// compare returns the objective of a confirmation's runs. The stalls in all other runs of either side count too: the
// search picks a setting in spite of one, and a short confirmation will most likely meet none.
func (c *confirmation) compare(runs []record.Run) stats.Comparison {
	baseline, candidate := record.Pairs(runs)
	var others [2][]record.Run
	for i, side := range [][]record.Run{baseline, candidate} {
		for _, r := range c.Runs {
			isPaired := slices.ContainsFunc(side, func(paired record.Run) bool { return paired.Index == r.Index })
			// The very first run may be slow for its cold caches.
			if len(side) > 0 && r.Settings.Key() == side[0].Settings.Key() && !isPaired && r.Index > c.Runs[0].Index && r.Stage != record.Warmup && r.Stage != record.Soak {
				others[i] = append(others[i], r)
			}
		}
	}
	values := func(runs []record.Run) []float64 { return record.Values(runs, c.Plan.Objective.Metric) }
	return stats.Compare(values(baseline), values(candidate), values(others[0]), values(others[1]), c.Plan.Objective.Maximize)
}

// scheduleSingles queues single runs of either side where the pairs have been too few to tell whether it stalls. When
// none is needed, it charges the candidate for the stalls that only it has had, and reports that it is done.
func (c *confirmation) scheduleSingles() (done bool) {
	runs, o := c.runs(), c.outcome
	if o.Ratio == nil || len(runs) == 0 || c.rejects(slices.Concat(runs, slices.DeleteFunc(c.singles(), isInvalid))) {
		return true
	}
	compared := c.compare(runs)
	ratio := c.withStalls(compared, o.Level)
	gain := gainOf(&ratio, c.Plan.Objective.Maximize)
	// Stalls that chance can well explain need only leave the mean a gain. Any others must leave it a proved one.
	alike := stallAlike(compared)
	doubted := o.Verdict == record.Improved && (gain.Estimate < search.Tie || gain.Low <= 0 && !alike)
	if next, wanted := c.nextSingle(o, compared, doubted); wanted > 0 && c.budget.affords(record.Confirm, 1) {
		c.queue.launchAlone(next, c.number, wanted)
		return false
	}
	if compared.Penalty == 1 {
		return true
	}
	if !alike {
		o.Ratio = &ratio
	}
	c.warnOfStalls(compared)
	switch {
	case !doubted || alike:
	case gain.High < smallGain:
		o.Verdict = record.NoGain
	default:
		o.Verdict, o.PairsNeeded = record.Inconclusive, min(stallRuns*runs[0].Planned, study.MaxRuns)
	}
	return true
}

// changesOwnKnob reports whether the candidate differs from a command's baseline in a knob of the user's. Such a knob may
// well buy its speed with a rare stall, as a larger buffer does with its flush. A service's soak looks for those.
func (c *confirmation) changesOwnKnob() bool {
	return ownKnobs(c.candidate) != ownKnobs(c.outcome.Space.Baseline()) && c.Plan.Target.Service == nil
}

// withStalls returns the ratio of the two sides' means, with the candidate's stalls counted.
func (c *confirmation) withStalls(compared stats.Comparison, level float64) stats.Interval {
	if c.changesOwnKnob() {
		return compared.CautiousRatio(level)
	}
	return compared.Ratio(level)
}

// stallAlike reports whether chance can well explain the candidate's stalls.
func stallAlike(compared stats.Comparison) bool {
	return compared.BaselineStallsToo() && compared.PValue >= alikeStalls
}

func (c *confirmation) warnOfStalls(compared stats.Comparison) {
	counted := "The change is that of the mean, which counts them."
	if stallAlike(compared) {
		counted = "That may well be chance, so the change is that of the other runs."
	} else if c.changesOwnKnob() && !compared.BaselineStallsToo() {
		counted += " Its interval allows for their being more frequent than these runs showed."
	}
	c.warn("stalls", "The candidate stalled in %d of its %d runs, at up to %.1f times its usual cost, and the baseline in %d of %d. %s",
		len(compared.Candidate.Factors), compared.Candidate.Runs, slices.Max(compared.Candidate.Factors), len(compared.Baseline.Factors), compared.Baseline.Runs, counted)
}

const (
	// stallRuns is how many times the planned pairs it takes to tell whether a side stalls. Ninety runs meet a stall that
	// comes once in 25 nearly every time.
	stallRuns = 3
	// stallWatch is the most time for the runs beyond the planned pairs, while no stall has been seen. It gives a program
	// of a second all of them. More would protect slower programs too, and make every win of theirs take longer.
	stallWatch = time.Minute
	// alikeStalls is the least chance at which the candidate's stalls are put down to chance. Higher would lose more
	// gains of programs that stall under any setting.
	alikeStalls = stats.Alpha / 2
)

// nextSingle returns the single run that a win calls for, and at most how many like it.
//
// A clear win takes too few pairs to meet a rare stall. So a candidate that changes a knob of the user's runs on alone. If
// stalls then put its win in doubt, both sides run on. With Go's knobs alone there is less ground for suspicion, and only
// the runs that the pairs have left are used.
func (c *confirmation) nextSingle(o *record.Outcome, compared stats.Comparison, doubted bool) (next record.Run, wanted int) {
	if o.Verdict != record.Improved || compared.Candidate.Runs == 0 || compared.StallsMore() && doubted {
		return next, 0
	}
	pairs, baseline := c.runs(), o.Space.Baseline()
	candidate, planned := baseline.With(o.Candidate), pairs[0].Planned
	ownKnob := c.changesOwnKnob()
	left := c.runsPerPair()*planned - len(pairs) - len(c.singles())
	if ownKnob {
		left = 2*stallRuns*planned - len(c.singles())
	}
	next = record.Run{Stage: record.Single, Input: c.input, Settings: candidate, Candidate: true, Planned: planned}
	switch {
	case doubted && (!compared.BaselineStallsToo() || compared.Baseline.Runs <= compared.Candidate.Runs):
		next.Settings, next.Candidate = baseline, false
		wanted = stallRuns*planned - compared.Baseline.Runs
	case doubted:
		wanted = stallRuns*planned - compared.Candidate.Runs
	case ownKnob:
		further := min((stallRuns-1)*planned, int(stallWatch/max(c.budget.pace(), 1)))
		wanted = ceilDiv(planned+further, len(c.whole.inputs)) - compared.Candidate.Runs
	}
	return next, min(wanted, left)
}
