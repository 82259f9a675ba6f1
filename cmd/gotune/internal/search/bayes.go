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
	// shortlistSize is how many options the knowledge gradient compares, for each of the three
	// degrees of optimism. The time that a choice takes grows with its square.
	shortlistSize = 16
	// repeatedOptions is how many options the remaining runs are assumed to be shared among.
	repeatedOptions = 4
	// minImprovementShare is the least expected improvement that is worth a run, as a share of the
	// greatest. At 1 the search is plain expected improvement, which seldom repeats a setting. At 0
	// it runs settings that are sure to lose, to learn about their neighbours.
	minImprovementShare = 0.3
	// Up to the last 1/ablationPart of the runs test which knobs the pick can do without.
	ablationPart = 10
)

// bayes runs the setting that is expected to improve the final pick most. That may be one that has
// been tried, if its noise is what keeps the pick uncertain.
type bayes struct{ Problem }

func (s bayes) Next(history []Observation, pending []space.Settings) space.Settings {
	m := newSurrogate(s.Problem, history, pending)
	if o := m.next(); o != nil {
		return o.settings
	}
	return nil
}

func (m *surrogate) next() *option {
	if o := m.initialDesign(); o != nil {
		return o
	}
	if o := m.nextOutlier(); o != nil {
		return o
	}
	options := m.candidates()
	left := m.Runs - len(m.history) - len(m.pending)
	if o := m.nextInputOfPick(options, left); o != nil {
		return o
	}
	if left <= min(len(m.dimensions), m.Runs/ablationPart) {
		if o := m.nextAblation(); o != nil {
			return o
		}
	}
	// Only a setting that has been run can be picked, so the last run goes to the predicted best.
	if best := m.choose(options); left <= 1 && best != nil && m.untried(best) {
		return best
	}
	shortlist := m.shortlistOf(options, shortlistSize, 0, 1.5, 3)
	if len(shortlist) == 0 || len(shortlist) == 1 && shortlist[0] == m.baseline {
		return nil
	}
	if m.hasCustomKnob() && m.converged(options) {
		if o := m.nextAblation(); o != nil {
			return o
		}
	}
	if m.BaselineFails && m.choose(m.known()) == nil { // first find anything that is feasible
		return slices.MaxFunc(shortlist, func(x, y *option) int {
			return cmp.Or(cmp.Compare(x.feasibility(), y.feasibility()), cmp.Compare(y.rss, x.rss))
		})
	}
	posterior := m.objective.posterior(shortlist)
	// One noisy run seldom changes the pick, which hides the value of several. So each option is
	// valued as if it were run repeatedly (Frazier and Powell, "Paradoxes in Learning", 2010).
	shifts := posterior.Shifts(max(1, float64(left)/repeatedOptions))
	best, highest := shortlist[0], math.Inf(-1)
	for _, i := range worthRunning(shortlist, posterior) {
		if value := m.knowledgeGradient(shortlist, i, shifts[i]); value > highest {
			best, highest = shortlist[i], value
		}
	}
	return best
}

func (m *surrogate) hasCustomKnob() bool { return slices.ContainsFunc(m.dimensions, isCustomKnob) }

// worthRunning returns the indexes of the shortlist's best option, which is first, and of those
// with a fair chance of beating it. The model might learn as much from a setting that is sure to
// lose, but only if it is right about how the two are related, and that run would be a slow one.
func worthRunning(shortlist []*option, posterior *gp.Prediction) []int {
	improvements := expectedImprovements(shortlist, posterior)
	threshold := minImprovementShare * slices.Max(improvements)
	indexes := []int{0}
	for i := 1; i < len(shortlist); i++ {
		if improvements[i] >= threshold {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// expectedImprovements returns E[max(f(first) − f(o), 0)] for each option o of the shortlist, times
// the chance that o is feasible. f is the objective on its scale.
func expectedImprovements(shortlist []*option, posterior *gp.Prediction) []float64 {
	improvements := make([]float64, len(shortlist))
	for i, deviation := range posterior.StdDevsFrom(0) {
		gain := line{shortlist[0].mean - shortlist[i].mean, deviation}
		improvements[i] = shortlist[i].feasibility() * expectedMaximum([]line{{}, gain})
	}
	return improvements
}

func (m *surrogate) untried(o *option) bool {
	return o.allowed && o.runs+o.censored == 0 && !slices.Contains(m.pending, o)
}

// initialDesign returns the next of the runs that precede the model-guided ones, or nil after them.
//
// A small grid is run in full, as whoever wrote its lists expects. Otherwise custom knobs start
// with a Latin hypercube, because the model needs some runs to learn their scale. The runtime's
// knobs need none, as the cost model covers them.
func (m *surrogate) initialDesign() *option {
	design := m.grid()
	// One word says nothing about another, so a list of words is run in full however long it is.
	onlyWords := len(m.dimensions) == 1 && m.dimensions[0].Kind == space.Word
	// It is run on every input if the runs allow that, since a value may matter on only one.
	everyInput := design != nil && len(design)*len(m.parts) <= 3*m.Runs/4
	if design == nil || len(design) > m.Runs/2 && !onlyWords {
		everyInput = false
		custom := 0
		for _, d := range m.dimensions {
			if isCustomKnob(d) {
				custom++
			}
		}
		n := min(2*(custom+1), m.Runs/3)
		if custom == 0 || len(distinct(m.tried))+len(m.pending) > n {
			return nil
		}
		design = m.latinHypercube(m.randomSource(-1), n) // the same at every step
	}
	design = slices.DeleteFunc(m.assess(design), func(o *option) bool {
		return !m.untried(o) && (!everyInput || !o.allowed || m.lacksInputs(o) == 0)
	})
	if len(design) == 0 {
		return nil
	}
	// The least memory goes first, so that each run tells whether the next is safe.
	return slices.MinFunc(design, func(x, y *option) int { return cmp.Compare(x.priorRSS, y.priorRSS) })
}

// knowledgeGradient returns the expected gain of the shortlist's best option after one more run of
// option j (Frazier, Powell and Dayanik, "The Knowledge-Gradient Policy for Correlated Normal
// Beliefs", 2009). That run moves option i's mean by shifts[i]·z, for a standard normal z.
func (m *surrogate) knowledgeGradient(shortlist []*option, j int, shifts []float64) float64 {
	// Each option's gain is a line in z, weighted by the chance that the option is feasible.
	fallback := m.fallbackMean()
	lines := make([]line, len(shortlist))
	for i, o := range shortlist {
		lines[i] = line{o.feasibility() * (fallback - o.mean), o.feasibility() * shifts[i]}
	}
	value := expectedMaximum(lines)
	measured := shortlist[j]
	if measured.feasibility() > 0.99 {
		return value
	}
	// A run also shows whether the option is feasible, the first far more than later ones.
	lines[j] = line{fallback - measured.mean, shifts[j]}
	informed := measured.feasibility() * expectedMaximum(lines)
	lines[j] = line{}
	informed += (1 - measured.feasibility()) * expectedMaximum(lines)
	runs := measured.runs
	if slices.Contains(m.pending, measured) {
		runs++
	}
	return value + (informed-value)/float64(1+runs)
}

// A line is height + slope·z.
type line struct{ height, slope float64 }

// expectedMaximum returns the mean of the highest line, for a standard normal z. It finds the upper
// envelope and integrates each piece, as Frazier, Powell and Dayanik (2009) do.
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
		crossing := func() float64 {
			return (envelope[top].height - l.height) / (l.slope - envelope[top].slope)
		}
		for top > 0 && crossing() <= starts[top] {
			top--
		}
		start := crossing()
		envelope = append(envelope[:top+1], l)
		starts = append(starts[:top+1], start)
	}
	starts = append(starts, math.Inf(1))
	mean, n := 0.0, distuv.UnitNormal
	for i, l := range envelope {
		from, to := starts[i], starts[i+1]
		mean += l.height*(n.CDF(to)-n.CDF(from)) + l.slope*(n.Prob(from)-n.Prob(to))
	}
	return mean
}
