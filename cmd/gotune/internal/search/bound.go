package search

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// A bound models a constraint that holds on average.
type bound struct {
	*regression
	// limit is on the regression's scale. If reference is set, it is relative to that option.
	limit     float64
	reference *option
}

// fitBound models c. A relative bound is compared with the model's baseline, and not with the
// baseline's first runs: once the machine slowed down, every later setting would seem to break it.
func (m *surrogate) fitBound(c trial.Constraint) bound {
	var first []float64
	for i, o := range m.history {
		v, ok := o.Result.Metrics[c.Metric]
		if ok && m.tried[i] == m.baseline && o.Result.Status == trial.OK {
			first = append(first, v)
		}
	}
	base := stats.GeoMean(first)
	limit := c.Absolute(base).Bound
	samples, s := m.samples(c.Metric, c.AtLeast, limit)
	r := regress(s, samples, noPrior, func(spread float64) *gp.Kernel {
		return genericKernel(m.dimensions, spread)
	})
	r.model = r.model.Robust() // one stall can multiply a percentile
	if c.Relative {
		return bound{r, s.of(limit) - s.of(base), m.baseline}
	}
	return bound{r, s.of(limit), nil}
}

// chances returns how likely each option is to keep within the bound.
func (c bound) chances(options []*option) []float64 {
	chances := make([]float64, len(options))
	if c.reference == nil {
		p := c.predict(options)
		for i := range options {
			chances[i] = below(c.limit, p.Mean[i], p.Variance[i])
		}
		return chances
	}
	p := c.predict(append([]*option{c.reference}, options...))
	for i, deviation := range p.StdDevsFrom(0)[1:] {
		chances[i] = below(c.limit, p.Mean[i+1]-p.Mean[0], deviation*deviation)
	}
	return chances
}

// below returns the chance that a normal variable is below limit.
func below(limit, mean, variance float64) float64 {
	return distuv.UnitNormal.CDF((limit - mean) / math.Sqrt(variance))
}
