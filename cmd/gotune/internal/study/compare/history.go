package compare

import (
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// slots is how many groups the pairs are dealt into where there is only one layout.
const slots = 32

// pairs are runs of both sides that succeeded: before[i] goes with after[i].
type pairs struct{ before, after record.CaseRuns }

func (p pairs) len() int { return len(p.before) }

func (p pairs) first(n int) pairs { return pairs{p.before[:n], p.after[:n]} }

func (p pairs) sides() [2]record.CaseRuns { return [2]record.CaseRuns{p.before, p.after} }

// of compares a metric. It has no differences unless every run has that.
func (p pairs) of(metric string) stats.Paired {
	before, after := p.before.Values(metric), p.after.Values(metric)
	if len(before) != p.len() || len(after) != p.len() {
		return stats.Paired{}
	}
	return stats.Pair(before, after)
}

// A history is what the runs of one case have shown.
type history struct {
	*record.Experiment
	index int
	runs  record.CaseRuns
	// pairing is the way of the counted pairs, which the verdict rests on.
	pairing               trial.Pairing
	plain, sharp, counted pairs
	// spent is the time that the runs of each pairing have taken, and made their number.
	spent map[trial.Pairing]time.Duration
	made  map[trial.Pairing]int
	// slowest is the longest run that succeeded.
	slowest time.Duration
	// failed lists the sides that do not run.
	failed []record.SideName
	// moreVoid says that the new side has had more void runs. Those may have been its slow ones.
	moreVoid bool
	// failsInSharp says that the new side alone has failed in sharper pairs, which may or may not be their doing.
	failsInSharp bool
	// standing returns what the last early look showed.
	standing func() standing
}

func newHistory(e *record.Experiment, index int) *history {
	h := &history{
		Experiment: e, index: index, runs: e.RunsOf(index),
		spent: map[trial.Pairing]time.Duration{}, made: map[trial.Pairing]int{},
	}
	h.pairing = h.runs.Pairing()
	h.plain.before, h.plain.after = h.runs.Pairs(trial.Plain)
	if h.counted = h.plain; h.sharper() != trial.Plain {
		h.sharp.before, h.sharp.after = h.runs.Pairs(h.sharper())
	}
	if h.pairing != trial.Plain {
		h.counted = h.sharp
	}
	for _, r := range h.runs {
		h.spent[r.Pairing] += cost(e, r)
		h.made[r.Pairing]++
		if r.Succeeded() {
			h.slowest = max(h.slowest, r.Result.Wall)
		}
	}
	h.countFailures()
	h.standing = sync.OnceValue(h.lookEarly)
	return h
}

// cost returns the real time that a run took. The first batch's runs were each charged an equal
// share of the builds, so only their own time counts.
func cost(e *record.Experiment, r *record.Run) time.Duration {
	if r.Took == e.Runs[0].Took {
		return min(r.Result.Wall, r.Took)
	}
	return r.Took
}

// countFailures goes by the plain runs, since a sharper pairing may itself be the cause of a failure. A benchmark's
// short rounds cannot be: it must work for any number of iterations.
func (h *history) countFailures() {
	// A hiccup of the machine can make a run void, but not a third of them.
	const fewVoid, voidShare = 2, 3
	void, inSharp := map[record.SideName]int{}, map[record.SideName]bool{}
	for _, side := range []record.SideName{record.Old, record.New} {
		runs, crashed := 0, false
		for _, r := range h.runs {
			if r.Side() != side {
				continue
			}
			if r.Pairing != trial.Plain {
				inSharp[side] = inSharp[side] || !r.Succeeded() && !r.Void()
				continue
			}
			if runs++; r.Void() {
				void[side]++
			} else if !r.Succeeded() {
				crashed = true
			}
		}
		if crashed || inSharp[side] && h.Plan.Target.Benchmark != nil || void[side] > max(fewVoid, runs/voidShare) {
			h.failed = append(h.failed, side)
		}
	}
	h.moreVoid = void[record.New] > void[record.Old]
	h.failsInSharp = inSharp[record.New] && !inSharp[record.Old]
}

// target returns what the case runs on the old side.
func (h *history) target() trial.Target {
	if h.Plan.Comparison.Cases[h.index].Only != "" {
		return h.Plan.Target
	}
	t, _ := h.Plan.SideTrial(record.Run{Case: h.index})
	return t
}

// pairTime returns the time that a pair takes, or zero before the first.
func (h *history) pairTime(p trial.Pairing) time.Duration {
	switch {
	case h.made[p] > 0:
		return 2 * h.spent[p] / time.Duration(h.made[p])
	case p == trial.ShortRounds && h.Plan.Target.Service == nil:
		return 2 * shortRound
	case p == trial.ShortRounds:
		return h.pairTime(trial.Plain) / shortWindows
	case p != trial.Plain:
		return h.pairTime(trial.Plain)
	}
	return 0
}

func (h *history) allSpent() (all time.Duration) {
	for _, spent := range h.spent {
		all += spent
	}
	return all
}

// outputs returns the results of one side that have kept what it printed or answered.
func (h *history) outputs(newSide bool) (results []trial.Result) {
	for _, r := range h.runs {
		if r.Candidate == newSide && r.Succeeded() && (r.Result.Printed != nil || r.Result.Answers != nil) {
			results = append(results, r.Result)
		}
	}
	return results
}

// grouped compares a metric by layouts, so that its interval includes what those differ by. The far
// ones of sharper pairs count for less: in those the two sides have not met the same noise.
func (h *history) grouped(p pairs, metric string) stats.Grouped {
	return p.of(metric).Group(h.groups(p), p.len() > 0 && p.before[0].Pairing != trial.Plain)
}

func (h *history) groups(p pairs) []int {
	groups := make([]int, p.len())
	for i := range groups {
		if groups[i] = p.before[i].Layout; h.Plan.Comparison.Layouts <= 1 {
			groups[i] = i % slots
		}
	}
	return groups
}

// groupsAtMost returns how many groups there are once each has had a pair.
func (h *history) groupsAtMost() int {
	if layouts := h.Plan.Comparison.Layouts; layouts > 1 {
		return layouts
	}
	return slots
}
