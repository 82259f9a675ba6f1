package search

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// maxPoints bounds a regression's data, and with it the time and memory that a choice takes.
const maxPoints = 256

// A scale maps a metric to the number that is modelled. On it lower is better, and 0.01 is about
// 1%.
type scale struct {
	sign float64
	// unit divides a metric that is not always positive. It is zero where the logarithm is taken.
	unit float64
}

func newScale(values []float64, higherIsBetter bool) scale {
	s := scale{sign: 1}
	if higherIsBetter {
		s.sign = -1
	}
	if !stats.AllPositive(values) {
		sizes := make([]float64, len(values))
		for i, v := range values {
			sizes[i] = math.Abs(v)
		}
		s.unit = cmp.Or(stats.Median(sizes), slices.Max(sizes), 1)
	}
	return s
}

// of returns a metric's value on the scale.
func (s scale) of(v float64) float64 {
	if s.unit > 0 {
		return s.sign * v / s.unit
	}
	return s.sign * math.Log(max(v, math.SmallestNonzeroFloat64))
}

// ratio returns the metric at y over the metric at base.
func (s scale) ratio(y, base float64) float64 {
	if s.unit > 0 {
		return 1 + s.sign*(y-base)/cmp.Or(math.Abs(base), 1)
	}
	return math.Exp(min(s.sign*(y-base), 700))
}

// A sample is one run's value of a metric, on its scale.
type sample struct {
	*option
	order int // the run's index in the history
	y     float64
	// node is 0 for a metric that does not depend on the machine.
	node float64
	// censored means that the run was cut short, so y is only a lower bound.
	censored bool
}

// A regression models one metric as a prior mean plus a Gaussian process.
type regression struct {
	scale scale
	prior func(*option) float64
	// level is the samples' mean difference from the prior. The process models what remains.
	level float64
	model *gp.Model
	// lowerBounds holds the values of the censored samples, by their index in the model's data.
	lowerBounds map[int]float64
}

// regress fits a regression. kernel is given the samples' standard deviation about the prior.
func regress(s scale, samples []sample, prior func(*option) float64,
	kernel func(spread float64) *gp.Kernel) *regression {
	r := &regression{scale: s, prior: prior}
	residuals := make([]float64, len(samples))
	for i, s := range samples {
		residuals[i] = s.y - prior(s.option)
	}
	// For the level and the hyperparameters, a censored run counts as its bound or as the median
	// run, whichever is worse. Leaving it out would make the knobs seem to matter less than they
	// do.
	bounds := slices.Clone(residuals)
	if whole := uncensored(samples, residuals); len(whole) < len(samples) {
		usual := stats.Median(whole)
		for i, s := range samples {
			if s.censored {
				residuals[i] = max(residuals[i], usual)
			}
		}
	}
	// Until the runs differ, suppose that the knobs matter by a tenth or so.
	const usualSpread = 0.1
	variance := usualSpread * usualSpread
	if n := float64(len(samples)); n > 0 {
		r.level = stat.Mean(residuals, nil)
		variance = (n*stat.PopVariance(residuals, nil) + variance) / (n + 1)
	}
	var data gp.Data
	r.lowerBounds = map[int]float64{}
	for _, group := range condense(samples) {
		x, y := slices.Clone(samples[group[0]].x), 0.0
		x[featureNode] = samples[group[0]].node
		for _, i := range group {
			if samples[i].node != x[featureNode] {
				x[featureNode] = -1 - float64(group[0]) // a mean over several nodes gets a node of its own
			}
			y += (residuals[i] - r.level) / float64(len(group))
		}
		x[featureOrder] = float64(samples[group[len(group)-1]].order)
		if len(group) == 1 && samples[group[0]].censored {
			r.lowerBounds[len(data.Y)] = bounds[group[0]] - r.level
		}
		data.Add(x, y, 1/float64(len(group)))
	}
	r.model = addNodes(kernel(math.Sqrt(variance)), samples).Fit(data)
	return r
}

// uncensored returns the values of the samples that were not cut short.
func uncensored(samples []sample, values []float64) (whole []float64) {
	for i, s := range samples {
		if !s.censored {
			whole = append(whole, values[i])
		}
	}
	return whole
}

// condense splits the samples' indexes into at most maxPoints groups, each to be averaged. A short
// history gets a group for each sample. In a long one, repeats of a setting are merged. If that is
// not enough, half of the groups go to the most repeated and best settings, among which the search
// ends, and half to an even sample of the rest, which keeps it from going back there.
func condense(samples []sample) [][]int {
	var groups [][]int
	index := map[*option]int{}
	for i, s := range samples {
		if at, seen := index[s.option]; seen && len(samples) > maxPoints {
			groups[at] = append(groups[at], i)
		} else {
			index[s.option] = len(groups)
			groups = append(groups, []int{i})
		}
	}
	if len(groups) <= maxPoints {
		return groups
	}
	slices.SortStableFunc(groups, func(a, b []int) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(samples[a[0]].y, samples[b[0]].y))
	})
	kept, rest := slices.Clone(groups[:maxPoints/2]), groups[maxPoints/2:]
	for i := range maxPoints / 2 {
		kept = append(kept, rest[i*len(rest)/(maxPoints/2)])
	}
	slices.SortFunc(kept, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	return kept
}

func (r *regression) predict(options []*option) *gp.Prediction {
	p := r.posterior(options)
	for i, o := range options {
		prior := 0.0
		for _, on := range o.on {
			prior += r.prior(on) / float64(len(o.on))
		}
		p.Mean[i] += r.level + prior
	}
	return p
}

// posterior returns that of the Gaussian process alone, for each option's mean over its inputs.
func (r *regression) posterior(options []*option) *gp.Prediction {
	xs := points(options)
	return r.model.PredictMeans(xs, max(len(xs), 1)/max(len(options), 1))
}

// points returns those of each option on each of its inputs.
func points(options []*option) []gp.Point {
	xs := make([]gp.Point, 0, len(options))
	for _, o := range options {
		for _, on := range o.on {
			xs = append(xs, on.x)
		}
	}
	return xs
}

func noPrior(*option) float64 { return 0 }

// samples returns the metric of each successful run, and its scale. bounds are a constraint's
// limits, which the scale must suit too. Without bounds the metric is the objective, and a run that
// was cut short gives a censored sample until its setting has run to its end.
func (m *surrogate) samples(metric string, higherIsBetter bool, bounds ...float64) ([]sample, scale) {
	var samples []sample
	values, numbers := bounds, nodes(m.history)
	for i, o := range m.history {
		censored := o.Result.Status == trial.Outrun && len(bounds) == 0 && m.ran(i).runs == 0
		if v, ok := o.Result.Metrics[metric]; ok && (o.Result.Status == trial.OK || censored) {
			samples = append(samples, sample{m.ran(i), i, v, numbers[i], censored})
			values = append(values, v)
		}
	}
	s := newScale(values, higherIsBetter)
	for i := range samples {
		samples[i].y = s.of(samples[i].y)
	}
	return samples, s
}

func (m *surrogate) fitObjective() *regression {
	if m.Objective == (trial.Objective{Metric: trial.RSS}) {
		if m.parts != nil {
			return m.fitMemory()
		}
		return m.memory
	}
	samples, s := m.samples(m.Objective.Metric, m.Objective.Maximize)
	if m.Exact != nil {
		exact := func(o *option) float64 { return s.of(m.Exact(o.settings)) }
		return &regression{scale: s, prior: exact, model: new(gp.Kernel).Fit(gp.Data{})}
	}
	prior := m.withLevels(samples, func(o *option) float64 { return o.priorObjective })
	m.compressOutliers(samples, prior)
	r := regress(s, samples, prior, func(spread float64) *gp.Kernel {
		return m.withInputs(speedKernel(m.dimensions, spread, m.CPUs, m.traced()))
	})
	r.model = r.model.Robust().Censored(r.lowerBounds)
	return r
}

// compressOutliers puts the results that are far worse than the rest on a log scale. How bad a bad
// setting is does not matter, but one cliff would make the model expect cliffs everywhere, and blur
// the small differences among the good settings.
func (m *surrogate) compressOutliers(samples []sample, prior func(*option) float64) {
	const noiseReach = 0.3 // how far above the rest a result can lie by noise alone, on a busy machine
	if len(samples) < 4 {
		return
	}
	residuals := make([]float64, len(samples))
	for i, s := range samples {
		residuals[i] = s.y - prior(s.option)
	}
	middle := stats.Median(residuals)
	// The baseline stays where it is, since gains are forecast against it.
	knee, width := middle, max(middle-slices.Min(residuals), noiseReach)
	for i, s := range samples {
		if slices.Contains(m.baseline.on, s.option) {
			knee = max(knee, residuals[i])
		}
	}
	for i, r := range residuals {
		if over := r - knee - width; over > 0 {
			samples[i].y += width*math.Log1p(over/width) - over
		}
	}
}

func (m *surrogate) fitMemory() *regression {
	var samples []sample
	for i, o := range m.history {
		y := math.Log(max(o.Result.Metrics[trial.RSS], 1))
		switch {
		case o.Result.Metrics[trial.RSS] <= 0:
		case o.Result.Status == trial.OK:
			samples = append(samples, sample{option: m.ran(i), order: i, y: y})
		case o.Result.Status == trial.OutOfMemory:
			// It was killed while growing. Assume the prior, from 1.1 to e times what it reached.
			y = max(y+0.1, min(m.ran(i).priorRSS, y+1))
			samples = append(samples, sample{option: m.ran(i), order: i, y: y})
		}
	}
	return regress(scale{sign: 1}, samples, func(o *option) float64 { return o.priorRSS },
		func(spread float64) *gp.Kernel { return m.withInputs(memoryKernel(m.dimensions, spread, m.traced())) })
}

// fitFailure models where runs fail, as a function that is -1 where they succeed and 1 where they
// do not. It returns nil while none has failed.
func (m *surrogate) fitFailure() *regression {
	var samples []sample
	failed := false
	for i, o := range m.history {
		if o.Result.Status == trial.Outrun {
			continue // it might have failed later
		}
		y := -1.0
		if o.Result.Status.Failed() {
			y, failed = 1, true
		}
		samples = append(samples, sample{option: m.tried[i], order: i, y: y})
	}
	if !failed {
		return nil
	}
	return regress(scale{sign: 1, unit: 1}, samples, noPrior,
		func(float64) *gp.Kernel { return genericKernel(m.dimensions, 1) })
}
