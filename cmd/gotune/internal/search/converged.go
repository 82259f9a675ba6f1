package search

import (
	"cmp"
	"slices"
)

const (
	// A search makes at least runtimeRuns runs for each of the runtime's knobs, and customRuns for
	// each other knob, before it trusts the model's own uncertainty. Custom knobs need more,
	// because the cost model says nothing about them.
	runtimeRuns, customRuns = 4, 7
	// countedBaselineRuns is how many runs of the baseline count toward that minimum.
	countedBaselineRuns = 3
	// minImprovement is the expected improvement over the pick, as a share, that some setting must
	// offer for the search to go on. A lower value gives longer searches for smaller gains.
	minImprovement = Tie / 3
	// minFeasibility is the chance of being feasible that a pick needs for the search to end on it.
	minFeasibility = 0.8
)

// Converged reports whether more runs promise too little to be worth the wait: the pick is likely
// to be feasible, and no other setting has much expected improvement over it.
func Converged(p Problem, history []Observation) bool {
	if len(history) < p.minRuns() {
		return false
	}
	m := newSurrogate(p, history, nil)
	return m.initialDesign() == nil && m.nextOutlier() == nil &&
		m.converged(m.candidates()) && m.nextAblation() == nil && m.lacksInputs(m.pick()) == 0
}

func (p Problem) minRuns() (least int) {
	for _, k := range p.Space {
		if isCustomKnob(dimension{Knob: k}) {
			least += customRuns
		} else {
			least += runtimeRuns
		}
	}
	return least + runsPerInput*max(len(p.Inputs)-1, 0)
}

// converged reports whether none of the options is worth a run in the hope of a better pick.
func (m *surrogate) converged(options []*option) bool {
	pick := m.pick()
	runs := len(m.history) - max(m.baseline.runs-countedBaselineRuns, 0)
	if pick == nil || pick.feasibility() < minFeasibility || runs < m.minRuns() {
		return false
	}
	if pick == m.baseline && m.hasCustomKnob() {
		return false // a gain may hide between the values tried, and no confirmation is waiting
	}
	if m.choose(options) != pick {
		return false // the best has yet to be run
	}
	shortlist := distinct(append([]*option{pick}, m.shortlistOf(options, shortlistSize, 0, 1.5, 3)...))
	// A setting that ties with the pick and lost for its memory is no reason to go on.
	lead := pick.mean - slices.MinFunc(shortlist, byMean).mean
	improvements := expectedImprovements(shortlist, m.objective.posterior(shortlist))
	return slices.Max(improvements)-min(lead, m.widestTie(pick)) < minImprovement
}

func byMean(x, y *option) int { return cmp.Compare(x.mean, y.mean) }

// nextOutlier returns a setting whose few runs were far better than the pick's, or nil. The model
// has discounted them as outliers, since they contradict the cost model. More runs will decide.
func (m *surrogate) nextOutlier() *option {
	const farBetter, enoughRuns = 0.6, 4 // farBetter is a log: nearly twice as good
	pick := m.pick()
	if pick == nil || m.Exact != nil {
		return nil
	}
	samples, _ := m.samples(m.Objective.Metric, m.Objective.Maximize)
	seen := map[*option][]float64{}
	for _, s := range samples {
		seen[s.option] = append(seen[s.option], s.y)
	}
	for _, o := range m.known() {
		runnable := o.allowed && o.feasibility() >= minFeasibility && !slices.Contains(m.pending, o)
		for input, on := range o.on {
			own, picked := seen[on], seen[pick.on[input]]
			if runnable && o.runs < enoughRuns && len(own) > 0 && len(picked) > 0 && slices.Max(own) < slices.Min(picked)-farBetter {
				return o
			}
		}
	}
	return nil
}
