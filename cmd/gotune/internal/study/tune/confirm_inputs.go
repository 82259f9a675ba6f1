package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// A candidate for several inputs has two kinds of test to pass, on the same fresh pairs:
//
//	the mean     its geometric mean is a gain. The inputs share the plan's pairs for this, so it costs one confirmation.
//	each input   a loss of [record.Tolerance] is ruled out. Only an input that is still in doubt goes on to more pairs.
//
// It must pass them all, so no test needs a correction for the others (Berger, "Multiparameter Hypothesis Testing and
// Acceptance Sampling", 1982). A setting that gains nothing on the mean, or loses the tolerance on any one input, is
// recommended at most 2.5% of the time.

// firstRounds is the fewest pairs on each input at which a test may stop. Two inputs then have more than one would.
const firstRounds = 4

// The test of an input spends its error evenly, since most inputs are far from the tolerance and should be done early.
var meanSpending, inputSpending = stats.Spending{First: firstRounds, Power: 2}, stats.Spending{First: firstRounds, Power: 1}

// fewPairs lowers the level of an input's looks. They are planned for independent pairs of a known noise. With as few as
// four pairs to estimate it from, on a machine that drifts, a loss at the tolerance would pass about 1 time in 28.
const fewPairs = 0.5

// A jointConfirmation judges one candidate on several inputs. Its planned pairs and its looks count those of one input.
type jointConfirmation struct {
	*confirmation
	parts []*part
	// meanRounds is the most pairs on each input for the test of the mean, and meanLooks are that test's looks.
	meanRounds int
	meanLooks  []stats.Look
	// judged counts the looks that have been taken. meanLevel is set once the mean needs no more of them.
	judged    int
	meanLevel float64
}

// A part is the confirmation on one input, and what it showed at its last look.
type part struct {
	*confirmation
	record.InputOutcome
	compared stats.Comparison
	limits   compliance
	// killed says that the baseline plainly fails on this input, and settled that it needs no more pairs.
	killed, settled bool
}

func newJointConfirmation(s *searcher, whole *confirmation) *jointConfirmation {
	c := &jointConfirmation{confirmation: whole}
	for _, in := range s.inputs {
		one := *whole
		one.attempt, one.evidence = attempt{in, whole.number}, s.on(in).evidence()
		c.parts = append(c.parts, &part{confirmation: &one, InputOutcome: record.InputOutcome{Broken: in.base.broken}})
	}
	if c.planned > 0 {
		c.looks = inputSpending.Looks(c.planned, c.planned)
		share := min(ceilDiv(c.Plan.Confirm, len(c.parts)), c.planned)
		c.meanRounds = c.looks[slices.IndexFunc(c.looks, func(l stats.Look) bool { return l.Pairs >= share })].Pairs
		c.meanLooks = meanSpending.Looks(c.meanRounds, c.meanRounds)
	}
	return c
}

// open returns the inputs that get more pairs: all of them until the mean is settled.
func (c *jointConfirmation) open() []*part {
	return slices.DeleteFunc(slices.Clone(c.parts), func(p *part) bool { return p.settled && c.meanLevel > 0 })
}

// asked counts the runs of the input's pairs, ended or not.
func (p *part) asked() int {
	inFlight := record.OnInput(p.whole.InFlight(record.Confirm), p.input)
	return len(p.runs()) + len(slices.DeleteFunc(inFlight, func(r record.Run) bool { return r.Attempt != p.number }))
}

func (p *part) pairsEnded() int { return len(p.runs()) / p.runsPerPair() }

// runsLeft returns the runs up to the end of the mean's test, or after it those that the inputs in doubt may take.
func (c *jointConfirmation) runsLeft() (runs int) {
	most := c.planned
	if c.meanLevel == 0 {
		most = c.meanRounds
	}
	for _, p := range c.open() {
		runs += max(most*p.runsPerPair()-len(p.runs()), 0)
	}
	return max(runs, 1)
}

// schedulePairs takes each look that the runs on record have reached, and queues the pairs up to the next.
func (c *jointConfirmation) schedulePairs() (done bool) {
	if c.planned == 0 {
		return true
	}
	done = c.rejectsAny(func(p *part) []record.Run { return p.runs() })
	for !done {
		rounds := slices.MinFunc(c.open(), func(a, b *part) int { return a.pairsEnded() - b.pairsEnded() }).pairsEnded()
		c.endIfUnaffordable(rounds)
		if goal := c.looks[c.judged].Pairs; rounds < goal {
			c.Cancel(c.isForLaterAttempt) // this one turns out not to be over
			c.launchPairs(goal)
			return false
		}
		done = c.judge()
	}
	c.Cancel(func(b record.Batch) bool { return !c.isForLaterAttempt(b) })
	return true
}

// rejectsAny ends confirmation if one run on any input has been enough to rule the candidate out.
func (c *jointConfirmation) rejectsAny(runs func(*part) []record.Run) bool {
	for _, p := range c.parts {
		if reason := p.fault(runs(p)); reason != "" {
			c.reject(c.outcome, reason+p.where())
			return true
		}
	}
	return false
}

// endIfUnaffordable makes this the last look, if the open inputs have had so many pairs and the budget allows no more.
func (c *jointConfirmation) endIfUnaffordable(rounds int) {
	var need time.Duration
	for _, p := range c.open() {
		if p.asked() != rounds*p.runsPerPair() {
			return
		}
		need += budget{p.subject}.batchTime(p.runsPerPair())
	}
	// The error of a look that has been taken is spent. One more pair then leads to a look with the rest.
	isNew := c.judged == 0 || rounds > c.looks[c.judged-1].Pairs
	if c.Plan.Budget > 0 && need > c.BudgetLeft() && rounds > 0 && rounds < c.planned && isNew {
		c.warn("budget pairs", "The budget ended confirmation after %d of the %d pairs that an input may have.", rounds, c.planned)
		c.looks, c.meanLooks = inputSpending.Looks(c.planned, rounds), meanSpending.Looks(c.meanRounds, min(rounds, c.meanRounds))
	}
}

// launchPairs gives the open inputs pairs in turn, until each has been asked for goal.
func (c *jointConfirmation) launchPairs(goal int) {
	var queued [][]record.Run
	for index := range goal {
		for _, p := range c.open() {
			// Where the fleet takes one run at a time, the first of a pair may have been made.
			if made := p.asked() - index*p.runsPerPair(); made < p.runsPerPair() {
				queued = append(queued, p.pair(index)[max(made, 0):])
			}
		}
	}
	for len(queued) > 0 && c.Room() > 0 {
		n := min(c.Share(len(queued)), c.budget.pairsPerBatch())
		c.queue.launch(slices.Concat(queued[:n]...)...)
		queued = queued[n:]
	}
}

// judge takes the next look, and reports whether that gave the final verdict. It leaves the outcome alone if not.
func (c *jointConfirmation) judge() (final bool) {
	at := look{c.looks[c.judged], c.planned, c.judged == len(c.looks)-1}
	for _, p := range c.open() {
		p.take(at)
	}
	meanAt := look{Look: stats.Look{Level: c.meanLevel}, last: true}
	if c.meanLevel == 0 {
		meanAt = look{c.meanLooks[c.judged], c.meanRounds, c.judged == len(c.meanLooks)-1}
	}
	c.judged++
	verdict := *c.outcome
	if !c.weigh(&verdict, meanAt, at.last) && !at.last {
		return false
	}
	for _, p := range c.parts {
		if verdict.Verdict.Recommends() {
			p.warnOfDoubts(p.limits)
		}
		if all, _ := record.Sides(p.runs()); len(all) > len(record.Values(all, c.Plan.Objective.Metric)) && !p.killed {
			p.warn("lost pairs", "Some confirmation pairs are left out, since the baseline failed or a sample was invalid.")
		}
	}
	*c.outcome = verdict
	return true
}

// take has the input go by its pairs up to a look.
func (p *part) take(at look) {
	runs := slices.DeleteFunc(p.runs(), func(r record.Run) bool { return r.Pair > at.Pairs })
	baseline, candidate := record.Pairs(runs)
	allBaseline, allCandidate := record.Sides(runs)
	p.compared, p.Level = p.compare(runs), fewPairs*at.Level
	p.limits = p.weighConstraints(baseline, candidate, allCandidate, at.Level)
	failure := p.baselineFailure(allBaseline)
	if p.killed = failure != ""; p.killed || len(baseline) > 0 {
		p.Broken = cmp.Or(failure, p.limits.baselineBreach)
	}
	p.rate(p.compared.RatioWithoutPenalty)
	p.settled = p.limits.candidateBreach == "" && len(p.limits.doubtful) == 0 && (!p.killed || at.Pairs >= rescuePairs)
}

// rate sets the input's ratio and effect from its interval at any level.
func (p *part) rate(interval func(level float64) stats.Interval) {
	p.Effect = record.Unproved
	if p.compared.Pairs() < 2 {
		return
	}
	// A false loss on any input would cost the user the whole gain, so the inputs share the error rate of that.
	ratio, wider := interval(p.Level), interval(p.Level/float64(len(p.whole.inputs)))
	p.Ratio = &ratio
	switch gain := gainOf(&ratio, p.Plan.Objective.Maximize); {
	case gainOf(&wider, p.Plan.Objective.Maximize).High < 0 && gain.Estimate < -search.Tie:
		p.Effect = record.Worse
	case gain.Low > 0 && gain.Estimate >= search.Tie:
		p.Effect = record.Better
	case gain.Low > -record.Tolerance && gain.Estimate > -smallGain:
		p.Effect = record.NoWorse
	}
}

// mean returns the geometric mean of the inputs' ratios, or nil if one has none.
func (c *jointConfirmation) mean(interval func(*part) stats.Interval, level float64) *stats.Interval {
	var parts []stats.Part
	for _, p := range c.parts {
		if p.compared.Pairs() < 2 {
			return nil
		}
		parts = append(parts, stats.Part{Ratio: interval(p), Pairs: p.compared.Pairs()})
	}
	mean := stats.Overall(parts, level)
	return &mean
}

// find returns the first input that matches, or nil.
func (c *jointConfirmation) find(match func(*part) bool) *part {
	if i := slices.IndexFunc(c.parts, match); i >= 0 {
		return c.parts[i]
	}
	return nil
}

// note puts the inputs' figures and their mean into o, and returns the mean's gain.
func (c *jointConfirmation) note(o *record.Outcome, interval func(*part) stats.Interval, level float64) stats.Interval {
	o.Inputs, o.Broken, o.Absolute = nil, "", c.AbsoluteChange()
	for _, p := range c.parts {
		if o.Inputs = append(o.Inputs, p.InputOutcome); o.Broken == "" && p.Broken != "" {
			o.Broken = p.Broken + p.where()
		}
	}
	o.Ratio, o.Level = c.mean(interval, level), level
	return gainOf(o.Ratio, c.Plan.Objective.Maximize)
}

// weigh sets the verdict that would stand if no more runs came, and reports whether more are of no use. at is the look
// of the mean's test, and last says that no input can have more pairs.
func (c *jointConfirmation) weigh(o *record.Outcome, at look, last bool) (settled bool) {
	gain := c.note(o, func(p *part) stats.Interval { return p.compared.RatioWithoutPenalty(at.Level) }, at.Level)
	if p := c.find(func(p *part) bool { return p.limits.clearlyBroken || last && p.limits.candidateBreach != "" }); p != nil {
		c.reject(o, p.limits.candidateBreach+p.where())
		return true
	}
	unsettled := func(p *part) bool { return !p.settled }
	if c.find(func(p *part) bool { return p.killed || p.limits.rescues }) != nil {
		// As with one input, a rescue may cost something. Only the bounds are left to test.
		o.Verdict, c.meanLevel = record.Rescued, at.Level
		return c.find(unsettled) == nil
	}
	if p := c.find(func(p *part) bool { return p.Effect == record.Worse }); p != nil && o.Broken == "" {
		c.reject(o, p.describeLoss())
		return true
	}
	for _, p := range c.parts {
		p.settled = p.settled && p.isCleared()
	}

	switch {
	case gain.Low > 0 && gain.Estimate >= search.Tie:
		if at.last || gain.Low >= clearWin*gain.Estimate {
			c.meanLevel = at.Level
		}
		if o.Verdict = record.Improved; c.find(func(p *part) bool { return !p.isCleared() }) != nil {
			o.Verdict, o.PairsNeeded = record.Inconclusive, c.pairsForInputs()
		}
		return c.meanLevel > 0 && c.find(unsettled) == nil
	case o.Broken == "" && (gain.High < smallGain || gain.Estimate <= 0 && gain.High < largeGain):
		o.Verdict = record.NoGain
		return true
	case o.Broken == "" && gain.Estimate < search.Tie && gain.High < largeGain:
		o.Verdict = record.NoGain
	default:
		o.Verdict, o.PairsNeeded = record.Inconclusive, c.pairsForMean(gain)
	}
	return at.last
}

// isCleared reports whether the candidate is shown to be no worse on the input.
func (p *part) isCleared() bool { return p.Effect == record.Better || p.Effect == record.NoWorse }

// describeLoss says, as a phrase that follows "it", how the candidate makes the input worse.
func (p *part) describeLoss() string {
	change := func(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
	return fmt.Sprintf("makes %s worse%s, by %s (95%% interval %s to %s)",
		p.Plan.Objective.Metric, p.where(), change(p.Ratio.Estimate), change(p.Ratio.Low), change(p.Ratio.High))
}

// pairsForMean returns the pairs that a new confirmation would need to show the gain.
func (c *jointConfirmation) pairsForMean(gain stats.Interval) int {
	variance := 0.0
	for _, p := range c.parts {
		if p.compared.Pairs() >= 2 {
			variance += math.Pow(p.compared.Deviation(), 2) / float64(len(c.parts))
		}
	}
	if gain.Estimate < search.Tie {
		gain.Estimate = usualGain
	}
	return c.morePairs(stats.PairsFor(math.Sqrt(variance), gain.Estimate, stats.Alpha))
}

// pairsForInputs returns the pairs that a new confirmation would need to clear the inputs in doubt, if they lose nothing.
func (c *jointConfirmation) pairsForInputs() (pairs int) {
	for _, p := range c.parts {
		if !p.isCleared() && p.compared.Pairs() >= 2 {
			pairs = max(pairs, stats.PairsFor(p.compared.Deviation(), record.Tolerance, stats.Alpha/2))
		}
	}
	return c.morePairs(pairs)
}

// morePairs returns at least so many pairs, and well above those that this confirmation was allowed.
func (c *jointConfirmation) morePairs(pairs int) int {
	return min(max(pairs, c.planned+(c.planned+3)/4*2, firstRounds*len(c.parts)), study.MaxRuns)
}

// scheduleSingles is [confirmation.scheduleSingles] for every input. A win must outlast the stalls that only the
// candidate has had: on the mean, and on each input.
func (c *jointConfirmation) scheduleSingles() (done bool) {
	o := c.outcome
	if o.Ratio == nil || o.Rejected != "" ||
		c.rejectsAny(func(p *part) []record.Run { return slices.Concat(p.runs(), slices.DeleteFunc(p.singles(), isInvalid)) }) {
		return true
	}
	isCharged := func(p *part) bool { return p.compared.Penalty > 1 && !stallAlike(p.compared) }
	charged := func(p *part, level float64) stats.Interval {
		if isCharged(p) {
			return p.withStalls(p.compared, level)
		}
		return p.compared.RatioWithoutPenalty(level)
	}
	for _, p := range c.parts {
		p.compared = p.compare(p.runs())
		p.rate(func(level float64) stats.Interval { return charged(p, level) })
	}
	verdict := *o
	gain := c.note(&verdict, func(p *part) stats.Interval { return charged(p, o.Level) }, o.Level)
	wins := gain.Low > 0 && gain.Estimate >= search.Tie
	for _, p := range c.parts {
		doubted := isCharged(p) && (!wins || !p.isCleared())
		if next, wanted := p.nextSingle(o, p.compared, doubted); wanted > 0 && c.budget.affords(record.Confirm, 1) {
			c.queue.launchAlone(next, c.number, wanted)
			return false
		}
	}

	*o = verdict
	for _, p := range c.parts {
		if p.compared.Penalty > 1 {
			p.warnOfStalls(p.compared)
		}
	}
	switch worse := c.find(func(p *part) bool { return p.Effect == record.Worse }); {
	case o.Verdict != record.Improved:
	case worse != nil:
		c.reject(o, worse.describeLoss())
	case gain.High < smallGain && !wins:
		o.Verdict = record.NoGain
	case !wins || c.find(func(p *part) bool { return !p.isCleared() }) != nil:
		o.Verdict, o.PairsNeeded = record.Inconclusive, c.morePairs(stallRuns*c.planned)
	}
	return true
}
