package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// Tie is the difference in the objective, as a share of it, that is not worth a change or more
	// memory.
	Tie = 0.01
	// changeCost is the growth in the log of the RSS that, among ties, is as bad as changing one
	// more knob.
	changeCost = 0.1
	// minGainForMemory is the least gain over the pick that is worth mentioning more memory for.
	minGainForMemory = 0.02
)

// A Choice is what a history says is best.
type Choice struct {
	// Best is nil if nothing that was tried is feasible. It has no settings if the baseline is
	// best.
	Best *record.Forecast
	// MoreMemory is a better setting that only a bound on RSS rules out, or nil.
	MoreMemory *record.Forecast
	// NextStep is the better setting that takes the least more memory than Best, feasible or not,
	// or nil.
	NextStep *record.Forecast
	// Uneven is set if a better mean was given up to spare one of several inputs.
	Uneven *Uneven
}

// Pick returns the best of the settings in history, without the knobs that do nothing for it. It
// uses the posterior mean, because the best single run of many is mostly luck.
func Pick(p Problem, history []Observation) Choice {
	m := newSurrogate(p, history, nil)
	best := m.simplifyPick(m.pick())
	choice := Choice{Best: m.forecast(best)}
	if best == nil {
		return choice
	}
	choice.Uneven = m.uneven(best)
	m.candidates() // fills m.options
	var larger, better []*option
	for _, o := range m.options {
		if !o.assessed || o.pWorks <= 0.5 || o.mean >= best.mean {
			continue
		}
		if o.pFits < 0.5 && o.mean < best.mean-minGainForMemory {
			larger = append(larger, o)
		}
		better = append(better, o)
	}
	choice.MoreMemory = m.forecast(m.smallestTie(larger, Tie, func(o *option) float64 { return o.mean }))
	choice.NextStep = m.forecast(m.nextStep(best, better))
	return choice
}

// Leader returns the best setting so far. It is a cheaper [Pick] that does not drop useless knobs.
func Leader(p Problem, history []Observation) *record.Forecast {
	m := newSurrogate(p, history, nil)
	return m.forecast(m.pick())
}

// Admit turns settings from elsewhere, such as an earlier experiment, into settings to run: the
// baseline, with the changes to this problem's knobs. It returns nil if that is outside the space,
// or is predicted to take too much memory.
func Admit(p Problem, history []Observation, changes space.Settings) space.Settings {
	m, settings := newSurrogate(p, history, nil), p.Space.Baseline()
	for i := range m.dimensions {
		d := &m.dimensions[i]
		if value, ok := changes[d.Name]; ok {
			d.set(settings, value)
		}
		if !d.has(settings[d.Name]) {
			return nil
		}
	}
	if o := m.propose(settings); o != nil && m.assess([]*option{o})[0].allowed {
		return o.settings
	}
	return nil
}

// pick returns what would be recommended now, or nil.
func (m *surrogate) pick() *option {
	if m.PickUntried {
		return m.choose(m.candidates())
	}
	return m.choose(append(m.known(), m.baseline))
}

// choose returns the best option that is likely to be feasible, or nil if there is none.
func (m *surrogate) choose(options []*option) *option {
	options = slices.DeleteFunc(slices.Clone(options), func(o *option) bool {
		return !o.allowed || o.feasibility() < 0.5 || m.BaselineFails && o == m.baseline
	})
	fallback := m.fallbackMean()
	loss := func(o *option) float64 {
		return max(o.mean, fallback+o.feasibility()*(o.mean-fallback))
	}
	best := m.smallestTie(slices.Clone(options), Tie, loss)
	if m.Projection == nil || best == nil || best == m.baseline {
		return best
	}
	return m.smallestTie(m.knee(options, loss), math.Inf(1), loss)
}

// smallestTie returns, among the options whose loss is within tie of the least, the one that takes
// least memory and changes least. The baseline wins any tie that it is in.
func (m *surrogate) smallestTie(options []*option, tie float64, loss func(*option) float64) *option {
	least := math.Inf(1)
	for _, o := range options {
		least = min(least, loss(o))
	}
	ties := slices.DeleteFunc(options, func(o *option) bool { return loss(o) > least+tie })
	if len(ties) == 0 {
		return nil
	}
	if slices.Contains(ties, m.baseline) {
		return m.baseline
	}
	// Memory is counted in steps, so that its noise does not decide between settings that take the
	// same.
	smallest := slices.MinFunc(ties, func(x, y *option) int { return cmp.Compare(x.size(), y.size()) }).size()
	cost := func(o *option) int {
		steps := int((o.size()-smallest)/changeCost) + len(m.Space.Changes(o.settings))
		if o.needlessGOGC {
			steps++
		}
		return steps
	}
	return slices.MinFunc(ties, func(x, y *option) int {
		return cmp.Or(cmp.Compare(cost(x), cost(y)), cmp.Compare(loss(x), loss(y)),
			cmp.Compare(x.settings.Key(), y.settings.Key()))
	})
}

func (m *surrogate) forecast(o *option) *record.Forecast {
	if o == nil {
		return nil
	}
	return &record.Forecast{
		Settings: m.Space.Changes(o.settings),
		Ratio:    m.objective.scale.ratio(o.mean, m.baseline.mean),
		RSS:      int64(min(math.Exp(o.rss), 1<<62)),
		Grown:    int64(min(o.projection.GrownRSS, 1<<62)),
		Outgrows: o.projection.Violation > 0,
		Runs:     o.runs,
	}
}
