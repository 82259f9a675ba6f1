package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// An Interval is an estimate with its confidence interval.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// mean returns Student's t interval for the mean, at the two-sided error rate level. With fewer
// than two values it is unbounded.
func mean(values []float64, level float64) Interval {
	n := float64(len(values))
	if n < 2 {
		return Interval{GeoMean(values), math.Inf(-1), math.Inf(1)}
	}
	m, deviation := stat.MeanStdDev(values, nil)
	half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-level/2) * deviation / math.Sqrt(n)
	return Interval{m, m - half, m + half}
}

// GeoMeanInterval returns the interval for the values' [GeoMean], with the two-sided error rate
// level.
func GeoMeanInterval(values []float64, level float64) Interval {
	geoMean := GeoMean(values)
	if !AllPositive(values) {
		i := mean(values, level)
		return Interval{geoMean, geoMean - (i.Estimate - i.Low), geoMean + (i.High - i.Estimate)}
	}
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v / geoMean)
	}
	i := mean(logs, level)
	return Interval{geoMean, geoMean * math.Exp(i.Low), geoMean * math.Exp(i.High)}
}

// Paired holds the differences within pairs of runs. Noise that lasts longer than a pair cancels in
// them.
type Paired struct {
	differences []float64
	logs        bool
}

// Pair compares candidate[i] with baseline[i]. If all values are positive, it takes the logarithm
// of their ratio. Otherwise it takes their difference as a share of the baseline's mean.
func Pair(baseline, candidate []float64) Paired {
	p := Paired{logs: AllPositive(baseline) && AllPositive(candidate)}
	size := math.Abs(stat.Mean(baseline, nil))
	if size == 0 {
		size = math.Abs(stat.Mean(candidate, nil))
	}
	for i, b := range baseline {
		switch {
		case p.logs:
			p.differences = append(p.differences, math.Log(candidate[i])-math.Log(b))
		case size > 0:
			p.differences = append(p.differences, (candidate[i]-b)/size)
		default:
			p.differences = append(p.differences, candidate[i]-b)
		}
	}
	return p
}

// Ratio returns candidate over baseline, with the two-sided error rate level.
func (p Paired) Ratio(level float64) Interval {
	i := mean(p.differences, level)
	ratio := func(d float64) float64 {
		if p.logs {
			return math.Exp(min(d, 700)) // JSON has no infinity
		}
		return 1 + d
	}
	return Interval{ratio(i.Estimate), ratio(i.Low), ratio(i.High)}
}

// Deviation returns the standard deviation of the difference within a pair, from two or more pairs.
func (p Paired) Deviation() float64 { return stat.StdDev(p.differences, nil) }

// PredictivePower returns the chance that the test will show the candidate to be higher, or else
// lower, once it has the planned number of pairs. It averages over the posterior of the difference
// (Spiegelhalter, Freedman and Blackburn, "Monitoring clinical trials: conditional or predictive
// power?", 1986).
func (p Paired) PredictivePower(planned int, higher bool) float64 {
	n, all := float64(len(p.differences)), float64(planned)
	if n < 2 {
		return 1
	}
	gain, deviation := stat.MeanStdDev(p.differences, nil)
	if !higher {
		gain = -gain
	}
	margin := gain - distuv.StudentsT{Sigma: 1, Nu: all - 1}.Quantile(1-Alpha/2)*deviation/math.Sqrt(all)
	stdErr := max(deviation*math.Sqrt(max(1/n-1/all, 0)), 1e-12)
	return distuv.StudentsT{Sigma: 1, Nu: n - 1}.CDF((margin - 1e-9) / stdErr)
}

// PairsFor returns how many pairs give a test 80% power to show a difference, at the two-sided
// error rate level. deviation is the standard deviation of the difference within a pair:
//
//	pairs = ((z(1 − level/2) + z(0.8)) · deviation / difference)² + 2
//
// z is the normal quantile, and the 2 allows for using Student's t.
func PairsFor(deviation, difference, level float64) int {
	z := distuv.UnitNormal.Quantile(1-level/2) + distuv.UnitNormal.Quantile(0.8)
	if difference == 0 {
		return math.MaxInt32
	}
	root := z * deviation / difference
	return int(min(math.Ceil(root*root)+2, math.MaxInt32))
}

// AllPositive reports whether every value is above zero.
func AllPositive(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v <= 0 })
}

// GeoMean returns the geometric mean of positive values, the mean of others, and 0 for none.
func GeoMean(values []float64) float64 {
	switch {
	case len(values) == 0:
		return 0
	case slices.Min(values) == slices.Max(values):
		return values[0] // exactly, so that a value on a bound stays on it
	case AllPositive(values):
		return stat.GeometricMean(values, nil)
	}
	return stat.Mean(values, nil)
}

// Median returns the middle value, and 0 for none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// RelativeStdDev returns the standard deviation as a share of the mean, and 0 where there is none.
func RelativeStdDev(values []float64) float64 {
	m, deviation := stat.MeanStdDev(values, nil)
	if len(values) < 2 || m == 0 {
		return 0
	}
	return deviation / math.Abs(m)
}
