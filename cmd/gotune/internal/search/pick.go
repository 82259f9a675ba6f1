package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// Tie is the difference in the objective, as a share of it, that is not worth a change or more memory.
	Tie = 0.01
	// changeCost is the growth in the log of the RSS that, among ties, is as bad as changing one more knob.
	changeCost = 0.1
	// worthMemory is the least gain over the pick that is worth mentioning more memory for.
	worthMemory = 0.02
)

// A Choice is what a history says is best.
type Choice struct {
	// Best is nil if nothing that was tried holds. It has no settings if the baseline is best.
	Best *record.Forecast
	// MoreMemory is a better setting that only a bound on RSS rules out, or nil.
	MoreMemory *record.Forecast
	// NextStep is the better setting that takes the least more memory than Best, whether or not it holds, or nil.
	NextStep *record.Forecast
}

// Pick returns the best of the settings in history, without the knobs that do nothing for it. It goes by the posterior mean, because the best single run
// of many is mostly luck.
func Pick(p Problem, history []Observation) Choice {
	b := newBelief(p, history, nil)
	best := b.plainest(b.pick())
	choice := Choice{Best: b.forecast(best)}
	if best == nil {
		return choice
	}
	b.candidates()
	var larger, better []*option
	for _, o := range b.options {
		if !o.assessed || o.works <= 0.5 || o.mean >= best.mean {
			continue
		}
		if o.fits < 0.5 && o.mean < best.mean-worthMemory {
			larger = append(larger, o)
		}
		better = append(better, o)
	}
	choice.MoreMemory = b.forecast(b.frugal(larger, Tie, func(o *option) float64 { return o.mean }))
	choice.NextStep = b.forecast(b.nextStep(best, better))
	return choice
}

// Leader is [Pick]'s best setting, for less work.
func Leader(p Problem, history []Observation) *record.Forecast {
	b := newBelief(p, history, nil)
	return b.forecast(b.pick())
}

// Admit returns the baseline with those of the changes that are to the problem's knobs, as it must be run. It
// returns nil if that is outside the space, or predicted to take too much memory.
func Admit(p Problem, history []Observation, changes space.Settings) space.Settings {
	b, settings := newBelief(p, history, nil), p.Space.Baseline()
	for i := range b.dimensions {
		d := &b.dimensions[i]
		if value, ok := changes[d.Name]; ok {
			d.set(settings, value)
		}
		if !d.has(settings[d.Name]) {
			return nil
		}
	}
	if o := b.propose(settings); o != nil && b.assess([]*option{o})[0].allowed {
		return o.settings
	}
	return nil
}

// pick returns what would be recommended now, or nil. As a rule only a setting that has been run to its end can be.
func (b *belief) pick() *option {
	if b.PickUntried {
		return b.choose(b.candidates())
	}
	return b.choose(append(b.known(), b.baseline))
}

// choose returns the best option that is likely to hold, or nil if there is none.
func (b *belief) choose(options []*option) *option {
	options = slices.DeleteFunc(slices.Clone(options), func(o *option) bool {
		return !o.allowed || o.holds() < 0.5 || b.BaselineFails && o == b.baseline
	})
	fallback := b.fallback()
	loss := func(o *option) float64 { return max(o.mean, fallback+o.holds()*(o.mean-fallback)) }
	best := b.frugal(slices.Clone(options), Tie, loss)
	if b.Projection == nil || best == nil || best == b.baseline {
		return best
	}
	return b.frugal(b.knee(options, loss), math.Inf(1), loss)
}

// frugal returns, among the options whose loss is within tie of the least, the one that takes least memory and
// changes least. The baseline wins any tie that it is in.
func (b *belief) frugal(options []*option, tie float64, loss func(*option) float64) *option {
	least := math.Inf(1)
	for _, o := range options {
		least = min(least, loss(o))
	}
	ties := slices.DeleteFunc(options, func(o *option) bool { return loss(o) > least+tie })
	if len(ties) == 0 {
		return nil
	}
	if slices.Contains(ties, b.baseline) {
		return b.baseline
	}
	// Memory is counted in steps, so that its noise does not decide between settings that take the same.
	smallest := slices.MinFunc(ties, func(x, y *option) int { return cmp.Compare(x.size(), y.size()) }).size()
	cost := func(o *option) int {
		steps := int((o.size()-smallest)/changeCost) + len(b.Space.Changes(o.settings))
		if o.excessive {
			steps++
		}
		return steps
	}
	return slices.MinFunc(ties, func(x, y *option) int {
		return cmp.Or(cmp.Compare(cost(x), cost(y)), cmp.Compare(loss(x), loss(y)), cmp.Compare(x.settings.Key(), y.settings.Key()))
	})
}

func (b *belief) forecast(o *option) *record.Forecast {
	if o == nil {
		return nil
	}
	return &record.Forecast{
		Settings: b.Space.Changes(o.settings),
		Ratio:    b.objective.scale.ratio(o.mean, b.baseline.mean),
		RSS:      int64(min(math.Exp(o.rss), 1<<62)),
		Grown:    int64(min(o.outlook.GrownRSS, 1<<62)),
		Outgrows: o.outlook.Violation > 0,
		Runs:     o.runs,
	}
}
