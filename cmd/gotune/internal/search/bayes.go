package search

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
)

const (
	// contenders is how many options the knowledge gradient weighs against each other, for each degree of optimism.
	contenders = 16
	// openQuestions is how many settings the runs that are left are supposed to be shared among.
	openQuestions = 4
	// fairChance is the least expected improvement worth a run, as a share of the greatest. At 1 the search is
	// plain expected improvement, which seldom repeats; at 0 it runs sure losers to learn about their neighbours.
	fairChance = 0.3
	// lastPart is the part of the runs, at their end, that may go to finding which knobs the pick can do without.
	lastPart = 10
)

// bayes runs whatever is expected to improve the final pick most. That may be a setting already tried, when its
// noise is what stands in the way.
type bayes struct{ Problem }

func (s bayes) Next(history []Observation, pending []space.Settings) space.Settings {
	b := newBelief(s.Problem, history, pending)
	if o := b.next(); o != nil {
		return o.settings
	}
	return nil
}

func (b *belief) next() *option {
	if o := b.opening(); o != nil {
		return o
	}
	if o := b.overlooked(); o != nil {
		return o
	}
	options := b.candidates()
	// Only a setting that has been run is ever picked, so the last run goes to the one that would be.
	left := b.Runs - len(b.history) - len(b.pending)
	if left <= min(len(b.dimensions), b.Runs/lastPart) {
		if o := b.doubted(); o != nil {
			return o
		}
	}
	if best := b.choose(options); left <= 1 && best != nil && b.untried(best) {
		return best
	}
	field := b.leaders(options, contenders, 0, 1.5, 3)
	if len(field) == 0 || len(field) == 1 && field[0] == b.baseline {
		return nil
	}
	if slices.ContainsFunc(b.dimensions, unknownKnob) && b.settled(options) {
		if o := b.doubted(); o != nil {
			return o
		}
	}
	if b.BaselineFails && b.choose(b.known()) == nil {
		return slices.MaxFunc(field, func(x, y *option) int {
			return cmp.Or(cmp.Compare(x.holds(), y.holds()), cmp.Compare(y.rss, x.rss))
		})
	}
	posterior := b.objective.model.Predict(points(field))
	// One noisy run seldom changes the pick, which hides the worth of a question that several would settle. So each
	// is valued as if it were repeated (Frazier and Powell, "Paradoxes in Learning", 2010).
	shifts := posterior.Shifts(max(1, float64(left)/openQuestions))
	best, most := field[0], math.Inf(-1)
	for _, i := range b.rivals(field, posterior) {
		if value := b.knowledgeGradient(field, i, shifts[i]); value > most {
			best, most = field[i], value
		}
	}
	return best
}

// rivals returns the places in the field of its leader, which is first, and of the options that have a fair
// chance of beating it. Only those are run. The model might learn as much from a setting that is sure to lose,
// but only as far as it is right about how the two are related, and that run would be a slow one.
func (b *belief) rivals(field []*option, posterior *gp.Prediction) []int {
	hopes := hopesOf(field, posterior)
	rivals, most := []int{0}, slices.Max(hopes)
	for i := 1; i < len(field); i++ {
		if hopes[i] >= fairChance*most {
			rivals = append(rivals, i)
		}
	}
	return rivals
}

// hopesOf returns by how much each of the field is expected to beat the first, counting a loss as nothing.
func hopesOf(field []*option, posterior *gp.Prediction) []float64 {
	hopes := posterior.StdDevsFrom(0)
	for i, o := range field {
		hopes[i] = o.holds() * expectedMaximum([]line{{}, {field[0].mean - o.mean, hopes[i]}})
	}
	return hopes
}

func (b *belief) untried(o *option) bool {
	return o.allowed && o.runs+o.cut == 0 && !slices.Contains(b.pending, o)
}

// opening returns the next run of the first look around, or nil after it. A short list is tried whole, as whoever
// wrote it expects. Knobs that the cost model says nothing about start from an even spread, because the model
// needs some runs to learn their scale.
func (b *belief) opening() *option {
	plan := b.grid()
	onlyWords := len(b.dimensions) == 1 && b.dimensions[0].Kind == space.Word // of which none says anything about another
	if plan == nil || len(plan) > b.Runs/2 && !onlyWords {
		unknown := 0
		for _, d := range b.dimensions {
			if unknownKnob(d) {
				unknown++
			}
		}
		n := min(2*(unknown+1), b.Runs/3)
		if unknown == 0 || len(distinct(b.tried))+len(b.pending) > n {
			return nil
		}
		later := b.rand
		b.rand = b.source(-1) // the same plan at every step
		plan, b.rand = b.drawn(n), later
	}
	plan = slices.DeleteFunc(b.assess(plan), func(o *option) bool { return !b.untried(o) })
	if len(plan) == 0 {
		return nil
	}
	// The smallest goes first, so that each run tells whether the next is safe.
	return slices.MinFunc(plan, func(x, y *option) int { return cmp.Compare(x.priorRSS, y.priorRSS) })
}

// knowledgeGradient returns how good the best of the field is expected to be once the option at j has been
// measured (Frazier, Powell and Dayanik, "The Knowledge-Gradient Policy for Correlated Normal Beliefs", 2009).
func (b *belief) knowledgeGradient(field []*option, j int, shifts []float64) float64 {
	// Each option's gain is a line in the standardised result, and counts as far as the option holds.
	fallback, lines := b.fallback(), make([]line, len(field))
	for i, o := range field {
		lines[i] = line{o.holds() * (fallback - o.mean), o.holds() * shifts[i]}
	}
	value, measured := expectedMaximum(lines), field[j]
	if measured.holds() > 0.99 {
		return value
	}
	// A run also shows whether the option holds, the first far more than the later ones.
	lines[j] = line{fallback - measured.mean, shifts[j]}
	settled := measured.holds() * expectedMaximum(lines)
	lines[j] = line{}
	settled += (1 - measured.holds()) * expectedMaximum(lines)
	runs := measured.runs
	if slices.Contains(b.pending, measured) {
		runs++
	}
	return value + (settled-value)/float64(1+runs)
}

// A line is height + slope·z.
type line struct{ height, slope float64 }

// expectedMaximum returns the mean of the highest line, for a standard normal z.
func expectedMaximum(lines []line) float64 {
	sorted := slices.Clone(lines)
	slices.SortFunc(sorted, func(a, b line) int {
		if a.slope != b.slope {
			return cmp.Compare(a.slope, b.slope)
		}
		return cmp.Compare(b.height, a.height)
	})
	// envelope[i] is the highest line from starts[i] on.
	envelope, starts := sorted[:1], []float64{math.Inf(-1)}
	for _, l := range sorted[1:] {
		top := len(envelope) - 1
		if l.slope-envelope[top].slope < 1e-12 && l.height <= envelope[top].height {
			continue
		}
		crossing := func() float64 { return (envelope[top].height - l.height) / (l.slope - envelope[top].slope) }
		for top > 0 && crossing() <= starts[top] {
			top--
		}
		start := crossing()
		envelope, starts = append(envelope[:top+1], l), append(starts[:top+1], start)
	}
	starts = append(starts, math.Inf(1))
	mean, n := 0.0, distuv.UnitNormal
	for i, l := range envelope {
		mean += l.height*(n.CDF(starts[i+1])-n.CDF(starts[i])) + l.slope*(n.Prob(starts[i])-n.Prob(starts[i+1]))
	}
	return mean
}
