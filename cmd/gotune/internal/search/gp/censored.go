package gp

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// passes is how often expectation propagation visits each lower bound. Later passes correct for the
// order of the first.
const passes = 3

// Censored returns a model in which some measurements, given by their index in the data, are known
// only to exceed a lower bound. Taking the bound for the value would make a slow setting look
// better than it is, and leaving it out would make the search try it again.
//
// Each bound is replaced by the measurement and the noise that move the posterior's mean and
// variance as the bound does (Minka, "Expectation Propagation for Approximate Bayesian Inference",
// 2001).
func (m *Model) Censored(lowerBounds map[int]float64) *Model {
	if len(lowerBounds) == 0 || len(m.data.Y) == 0 {
		return m
	}
	var uncensored Data
	for i, x := range m.data.X {
		if _, censored := lowerBounds[i]; !censored {
			uncensored.Add(x, m.data.Y[i], m.data.Noise[i])
		}
	}
	indexes := slices.Sorted(maps.Keys(lowerBounds))
	xs, bounds := make([]Point, len(indexes)), make([]float64, len(indexes))
	for j, i := range indexes {
		xs[j], bounds[j] = m.data.X[i], lowerBounds[i]
	}
	white := variances(m.terms, White, xs)
	joint := newModel(m.terms, uncensored).measurements(xs)
	for j, i := range indexes {
		joint.covariance[j*len(xs)+j] += white[j] * m.data.Noise[i]
	}
	for j, s := range joint.truncate(bounds) {
		if s.precision*white[j] > 1e-6 { // otherwise the bound was expected, and adds nothing
			uncensored.Add(xs[j], s.weightedMean/s.precision, m.data.Noise[indexes[j]]+1/(s.precision*white[j]))
		}
	}
	return newModel(m.terms, uncensored)
}

// A normal is a joint distribution. Its covariance is stored by rows.
type normal struct{ mean, covariance []float64 }

// measurements returns the posterior at xs of the function with its drift.
func (m *Model) measurements(xs []Point) normal {
	both := func(a, b []Point) []float64 {
		k := cross(m.terms, Smooth, a, b)
		floats.Add(k, cross(m.terms, Drift, a, b))
		return k
	}
	d, n := normal{make([]float64, len(xs)), both(xs, xs)}, len(m.z)
	whitened := m.whiten(both(xs, m.data.X))
	for i := range xs {
		row := whitened[i*n : (i+1)*n]
		d.mean[i] = floats.Dot(row, m.z)
		for j := range xs {
			d.covariance[i*len(xs)+j] -= floats.Dot(row, whitened[j*n:(j+1)*n])
		}
	}
	return d
}

// A site is the normal factor that approximates one lower bound. weightedMean is mean·precision.
type site struct{ precision, weightedMean float64 }

// truncate returns the sites that keep each of d's variables above its bound. It changes d.
func (d normal) truncate(lowerBounds []float64) []site {
	n, sites := len(lowerBounds), make([]site, len(lowerBounds))
	for step := range passes * n {
		i := step % n
		variance, old := d.covariance[i*n+i], sites[i]
		// The cavity distribution: the variable's variance and mean without its own site.
		without := 1 / (1/variance - old.precision)
		centre := without * (d.mean[i]/variance - old.weightedMean)
		if !(without > 0) || math.IsInf(without, 1) {
			continue
		}
		shift, shrink := truncatedMoments((lowerBounds[i] - centre) / math.Sqrt(without))
		sites[i].precision = (1/shrink - 1) / without
		sites[i].weightedMean = (centre+shift*math.Sqrt(without))/(shrink*without) - centre/without

		precision, weightedMean := sites[i].precision-old.precision, sites[i].weightedMean-old.weightedMean
		column, scale := slices.Clone(d.covariance[i*n:(i+1)*n]), 1/(1+precision*variance)
		floats.AddScaled(d.mean, scale*(weightedMean-precision*d.mean[i]), column)
		for j, c := range column {
			floats.AddScaled(d.covariance[j*n:(j+1)*n], -scale*precision*c, column)
		}
	}
	return sites
}

// truncatedMoments returns the mean and the variance of a standard normal variable that is known to
// exceed z.
func truncatedMoments(z float64) (mean, variance float64) {
	if z > 6 { // the asymptotic series, since the quotient below loses its digits here
		return z + 1/z, 1 / (z * z)
	}
	mean = distuv.UnitNormal.Prob(z) / distuv.UnitNormal.CDF(-z)
	return mean, 1 - mean*(mean-z)
}
