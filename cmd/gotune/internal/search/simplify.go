package search

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// significantZ is how many standard deviations from zero a knob's effect must be to count. It
	// is above the usual 2 because the search has seen many values, and the best of them is partly
	// luck.
	significantZ = 2.5
	// minThreadsGain is the predicted gain for which a raised GOMAXPROCS is kept even though the
	// gain is not significant.
	minThreadsGain = 4 * Tie
	// ablationRuns is how often the pick is run without the knobs whose effect is in doubt.
	ablationRuns = 3
)

// simplify returns from with each knob that has no significant effect back at its baseline. It
// takes them one by one, least effect first, and gives up at most maxLoss of the objective in all.
// The result may not have been run.
func (m *surrogate) simplify(from *option, maxLoss float64) *option {
	best := from
	for {
		options := slices.DeleteFunc(m.assess(m.reverts(best)), func(o *option) bool {
			costly := o.mean > from.mean+maxLoss &&
				(o.mean > from.mean+minThreadsGain || !m.undoesMoreThreads(o, best))
			larger := o.size() > from.size()+changeCost
			return o == best || o == m.baseline || !o.allowed || o.feasibility() < 0.5 || costly || larger
		})
		if len(options) == 0 {
			return best
		}
		posterior := m.objective.posterior(append([]*option{best}, options...))
		deviations := posterior.StdDevsFrom(0)[1:]
		var next *option
		for i, o := range options {
			insignificant := o.mean-best.mean <= max(Tie/2, significantZ*deviations[i])
			if insignificant && (next == nil || o.mean < next.mean) {
				next = o
			}
		}
		if next == nil {
			return best
		}
		best = next
	}
}

// undoesMoreThreads reports whether o is from without its raised GOMAXPROCS, and has had enough
// runs to show a difference. More threads can expose data races, so a small, uncertain gain is not
// enough.
func (m *surrogate) undoesMoreThreads(o, from *option) bool {
	return o.runs >= ablationRuns && m.Runtime.Under(o.settings).Procs < m.Runtime.Under(from.settings).Procs
}

// reverts returns from with each changed knob in turn back at its baseline, whether or not that is
// among the knob's choices.
func (m *surrogate) reverts(from *option) []*option {
	var options []*option
	changes := len(m.Space.Changes(from.settings))
	// Under a raised GOGC, GOMEMLIMIT is a safeguard for larger inputs, so it stays even if it has
	// no effect.
	keepLimit := m.Runtime.Under(from.settings).Percent > m.Runtime.Under(m.baseline.settings).Percent
	for _, d := range m.dimensions {
		if from.settings[d.Name] == d.Baseline || d.Name == space.GOMEMLIMIT && keepLimit {
			continue
		}
		if o := m.revert(from, d); o != nil && len(m.Space.Changes(o.settings)) < changes {
			options = append(options, o)
		}
	}
	return distinct(options)
}

// simplifyPick returns the pick without the knobs that do nothing for it. If the baseline fails, a
// knob that gains nothing may be what prevents the failure, so the result must have been run.
func (m *surrogate) simplifyPick(pick *option) *option {
	if pick == nil || pick == m.baseline {
		return pick
	}
	maxLoss := Tie / 2
	if m.hasCustomKnob() {
		maxLoss = Tie
		// A simpler setting with runs of its own may lose more, as part of the pick's lead is luck.
		if simpler := m.simplify(pick, 4*maxLoss); simpler.runs >= ablationRuns {
			return simpler
		}
	}
	if simpler := m.simplify(pick, maxLoss); simpler.runs > 0 || !m.BaselineFails {
		return simpler
	}
	return pick
}

// nextAblation returns the pick without all the knobs whose effect is in doubt, or nil if that has
// had its runs. They show whether those knobs matter, which runs that look for a gain seldom do.
func (m *surrogate) nextAblation() *option {
	pick := m.pick()
	if pick == nil || pick == m.baseline || !m.hasCustomKnob() {
		return nil
	}
	simpler := m.simplify(pick, math.Inf(1))
	if simpler == pick || simpler.runs >= ablationRuns || slices.Contains(m.pending, simpler) {
		return nil
	}
	return simpler
}
