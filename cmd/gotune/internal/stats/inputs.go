package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// A Part is the ratio on one input: Student's t interval from so many pairs.
type Part struct {
	Ratio Interval
	Pairs int
}

// Pairs counts the pairs that p holds.
func (p Paired) Pairs() int { return len(p.differences) }

// Overall returns the geometric mean of independent ratios, in which each counts alike. All intervals are at the
// two-sided error rate level, and each is from two pairs or more. If one reaches zero, the mean is arithmetic.
//
// Each end of each interval gives a standard error, so a widening for stalls carries over (Zou and Donner, "Construction
// of confidence limits about effect measures", 2008). The parts may differ in their noise, so the degrees of freedom are
// Satterthwaite's (1946): (Σv)² / Σ(v²/(pairs−1)), for the squared standard errors v.
func Overall(parts []Part, level float64) Interval {
	to, from := math.Log, math.Exp
	for _, p := range parts {
		if p.Ratio.Low <= 0 {
			to = func(v float64) float64 { return v }
			from = to
		}
	}
	quantile := func(freedom float64) float64 { return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - level/2) }
	n, centre := float64(len(parts)), 0.0
	for _, p := range parts {
		centre += to(p.Ratio.Estimate) / n
	}
	halfWidth := func(end func(Interval) float64) float64 {
		var sum, squares float64
		for _, p := range parts {
			freedom := float64(p.Pairs - 1)
			v := math.Pow((to(end(p.Ratio))-to(p.Ratio.Estimate))/quantile(freedom), 2)
			sum, squares = sum+v, squares+v*v/freedom
		}
		if squares == 0 {
			return 0
		}
		return quantile(sum*sum/squares) * math.Sqrt(sum) / n
	}
	return Interval{
		Estimate: from(centre),
		Low:      from(centre - halfWidth(func(i Interval) float64 { return i.Low })),
		High:     from(centre + halfWidth(func(i Interval) float64 { return i.High })),
	}
}
