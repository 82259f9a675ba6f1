package sweep

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// Ratio returns a metric of c over that of a reference, at the error rate level. It is nil if they share too few
// rounds, or if the reference is zero and c is not.
func Ratio(reference, c Cell, metric string, level float64) *stats.Interval {
	if r := change(reference, c, metric, level); r != nil {
		return bounded(*r)
	}
	return nil
}

// change is [Ratio] for judging. It is of the means, so a cell is charged for stalls that only it has.
// A step away from zero is infinite, and so beyond every margin.
func change(reference, c Cell, metric string, level float64) *stats.Interval {
	before, after := Paired(reference, c, metric)
	if len(before) < leastRounds {
		return nil
	}
	if !allZero(before) || allZero(after) {
		return bounded(stats.Compare(before, after, nil, nil, metric == c.rate || metric == trial.Throughput).Ratio(level))
	}
	// Two equal cells give zero in every round of one, and more in every round of the other, at most once in 4^rounds.
	typical, least, most := stats.GeoMeanInterval(after, level), slices.Min(after), slices.Max(after)
	r := stats.Interval{Estimate: math.Copysign(math.Inf(1), typical.Estimate), Low: math.Inf(-1), High: math.Inf(1)}
	switch {
	case least > 0 || typical.Low > 0:
		r.Low = r.High
	case most < 0 || typical.High < 0:
		r.High = r.Low
	case least == 0:
		r.Low = 1
	case most == 0:
		r.High = 1
	}
	return &r
}

func allZero(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != 0 })
}

// beyond reports whether all of a change lies on the wrong side of a bound, and inside whether none of it does.
func beyond(r *stats.Interval, bound trial.Constraint) bool {
	return r != nil && !bound.Holds(r.Low) && !bound.Holds(r.High)
}

func inside(r *stats.Interval, bound trial.Constraint) bool {
	return r != nil && bound.Holds(r.Low) && bound.Holds(r.High)
}

// FromZero reports whether the cell's objective is not zero where its reference's is. It then has no ratio.
func (c Cell) FromZero() bool { return c.Change != nil && c.Ratio == nil }

// describeChange describes a change. mean is that of the cell, which is shown if the reference is zero.
func describeChange(r *stats.Interval, mean float64) string {
	if math.IsInf(r.Estimate, 0) {
		return fmt.Sprintf("from 0 to %.4g", mean)
	}
	return space.Signed(100*(r.Estimate-1)) + "%"
}
