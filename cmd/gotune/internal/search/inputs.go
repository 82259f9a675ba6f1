package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// With several inputs, a run is still one setting on one input, and the search takes little more runs than for one.
//
// One regression models the objective on all inputs: each has its own level and cost model, and what the runs show beyond
// that is partly shared and partly its own (Bonilla, Chai and Williams, "Multi-task Gaussian Process Prediction", 2008).
// An option is valued by its mean over the inputs. Feasibility is each input's own affair, and the worst counts.

const (
	// inputSpread is the size of an effect that is one input's own, over that of the shared one. The runs adjust it.
	inputSpread = 0.6
	// harmless is the loss on one input that the search accepts, on the objective's scale. It is below
	// [record.Tolerance], since confirmation has to prove that bound.
	harmless = 0.7 * record.Tolerance
	// runsPerInput is what each further input adds to the fewest runs of a search.
	runsPerInput = 2
)

// NextInput returns the input on which to run settings: one that they have had least, and of those the one that has had
// the fewest runs. asked holds the runs so far, ended or not.
func NextInput(inputs int, asked []Observation, settings space.Settings) int {
	key, own, all := settings.Key(), make([]int, inputs), make([]int, inputs)
	for _, o := range asked {
		if all[o.Input]++; o.Settings.Key() == key {
			own[o.Input]++
		}
	}
	best := 0
	for i := range inputs {
		if cmp.Or(own[i]-own[best], all[i]-all[best]) < 0 {
			best = i
		}
	}
	return best
}

// splitByInput gives each input a surrogate of its own runs, which models all but the objective.
func (m *surrogate) splitByInput() {
	for i, p := range m.Inputs {
		var history []Observation
		for _, o := range m.history {
			if o.Input == i {
				o.Input = 0
				history = append(history, o)
			}
		}
		part := readHistory(p, history, nil)
		part.fitFeasibility()
		m.parts = append(m.parts, part)
	}
}

// jointOption returns the option that is s on every input.
func (m *surrogate) jointOption(s space.Settings) *option {
	o := &option{settings: s, needlessGOGC: true, priorRSS: math.Inf(-1), projection: Projection{Violation: math.Inf(-1)}}
	for i, part := range m.parts {
		on := part.option(s)
		on.x[featureInput], on.x[featureOrder] = float64(i), float64(len(m.history))
		o.on, o.x = append(o.on, on), on.x
		o.needlessGOGC, o.priorRSS = o.needlessGOGC && on.needlessGOGC, max(o.priorRSS, on.priorRSS)
		worst := &o.projection
		worst.Violation = max(worst.Violation, on.projection.Violation)
		worst.SteadyRSS, worst.GrownRSS = max(worst.SteadyRSS, on.projection.SteadyRSS), max(worst.GrownRSS, on.projection.GrownRSS)
	}
	return o
}

// onInput returns each option as it is on one input.
func onInput(options []*option, input int) []*option {
	on := make([]*option, len(options))
	for i, o := range options {
		on[i] = o.on[input]
	}
	return on
}

// withLevels adds to a prior what each input's baseline lies above it, since inputs may differ many times over.
func (m *surrogate) withLevels(samples []sample, prior func(*option) float64) func(*option) float64 {
	if m.parts == nil {
		return prior
	}
	levels := make([]float64, len(m.parts))
	for i, baseline := range m.baseline.on {
		var own, all []float64
		for _, s := range samples {
			if s.option == baseline {
				own = append(own, s.y-prior(s.option))
			} else if int(s.x[featureInput]) == i {
				all = append(all, s.y-prior(s.option))
			}
		}
		if len(own) == 0 { // the baseline fails on it
			own = all
		}
		levels[i] = stats.Median(own)
	}
	return func(o *option) float64 { return prior(o) + levels[int(o.x[featureInput])] }
}

// withInputs lets each input depart from the others in every way that k knows.
func (m *surrogate) withInputs(k *gp.Kernel) *gp.Kernel {
	if m.parts != nil {
		k.Vary(featureInput, k.Param(inputSpread, 0.7))
	}
	return k
}

// assessInputs is [surrogate.assessFeasibility] for several inputs. Their chances rise and fall together, so the least
// stands for them all.
func (m *surrogate) assessInputs(options []*option) {
	for _, o := range options {
		o.rss, o.pFits, o.pWorks, o.pHarmless, o.allowed = math.Inf(-1), 1, 1, 1, true
	}
	for input, part := range m.parts {
		on := onInput(options, input)
		part.assessFeasibility(on)
		objective := m.objective.predict(append([]*option{m.baseline.on[input]}, on...))
		deviations := objective.StdDevsFrom(0)[1:]
		for i, o := range options {
			o.rss, o.allowed = max(o.rss, on[i].rss), o.allowed && on[i].allowed
			o.pFits, o.pWorks = min(o.pFits, on[i].pFits), min(o.pWorks, on[i].pWorks)
			loss := objective.Mean[i+1] - objective.Mean[0]
			// A rescue may cost something, on every input.
			if chance := below(harmless, loss, deviations[i]*deviations[i]); chance < o.pHarmless && !m.BaselineFails {
				o.pHarmless, o.harmed = chance, input
			}
		}
	}
	for _, o := range options {
		o.pWorks *= o.pHarmless
	}
}

// lacksInputs returns how many of the inputs o has yet to be run on.
func (m *surrogate) lacksInputs(o *option) (n int) {
	if m.parts == nil || o == nil || o == m.baseline {
		return 0
	}
	for _, on := range o.on {
		if on.runs+on.censored == 0 {
			n++
		}
	}
	for _, pending := range m.pending {
		if pending == o {
			n--
		}
	}
	return max(n, 0)
}

// nextInputOfPick returns the pick if it is time to run it on an input that it has not had, or else nil. Those runs show
// its heap there, and may yet rule it out.
func (m *surrogate) nextInputOfPick(options []*option, left int) *option {
	if m.parts == nil {
		return nil
	}
	pick := m.pick()
	if n := m.lacksInputs(pick); n > 0 && (left <= 2*n || len(m.history) >= m.minRuns()-n && m.choose(options) == pick) {
		return pick
	}
	return nil
}

// An Uneven is a setting that does better than the pick on the mean, and is ruled out for making one input worse.
type Uneven struct {
	*record.Forecast
	Input int
	// Loss is that input's objective over its baseline's.
	Loss float64
}

// uneven returns the best such setting that has been run on that input, or nil.
func (m *surrogate) uneven(pick *option) *Uneven {
	if m.parts == nil {
		return nil
	}
	options := slices.DeleteFunc(m.known(), func(o *option) bool {
		return !o.allowed || o.pHarmless >= 0.5 || o.on[o.harmed].runs == 0 || o.mean > pick.mean-minGainForMemory
	})
	if len(options) == 0 {
		return nil
	}
	o := slices.MinFunc(options, byMean)
	means := m.objective.predict([]*option{o.on[o.harmed], m.baseline.on[o.harmed]}).Mean
	return &Uneven{m.forecast(o), o.harmed, m.objective.scale.ratio(means[0], means[1])}
}
