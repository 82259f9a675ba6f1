package search

import (
	"maps"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// shownDeviations is how far from nothing a knob's effect must lie to count as shown. The search has looked at many
// values of it, and the best of those is some way out by luck alone.
const shownDeviations = 2.5

// threadsWorth is the expected gain from which a raised GOMAXPROCS is kept, though it is not shown.
const threadsWorth = 4 * Tie

// plainRuns is how often the pick is run without the knobs that are in doubt.
const plainRuns = 3

// simplify returns from with every knob that has no shown effect put back as the baseline has it. It takes them one by
// one, least effect first, and gives up no more than most of the objective in all. The result may not have been run.
func (b *belief) simplify(from *option, most float64) *option {
	for best := from; ; {
		options := slices.DeleteFunc(b.assess(b.reverted(best)), func(o *option) bool {
			costly := o.mean > from.mean+most && (o.mean > from.mean+threadsWorth || !b.undoesMoreThreads(o, best))
			return o == best || o == b.baseline || !o.allowed || o.holds() < 0.5 || costly || o.size() > from.size()+changeCost
		})
		if len(options) == 0 {
			return best
		}
		deviations := b.objective.model.Predict(points(slices.Concat([]*option{best}, options))).StdDevsFrom(0)[1:]
		var next *option
		for i, o := range options {
			if o.mean-best.mean <= max(Tie/2, shownDeviations*deviations[i]) && (next == nil || o.mean < next.mean) {
				next = o
			}
		}
		if next == nil {
			return best
		}
		best = next
	}
}

// undoesMoreThreads reports whether o is from without its raised GOMAXPROCS, and has had runs enough to show a
// difference. More threads can expose data races, so they are not kept for a small gain that is merely likely.
func (b *belief) undoesMoreThreads(o, from *option) bool {
	return o.runs >= plainRuns && b.Runtime.Under(o.settings).Procs < b.Runtime.Under(from.settings).Procs
}

// reverted returns from with each changed knob in turn put back, whether or not the baseline's value is among its choices.
func (b *belief) reverted(from *option) []*option {
	var options []*option
	changes := len(b.Space.Changes(from.settings))
	// A GOMEMLIMIT under a raised GOGC is there for the day that it is needed.
	raised := b.Runtime.Under(from.settings).Percent > b.Runtime.Under(b.baseline.settings).Percent
	for i := range b.dimensions {
		if d := &b.dimensions[i]; from.settings[d.Name] != d.Baseline && (d.Name != space.GOMEMLIMIT || !raised) {
			s := maps.Clone(from.settings)
			d.set(s, d.Baseline)
			if o := b.propose(s); o != nil && len(b.Space.Changes(o.settings)) < changes {
				options = append(options, o)
			}
		}
	}
	return distinct(options)
}

// plainest returns the pick without the knobs that do nothing for it. A rescue may need a knob that gains nothing, so
// there only a setting that has been run will do.
func (b *belief) plainest(pick *option) *option {
	if pick == nil || pick == b.baseline {
		return pick
	}
	most := Tie / 2
	if slices.ContainsFunc(b.dimensions, unknownKnob) {
		most = Tie
		// Where runs have tried it, the search's luck with the pick is no longer all that there is to go by.
		if plain := b.simplify(pick, 4*most); plain.runs >= plainRuns {
			return plain
		}
	}
	if plain := b.simplify(pick, most); plain.runs > 0 || !b.BaselineFails {
		return plain
	}
	return pick
}

// doubted returns the pick without all those knobs whose effect is in doubt, if that needs more runs. They show whether
// the knobs matter, which the search's other runs seldom do, as those go where a gain may be.
func (b *belief) doubted() *option {
	pick := b.pick()
	if pick == nil || pick == b.baseline || !slices.ContainsFunc(b.dimensions, unknownKnob) {
		return nil
	}
	if plain := b.simplify(pick, math.Inf(1)); plain != pick && plain.runs < plainRuns && !slices.Contains(b.pending, plain) {
		return plain
	}
	return nil
}
