package search

import (
	"cmp"
	"slices"
)

const (
	// runtimeRuns and otherRuns are the fewest runs, for each of Go's knobs and each of the others, before the model's
	// own doubt is believed. It has a theory of the first kind, and must learn the second from nothing.
	runtimeRuns, otherRuns = 4, 7
	// usualBaselines is how many runs of the baseline count toward those.
	usualBaselines = 3
	// leastHope is the expected gain over the pick, as a share, that some setting must offer for a search to go on.
	leastHope = Tie / 3
	// likely is the chance of holding that a pick needs for a search to end on it.
	likely = 0.8
)

// Converged reports whether more runs promise too little to be worth the wait: the pick is likely to hold, and no other
// setting is expected to beat it by much, however the doubt about it may fall.
func Converged(p Problem, history []Observation) bool {
	if len(history) < p.leastRuns() {
		return false
	}
	b := newBelief(p, history, nil)
	return b.opening() == nil && b.overlooked() == nil && b.settled(b.candidates()) && b.doubted() == nil
}

func (p Problem) leastRuns() (least int) {
	for _, k := range p.Space {
		if unknownKnob(dimension{Knob: k}) {
			least += otherRuns
		} else {
			least += runtimeRuns
		}
	}
	return least
}

// settled reports whether none of the options is worth a run in the hope of a better pick.
func (b *belief) settled(options []*option) bool {
	pick := b.pick()
	if pick == nil || pick.holds() < likely || len(b.history)-max(b.baseline.runs-usualBaselines, 0) < b.leastRuns() {
		return false
	}
	if pick == b.baseline && slices.ContainsFunc(b.dimensions, unknownKnob) {
		return false // a gain may hide between the values tried, and no confirmation is waiting
	}
	if b.choose(options) != pick {
		return false // the best has yet to be run
	}
	field := distinct(append([]*option{pick}, b.leaders(options, contenders, 0, 1.5, 3)...))
	// A setting that ties with the pick and lost for its memory is no reason to go on.
	lead := pick.mean - slices.MinFunc(field, byMean).mean
	return slices.Max(hopesOf(field, b.objective.model.Predict(points(field))))-min(lead, b.widestTie(pick)) < leastHope
}

func byMean(x, y *option) int { return cmp.Compare(x.mean, y.mean) }

// overlooked returns a setting whose few runs were far better than the pick's, or nil. The model has taken them for
// flukes, since they go against what it expects of Go. More of them settle that.
func (b *belief) overlooked() *option {
	const farBetter, enoughRuns = 0.6, 4
	pick := b.pick()
	if pick == nil || b.Exact != nil {
		return nil
	}
	samples, _ := b.samples(b.Objective.Metric, b.Objective.Maximize)
	seen := map[*option][]float64{}
	for _, s := range samples {
		seen[s.option] = append(seen[s.option], s.y)
	}
	for _, o := range b.known() {
		if o.allowed && o.holds() >= likely && o.runs < enoughRuns && len(seen[o]) > 0 && len(seen[pick]) > 0 &&
			slices.Max(seen[o]) < slices.Min(seen[pick])-farBetter && !slices.Contains(b.pending, o) {
			return o
		}
	}
	return nil
}
