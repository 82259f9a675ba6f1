package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// wave returns a kernel with every kind of term, and noisy data in which only the first feature
// matters.
func wave(n int, noise float64) (*Kernel, Data) {
	k := &Kernel{}
	white := k.Param(0.3, 2)
	k.Add(Term{Scale: []Param{k.Param(1, 1)}, Axes: []Axis{{0, k.Param(0.5, 1), false}, {1, k.Param(0.5, 1), true}}},
		Term{Scale: []Param{k.Param(0.1, 1)}, Weight: []int{0}},
		Term{Shape: Drift, Scale: []Param{white, k.Param(0.3, 0.3)}, Axes: []Axis{{2, k.Param(4, 0.5), false}}},
		Term{Shape: White, Scale: []Param{white}})
	r := rand.New(rand.NewPCG(1, 1))
	var data Data
	for i := range n {
		x := Point{r.Float64(), float64(r.IntN(3)), float64(i)}
		data.Add(x, math.Sin(6*x[0])+noise*r.NormFloat64(), 1)
	}
	return k, data
}

func TestFitFindsTheFunctionAndTheNoise(t *testing.T) {
	for _, n := range []int{60, 250} {
		k, data := wave(n, 0.05)
		xs := []Point{{0.1, 0, 0}, {0.45, 1, 0}, {0.8, 2, 0}}
		p := k.Fit(data).Predict(xs)
		for i, x := range xs {
			if miss := math.Abs(p.Mean[i] - math.Sin(6*x[0])); miss > 0.1 || miss > 3*math.Sqrt(p.Variance[i]) {
				t.Errorf("%d points: at %v, %v ± %v", n, x, p.Mean[i], math.Sqrt(p.Variance[i]))
			}
		}
		if noise := math.Sqrt(p.Noise[0]); noise < 0.035 || noise > 0.07 {
			t.Errorf("%d points: noise %v, want 0.05", n, noise)
		}
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	k, data := wave(20, 0.1)
	e := newEvidence(k, data)
	e.evaluate(k.logMedians) // where the prior has no slope
	var inverse mat.SymDense
	if err := e.chol.InverseTo(&inverse); err != nil {
		t.Fatal(err)
	}
	gradient, _ := e.derivatives(&inverse)
	for p, got := range gradient {
		const h = 1e-4
		up, down := slices.Clone(k.logMedians), slices.Clone(k.logMedians)
		up[p], down[p] = up[p]+h, down[p]-h
		if want := (e.evaluate(up) - e.evaluate(down)) / (2 * h); math.Abs(got-want) > 1e-4 {
			t.Errorf("hyperparameter %d: %v, want %v", p, got, want)
		}
	}
}

func TestShiftsPredictTheUpdate(t *testing.T) {
	k, data := wave(15, 0.1)
	m := k.Fit(data)
	xs := []Point{{0.2, 0, 15}, {0.3, 1, 15}, {0.9, 0, 15}}
	before := m.Predict(xs)
	after := m.WithPending(xs[1:2]).Predict(xs)
	for i, shift := range before.Shifts(1)[1] {
		// A result as predicted moves no mean, and takes from each variance the square of its
		// shift.
		if math.Abs(after.Mean[i]-before.Mean[i]) > 1e-6 || math.Abs(before.Variance[i]-after.Variance[i]-shift*shift) > 1e-6 {
			t.Errorf("point %d: %v ± %v, then %v ± %v, with shift %v", i, before.Mean[i], before.Variance[i], after.Mean[i], after.Variance[i], shift)
		}
	}
	if d := before.StdDevsFrom(0); d[0] > 1e-6 || d[2] < 0.01 {
		t.Errorf("deviations from the first point: %v", d)
	}
}

func TestOneWildRunCountsForLess(t *testing.T) {
	k, data := wave(60, 0.05)
	data.Y[30] += 2
	m, x := k.Fit(data), data.X[30]
	miss := func(m *Model) float64 { return math.Abs(m.Predict([]Point{x}).Mean[0] - math.Sin(6*x[0])) }
	if plain, robust := miss(m), miss(m.Robust()); robust > plain/2 {
		t.Errorf("off by %v, and by %v when robust", plain, robust)
	}
}

func TestIdenticalRunsWithoutNoise(t *testing.T) {
	k, _ := wave(0, 0)
	var data Data
	for i := range 40 {
		data.Add(Point{0.5, 0, float64(i)}, 0.25, 1)
	}
	if p := k.Fit(data).Robust().Predict(data.X[:1]); math.Abs(p.Mean[0]-0.25) > 1e-3 || !(p.Variance[0] < 1e-4) {
		t.Errorf("%v ± %v", p.Mean[0], p.Variance[0])
	}
}

func TestDecay(t *testing.T) {
	fillDecays()
	for r := 0.0; r < 50; r += 0.0137 {
		if got := decay(r); math.Abs(got-math.Exp(-r)) > 1e-11 {
			t.Fatalf("decay(%v) = %v, want %v", r, got, math.Exp(-r))
		}
	}
}
