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
	// limit is on the regression's scale. With an anchor, it is how far an option may lie above that.
	limit  float64
	anchor *option
}

// fitBound models c. A relative one is held against the model's baseline and not against the baseline's first runs, or
// a slow spell of the machine would make every later setting seem to break it.
func (b *belief) fitBound(c trial.Constraint) bound {
	var first []float64
	for i, o := range b.history {
		if v, ok := o.Result.Metrics[c.Metric]; ok && b.tried[i] == b.baseline && o.Result.Status == trial.OK {
			first = append(first, v)
		}
	}
	base := stats.GeoMean(first)
	limit := c.Absolute(base).Bound
	samples, s := b.samples(c.Metric, c.AtLeast, limit)
	r := regress(s, samples, noPrior, func(spread float64) *gp.Kernel { return plainKernel(b.dimensions, spread) })
	r.model = r.model.Robust() // one stall can multiply a percentile
	if c.Relative {
		return bound{r, s.of(limit) - s.of(base), b.baseline}
	}
	return bound{r, s.of(limit), nil}
}

// chances returns how likely each option is to keep within the bound.
func (c bound) chances(options []*option) []float64 {
	chances := make([]float64, len(options))
	if c.anchor == nil {
		p := c.predict(options)
		for i := range options {
			chances[i] = below(c.limit, p.Mean[i], p.Variance[i])
		}
		return chances
	}
	p := c.predict(append([]*option{c.anchor}, options...))
	for i, deviation := range p.StdDevsFrom(0)[1:] {
		chances[i] = below(c.limit, p.Mean[i+1]-p.Mean[0], deviation*deviation)
	}
	return chances
}

// below returns the chance that a normal variable is below limit.
func below(limit, mean, variance float64) float64 {
	return distuv.UnitNormal.CDF((limit - mean) / math.Sqrt(variance))
}
