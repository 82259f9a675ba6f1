package gp

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Model is the posterior of a kernel given data.
type Model struct {
	terms []boundTerm
	data  Data
	chol  mat.Cholesky
	// lower is the Cholesky factor L of the data's covariance, and z is L⁻¹y.
	lower blas64.Triangular
	z     []float64
}

func newModel(terms []boundTerm, data Data) *Model {
	m, n := &Model{terms: terms, data: data}, len(data.Y)
	if n == 0 {
		return m
	}
	k := cross(terms, Smooth, data.X, data.X)
	floats.Add(k, cross(terms, Drift, data.X, data.X))
	for i, v := range variances(terms, White, data.X) {
		k[i*n+i] += v * data.Noise[i]
	}
	if !factorize(&m.chol, k, n) {
		return &Model{terms: terms} // only data that is not finite gets here, so use the prior
	}
	var lower mat.TriDense
	m.chol.LTo(&lower)
	m.lower = lower.RawTriangular()
	m.z = m.whiten(append([]float64(nil), data.Y...))
	return m
}

// whiten multiplies each row of covariances with the data by L⁻¹, in place.
func (m *Model) whiten(rows []float64) []float64 {
	if n := len(m.data.Y); len(rows) > 0 {
		blas64.Trsm(blas.Right, blas.Trans, 1, m.lower, blas64.General{Rows: len(rows) / n, Cols: n, Stride: n, Data: rows})
	}
	return rows
}

// Robust returns a model that gives less weight to outliers, so that one disturbed run does not
// condemn its setting. It approximates Student's t noise with 4 degrees of freedom: a measurement z
// standard deviations from what the others predict has its noise multiplied by (4+z²)/5.
func (m *Model) Robust() *Model {
	const degrees, far = 4, 2.5
	if len(m.data.Y) < 4 {
		return m
	}
	var inverse mat.SymDense
	var alpha mat.VecDense
	_ = m.chol.InverseTo(&inverse) // the only error is a warning of poor condition
	alpha.MulVec(&inverse, mat.NewVecDense(len(m.data.Y), m.data.Y))
	data, changed := m.data.clone(), false
	for i := range data.Y {
		// The leave-one-out residual in standard deviations; Rasmussen and Williams, equation 5.12.
		if z := alpha.AtVec(i) / math.Sqrt(inverse.At(i, i)); math.Abs(z) > far {
			data.Noise[i] *= (degrees + z*z) / (degrees + 1)
			changed = true
		}
	}
	if !changed {
		return m
	}
	return newModel(m.terms, data)
}

// WithPending returns the model as it will be if measurements at xs come out as predicted. It has
// the same means, and less variance near those points, so parallel trials go to different places.
func (m *Model) WithPending(xs []Point) *Model {
	if len(xs) == 0 || len(m.terms) == 0 {
		return m
	}
	data := m.data.clone()
	drift := m.whiten(cross(m.terms, Drift, xs, m.data.X))
	for i, mean := range m.Predict(xs).Mean {
		data.Add(xs[i], mean+floats.Dot(drift[i*len(m.z):(i+1)*len(m.z)], m.z), 1)
	}
	return newModel(m.terms, data)
}

// A Prediction is the posterior of the function, free of noise and drift, at some points.
type Prediction struct {
	Mean, Variance []float64
	// Noise is the variance that one measurement adds, drift included.
	Noise []float64

	model    *Model
	xs       []Point
	whitened []float64
	// size is how many of xs each entry is the mean of.
	size int
}

// Predict returns the posterior at xs.
func (m *Model) Predict(xs []Point) *Prediction {
	p := &Prediction{
		Mean:     make([]float64, len(xs)),
		Variance: variances(m.terms, Smooth, xs), Noise: variances(m.terms, White, xs),
		model: m, xs: xs, size: 1, whitened: m.whiten(cross(m.terms, Smooth, xs, m.data.X)),
	}
	floats.Add(p.Noise, variances(m.terms, Drift, xs))
	for i := range xs {
		v := p.row(i)
		p.Mean[i] = floats.Dot(v, m.z)
		p.Variance[i] = max(p.Variance[i]-floats.Dot(v, v), 1e-14)
	}
	return p
}

// PredictMeans returns the posterior of the function's mean over each run of size points in xs.
func (m *Model) PredictMeans(xs []Point, size int) *Prediction {
	each := m.Predict(xs)
	if size == 1 {
		return each
	}
	count := len(xs) / size
	p := &Prediction{model: m, xs: xs, size: size, whitened: make([]float64, count*len(m.z))}
	for i := range count {
		v, group := p.row(i), xs[i*size:(i+1)*size]
		for j := range size {
			floats.AddScaled(v, 1/float64(size), each.row(i*size+j))
		}
		p.Mean, p.Noise = append(p.Mean, floats.Dot(v, m.z)), append(p.Noise, each.Noise[i*size])
		p.Variance = append(p.Variance, max(p.prior(group, group)[0]-floats.Dot(v, v), 1e-14))
	}
	return p
}

// prior returns the prior covariances of the entries that xs stand for, by rows, with those that ys stand for.
func (p *Prediction) prior(xs, ys []Point) []float64 {
	all := cross(p.model.terms, Smooth, xs, ys)
	if p.size == 1 {
		return all
	}
	columns := len(ys) / p.size
	means := make([]float64, len(xs)/p.size*columns)
	for k, covariance := range all {
		means[k/len(ys)/p.size*columns+k%len(ys)/p.size] += covariance / float64(p.size*p.size)
	}
	return means
}

func (p *Prediction) row(i int) []float64 {
	n := len(p.model.z)
	return p.whitened[i*n : (i+1)*n]
}

// StdDevsFrom returns the standard deviation of each point's difference from point i.
func (p *Prediction) StdDevsFrom(i int) []float64 {
	deviations := p.prior(p.xs[i*p.size:(i+1)*p.size], p.xs)
	for j, prior := range deviations {
		covariance := prior - floats.Dot(p.row(i), p.row(j))
		deviations[j] = math.Sqrt(max(p.Variance[i]+p.Variance[j]-2*covariance, 1e-14))
	}
	return deviations
}

// Shifts returns how one more measurement would move the posterior. Element [j][i] is the change in
// the mean at point i if a measurement at point j comes out one standard deviation above its mean.
// The points must agree in the features that drift depends on. The white noise is divided by
// repeats, as if that many runs were averaged.
func (p *Prediction) Shifts(repeats float64) [][]float64 {
	m, count := p.model, len(p.Mean)
	if count == 0 {
		return nil
	}
	now := p.xs[:1]
	drift := m.whiten(cross(m.terms, Drift, now, m.data.X))
	driftVariance := variances(m.terms, Drift, now)[0] - floats.Dot(drift, drift)
	white := variances(m.terms, White, p.xs)
	// The data cannot fully tell the function from the drift, which makes their errors correlated.
	withDrift := make([]float64, count)
	for i := range withDrift {
		withDrift[i] = -floats.Dot(p.row(i), drift)
	}
	prior := p.prior(p.xs, p.xs)
	shifts := make([][]float64, count)
	for j := range shifts {
		shifts[j] = prior[j*count : (j+1)*count]
		deviation := math.Sqrt(max(p.Variance[j]+2*withDrift[j]+driftVariance+white[j]/repeats, 1e-14))
		for i := range count {
			shifts[j][i] = (shifts[j][i] - floats.Dot(p.row(i), p.row(j)) + withDrift[i]) / deviation
		}
	}
	return shifts
}
