package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// A run has stalled if it costs more than stallFactor times its side's median, and its log is
	// more than stallDeviations robust standard deviations above the median's. That is the outlier
	// rule of Iglewicz and Hoaglin, "How to Detect and Handle Outliers" (1993).
	stallFactor     = 2
	stallDeviations = 3.5
	// stallAlpha is the p-value below which one side is shown to stall more than the other. It is a
	// tenth of [Alpha], so that it adds little to the chance of a false win.
	stallAlpha = 0.005
)

// A Comparison compares the mean cost of two settings.
//
// A few stalled runs would make a mean far too noisy to test. So the interval comes from the pairs
// without a stall, and stalls are counted separately, over all runs of each side. A candidate that
// has lost more to stalls is always charged for that. The baseline is charged only if the
// difference is significant, since that can turn into a win for the candidate.
type Comparison struct {
	// Paired holds the pairs in which neither side stalled.
	Paired
	Baseline, Candidate Stalls
	// Penalty is the factor by which stalls raise the candidate's mean cost more than the
	// baseline's, or else 1.
	Penalty float64
	// PValue is the chance of so large a penalty if both sides stall alike.
	PValue float64

	credit         float64 // like Penalty but below 1, for a baseline that is shown to stall more
	skew           float64 // how much more than the baseline's the candidate's mean exceeds its geometric mean
	higherIsBetter bool
}

// Stalls describes the stalled runs of one side.
type Stalls struct {
	Runs int
	// Factors holds what each stalled run cost, as a multiple of the median.
	Factors []float64
}

// Compare compares candidate[i] with baseline[i]. The other runs of each side count only for their
// stalls. If any value is not positive, it compares differences and does not separate stalls.
func Compare(baseline, candidate, otherBaseline, otherCandidate []float64, higherIsBetter bool) Comparison {
	c := Comparison{
		Paired: Pair(baseline, candidate), higherIsBetter: higherIsBetter,
		Penalty: 1, PValue: 1, credit: 1, skew: 1,
	}
	const minPairs = 3
	all := slices.Concat(baseline, candidate, otherBaseline, otherCandidate)
	if len(baseline) < minPairs || !AllPositive(all) {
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
		c.Paired = Pair(x, y)
		c.skew = max(skew(c.costs(y))/skew(c.costs(x)), 1)
	}
	if ratio := c.Candidate.mean() / c.Baseline.mean(); ratio > 1 {
		c.Penalty, c.PValue = ratio, c.Candidate.pValueAgainst(c.Baseline)
	} else if c.Baseline.pValueAgainst(c.Candidate) < stallAlpha {
		c.credit = ratio
	}
	return c
}

// StallsMore reports whether the candidate is shown to stall more than the baseline.
func (c Comparison) StallsMore() bool { return c.PValue < stallAlpha }

// BaselineStallsToo reports whether the baseline has had a stall of at least half the size of the
// candidate's largest. It is true if the candidate has had none.
func (c Comparison) BaselineStallsToo() bool {
	base, candidate := c.Baseline.Factors, c.Candidate.Factors
	return len(candidate) == 0 || len(base) > 0 && slices.Max(base) >= slices.Max(candidate)/2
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

// findStalls returns the stalls among all runs of a side, and the test for one. The paired runs say
// what is usual.
func findStalls(paired, other []float64) (s Stalls, stalled func(float64) bool) {
	usual := Median(paired)
	deviations := make([]float64, len(paired))
	for i, cost := range paired {
		deviations[i] = math.Abs(math.Log(cost / usual))
	}
	limit := usual * max(stallFactor, math.Exp(stallDeviations*normalMAD*Median(deviations)))
	stalled = func(cost float64) bool { return cost > limit }
	for _, cost := range slices.Concat(paired, other) {
		s.Runs++
		if stalled(cost) {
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

// pValueAgainst is a permutation test. It returns the chance that s loses at least as much to
// stalls as it did, if each stall of either side is equally likely to fall on any run.
func (s Stalls) pValueAgainst(other Stalls) float64 {
	const maxExact = 14 // with more stalls, use the normal approximation
	share := float64(s.Runs) / float64(s.Runs+other.Runs)
	all := slices.Concat(s.Factors, other.Factors)
	lost := (s.mean() - 1) * float64(s.Runs)
	if len(all) > maxExact {
		var sum, squares float64
		for _, factor := range all {
			sum = sum + factor - 1
			squares += (factor - 1) * (factor - 1)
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

// RatioWithoutPenalty returns candidate over baseline without the [Comparison.Penalty], with the
// two-sided error rate level.
func (c Comparison) RatioWithoutPenalty(level float64) Interval {
	ratio := c.scaled(c.Paired.Ratio(level), c.skew*c.credit)
	// How often the baseline stalls is known only roughly, so the end that decides a win gets half
	// of the credit.
	halfCredit := c.scaled(ratio, 1/math.Sqrt(c.credit))
	return Interval{ratio.Estimate, min(ratio.Low, halfCredit.Low), max(ratio.High, halfCredit.High)}
}

// Ratio returns the candidate's mean over the baseline's, at the two-sided error rate level. A few
// stalls may be the machine's fault, so unless they are significant the interval also covers the
// ratio without them.
func (c Comparison) Ratio(level float64) Interval {
	plain := c.RatioWithoutPenalty(level)
	charged := c.scaled(plain, c.Penalty)
	if c.StallsMore() {
		plain = c.scaled(plain, math.Sqrt(c.Penalty))
	}
	return Interval{charged.Estimate, min(plain.Low, charged.Low), max(plain.High, charged.High)}
}

// CautiousRatio is [Comparison.Ratio] for a candidate that may well have stalls of its own. A few
// stalls tell little about how often they come. So if the baseline has had none like them, the
// interval reaches to the highest rate that fits their count: Garwood's limit for a Poisson count.
func (c Comparison) CautiousRatio(level float64) Interval {
	ratio := c.Ratio(level)
	if c.BaselineStallsToo() {
		return ratio
	}
	seen := float64(len(c.Candidate.Factors))
	most := distuv.Gamma{Alpha: seen + 1, Beta: 1}.Quantile(1 - Alpha/2)
	worstMean := 1 + (c.Candidate.mean()-1)*most/seen
	worst := c.scaled(c.RatioWithoutPenalty(level), worstMean/c.Baseline.mean())
	return Interval{ratio.Estimate, min(ratio.Low, worst.Low), max(ratio.High, worst.High)}
}

// scaled returns a ratio for a candidate that costs so many times as much.
func (c Comparison) scaled(ratio Interval, factor float64) Interval {
	if c.higherIsBetter {
		factor = 1 / factor
	}
	return Interval{factor * ratio.Estimate, factor * ratio.Low, factor * ratio.High}
}
