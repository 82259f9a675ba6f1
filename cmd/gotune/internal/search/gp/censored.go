package gp

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// passes is how often each floor is taken in. The later ones mend what the order of the first did.
const passes = 3

// Censored returns a model in which some measurements, given by their places in the data, are known only to lie above
// a floor. Taking the floor for the value would make a slow setting look better than it is, and leaving it out would
// invite the search back.
//
// Each floor becomes the measurement and the noise that move the posterior's mean and variance as the floor does
// (Minka, "Expectation Propagation for Approximate Bayesian Inference", 2001).
func (m *Model) Censored(floors map[int]float64) *Model {
	if len(floors) == 0 || len(m.data.Y) == 0 {
		return m
	}
	var whole Data
	for i, x := range m.data.X {
		if _, floored := floors[i]; !floored {
			whole.Add(x, m.data.Y[i], m.data.Noise[i])
		}
	}
	places := slices.Sorted(maps.Keys(floors))
	xs, bounds := make([]Point, len(places)), make([]float64, len(places))
	for j, i := range places {
		xs[j], bounds[j] = m.data.X[i], floors[i]
	}
	white := variances(m.terms, White, xs)
	joint := newModel(m.terms, whole).measurements(xs)
	for j, i := range places {
		joint.covariance[j*len(xs)+j] += white[j] * m.data.Noise[i]
	}
	for j, s := range joint.truncate(bounds) {
		if s.precision*white[j] > 1e-6 { // or else the floor was expected, and teaches nothing
			whole.Add(xs[j], s.pull/s.precision, m.data.Noise[places[j]]+1/(s.precision*white[j]))
		}
	}
	return newModel(m.terms, whole)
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

// A site is a normal factor that stands in for a floor. Its pull is its mean times its precision.
type site struct{ precision, pull float64 }

// truncate returns the sites that hold each of d's variables above its floor. It changes d.
func (d normal) truncate(floors []float64) []site {
	n, sites := len(floors), make([]site, len(floors))
	for step := range passes * n {
		i := step % n
		variance, old := d.covariance[i*n+i], sites[i]
		// What is believed of the variable without its own site.
		without := 1 / (1/variance - old.precision)
		centre := without * (d.mean[i]/variance - old.pull)
		if !(without > 0) || math.IsInf(without, 1) {
			continue
		}
		shift, shrink := above((floors[i] - centre) / math.Sqrt(without))
		sites[i].precision = (1/shrink - 1) / without
		sites[i].pull = (centre+shift*math.Sqrt(without))/(shrink*without) - centre/without

		precision, pull := sites[i].precision-old.precision, sites[i].pull-old.pull
		column, scale := slices.Clone(d.covariance[i*n:(i+1)*n]), 1/(1+precision*variance)
		floats.AddScaled(d.mean, scale*(pull-precision*d.mean[i]), column)
		for j, c := range column {
			floats.AddScaled(d.covariance[j*n:(j+1)*n], -scale*precision*c, column)
		}
	}
	return sites
}

// above returns the mean and the variance of a standard normal variable that is known to exceed z.
func above(z float64) (mean, variance float64) {
	if z > 6 { // the tail's own series, where the quotient below loses its digits
		return z + 1/z, 1 / (z * z)
	}
	mean = distuv.UnitNormal.Prob(z) / distuv.UnitNormal.CDF(-z)
	return mean, 1 - mean*(mean-z)
}
