package stats

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// A Law is Gunther's Universal Scalability Law (Guerrilla Capacity Planning, 2007): n workers get
//
//	Rate·n / (1 + Contention·(n-1) + Coherence·n·(n-1))
//
// done in a unit of time. Contention is the share of the work that is serial, and Coherence what each pair of
// workers costs the other. Without the second it is Amdahl's law.
type Law struct {
	Rate       float64 `json:"rate"`
	Contention float64 `json:"contention"`
	Coherence  float64 `json:"coherence"`
}

// At returns the throughput of n workers.
func (l Law) At(n float64) float64 {
	return l.Rate * n / (1 + l.Contention*(n-1) + l.Coherence*n*(n-1))
}

// Peak returns the number of workers beyond which throughput falls. It is infinite if it never does.
func (l Law) Peak() float64 {
	switch {
	case l.Contention >= 1:
		return 1
	case l.Coherence <= 0:
		return math.Inf(1)
	}
	return max(math.Sqrt((1-l.Contention)/l.Coherence), 1)
}

// FitLaw fits the law to positive throughputs at three or more different n, by least relative squares, with no
// coefficient below zero.
func FitLaw(n, throughput []float64) Law {
	var best Law
	least := math.Inf(1)
	for _, free := range [][]int{{0}, {0, 1}, {0, 2}, {0, 1, 2}} {
		c, misfit := fitCost(n, throughput, free)
		if c[0] > 0 && c[1] >= 0 && c[2] >= 0 && misfit < least-1e-12 {
			best, least = Law{1 / c[0], c[1] / c[0], c[2] / c[0]}, misfit
		}
	}
	return best
}

// fitCost uses that the cost n/throughput is linear in 1, n-1 and n·(n-1). Only the free coefficients may differ
// from zero.
func fitCost(n, throughput []float64, free []int) (c [3]float64, misfit float64) {
	terms, ones := mat.NewDense(len(n), len(free), nil), mat.NewVecDense(len(n), nil)
	for i, x := range n {
		ones.SetVec(i, 1)
		for j, term := range free {
			terms.Set(i, j, [3]float64{1, x - 1, x * (x - 1)}[term]*throughput[i]/x)
		}
	}
	var solved, left mat.VecDense
	if err := solved.SolveVec(terms, ones); err != nil {
		return c, math.Inf(1)
	}
	for j, term := range free {
		c[term] = solved.AtVec(j)
	}
	left.MulVec(terms, &solved)
	left.SubVec(&left, ones)
	return c, mat.Dot(&left, &left)
}

// Jackknife returns an interval for an estimate made from so many independent rounds, with the two-sided error rate
// level (Tukey, 1958). without gives the estimate with one round left out, or with none for -1.
func Jackknife(rounds int, level float64, without func(round int) float64) Interval {
	whole, n := without(-1), float64(rounds)
	pseudo := make([]float64, rounds)
	for r := range pseudo {
		pseudo[r] = n*whole - (n-1)*without(r)
	}
	i := mean(pseudo, level)
	return Interval{whole, whole - (i.Estimate - i.Low), whole + (i.High - i.Estimate)}
}
