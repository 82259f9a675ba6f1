package compare

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

const (
	// With neither a budget nor a number of pairs, a comparison takes usualTime, of which the builds
	// get at most half, and timePerCase more for each further case, up to longestTime. A service gets
	// serviceFactor times as long. It goes on beyond that until each case has usualPairs.
	usualTime     = time.Minute
	timePerCase   = 5 * time.Second
	longestTime   = 10 * time.Minute
	serviceFactor = 2
	usualPairs    = 6

	// evidencePairs plain pairs come before any other kind. After that, plain pairs get one part of
	// the time for sharpPerPlain parts that the sharper ones get.
	evidencePairs = 2
	sharpPerPlain = 11
	// doubtPerSizing is how much more time a case in doubt gets than one whose change is only to be sized.
	doubtPerSizing = 3
	// batchTime is the work that is stored in one step. Storing takes a few milliseconds.
	batchTime = 300 * time.Millisecond
)

// Schedule implements [study.Study]. The open case that has had the least time goes next.
func (c *comparer) Schedule(context.Context) error {
	for c.Room() > 0 {
		var batch []record.Run
		for _, h := range c.openCases() {
			if batch = c.nextBatch(h); batch != nil {
				break
			}
		}
		if batch == nil {
			break
		}
		c.LaunchWhole(batch, "")
	}
	return nil
}

// openCases returns those that more runs would help, the neediest first.
func (c *comparer) openCases() (open []*history) {
	for i, each := range c.Plan.Comparison.Cases {
		if h := c.history(i); each.Only == "" && len(h.failed) == 0 && h.standing() != settled {
			open = append(open, h)
		}
	}
	served := func(h *history) time.Duration {
		if h.standing() == unsized {
			return doubtPerSizing * h.allSpent()
		}
		return h.allSpent()
	}
	slices.SortStableFunc(open, func(a, b *history) int { return cmp.Compare(served(a), served(b)) })
	return open
}

func usualBudget(p record.Plan, cases int) time.Duration {
	budget := min(usualTime+timePerCase*time.Duration(cases-1), longestTime)
	if p.Target.Service != nil {
		return serviceFactor * budget
	}
	return budget
}

// timeLeft returns what remains for runs, and false if time is no limit.
func (c *comparer) timeLeft() (left time.Duration, limited bool) {
	switch {
	case c.Plan.Budget > 0:
		return c.BudgetLeft(), true
	case c.Plan.Runs > 0:
		return 0, false
	}
	allowed := usualBudget(c.Plan, compared(c.Plan))
	var ran time.Duration
	for i := range c.Plan.Comparison.Cases {
		ran += c.history(i).allSpent()
	}
	return max(allowed-c.Spent(), allowed/2-ran), true
}

// nextBatch returns the next runs of a case, or nil if it is to have none now.
func (c *comparer) nextBatch(h *history) []record.Run {
	flying := slices.DeleteFunc(c.InFlight(record.Warmup, record.Paired), func(r record.Run) bool { return r.Case != h.index })
	if len(h.runs) == 0 && len(flying) > 0 {
		return nil // nothing is known yet of how long it takes, or whether it runs
	}
	pairing := h.nextPairing()
	each := h.pairTime(pairing)
	n := c.batchSize(h, pairing, each, len(slices.DeleteFunc(slices.Clone(flying), isWarmup))/2)
	if left, limited := c.timeLeft(); limited && len(c.Runs) > 0 && (c.Plan.Budget > 0 || h.counted.len() >= usualPairs) {
		n = min(n, int((left-c.Fleet.Overhead)/max(each, time.Millisecond)))
	}
	if n <= 0 {
		return nil
	}
	// A command's first runs fill the caches, and are traced. A benchmark's have been made to calibrate it.
	if c.Plan.Target.KindName() == trial.CommandKind && (len(h.runs) == 0 || c.Fleet.Disposable) {
		warmups := []record.Run{{Stage: record.Warmup, Case: h.index}, {Stage: record.Warmup, Case: h.index, Candidate: true}}
		if !c.Fleet.Disposable {
			return c.withSettings(warmups[:1])
		}
		return c.withSettings(append(warmups, c.pairs(h, pairing, n, flying)...))
	}
	if len(h.runs) == 1 && isWarmup(*h.runs[0]) { // the old side's time bounds the new side's
		return c.withSettings([]record.Run{{Stage: record.Warmup, Case: h.index, Candidate: true}})
	}
	return c.withSettings(c.pairs(h, pairing, n, flying))
}

func isWarmup(r record.Run) bool { return r.Stage == record.Warmup }

// nextPairing returns how the case's next pairs are to be made.
func (h *history) nextPairing() trial.Pairing {
	sharper := h.sharper()
	plain, sharp := h.spent[trial.Plain], h.spent[sharper]
	switch {
	case h.runs.Obstacle() != "" || h.plain.len() < evidencePairs:
		return trial.Plain
	case h.pairing == trial.Plain || h.sharp.len() < usualPairs:
		return sharper
	case h.plain.len()%2 == 1 && h.plain.len() < h.sharp.len(), sharpPerPlain*plain < sharp:
		return trial.Plain
	case h.needsChecking() && plain < sharp && h.plain.len()+2 <= h.sharp.len():
		return trial.Plain
	}
	return sharper
}

// batchSize returns how many pairs to launch. The batch ends at the next look, if not before.
func (c *comparer) batchSize(h *history, pairing trial.Pairing, each time.Duration, flying int) int {
	n := 1
	if each > 0 {
		n = max(int(batchTime/each), c.PerBatch(each))
	}
	have := h.plain.len()
	if pairing != trial.Plain {
		have = h.sharp.len()
	} else if h.runs.Obstacle() == "" {
		n = min(n, evidencePairs-have%evidencePairs)
	}
	end := cmp.Or(c.Plan.Runs, study.MaxRuns)
	if h.counted.len() >= end {
		return 0
	}
	looks := stats.EarlyLooks(end)
	if i := slices.IndexFunc(looks, func(look int) bool { return look > have }); i >= 0 {
		end = looks[i]
	}
	if c.Fleet.Parallel > 1 {
		n = min(n, c.Share(end-have-flying))
	}
	return min(n, end-have-flying)
}

// pairs returns the runs of the next n pairs. They go through the layouts in rounds. Every two
// neighbours have both orders, and so has each layout in every two rounds.
func (c *comparer) pairs(h *history, pairing trial.Pairing, n int, flying []record.Run) (runs []record.Run) {
	last, made := 0, 0
	runsSoFar := slices.Clone(h.runs)
	for i := range flying {
		runsSoFar = append(runsSoFar, &flying[i])
	}
	for _, r := range runsSoFar {
		if last = max(last, r.Pair); r.Stage == record.Paired && r.Pairing == pairing {
			made++
		}
	}
	layouts := max(c.Plan.Comparison.Layouts, 1)
	for i := range n {
		round, layout := (made/2+i)/layouts, (made/2+i)%layouts
		draw := rand.New(rand.NewPCG(c.Plan.Seed, uint64(h.index)<<40|uint64(round/2)<<10|uint64(layout/2))).IntN(2)
		r := record.Run{Stage: record.Paired, Case: h.index, Pair: last + 1 + i, Layout: layout, Pairing: pairing}
		r.Candidate = (draw+round+layout)%2 == 0
		second := r
		second.Candidate = !r.Candidate
		runs = append(runs, r, second)
	}
	return runs
}

func (c *comparer) withSettings(runs []record.Run) []record.Run {
	for i := range runs {
		_, runs[i].Settings = c.Plan.SideTrial(runs[i])
	}
	return runs
}

// Progress implements [study.Study].
func (c *comparer) Progress(r record.Run) study.Progress {
	p := study.Progress{Stage: r.Stage, Done: len(c.Runs), Most: len(c.Runs)}
	open := c.openCases()
	left, limited := c.timeLeft()
	for _, h := range open {
		each, pairs := h.pairTime(h.pairing), max(cmp.Or(c.Plan.Runs, study.MaxRuns)-h.counted.len(), 1)
		if limited && each == 0 {
			pairs = min(pairs, usualPairs)
		} else if limited {
			pairs = min(pairs, max(int(left/time.Duration(len(open))/each), 1))
		}
		p.Most, p.Left = p.Most+2*pairs, p.Left+time.Duration(pairs)*each
	}
	return p
}
