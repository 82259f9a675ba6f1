package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
)

// An option is one setting of all the knobs, with what is known and predicted of it.
type option struct {
	settings   space.Settings
	x          gp.Point   // its features
	projection Projection // zero if the problem has none

	// on holds the option as it is on each input, which with one input is itself. Regressions are fitted to those.
	on []*option

	// From the cost model.
	priorObjective, priorRSS float64
	tooFewCycles             bool // a run would have too few collections to mean anything
	needlessGOGC             bool // a lower GOGC would never collect either

	// From the history.
	runs         int  // trials that were not cut short
	censored     int  // trials that were cut short
	failed       bool // one of them failed
	overRSSBound bool // one of them broke a bound on RSS

	// From the regressions. They are valid once assessed is set.
	assessed        bool
	mean, deviation float64 // the posterior of the objective, on its scale
	rss             float64 // the posterior mean of log RSS
	pFits           float64 // the chance that it keeps the bounds on RSS, also on a larger input
	pWorks          float64 // the chance that it neither fails nor breaks another constraint
	allowed         bool    // it may be run
	// With several inputs, pWorks includes the chance that it makes none worse. harmed is the one most likely to be.
	pHarmless float64
	harmed    int
}

// feasibility returns the chance that o succeeds and keeps all constraints.
func (o *option) feasibility() float64 { return o.pFits * o.pWorks }

// A surrogate models the objective and the constraints of a problem, given a history. A new one is
// fitted for each decision.
type surrogate struct {
	Problem
	history    []Observation
	rand       *rand.Rand
	dimensions []dimension
	costs      *costModel
	// parts holds a surrogate for each of several inputs. They have the cost models, and all regressions but the objective's.
	parts []*surrogate

	options  map[string]*option // by the key of their settings
	baseline *option
	tried    []*option // for each run in the history
	pending  []*option // for each run that has not ended

	objective, memory *regression
	failure           *regression // nil until a run has failed
	violation         *regression // nil until a run has changed a [Projection]
	bounds            []bound     // the constraints other than upper bounds on RSS
	maxRSS            float64     // the log of the tightest upper bound on RSS
}

func newSurrogate(p Problem, history []Observation, pending []space.Settings) *surrogate {
	m := readHistory(p, history, pending)
	if m.parts == nil {
		m.fitFeasibility()
	}
	m.objective = m.fitObjective()
	m.objective.model = m.objective.model.WithPending(points(m.pending))
	m.assess([]*option{m.baseline})
	return m
}

// readHistory returns a surrogate that has its options, and no regression yet.
func readHistory(p Problem, history []Observation, pending []space.Settings) *surrogate {
	m := &surrogate{
		Problem: p, history: history, rand: p.randomSource(len(history) + len(pending)),
		options: map[string]*option{}, maxRSS: math.Inf(1),
	}
	if len(p.Inputs) > 0 {
		m.splitByInput()
	} else {
		m.costs = newCostModel(p, history)
	}
	for i, k := range p.Space {
		m.dimensions = append(m.dimensions, newDimension(k, knobFeatures+2*i, p.Optional))
	}
	for _, c := range p.Constraints {
		if c.PerRun() {
			m.maxRSS = min(m.maxRSS, math.Log(c.Bound))
		}
	}
	m.baseline = m.option(p.Space.Baseline())
	for _, run := range history {
		o := m.option(run.Settings)
		if run.Result.Status == trial.Outrun {
			o.censored++
		} else {
			o.runs++
		}
		o.failed = o.failed || run.Result.Status.Failed()
		o.overRSSBound = o.overRSSBound || math.Log(run.Result.Metrics[trial.RSS]) > m.maxRSS
		m.tried = append(m.tried, o)
	}
	for _, s := range pending {
		m.pending = append(m.pending, m.option(s))
	}
	return m
}

func (m *surrogate) fitFeasibility() {
	m.memory, m.failure, m.violation = m.fitMemory(), m.fitFailure(), m.fitViolation()
	for _, c := range m.Constraints {
		if !c.PerRun() {
			m.bounds = append(m.bounds, m.fitBound(c))
		}
	}
}

// ran returns the option of a run in the history, on that run's input.
func (m *surrogate) ran(i int) *option { return m.tried[i].on[m.history[i].Input] }

// traced reports whether a trace has shown the heap, on any input.
func (m *surrogate) traced() bool {
	return slices.ContainsFunc(m.parts, (*surrogate).traced) || m.costs != nil && m.costs.heap != nil
}

// option returns the option for s. Equal settings give the same pointer.
func (m *surrogate) option(s space.Settings) *option {
	key := s.Key()
	if o, ok := m.options[key]; ok {
		return o
	}
	if m.parts != nil {
		m.options[key] = m.jointOption(s)
		return m.options[key]
	}
	r := m.Runtime.Under(s)
	o := &option{settings: s, x: make(gp.Point, knobFeatures+2*len(m.dimensions))}
	o.on = []*option{o}
	o.tooFewCycles = m.costs.tooFewCycles(r)
	o.needlessGOGC = m.costs.isNeedlesslyHigh(r)
	if m.Projection != nil {
		o.projection = m.Projection(s)
	}
	o.x[featureOrder] = float64(len(m.history))
	o.priorObjective, o.priorRSS = m.costs.describe(r, o.x)
	for i := range m.dimensions {
		d := &m.dimensions[i]
		u, placed := d.position(s[d.Name])
		switch {
		case placed:
		case d.Name == space.GOGC:
			u = d.place(r.Percent)
		case d.Name == space.GOMAXPROCS:
			u = d.place(r.Procs)
		case d.Name == space.GOMEMLIMIT:
			u = d.place(r.Limit)
		default:
			o.x[d.feature+1] = 0.5 // puts unset as far from the middle value as the ends are
		}
		o.x[d.feature] = u
	}
	m.options[key] = o
	return o
}

// assess fills in the predictions of each option, and returns the options.
func (m *surrogate) assess(options []*option) []*option {
	var fresh []*option
	for _, o := range options {
		if !o.assessed {
			o.assessed = true
			fresh = append(fresh, o)
		}
	}
	for batch := range slices.Chunk(fresh, 256) { // to bound the memory that predictions take
		m.assessBatch(batch)
	}
	return options
}

func (m *surrogate) assessBatch(options []*option) {
	objective := m.objective.predict(options)
	for i, o := range options {
		o.mean, o.deviation = objective.Mean[i], math.Sqrt(objective.Variance[i])
	}
	if m.parts != nil {
		m.assessInputs(options)
	} else {
		m.assessFeasibility(options)
	}
}

// assessFeasibility fills in each option's memory and its chances, and whether it may be run.
func (m *surrogate) assessFeasibility(options []*option) {
	const (
		// peakDeviations is how many standard deviations the largest RSS among a confirmation's
		// runs lies above their mean. It is about 2 for 30 runs.
		peakDeviations = 2
		// minChance is the least chance of fitting in memory that is worth a run.
		minChance = 0.05
	)
	memory := m.memory.predict(options)
	grows := m.fitsWhenGrown(options)
	for i, o := range options {
		o.rss = memory.Mean[i]
		peak := o.rss + peakDeviations*math.Sqrt(memory.Noise[i])
		o.pFits = below(m.maxRSS, peak, memory.Variance[i]) * grows[i]
		o.pWorks = 1
		worstCase := o.rss + 2*math.Sqrt(memory.Variance[i])
		safe := m.Ceiling == 0 || o.runs > 0 || worstCase < math.Log(float64(m.Ceiling))
		ruledOut := o.failed || o.overRSSBound || o.tooFewCycles
		o.allowed = safe && !ruledOut && (o.pFits > minChance || m.BaselineFails)
	}
	for _, c := range m.bounds {
		for i, chance := range c.chances(options) {
			options[i].pWorks *= chance
		}
	}
	if m.failure != nil {
		p := m.failure.predict(options)
		for i, o := range options {
			if o.runs == 0 {
				o.pWorks *= below(0, p.Mean[i], p.Variance[i])
			}
		}
	}
	for _, o := range options {
		switch {
		case o == m.baseline && !m.BaselineFails:
			o.pFits, o.pWorks, o.allowed = 1, 1, true // the user can always keep it
		case o.failed || o.tooFewCycles:
			o.pWorks = 0
		case o.overRSSBound:
			o.pFits = 0
		}
	}
}

// known returns each option that has been run to its end, once.
func (m *surrogate) known() []*option {
	return m.assess(slices.DeleteFunc(distinct(m.tried), func(o *option) bool { return o.runs == 0 }))
}

// distinct returns the options without repeats and nils, in their order.
func distinct(options []*option) []*option {
	seen := make(map[*option]bool, len(options))
	return slices.DeleteFunc(slices.Clone(options), func(o *option) bool {
		repeat := seen[o]
		seen[o] = true
		return repeat || o == nil
	})
}

// fallbackMean returns the objective, on its scale, that the user is left with if the pick turns
// out not to be feasible.
func (m *surrogate) fallbackMean() float64 {
	if !m.BaselineFails {
		return m.baseline.mean
	}
	worst := m.baseline.mean
	for _, o := range m.known() {
		worst = max(worst, o.mean)
	}
	return worst + 1 // far worse than any feasible setting
}
