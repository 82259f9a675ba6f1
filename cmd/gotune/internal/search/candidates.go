package search

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// maxGrid is the largest space whose every option is a candidate. A larger one is sampled, and
	// then searched locally around the most promising samples.
	maxGrid = 320
	// sampledOptions is the size of that sample.
	sampledOptions = 64
	// rounds and stepsPerRound size the local search. More find the best point of a large space
	// more exactly, and make each choice slower.
	rounds, stepsPerRound = 4, 48
)

// propose returns the option for s after [Problem.Complete], or nil if that rules it out.
func (m *surrogate) propose(s space.Settings) *option {
	if m.Complete != nil {
		if s = m.Complete(s); s == nil {
			return nil
		}
	}
	return m.option(s)
}

// grid returns every option, or nil if there are too many.
func (m *surrogate) grid() []*option {
	all := []space.Settings{{}}
	for i := range m.dimensions {
		d := &m.dimensions[i]
		values := d.choices(maxGrid)
		if values == nil || len(all)*len(values) > maxGrid {
			return nil
		}
		var wider []space.Settings
		for _, s := range all {
			for _, value := range values {
				wider = append(wider, maps.Clone(s))
				d.set(wider[len(wider)-1], value)
			}
		}
		all = wider
	}
	return m.proposeAll(all)
}

func (m *surrogate) proposeAll(all []space.Settings) []*option {
	options := make([]*option, len(all))
	for i, s := range all {
		options[i] = m.propose(s)
	}
	return distinct(options)
}

// latinHypercube returns up to n options, in which each knob is spread evenly over its values.
func (m *surrogate) latinHypercube(r *rand.Rand, n int) []*option {
	all := make([]space.Settings, n)
	for i := range all {
		all[i] = space.Settings{}
	}
	for _, d := range m.dimensions {
		for j, cell := range r.Perm(n) {
			value := d.At((float64(cell) + r.Float64()) / float64(n))
			if m.Optional && len(d.Values) > 0 && r.IntN(len(d.Values)+1) == 0 {
				value = d.Baseline
			}
			d.set(all[j], value)
		}
	}
	return m.proposeAll(all)
}

// neighbour returns from with one or more knobs moved by about radius, a share of their range.
func (m *surrogate) neighbour(from *option, radius float64) *option {
	s := maps.Clone(from.settings)
	alwaysMoved := m.rand.IntN(len(m.dimensions))
	for i, d := range m.dimensions {
		notAChoice := s[d.Name] == d.Baseline && !d.optional
		switch {
		case i != alwaysMoved && !notAChoice && m.rand.IntN(len(m.dimensions)+1) != 0:
		case d.optional && m.rand.IntN(10) == 0:
			d.set(s, d.Baseline)
		case d.Kind == space.Word || m.rand.IntN(4) == 0:
			d.set(s, d.At(m.rand.Float64()))
		default:
			step := max(radius, 1/float64(cmp.Or(len(d.Values), 1000)))
			d.set(s, d.At(from.x[d.feature]+step*m.rand.NormFloat64()))
		}
	}
	return m.propose(s)
}

// revert returns from with one knob at its baseline, or nil if that is ruled out.
func (m *surrogate) revert(from *option, d dimension) *option {
	s := maps.Clone(from.settings)
	d.set(s, d.Baseline)
	return m.propose(s)
}

// candidates returns assessed options that include the most promising of the whole space.
func (m *surrogate) candidates() []*option {
	options := append(m.known(), m.baseline)
	if grid := m.grid(); grid != nil {
		return m.assess(distinct(append(options, grid...)))
	}
	options = m.assess(distinct(append(options, m.latinHypercube(m.rand, sampledOptions)...)))
	radius := 0.25
	for range rounds {
		best := m.shortlistOf(options, 2, 0, 2)
		if len(best) == 0 {
			break
		}
		for i := range stepsPerRound {
			options = append(options, m.neighbour(best[i%len(best)], radius))
		}
		for _, d := range m.dimensions {
			if d.optional && best[0].settings[d.Name] != d.Baseline {
				options = append(options, m.revert(best[0], d))
			}
		}
		options = m.assess(distinct(options))
		radius *= 0.6
	}
	return options
}

// shortlistOf returns, for each degree of optimism, the n allowed options with the best confidence
// bound: the predicted gain plus that many standard deviations, weighted by feasibility.
func (m *surrogate) shortlistOf(options []*option, n int, optimisms ...float64) (shortlist []*option) {
	rest := slices.DeleteFunc(slices.Clone(options), func(o *option) bool {
		return !o.allowed || o.needlessGOGC
	})
	fallback := m.fallbackMean()
	for _, optimism := range optimisms {
		score := func(o *option) float64 {
			gain := fallback - o.mean + optimism*o.deviation
			return min(gain, gain*o.feasibility())
		}
		slices.SortStableFunc(rest, func(x, y *option) int { return cmp.Compare(score(y), score(x)) })
		taken := min(n, len(rest))
		shortlist = append(shortlist, rest[:taken]...)
		rest = rest[taken:]
	}
	return shortlist
}
