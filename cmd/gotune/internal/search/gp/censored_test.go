package gp

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestCensoringAgreesWithRejectionSampling(t *testing.T) {
	const rho = 0.7
	lowerBounds, r := []float64{0.5, 1}, rand.New(rand.NewPCG(1, 2))
	var kept [2][]float64
	for len(kept[0]) < 20000 {
		x := r.NormFloat64()
		if y := rho*x + math.Sqrt(1-rho*rho)*r.NormFloat64(); x > lowerBounds[0] && y > lowerBounds[1] {
			kept[0], kept[1] = append(kept[0], x), append(kept[1], y)
		}
	}
	d := normal{mean: []float64{0, 0}, covariance: []float64{1, rho, rho, 1}}
	d.truncate(lowerBounds)
	for i, values := range kept {
		mean, variance := stat.MeanVariance(values, nil)
		if math.Abs(d.mean[i]-mean) > 0.02 || math.Abs(d.covariance[3*i]-variance) > 0.03 {
			t.Errorf("variable %d: %v with variance %v, want %v with %v", i, d.mean[i], d.covariance[3*i], mean, variance)
		}
	}
}

func TestALowerBoundIsNotTakenForTheValue(t *testing.T) {
	k, data := wave(60, 0.05)
	const bound = 0.6
	lowerBounds := map[int]float64{}
	for i, y := range data.Y {
		if y > bound {
			data.Y[i], lowerBounds[i] = bound, bound
		}
	}
	crest := []Point{{math.Pi / 12, 1, 0}} // where the truth is 1
	m := k.Fit(data)
	if naive, bounded := m.Predict(crest).Mean[0], m.Censored(lowerBounds).Predict(crest).Mean[0]; naive > 0.7 || math.Abs(bounded-1) > 0.2 {
		t.Errorf("%v with the bounds as values, and %v as bounds", naive, bounded)
	}
}

func TestALowerBoundFarFromWhatIsExpected(t *testing.T) {
	k, data := wave(30, 0.05)
	m, at := k.Fit(data), data.X[:1]
	before := m.Predict(at).Mean[0]
	if after := m.Censored(map[int]float64{0: -100}).Predict(at).Mean[0]; math.Abs(after-before) > 0.1 {
		t.Errorf("a bound that says nothing moved %v to %v", before, after)
	}
	if after := m.Censored(map[int]float64{0: 100}).Predict(at).Mean[0]; !(after > before+1) || math.IsInf(after, 0) {
		t.Errorf("a bound far above moved %v to %v", before, after)
	}
}
