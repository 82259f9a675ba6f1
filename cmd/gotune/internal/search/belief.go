package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
)

// An option is one setting of all the knobs, and what is believed of it.
type option struct {
	settings space.Settings
	x        gp.Point
	// priorObjective and priorRSS are the cost model's expectations.
	priorObjective, priorRSS float64
	// short is set where a run would hold too few collections to mean anything.
	// excessive is set where a lower GOGC would do the same.
	short, excessive bool

	// runs counts its trials, less those that were cut short. Failed is set if one of them failed, and heavy if one
	// broke a bound on RSS.
	runs, cut     int
	failed, heavy bool

	assessed bool
	// mean and deviation are the posterior of the objective, on its scale. rss is the expected log of the RSS.
	mean, deviation, rss float64
	// outlook is zero for a problem that has none.
	outlook Projection
	// fits is the chance that it keeps within the bounds on RSS, in every run and on a larger input, and works that it
	// neither fails nor breaks another constraint.
	fits, works float64
	// allowed says that it may be run.
	allowed bool
}

func (o *option) holds() float64 { return o.fits * o.works }

// A belief is all that a history says about a problem.
type belief struct {
	Problem
	history    []Observation
	rand       *rand.Rand
	dimensions []dimension
	costs      *costModel

	options  map[string]*option
	baseline *option
	// tried holds the option of each run in the history, and pending that of each run in flight.
	tried, pending []*option

	// failure and strain are nil while there is nothing to learn of them.
	objective, memory, failure, strain *regression
	// bounds are the constraints other than caps on RSS, and maxRSS the log of the tightest cap.
	bounds []bound
	maxRSS float64
}

func newBelief(p Problem, history []Observation, pending []space.Settings) *belief {
	b := &belief{
		Problem: p, history: history, rand: p.source(len(history) + len(pending)),
		costs: newCostModel(p, history), options: map[string]*option{}, maxRSS: math.Inf(1),
	}
	for i, k := range p.Space {
		b.dimensions = append(b.dimensions, newDimension(k, knobFeatures+2*i, p.Optional))
	}
	for _, c := range p.Constraints {
		if c.PerRun() {
			b.maxRSS = min(b.maxRSS, math.Log(c.Bound))
		}
	}
	b.baseline = b.option(p.Space.Baseline())
	for _, run := range history {
		o := b.option(run.Settings)
		if run.Result.Status == trial.Outrun {
			o.cut++
		} else {
			o.runs++
		}
		o.failed = o.failed || run.Result.Status.Failed()
		o.heavy = o.heavy || math.Log(run.Result.Metrics[trial.RSS]) > b.maxRSS
		b.tried = append(b.tried, o)
	}
	for _, s := range pending {
		b.pending = append(b.pending, b.option(s))
	}

	b.memory, b.failure, b.strain = b.fitMemory(), b.fitFailure(), b.fitStrain()
	b.objective = b.fitObjective()
	b.objective.model = b.objective.model.WithPending(points(b.pending))
	for _, c := range p.Constraints {
		if !c.PerRun() {
			b.bounds = append(b.bounds, b.fitBound(c))
		}
	}
	b.assess([]*option{b.baseline})
	return b
}

// option returns the one option for s.
func (b *belief) option(s space.Settings) *option {
	key := s.Key()
	if o, ok := b.options[key]; ok {
		return o
	}
	r := b.Runtime.Under(s)
	o := &option{settings: s, x: make(gp.Point, knobFeatures+2*len(b.dimensions))}
	o.short, o.excessive = b.costs.tooFewCycles(r), b.costs.overshoots(r)
	if b.Projection != nil {
		o.outlook = b.Projection(s)
	}
	o.x[featureOrder] = float64(len(b.history))
	o.priorObjective, o.priorRSS = b.costs.describe(r, o.x)
	for i := range b.dimensions {
		d := &b.dimensions[i]
		u, placed := d.position(s[d.Name])
		switch {
		case placed:
		case d.runtimeKnob():
			u = d.place(map[string]float64{space.GOGC: r.Percent, space.GOMAXPROCS: r.Procs, space.GOMEMLIMIT: r.Limit}[d.Name])
		default:
			o.x[d.feature+1] = 0.5 // as far from the middle as the ends are
		}
		o.x[d.feature] = u
	}
	b.options[key] = o
	return o
}

// assess works out what is believed of each option, and returns them.
func (b *belief) assess(options []*option) []*option {
	var fresh []*option
	for _, o := range options {
		if !o.assessed {
			o.assessed, fresh = true, append(fresh, o)
		}
	}
	for batch := range slices.Chunk(fresh, 256) { // to bound the memory that predictions take
		b.assessBatch(batch)
	}
	return options
}

func (b *belief) assessBatch(options []*option) {
	const (
		// peakRun is how many standard deviations of noise the largest of a confirmation's runs lies above their mean.
		peakRun = 2
		// longShot is the least chance of holding that is worth a run.
		longShot = 0.05
	)
	objective, memory := b.objective.predict(options), b.memory.predict(options)
	grows := b.holdsWhenGrown(options)
	for i, o := range options {
		o.mean, o.deviation, o.rss = objective.Mean[i], math.Sqrt(objective.Variance[i]), memory.Mean[i]
		o.fits, o.works = below(b.maxRSS, o.rss+peakRun*math.Sqrt(memory.Noise[i]), memory.Variance[i])*grows[i], 1
		safe := b.Ceiling == 0 || o.runs > 0 || o.rss+2*math.Sqrt(memory.Variance[i]) < math.Log(float64(b.Ceiling))
		o.allowed = safe && !o.failed && !o.heavy && !o.short && (o.fits > longShot || b.BaselineFails)
	}
	for _, c := range b.bounds {
		for i, chance := range c.chances(options) {
			options[i].works *= chance
		}
	}
	if b.failure != nil {
		p := b.failure.predict(options)
		for i, o := range options {
			if o.runs == 0 {
				o.works *= below(0, p.Mean[i], p.Variance[i])
			}
		}
	}
	for _, o := range options {
		switch {
		case o == b.baseline && !b.BaselineFails:
			o.fits, o.works, o.allowed = 1, 1, true // keeping it is always open to the user
		case o.failed || o.short:
			o.works = 0
		case o.heavy:
			o.fits = 0
		}
	}
}

// known returns each option that has been run to its end, once.
func (b *belief) known() []*option {
	return b.assess(slices.DeleteFunc(distinct(b.tried), func(o *option) bool { return o.runs == 0 }))
}

func distinct(options []*option) []*option {
	seen := make(map[*option]bool, len(options))
	return slices.DeleteFunc(slices.Clone(options), func(o *option) bool {
		repeat := seen[o]
		seen[o] = true
		return repeat || o == nil
	})
}

// fallback returns the objective, on its scale, that the user is left with if the pick does not hold.
func (b *belief) fallback() float64 {
	if !b.BaselineFails {
		return b.baseline.mean
	}
	worst := b.baseline.mean
	for _, o := range b.known() {
		worst = max(worst, o.mean)
	}
	return worst + 1 // far worse than any setting that holds
}
