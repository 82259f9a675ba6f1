package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
)

const (
	// kneeShare is the largest share of the best setting's gain that is given up for less memory.
	// Without it a noisy search, which cannot tell any setting from the best, would pick the one
	// next to the baseline.
	kneeShare = 0.15
	// maxViolation clamps the violations that are modelled, so that one extreme setting does not
	// dominate the fit. It is a log, so it stands for a factor of 7.
	maxViolation = 2
)

// size returns the log of the memory that o takes once its heap has filled.
func (o *option) size() float64 { return max(o.rss, math.Log(min(o.projection.SteadyRSS, 1<<62))) }

func clampViolation(v float64) float64 { return min(max(v, -maxViolation), maxViolation) }

// fitViolation models how custom knobs change a setting's [Projection.Violation], so that the
// search can rule out their values without running each. It returns nil while none has changed it.
func (m *surrogate) fitViolation() *regression {
	var samples []sample
	differs := false
	for i, o := range distinct(m.tried) {
		if o.runs > 0 && !o.failed {
			samples = append(samples, sample{option: o, order: i, y: clampViolation(o.projection.Violation)})
			differs = differs || o.projection.Violation != o.projection.PriorViolation
		}
	}
	if !differs {
		return nil
	}
	prior := func(o *option) float64 { return clampViolation(o.projection.PriorViolation) }
	return regress(scale{sign: 1}, samples, prior,
		func(spread float64) *gp.Kernel { return memoryKernel(m.dimensions, spread, true) })
}

// fitsWhenGrown returns the chance that each option keeps its memory bounds on the larger input.
func (m *surrogate) fitsWhenGrown(options []*option) []float64 {
	var learned *gp.Prediction
	if m.violation != nil {
		learned = m.violation.predict(options)
	}
	chances := make([]float64, len(options))
	for i, o := range options {
		switch {
		case learned != nil && o.runs == 0 && o.projection.Violation == o.projection.PriorViolation:
			chances[i] = below(0, learned.Mean[i], learned.Variance[i])
		case o.projection.Violation <= 0:
			chances[i] = 1
		}
	}
	return chances
}

// widestTie returns how much worse than the best a setting may be and still be picked for its
// memory.
func (m *surrogate) widestTie(best *option) float64 {
	if m.Projection == nil || m.BaselineFails {
		return Tie
	}
	return max(Tie, kneeShare*(m.baseline.mean-best.mean))
}

// knee returns the options that cannot be told from the best of them: those within a [Tie] of it,
// or within one standard deviation of the difference, up to [surrogate.widestTie].
func (m *surrogate) knee(options []*option, loss func(*option) float64) []*option {
	slices.SortStableFunc(options, func(x, y *option) int { return cmp.Compare(loss(x), loss(y)) })
	best := options[0]
	near := slices.DeleteFunc(options, func(o *option) bool {
		return loss(o) > loss(best)+m.widestTie(best) || o == m.baseline
	})
	var ties []*option
	for i, deviation := range m.objective.posterior(near).StdDevsFrom(0) {
		if loss(near[i]) <= loss(best)+max(Tie, deviation) {
			ties = append(ties, near[i])
		}
	}
	return ties
}

// nextStep returns a better option that takes more memory than from. It prefers the fewest changed
// knobs, and then the least memory.
func (m *surrogate) nextStep(from *option, better []*option) *option {
	better = slices.DeleteFunc(better, func(o *option) bool {
		return o.size() < from.size()+changeCost || o.mean > from.mean-Tie/2 ||
			o.settings.SameBut(from.settings, space.GOMAXPROCS) // threads are no way to spend memory
	})
	if len(better) == 0 || m.Exact != nil { // an exact objective already prices memory
		return nil
	}
	differences := func(o *option) (n int) {
		for _, k := range m.Space {
			if o.settings[k.Name] != from.settings[k.Name] {
				n++
			}
		}
		return n
	}
	return slices.MinFunc(better, func(x, y *option) int {
		return cmp.Or(cmp.Compare(differences(x), differences(y)), cmp.Compare(x.size(), y.size()),
			cmp.Compare(x.settings.Key(), y.settings.Key()))
	})
}
