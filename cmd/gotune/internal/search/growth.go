package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
)

const (
	// kneeShare is the most of the best setting's gain that is given up for less memory. Without it, a noisy search could
	// not tell any setting from the best, and would pick the one next to the baseline.
	kneeShare = 0.15
	// mostStrain bounds what is learnt from one setting: how far it is out of bounds matters only so much.
	mostStrain = 2
)

// size returns the log of the memory that o takes once its heap has filled.
func (o *option) size() float64 { return max(o.rss, math.Log(min(o.outlook.SteadyRSS, 1<<62))) }

func bounded(strain float64) float64 { return min(max(strain, -mostStrain), mostStrain) }

// fitStrain models how the knobs that are not Go's change a setting's strain, so that the search does not have to run
// each of their values to rule it out. It returns nil while none has changed it.
func (b *belief) fitStrain() *regression {
	var samples []sample
	differs := false
	for i, o := range distinct(b.tried) {
		if o.runs > 0 && !o.failed {
			samples = append(samples, sample{option: o, order: i, y: bounded(o.outlook.Violation)})
			differs = differs || o.outlook.Violation != o.outlook.PriorViolation
		}
	}
	if !differs {
		return nil
	}
	return regress(scale{sign: 1}, samples, func(o *option) float64 { return bounded(o.outlook.PriorViolation) },
		func(spread float64) *gp.Kernel { return memoryKernel(b.dimensions, spread, true) })
}

// holdsWhenGrown returns the chance that each option holds on the larger input.
func (b *belief) holdsWhenGrown(options []*option) []float64 {
	var learnt *gp.Prediction
	if b.strain != nil {
		learnt = b.strain.predict(options)
	}
	chances := make([]float64, len(options))
	for i, o := range options {
		switch {
		case learnt != nil && o.runs == 0 && o.outlook.Violation == o.outlook.PriorViolation:
			chances[i] = below(0, learnt.Mean[i], learnt.Variance[i])
		case o.outlook.Violation <= 0:
			chances[i] = 1
		}
	}
	return chances
}

// widestTie returns how much worse than the best a setting may be and still be picked for its memory.
func (b *belief) widestTie(best *option) float64 {
	if b.Projection == nil || b.BaselineFails {
		return Tie
	}
	return max(Tie, kneeShare*(b.baseline.mean-best.mean))
}

// knee returns the options that cannot be told from the best of them: they lie within a [Tie] of it, or within one
// standard deviation of the difference.
func (b *belief) knee(options []*option, loss func(*option) float64) []*option {
	slices.SortStableFunc(options, func(x, y *option) int { return cmp.Compare(loss(x), loss(y)) })
	best := options[0]
	near := slices.DeleteFunc(options, func(o *option) bool { return loss(o) > loss(best)+b.widestTie(best) || o == b.baseline })
	var ties []*option
	for i, deviation := range b.objective.model.Predict(points(near)).StdDevsFrom(0) {
		if loss(near[i]) <= loss(best)+max(Tie, deviation) {
			ties = append(ties, near[i])
		}
	}
	return ties
}

// nextStep returns the one of the better options that takes the least more memory than from, and that differs from it
// in the fewest knobs.
func (b *belief) nextStep(from *option, better []*option) *option {
	better = slices.DeleteFunc(better, func(o *option) bool { return o.size() < from.size()+changeCost || o.mean > from.mean-Tie/2 })
	if len(better) == 0 || b.Exact != nil { // where memory has its price, more of it is no step forward
		return nil
	}
	differences := func(o *option) (n int) {
		for _, k := range b.Space {
			if o.settings[k.Name] != from.settings[k.Name] {
				n++
			}
		}
		return n
	}
	return slices.MinFunc(better, func(x, y *option) int {
		return cmp.Or(cmp.Compare(differences(x), differences(y)), cmp.Compare(x.size(), y.size()), cmp.Compare(x.settings.Key(), y.settings.Key()))
	})
}
