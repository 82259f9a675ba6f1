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
)

// misbehaved reports whether a run of a sharper pair failed, or did other work than its side does
// in plain pairs. A deadline that passes while it is stopped can cause either.
func (h *history) misbehaved(r *record.Run) bool {
	return !r.Succeeded() || r.Result.Metrics[trial.Errors] > 0 || differs(r.Result, h.outputs(r.Candidate), true) != ""
}

// check compares the sharper pairs with the plain ones, and returns what shows them to be wrong.
func (h *history) check() record.Obstacle {
	if h.sharp.len() < evidencePairs {
		return ""
	}
	if h.sharper() == trial.InTurns {
		for i, plain := range h.plain.sides() {
			if goesByTime(plain, h.sharp.sides()[i]) {
				return record.GoesByTime
			}
		}
	}
	if h.disagree(rejectLevel) || h.trimmingHides() {
		return record.Disagrees
	}
	return ""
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

// trimmingHides reports whether the rounds that are trimmed are mostly one side's slow ones. Those
// are then the program's doing, and not the machine's.
func (h *history) trimmingHides() bool {
	if h.sharper() != trial.ShortRounds {
		return false
	}
	metric := h.Plan.Objective.Metric
	whole, trimmed := h.sharp.of(metric).Ratio(rejectLevel), h.grouped(h.sharp, metric).Ratio(rejectLevel).Estimate
	return trimmed < whole.Low-slack || trimmed > whole.High+slack
}

// needsChecking reports whether the plain pairs do not yet bear the sharper ones out.
func (h *history) needsChecking() bool {
	return h.pairing != trial.Plain && (h.plain.len() < leastChecks || h.disagree(suspectLevel))
}
