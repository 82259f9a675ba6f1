package tune

import (
	"math/rand/v2"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// rescuePairs is how often a candidate must hold when the baseline plainly does not. There is no small difference
// to find then, only a chance of failing to rule out.
const rescuePairs = 10

// A confirmation judges one candidate on fresh runs, with tracing off. The search's own runs cannot do that: the
// candidate was picked for having done well in them.
type confirmation struct {
	attempt
	budget  budget
	queue   *queue
	outcome *record.Outcome
	// evidence holds the runs that the pick went by.
	evidence  []record.Run
	candidate space.Settings
	// planned is the most pairs, and looks are the numbers of pairs at which a verdict may be given.
	planned int
	looks   []stats.Look
	// goal is the number of pairs at the look that is being run toward.
	goal int
}

// newConfirmation starts the confirmation of outcome's candidate, or goes on with the one that is on record.
func newConfirmation(s *searcher, outcome *record.Outcome) *confirmation {
	c := &confirmation{attempt: s.attempt, budget: s.budget, queue: s.queue, outcome: outcome, evidence: s.evidence()}
	c.candidate, c.planned = outcome.Space.Baseline().With(outcome.Candidate), c.plannedPairs()
	if _, earlier := record.Sides(c.runs()); len(earlier) > 0 {
		c.candidate = earlier[0].Settings
		outcome.Candidate = outcome.Space.Changes(c.candidate)
	}
	if c.planned > 0 {
		c.looks = stats.Looks(c.planned, c.planned)
	}
	c.cancelOtherTests()
	return c
}

// cancelOtherTests drops the batches that an earlier process left, and that were meant for another test.
func (c *confirmation) cancelOtherTests() {
	c.Cancel(func(b record.Batch) bool {
		return !c.isForLaterAttempt(b) && slices.ContainsFunc(b.Runs, func(r record.Run) bool {
			otherCandidate := r.Candidate && r.Settings.Key() != c.candidate.Key()
			return r.Stage == record.Confirm && (r.Attempt != c.number || r.Planned != c.planned || otherCandidate)
		})
	})
}

func (c *confirmation) isForLaterAttempt(b record.Batch) bool { return b.Last().Attempt > c.number }

// plannedPairs fixes the most pairs before the first is run, as the test's error rate requires.
func (c *confirmation) plannedPairs() int {
	if runs := c.runs(); len(runs) > 0 {
		return runs[0].Planned
	}
	pairs := c.pairsLeft()
	round := 0 // the runs in one pair on each input
	for _, in := range c.inputs {
		if round += in.runsPerPair(); in.hardBreach(in.base.runs, in.bounds()) != "" || overloaded(in.base.runs) != "" {
			pairs = min(pairs, rescuePairs)
		}
	}
	if pace := c.budget.pace(); c.Plan.Budget > 0 && pace > 0 {
		pairs = min(pairs, max(int(c.BudgetLeft()/pace)/round, 0))
	}
	if pairs == 0 && c.Plan.Confirm > 0 {
		c.warn("budget pairs", "The budget left no time to confirm the candidate.")
	}
	return pairs
}

// schedulePairs queues the pairs up to the next look, and reports whether the verdict is in.
//
// Both runs of a pair go to one machine, so that its speed cancels out. A verdict is given only when no pair is
// under way, because those that end first are no fair sample.
func (c *confirmation) schedulePairs() (done bool) {
	if c.planned == 0 {
		return true
	}
	runs := c.runs()
	if c.rejects(runs) {
		c.Cancel(func(b record.Batch) bool { return !c.isForLaterAttempt(b) })
		return true
	}
	inFlight := len(slices.DeleteFunc(c.InFlight(record.Confirm), func(r record.Run) bool { return r.Attempt != c.number }))
	asked, half := (len(runs)+inFlight)/c.runsPerPair(), (len(runs)+inFlight)%c.runsPerPair()
	switch {
	case half > 0: // the fleet takes one run at a time
		c.queue.launch(c.pair(asked)[half:]...)
		return false
	case inFlight == 0:
		if c.look(runs, asked) {
			return true
		}
		c.goal = c.nextGoal(asked)
	case c.goal == 0: // an earlier process asked for them
		c.goal = c.looks[slices.IndexFunc(c.looks, func(l stats.Look) bool { return l.Pairs >= asked })].Pairs
	}
	c.Cancel(c.isForLaterAttempt) // this one turns out not to be over
	c.launchPairs(asked)
	return false
}

// look judges the runs if a look is planned after so many pairs, and reports whether that gave the final verdict.
// If the budget allows no more pairs, this look is the last.
func (c *confirmation) look(runs []record.Run, pairs int) (final bool) {
	if pairs > 0 && pairs < c.planned && !c.budget.affordsBatch(record.Confirm, c.runsPerPair()) {
		c.warn("budget pairs", "The budget ended confirmation after %d of its %d pairs.", pairs, c.planned)
		c.looks = stats.Looks(c.planned, pairs)
	}
	i := slices.IndexFunc(c.looks, func(l stats.Look) bool { return l.Pairs == pairs })
	return i >= 0 && c.judge(runs, look{c.looks[i], c.planned, i == len(c.looks)-1})
}

// nextGoal returns the pairs at the next look. If the fleet has room for the pairs of several looks at once, it is
// the last of those. Skipping a look can only lower the error rate.
func (c *confirmation) nextGoal(pairs int) (goal int) {
	room := c.Fleet.Parallel * c.budget.pairsPerBatch()
	for _, l := range c.looks {
		if l.Pairs > pairs && (goal == 0 || l.Pairs-pairs <= room) {
			goal = l.Pairs
		}
	}
	return goal
}

// launchPairs spreads the pairs that are missing for the goal over the room that the fleet has.
func (c *confirmation) launchPairs(asked int) {
	affords := func(pairs int) bool { return c.budget.affordsBatch(record.Confirm, pairs*c.runsPerPair()) }
	for asked < c.goal && c.Room() > 0 && (len(c.Pending) == 0 || affords(1)) {
		n := min(c.Share(c.goal-asked), c.budget.pairsPerBatch())
		for n > 1 && !affords(n) {
			n--
		}
		var runs []record.Run
		for range n {
			runs = append(runs, c.pair(asked)...)
			asked++
		}
		c.queue.launch(runs...)
	}
}

// pair returns the runs of the pair with that index. Their order is drawn from the seed, and each two pairs hold both
// orders, so that neither side gains from going first.
func (c *confirmation) pair(index int) []record.Run {
	const stream = 1 << 62 // apart from the search's random numbers
	baseline := c.baselineRun(record.Confirm)
	baseline.Pair, baseline.Planned, baseline.Allowed, baseline.Attempt = index+1, c.planned, c.RunLimit(), c.number
	candidate := baseline
	candidate.Settings, candidate.Candidate = c.candidate, true
	switch {
	case c.base.killed:
		return []record.Run{candidate}
	case rand.New(rand.NewPCG(c.Plan.Seed, stream+uint64(c.input)<<32+uint64(index/2))).IntN(2) == index%2:
		return []record.Run{candidate, baseline}
	}
	return []record.Run{baseline, candidate}
}
