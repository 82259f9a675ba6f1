package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// slack is how far the sharper pairs may be from the plain ones.
	slack = 0.005
	// A gap beyond that makes the sharper pairs suspect at the error rate suspectLevel, which brings
	// more plain pairs. At widenLevel the interval must also cover the plain pairs' estimate. At
	// rejectLevel the sharper pairs end. That is low, since it is tested after every batch.
	suspectLevel = 0.1
	widenLevel   = 0.02
	rejectLevel  = 0.002
	// leastChecks is the fewest plain pairs with which sharper ones may stop a case early.
	leastChecks = 4
	// A program does the same work in turns if its CPU time stays within these multiples of that in
	// plain runs. One that works until a deadline does half as much.
	leastCPU, mostCPU = 0.7, 1.5
	// Turns make both sides a little slower, and so can shrink a change by a tenth of itself. Beyond
	// largeChange that is over a point, and plain pairs can prove such a change anyway.
	largeChange = 0.1
	// coldFactor is how much more a short round may cost than a full one, for the same work. It takes
	// coldPairs to tell that from noise. Before those, the bound is roughColdFactor.
	coldFactor, roughColdFactor = 1.2, 1.5
	coldPairs                   = 2 * usualPairs
)

// misbehaved reports whether a run of a sharper pair failed, or did other work than its side does
// in plain pairs. A deadline that passes while it is stopped can cause either.
func (h *history) misbehaved(r *record.Run) bool {
	return !r.Succeeded() || r.Pairing == trial.InTurns && differs(r.Result, h.outputs(r.Candidate), true) != ""
}

// check compares the sharper pairs with the plain ones, and returns what shows them to be wrong.
func (h *history) check() record.Obstacle {
	if h.sharp.len() < evidencePairs {
		return ""
	}
	inTurns := h.sharper() == trial.InTurns
	for i, plain := range h.plain.sides() {
		if inTurns && goesByTime(plain, h.sharp.sides()[i]) {
			return record.GoesByTime
		}
	}
	if h.startsCold(roughColdFactor) || h.sharp.len() >= coldPairs && h.startsCold(coldFactor) {
		return record.TooSlow
	}
	change := h.sharp.of(h.Plan.Objective.Metric).Ratio(stats.Alpha)
	switch {
	case inTurns && (change.Low > 1+largeChange || change.High < 1/(1+largeChange)):
		return record.DiffersMuch
	case h.disagree(rejectLevel) || h.outliersMatter():
		return record.Disagrees
	}
	return ""
}

// startsCold reports whether even the best of one side's short rounds cost so many times as much as its full
// ones. Their ratio would then be mostly that of the two starts.
func (h *history) startsCold(factor float64) bool {
	best := func(runs record.CaseRuns) float64 {
		values := runs.Values(h.Plan.Objective.Metric)
		if h.Plan.Objective.Maximize {
			return 1 / slices.Max(values)
		}
		return slices.Min(values)
	}
	return h.sharper() == trial.ShortRounds && h.sharp.len() > 0 &&
		(best(h.sharp.before) > factor*best(h.plain.before) || best(h.sharp.after) > factor*best(h.plain.after))
}

// goesByTime reports whether one side works or waits for another length of time in turns. That is
// so if it has a timer, which runs on while it is stopped.
func goesByTime(plain, inTurns record.CaseRuns) bool {
	if work := stats.Median(each(inTurns, cpu)) / stats.Median(each(plain, cpu)); work < leastCPU || work > mostCPU {
		return true
	}
	waits := each(plain, waited)
	counted, deviation := stat.MeanStdDev(each(inTurns, waited), nil)
	missed := min(stat.Mean(waits, nil), stats.Median(waits)) - counted
	stdErr := deviation * math.Sqrt(1/float64(len(plain))+1/float64(len(inTurns)))
	return missed > slack*stats.Median(each(plain, wall))+3*stdErr
}

// disagree reports whether the two kinds of pairs give different ratios. CPU time is less noisy than
// real time, and so shows some faults of turns sooner.
func (h *history) disagree(level float64) bool {
	metrics := []string{h.Plan.Objective.Metric}
	if h.sharper() == trial.InTurns {
		metrics = []string{trial.Time, trial.CPU}
	}
	return slices.ContainsFunc(metrics, func(metric string) bool {
		return stats.Disagree(h.grouped(h.sharp, metric).Paired, h.plain.of(metric), slack, level/float64(len(metrics)))
	})
}

// outliersMatter reports whether the pairs that count for less are mostly one side's slow ones. Those
// are then the program's doing, and not the machine's.
func (h *history) outliersMatter() bool {
	metric := h.Plan.Objective.Metric
	whole, robust := h.sharp.of(metric).Ratio(rejectLevel), h.grouped(h.sharp, metric).Ratio(rejectLevel).Estimate
	return robust < whole.Low-slack || robust > whole.High+slack
}

// needsChecking reports whether the plain pairs do not yet bear the sharper ones out.
func (h *history) needsChecking() bool {
	return h.pairing != trial.Plain && (h.plain.len() < leastChecks || h.disagree(suspectLevel) || h.startsCold(coldFactor))
}
