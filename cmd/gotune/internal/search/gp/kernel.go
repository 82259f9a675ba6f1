// Package gp is Gaussian process regression, after Rasmussen and Williams, "Gaussian Processes for
// Machine Learning" (2006), chapters 2, 4 and 5.
//
// Build a [Kernel] as a sum of terms with [Kernel.Param] and [Kernel.Add]. [Kernel.Fit] finds its
// hyperparameters for some [Data] and returns a [Model]. [Model.Robust], [Model.Censored] and
// [Model.WithPending] refine that, and [Model.Predict] gives the posterior at new points.
//
// The prior mean is zero, so callers subtract their own.
package gp

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// A Point is the features of one input.
type Point []float64

// A Param names one positive hyperparameter of a [Kernel]. Terms may share one.
type Param int

// A Shape says how a term's correlation falls with r, the distance in length scales.
type Shape int

const (
	// Smooth is the Matérn 5/2 kernel, (1 + √5·r + 5r²/3)·exp(−√5·r).
	Smooth Shape = iota
	// Drift is exp(−r). It disturbs measurements, and is left out of predictions.
	Drift
	// White is noise that each measurement has for itself.
	White
)

// An Axis is a feature along which a term varies.
type Axis struct {
	Feature int
	Length  Param
	// Nominal puts any two different values at distance one.
	Nominal bool
}

// A Term is one independent part of the function, with covariance s²·w(x)·w(y)·shape(r). Without
// axes it is a constant, or with a weight, a linear coefficient.
type Term struct {
	// Scale holds the factors of s, the term's standard deviation.
	Scale []Param
	// Weight holds the features whose product is w.
	Weight []int
	Axes   []Axis
	Shape  Shape
}

// A Kernel is a sum of terms, with a log-normal prior on each hyperparameter.
type Kernel struct {
	terms               []Term
	logMedians, spreads []float64
}

// Param adds a hyperparameter with that median, and that standard deviation of its logarithm.
func (k *Kernel) Param(median, spread float64) Param {
	k.logMedians = append(k.logMedians, math.Log(median))
	k.spreads = append(k.spreads, spread)
	return Param(len(k.logMedians) - 1)
}

// Add adds terms to the sum.
func (k *Kernel) Add(terms ...Term) { k.terms = append(k.terms, terms...) }

// A boundTerm is a term with values for its hyperparameters.
type boundTerm struct {
	Term
	scale float64
	// rates holds 1/length² for each axis.
	rates []float64
}

func (k *Kernel) bind(logs []float64) []boundTerm {
	fillDecays()
	terms := make([]boundTerm, len(k.terms))
	for i, t := range k.terms {
		b := boundTerm{Term: t, scale: 1}
		for _, p := range t.Scale {
			b.scale *= math.Exp(logs[p])
		}
		for _, a := range t.Axes {
			b.rates = append(b.rates, math.Exp(-2*logs[a.Length]))
		}
		terms[i] = b
	}
	return terms
}

// deviations returns the term's signed standard deviation, s·w(x), at each point.
func (b *boundTerm) deviations(xs []Point) []float64 {
	ds := make([]float64, len(xs))
	for i, x := range xs {
		ds[i] = b.scale
		for _, f := range b.Weight {
			ds[i] *= x[f]
		}
	}
	return ds
}

// columns returns each axis's feature at every point, side by side in memory.
func (b *boundTerm) columns(xs []Point) [][]float64 {
	columns := make([][]float64, len(b.Axes))
	for axis, a := range b.Axes {
		columns[axis] = make([]float64, len(xs))
		for i, x := range xs {
			columns[axis][i] = x[a.Feature]
		}
	}
	return columns
}

// addGaps adds to gaps the squared distance along one axis, in length scales, from x to each value
// of column.
func (b *boundTerm) addGaps(gaps []float64, axis int, x Point, column []float64) {
	from, rate := x[b.Axes[axis].Feature], b.rates[axis]
	gaps = gaps[:len(column)]
	if b.Axes[axis].Nominal {
		for j, to := range column {
			if to != from {
				gaps[j] += rate
			}
		}
		return
	}
	for j, to := range column {
		gaps[j] += (to - from) * (to - from) * rate
	}
}

// correlate fills values with shape(r) from x to the last points of columns. It fills slopes with
// −shape′(r)/r, which times an axis's gap is the derivative by the log of its length.
func (b *boundTerm) correlate(values, slopes []float64, x Point, columns [][]float64) {
	clear(values)
	for axis, column := range columns {
		b.addGaps(values, axis, x, column[len(column)-len(values):])
	}
	slopes = slopes[:len(values)]
	for j, r2 := range values {
		switch {
		case r2 == 0:
			values[j], slopes[j] = 1, 0
		case b.Shape == Drift:
			r := math.Sqrt(r2)
			e := decay(r)
			values[j], slopes[j] = e, e/r
		default:
			r := math.Sqrt(5 * r2)
			e := decay(r)
			values[j], slopes[j] = (1+r+r2*(5.0/3))*e, 5.0/3*(1+r)*e
		}
	}
}

// decays holds exp(−i/decaySteps), as far as that can be told from zero beside one.
var decays [36 * decaySteps]float64

const decaySteps = 32

var fillDecays = sync.OnceFunc(func() {
	for i := range decays {
		decays[i] = math.Exp(-float64(i) / decaySteps)
	}
})

// decay returns exp(−r) for r ≥ 0, to eleven digits. Most of a fit's time goes here, and a table
// with a short Taylor series takes a third as long as math.Exp.
func decay(r float64) float64 {
	if !(r < float64(len(decays))/decaySteps) {
		return 0
	}
	i := int(r * decaySteps)
	d := float64(i)/decaySteps - r
	return decays[i] * (1 + d*(1+d*(1.0/2+d*(1.0/6+d*(1.0/24+d*(1.0/120))))))
}

// cross returns the covariances of the terms of one shape, a row for each of xs and a column for
// each of ys.
func cross(terms []boundTerm, shape Shape, xs, ys []Point) []float64 {
	n := len(ys)
	out, scratch, slopes := make([]float64, len(xs)*n), make([]float64, n), make([]float64, n)
	for t := range terms {
		b := &terms[t]
		if b.Shape != shape {
			continue
		}
		dx, dy, columns := b.deviations(xs), b.deviations(ys), b.columns(ys)
		// Points that agree on the term's axes have the same correlations. Sorting lets them share
		// a row.
		order := make([]int, len(xs))
		for i := range order {
			order[i] = i
		}
		compare := func(i, j int) int {
			for _, a := range b.Axes {
				if c := cmp.Compare(xs[i][a.Feature], xs[j][a.Feature]); c != 0 {
					return c
				}
			}
			return 0
		}
		slices.SortFunc(order, compare)
		for k, i := range order {
			if k == 0 || compare(i, order[k-1]) != 0 {
				b.correlate(scratch, slopes, xs[i], columns)
				floats.Mul(scratch, dy)
			}
			floats.AddScaled(out[i*n:(i+1)*n], dx[i], scratch)
		}
	}
	return out
}

// variances returns the prior variance of the terms of one shape at each point.
func variances(terms []boundTerm, shape Shape, xs []Point) []float64 {
	vs := make([]float64, len(xs))
	for t := range terms {
		if terms[t].Shape == shape {
			for i, d := range terms[t].deviations(xs) {
				vs[i] += d * d
			}
		}
	}
	return vs
}

// GroupAxis returns an axis along which different values of a feature have nothing in common.
func (k *Kernel) GroupAxis(feature int) Axis {
	return Axis{Feature: feature, Length: k.Param(0.02, 0.01), Nominal: true}
}

// Separate gives each value of a feature its own copy of the terms of that shape.
func (k *Kernel) Separate(shape Shape, feature int) {
	for i := range k.terms {
		if t := &k.terms[i]; t.Shape == shape {
			t.Axes = append(slices.Clone(t.Axes), k.GroupAxis(feature))
		}
	}
}

// Vary gives each value of a feature a departure of its own from the function: a copy of the smooth terms, scaled by size.
func (k *Kernel) Vary(feature int, size Param) {
	group := k.GroupAxis(feature)
	for _, t := range slices.Clone(k.terms) {
		if t.Shape == Smooth {
			t.Scale, t.Axes = append(slices.Clone(t.Scale), size), append(slices.Clone(t.Axes), group)
			k.Add(t)
		}
	}
}
