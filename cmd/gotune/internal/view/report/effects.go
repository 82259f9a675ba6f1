package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// effects splits the objective into one effect for each knob. A search changes several knobs at once and favours
// good values, so plain means would credit each knob with the others' gains.
//
// The model is y = c + Σ f_k(level) + noise, where y is the log of the objective and f_k is zero at the baseline.
// Each f_k is a random walk over its levels, so that a level with one run borrows from its neighbours; the size of
// the steps is chosen by marginal likelihood (Lang and Brezger, "Bayesian P-splines", 2004). Unlike the search's
// own model, it takes time in proportion to the runs.
type effects struct {
	// knobs holds those that took more than one value, and runs the ones that were fitted.
	knobs []levels
	runs  []record.Run
	y     []float64
	logs  bool
	// intercept is c. mean and stdErr hold f_k and its standard error, by knob and level.
	intercept    float64
	mean, stdErr [][]float64
}

// fitEffects fits the model. It returns nil if no knob varied, or there are too few runs.
func (v *tuneView) fitEffects() *effects {
	f := &effects{runs: slices.DeleteFunc(slices.Clone(v.searched), func(r record.Run) bool {
		_, has := r.Result.Metrics[v.metric]
		return !has || r.Result.Status != trial.OK
	})}
	for _, k := range v.outcome.Space[:min(len(v.outcome.Space), space.MaxKnobs)] {
		if l := v.levels(k); len(l.labels) > 1 {
			f.knobs = append(f.knobs, l)
		}
	}
	if len(f.knobs) == 0 || len(f.runs) < 3 {
		return nil
	}
	f.y = record.Values(f.runs, v.metric)
	f.logs = stats.AllPositive(f.y)
	for i, value := range f.y {
		f.y[i] = v.ratio(value) - 1
		if f.logs {
			f.y[i] = math.Log(value / v.reference)
		}
	}
	if !f.solve() {
		return nil
	}
	return f
}

// ratio turns a sum of effects into a ratio of the objective.
func (f *effects) ratio(y float64) float64 {
	if f.logs {
		return math.Exp(y)
	}
	return 1 + y
}

// residual returns what the model leaves unexplained in the i-th run.
func (f *effects) residual(i int) float64 {
	rest := f.y[i] - f.intercept
	for k, l := range f.knobs {
		rest -= f.mean[k][l.of(f.runs[i])]
	}
	return rest
}

// spread returns the difference between a knob's best and worst level.
func (f *effects) spread(k int) float64 { return slices.Max(f.mean[k]) - slices.Min(f.mean[k]) }

// columns numbers the unknowns: 0 is c, and -1 stands for an effect that is fixed at zero.
func (f *effects) columns() (columns [][]int, n int) {
	n = 1
	for _, l := range f.knobs {
		own := slices.Repeat([]int{-1}, len(l.labels))
		for level := range own {
			if level != l.base {
				own[level] = n
				n++
			}
		}
		columns = append(columns, own)
	}
	return columns, n
}

// penalty returns the prior's precision, for steps as large as the noise.
func (f *effects) penalty(columns [][]int, n int) *mat.SymDense {
	penalty := mat.NewSymDense(n, nil)
	add := func(i, j int, amount float64) {
		if i >= 0 && j >= 0 {
			penalty.SetSym(i, j, penalty.At(i, j)+amount)
		}
	}
	for k, own := range columns {
		for level, column := range own {
			if f.knobs[k].knob.Kind == space.Word { // words have no neighbours
				add(column, column, 1)
			} else if level > 0 {
				add(column, column, 1)
				add(own[level-1], own[level-1], 1)
				add(column, own[level-1], -1)
			}
		}
	}
	return penalty
}

func (f *effects) solve() bool {
	columns, n := f.columns()
	gram, moments, squares := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil), 0.0
	for i, r := range f.runs {
		present := []int{0}
		for k, l := range f.knobs {
			if column := columns[k][l.of(r)]; column >= 0 {
				present = append(present, column)
			}
		}
		for a, column := range present {
			moments.SetVec(column, moments.AtVec(column)+f.y[i])
			for _, other := range present[a:] {
				gram.SetSym(column, other, gram.At(column, other)+1)
			}
		}
		squares += f.y[i] * f.y[i]
	}

	penalty, freedom := f.penalty(columns, n), float64(len(f.runs)-1)
	var best *mat.Cholesky
	var solution *mat.VecDense
	var noise float64
	likeliest := math.Inf(-1)
	// Stiffness is the noise's variance over a step's.
	for _, stiffness := range []float64{0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10} {
		var system mat.SymDense
		system.ScaleSym(stiffness, penalty)
		system.AddSym(&system, gram)
		factor, x := new(mat.Cholesky), new(mat.VecDense)
		if !factor.Factorize(&system) || factor.SolveVecTo(x, moments) != nil {
			continue
		}
		misfit := max(squares-mat.Dot(x, moments), 1e-12)
		if likelihood := float64(n-1)*math.Log(stiffness) - factor.LogDet() - freedom*math.Log(misfit); likelihood > likeliest {
			likeliest, best, solution, noise = likelihood, factor, x, misfit/freedom
		}
	}
	var covariance mat.SymDense
	if best == nil || best.InverseTo(&covariance) != nil {
		return false
	}
	f.intercept = solution.AtVec(0)
	for _, own := range columns {
		mean, stdErr := make([]float64, len(own)), make([]float64, len(own))
		for level, column := range own {
			if column >= 0 {
				mean[level], stdErr[level] = solution.AtVec(column), math.Sqrt(noise*covariance.At(column, column))
			}
		}
		f.mean = append(f.mean, mean)
		f.stdErr = append(f.stdErr, stdErr)
	}
	return true
}
