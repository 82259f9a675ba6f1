package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// A run has stalled if it costs stallFactor times its side's median, and lies stallDeviations beyond it.
	stallFactor     = 2
	stallDeviations = 3.5
	// sureStalls is the chance below which one side is sure to stall more than the other.
	sureStalls = 0.005
)

// A Comparison sets the mean cost of two settings against each other.
//
// Rare stalls make a mean far too noisy to test. So the pairs without one give the interval, and the stalls are counted
// apart, over every run that either side has had. A candidate that has lost more to them is charged for that. A baseline
// is charged only once chance is ruled out, since that can make a win.
type Comparison struct {
	// Paired holds the pairs in which neither side stalled.
	Paired
	Baseline, Candidate Stalls
	// Penalty is the factor by which stalls have raised the candidate's mean cost more than the baseline's, or else 1.
	// PValue is how likely that much is where both sides stall alike.
	Penalty, PValue float64

	// credit is the same for stalls that only the baseline has, and skew for a candidate whose other runs are more spread
	// out, which raises its mean above its geometric mean.
	credit, skew   float64
	higherIsBetter bool
}

// Stalls are those of one side.
type Stalls struct {
	Runs int
	// Factors holds what each stalled run cost, as a multiple of the usual.
	Factors []float64
}

// Compare compares candidate[i] with baseline[i]. The other runs of each side count only for their stalls. Values that
// are not all positive are compared by their differences, which takes in every stall as it is.
func Compare(baseline, candidate, otherBaseline, otherCandidate []float64, higherIsBetter bool) Comparison {
	c := Comparison{Paired: Pair(baseline, candidate), Penalty: 1, PValue: 1, credit: 1, skew: 1, higherIsBetter: higherIsBetter}
	const leastPairs = 3
	if len(baseline) < leastPairs || !AllPositive(slices.Concat(baseline, candidate, otherBaseline, otherCandidate)) {
		return c
	}
	before, after := c.costs(baseline), c.costs(candidate)
	var stalledBefore, stalledAfter func(float64) bool
	c.Baseline, stalledBefore = findStalls(before, c.costs(otherBaseline))
	c.Candidate, stalledAfter = findStalls(after, c.costs(otherCandidate))
	var x, y []float64
	for i := range baseline {
		if !stalledBefore(before[i]) && !stalledAfter(after[i]) {
			x, y = append(x, baseline[i]), append(y, candidate[i])
		}
	}
	if len(x) >= 2 {
		c.Paired, c.skew = Pair(x, y), max(skew(c.costs(y))/skew(c.costs(x)), 1)
	}
	if ratio := c.Candidate.mean() / c.Baseline.mean(); ratio > 1 {
		c.Penalty, c.PValue = ratio, c.Candidate.chanceAgainst(c.Baseline)
	} else if c.Baseline.chanceAgainst(c.Candidate) < sureStalls {
		c.credit = ratio
	}
	return c
}

// StallsMore reports whether the candidate is shown to stall more than the baseline.
func (c Comparison) StallsMore() bool { return c.PValue < sureStalls }

// BaselineStallsToo reports whether the baseline has had a stall of about the size of the candidate's largest: half of it.
func (c Comparison) BaselineStallsToo() bool {
	return len(c.Candidate.Factors) == 0 || len(c.Baseline.Factors) > 0 && slices.Max(c.Baseline.Factors) >= slices.Max(c.Candidate.Factors)/2
}

// costs returns values as costs: a rate becomes the time that a unit of work takes.
func (c Comparison) costs(values []float64) []float64 {
	costs := slices.Clone(values)
	for i := 0; c.higherIsBetter && i < len(costs); i++ {
		costs[i] = 1 / costs[i]
	}
	return costs
}

func skew(costs []float64) float64 { return stat.Mean(costs, nil) / stat.GeometricMean(costs, nil) }

// findStalls returns the stalls among all runs of a side, and the test for one. The paired runs say what is usual.
func findStalls(paired, other []float64) (s Stalls, stalled func(float64) bool) {
	const normalMAD = 1.4826 // makes a median absolute deviation a standard one
	usual := Median(paired)
	deviations := make([]float64, len(paired))
	for i, cost := range paired {
		deviations[i] = math.Abs(math.Log(cost / usual))
	}
	limit := usual * max(stallFactor, math.Exp(stallDeviations*normalMAD*Median(deviations)))
	stalled = func(cost float64) bool { return cost > limit }
	for _, cost := range slices.Concat(paired, other) {
		if s.Runs++; stalled(cost) {
			s.Factors = append(s.Factors, cost/usual)
		}
	}
	return s, stalled
}

// mean returns the side's mean cost as a multiple of its usual one.
func (s Stalls) mean() float64 {
	mean := 1.0
	for _, factor := range s.Factors {
		mean += (factor - 1) / float64(s.Runs)
	}
	return mean
}

// chanceAgainst returns how likely s is to have lost so much to stalls, if each stall of either side could as well have
// fallen on any run.
func (s Stalls) chanceAgainst(other Stalls) float64 {
	const mostExact = 14 // stalls, beyond which their sum is as good as normal
	share, all := float64(s.Runs)/float64(s.Runs+other.Runs), slices.Concat(s.Factors, other.Factors)
	lost := (s.mean() - 1) * float64(s.Runs)
	if len(all) > mostExact {
		var sum, squares float64
		for _, factor := range all {
			sum, squares = sum+factor-1, squares+(factor-1)*(factor-1)
		}
		return distuv.Normal{Mu: share * sum, Sigma: math.Sqrt(share * (1 - share) * squares)}.Survival(lost)
	}
	var reaches func(factors []float64, needed float64) float64
	reaches = func(factors []float64, needed float64) float64 {
		switch {
		case needed <= 1e-9:
			return 1
		case len(factors) == 0:
			return 0
		}
		return share*reaches(factors[1:], needed-(factors[0]-1)) + (1-share)*reaches(factors[1:], needed)
	}
	return reaches(all, lost)
}

// RatioWithoutPenalty returns candidate over baseline without the [Comparison.Penalty], with the two-sided error rate level.
func (c Comparison) RatioWithoutPenalty(level float64) Interval {
	ratio := c.scaled(c.Paired.Ratio(level), c.skew*c.credit)
	// How often the baseline stalls is known only roughly, so the end that decides a win gets half of the credit.
	unsure := c.scaled(ratio, 1/math.Sqrt(c.credit))
	return Interval{ratio.Estimate, min(ratio.Low, unsure.Low), max(ratio.High, unsure.High)}
}

// Ratio returns the candidate's mean over the baseline's, with the two-sided error rate level. A few stalls may have
// been the machine's after all, so until that is ruled out its interval reaches back to the ratio without them.
func (c Comparison) Ratio(level float64) Interval {
	plain := c.RatioWithoutPenalty(level)
	charged := c.scaled(plain, c.Penalty)
	if c.StallsMore() {
		plain = c.scaled(plain, math.Sqrt(c.Penalty))
	}
	return Interval{charged.Estimate, min(plain.Low, charged.Low), max(plain.High, charged.High)}
}

// scaled returns a ratio for a candidate that costs so many times as much.
func (c Comparison) scaled(ratio Interval, factor float64) Interval {
	if c.higherIsBetter {
		factor = 1 / factor
	}
	return Interval{factor * ratio.Estimate, factor * ratio.Low, factor * ratio.High}
}
