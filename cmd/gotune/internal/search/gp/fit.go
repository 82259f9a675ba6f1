package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Data is what was measured.
type Data struct {
	X []Point
	Y []float64
	// Noise multiplies the white noise's variance for each point: 1/n for the mean of n runs.
	Noise []float64
}

// Add appends a measurement.
func (d *Data) Add(x Point, y, noise float64) {
	d.X, d.Y, d.Noise = append(d.X, x), append(d.Y, y), append(d.Noise, noise)
}

func (d Data) clone() Data { return Data{slices.Clone(d.X), slices.Clone(d.Y), slices.Clone(d.Noise)} }

const (
	// fitPoints is how many measurements the hyperparameters are fitted to. More would sharpen them
	// a little, at a cost that grows with the cube.
	fitPoints = 100
	// fitSteps bounds the evaluations of the likelihood. Each is nearly a Newton step, so few are
	// needed.
	fitSteps = 8
	// fitTolerance is the expected gain in log posterior at which the fit stops. A hyperparameter
	// is only known to within a change of about 0.5.
	fitTolerance = 0.05
)

// Fit returns the model whose hyperparameters are the most probable given the data.
func (k *Kernel) Fit(data Data) *Model {
	sample := data
	if n := len(data.Y); n > fitPoints {
		// Short blocks keep neighbours together, which is where drift shows.
		const block = 5
		sample = Data{}
		for i := range fitPoints {
			j := i/block*(n-block)/(fitPoints/block-1) + i%block
			sample.Add(data.X[j], data.Y[j], data.Noise[j])
		}
	}
	logs := slices.Clone(k.logMedians)
	if len(sample.Y) > 1 {
		logs = k.optimize(sample, logs)
	}
	return newModel(k.bind(logs), data)
}

// optimize maximises the posterior by Newton's method, with the average information matrix for the
// Hessian (Gilmour, Thompson and Cullis, Biometrics 1995). A step that does not help is shortened.
func (k *Kernel) optimize(data Data, logs []float64) []float64 {
	e := newEvidence(k, data)
	best := e.evaluate(logs)
	if math.IsInf(best, 1) {
		return logs
	}
	step, gain := e.step(logs)
	for i := 1; i < fitSteps && gain > fitTolerance; i++ {
		next := floats.AddTo(make([]float64, len(logs)), logs, step)
		if loss := e.evaluate(next); loss < best {
			logs, best = next, loss
			step, gain = e.step(logs)
		} else {
			floats.Scale(0.3, step)
			gain *= 0.3
		}
	}
	return logs
}

// evidence computes the negative log posterior of hyperparameters, and keeps what its derivatives
// need.
type evidence struct {
	kernel *Kernel
	data   Data
	terms  []boundTerm
	// values and slopes hold each term's covariances and their slopes over the upper triangle, row
	// by row.
	values, slopes [][]float64
	chol           mat.Cholesky
	alpha          mat.VecDense // K⁻¹y
}

func newEvidence(k *Kernel, data Data) *evidence {
	e := &evidence{kernel: k, data: data}
	pairs := len(data.Y) * (len(data.Y) + 1) / 2
	for range k.terms {
		e.values = append(e.values, make([]float64, pairs))
		e.slopes = append(e.slopes, make([]float64, pairs))
	}
	return e
}

func (e *evidence) evaluate(logs []float64) float64 {
	xs, n := e.data.X, len(e.data.Y)
	e.terms = e.kernel.bind(logs)
	sum := make([]float64, n*n)
	for t := range e.terms {
		b, values, slopes, pair := &e.terms[t], e.values[t], e.slopes[t], 0
		ds, columns := b.deviations(xs), b.columns(xs)
		for i := range n {
			row := values[pair : pair+n-i]
			if b.Shape == White {
				row[0] = ds[i] * ds[i] * e.data.Noise[i]
			} else {
				slope := slopes[pair : pair+n-i]
				b.correlate(row, slope, xs[i], columns)
				for j, d := range ds[i:] {
					row[j] *= ds[i] * d
					slope[j] *= ds[i] * d
				}
			}
			floats.Add(sum[i*n+i:(i+1)*n], row)
			pair += n - i
		}
	}
	y := mat.NewVecDense(n, e.data.Y)
	if !factorize(&e.chol, sum, n) {
		return math.Inf(1)
	}
	_ = e.chol.SolveVecTo(&e.alpha, y) // the only error is a warning of poor condition
	loss := (mat.Dot(y, &e.alpha) + e.chol.LogDet()) / 2
	for p, v := range logs {
		z := (v - e.kernel.logMedians[p]) / e.kernel.spreads[p]
		loss += z * z / 2
	}
	return loss
}

// step returns the Newton step from the hyperparameters last evaluated, and the gain that it
// promises.
func (e *evidence) step(logs []float64) ([]float64, float64) {
	var inverse mat.SymDense
	_ = e.chol.InverseTo(&inverse) // as above
	gradient, products := e.derivatives(&inverse)

	p := len(logs)
	var left, information mat.Dense
	left.Mul(products, &inverse)
	information.Mul(&left, products.T())
	hessian := mat.NewSymDense(p, nil)
	for i := range p {
		for j := i; j < p; j++ {
			hessian.SetSym(i, j, information.At(i, j)/2)
		}
		precision := 1 / (e.kernel.spreads[i] * e.kernel.spreads[i])
		hessian.SetSym(i, i, hessian.At(i, i)+precision)
		gradient[i] += (logs[i] - e.kernel.logMedians[i]) * precision
	}
	var chol mat.Cholesky
	step := make([]float64, p)
	if !chol.Factorize(hessian) {
		return step, 0
	}
	_ = chol.SolveVecTo(mat.NewVecDense(p, step), mat.NewVecDense(p, gradient)) // as above
	gain := floats.Dot(step, gradient) / 2
	// The quadratic approximation holds for a factor of about e in any one hyperparameter.
	for i := range step {
		step[i] = -min(max(step[i], -1.2), 1.2)
	}
	return step, gain
}

// derivatives returns the gradient of the negative log likelihood, tr((K⁻¹ − ααᵀ)·∂K)/2, and a row
// ∂K·α for each hyperparameter.
func (e *evidence) derivatives(inverse *mat.SymDense) ([]float64, *mat.Dense) {
	xs, n, alpha := e.data.X, len(e.data.Y), e.alpha.RawVector().Data
	raw := inverse.RawSymmetric()
	gradient := make([]float64, len(e.kernel.logMedians))
	products := mat.NewDense(len(gradient), n, nil)
	// add takes in factor times a symmetric matrix, given as its upper triangle.
	add := func(p Param, factor float64, triangle []float64) {
		product := products.RawRowView(int(p))
		for i := range n {
			row, k := triangle[:n-i], raw.Data[i*raw.Stride+i:i*raw.Stride+n]
			triangle = triangle[n-i:]
			along := floats.Dot(row, alpha[i:])
			gradient[p] += factor * (floats.Dot(row, k) - alpha[i]*along - row[0]*(k[0]-alpha[i]*alpha[i])/2)
			product[i] += factor * along
			floats.AddScaled(product[i+1:], factor*alpha[i], row[1:])
		}
	}
	scratch := make([]float64, n*(n+1)/2)
	for t := range e.terms {
		b := &e.terms[t]
		for _, p := range b.Scale {
			add(p, 2, e.values[t])
		}
		for axis, column := range b.columns(xs) {
			clear(scratch)
			for i, pair := 0, 0; i < n; i, pair = i+1, pair+n-i {
				b.addGaps(scratch[pair:], axis, xs[i], column[i:])
			}
			floats.Mul(scratch, e.slopes[t])
			add(b.Axes[axis].Length, 1, scratch)
		}
	}
	return gradient, products
}

// factorize takes the Cholesky factor of an n by n matrix, given by its upper triangle. Rounding
// can make a covariance matrix look indefinite, so the diagonal is raised a little, and more if
// need be.
func factorize(chol *mat.Cholesky, upper []float64, n int) bool {
	for jitter := 1e-9; jitter < 1; jitter *= 100 {
		for i := range n {
			upper[i*n+i] += jitter*upper[i*n+i] + 1e-14
		}
		if chol.Factorize(mat.NewSymDense(n, upper)) {
			return true
		}
	}
	return false
}
