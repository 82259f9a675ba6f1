package search

import (
	"math"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/internal/gcmodel"
)

// The features that every point starts with. The knobs' positions follow them.
const (
	featureOrder     = iota // the run's index in the history
	featureCycles           // log of one more than the collections in a run
	featureProcs            // log of GOMAXPROCS
	featureParallel         // log of the usable processors, over the baseline's
	featureCollector        // what the change in collection adds to the log of the time
	featureShare            // the collector's share of the time
	featureWork             // log2(1 + the collector's work over the baseline's)
	featureFaults           // what the change in page faults adds to the log of the time
	featureGrowth           // log of the RSS over the baseline's
	featureNode             // the number of the run's node, or 0 for one that is not known
	featureInput            // the index of the input
	knobFeatures
)

const (
	// defaultGCShare is the collector's assumed share of the time when there is no trace.
	defaultGCShare = 0.1
	// oversubscriptionCost is what each doubling of GOMAXPROCS beyond the processors is expected to
	// add to the log of the time. It is more than a [Tie], so that runs must show such threads to
	// help.
	oversubscriptionCost = 1.5 * Tie
	// heapSamples is how many traces the heap model reads, half from each end of the history. More
	// take longer and add little.
	heapSamples = 48
)

// A costModel predicts what Go's runtime does to time and memory under each setting. It is the
// prior mean of the regressions, which learn from the runs how far to trust each part of it.
//
// The collector's part follows "A Guide to the Go Garbage Collector": each cycle costs in
// proportion to the live heap, and starts once the heap has grown by GOGC percent.
type costModel struct {
	Problem
	heap    *gctrace.Heap // nil without a trace
	base    Runtime       // the baseline's settings
	rates   []rate        // from the traced runs
	seconds float64       // the baseline's time without collection
	rss     float64       // the baseline's
	outside float64       // the part of any run's RSS that is not heap

	// Caches of the methods forecast and rate.
	forecasts map[gcmodel.Settings]gctrace.Forecast
	rateAt    map[float64]float64
}

// A rate is one run's collector time for each byte of collector work, over the program's own time.
type rate struct{ logProcs, logRate, weight float64 }

func newCostModel(p Problem, history []Observation) *costModel {
	m := &costModel{
		Problem: p, base: p.Runtime.Under(p.Space.Baseline()),
		forecasts: map[gcmodel.Settings]gctrace.Forecast{}, rateAt: map[float64]float64{},
	}
	var samples []gctrace.Sample
	var sampled []Observation
	for i, o := range history {
		killed := o.Result.Status == trial.OutOfMemory
		atEitherEnd := i < heapSamples/2 || i >= len(history)-heapSamples/2
		if atEitherEnd && (o.Result.Status == trial.OK || killed) {
			pacing := p.Runtime.Under(o.Settings).Pacing()
			samples = append(samples, gctrace.Sample{Pacing: pacing, Summary: o.Result.GC, Complete: !killed})
			sampled = append(sampled, o)
		}
	}
	m.heap = gctrace.NewHeap(samples)

	var rss, outside, seconds []float64
	for i, s := range samples {
		result, procs := sampled[i].Result, p.Runtime.Under(sampled[i].Settings).Procs
		if s.Pacing == m.base.Pacing() || len(rss) == 0 {
			rss = append(rss, result.Metrics[trial.RSS])
		}
		if m.heap == nil || !s.Complete {
			continue
		}
		f := m.forecast(s.Pacing)
		outside = append(outside, result.Metrics[trial.RSS]-gcmodel.HeapOverhead*f.Peak)
		if cost, own := m.splitTime(result); cost > 0 && f.Work > 0 {
			weight := min(float64(s.Summary.Cycles), 10) // a few cycles give a noisy rate
			m.rates = append(m.rates, rate{math.Log(procs), math.Log(cost / own / f.Work), weight})
			if procs == m.base.Procs || len(seconds) == 0 {
				seconds = append(seconds, own)
			}
		}
	}
	m.rss = max(stats.Median(rss), space.MiB)
	m.outside = max(stats.Median(outside), gcmodel.LeastOutside)
	m.seconds = stats.Median(seconds)
	return m
}

// splitTime splits a run's time into the collector's and the program's own. That is CPU time for a
// server or a CPU objective, and otherwise real time.
func (m *costModel) splitTime(r trial.Result) (collector, own float64) {
	if r.GC == nil {
		return 0, 0
	}
	collector, total := r.GC.Cost(), max(r.Metrics[trial.Time], r.GC.Elapsed)
	// A server is idle for much of its real time, so its work is better measured by its processor
	// time.
	if m.countsCPU() || m.Server {
		collector, total = r.GC.CPUCost(), r.Metrics[trial.CPU]
	}
	if m.Server {
		total = r.CPU.Seconds() // the trace covers its whole life, and the metric only the measured part
	}
	return collector, max(total-collector, collector/10)
}

// countsCPU reports whether the objective is processor time, which more processors do not save.
func (m *costModel) countsCPU() bool {
	return m.Objective.Metric == trial.CPU || strings.HasPrefix(m.Objective.Metric, trial.CPU+"/")
}

// rate returns the cost of the collector's work at that GOMAXPROCS: the geometric mean of the runs'
// rates, with a Gaussian weight on their distance in log GOMAXPROCS.
func (m *costModel) rate(procs float64) float64 {
	const bandwidth, minWeight = 0.4, 0.05
	if _, ok := m.rateAt[procs]; !ok {
		var sum, weights float64
		for _, r := range m.rates {
			gap := (r.logProcs - math.Log(procs)) / bandwidth
			weight := r.weight * (minWeight + math.Exp(-gap*gap/2))
			sum += weight * r.logRate
			weights += weight
		}
		m.rateAt[procs] = math.Exp(sum / weights)
	}
	return m.rateAt[procs]
}

// Under returns the runtime's settings once s is applied.
func (r Runtime) Under(s space.Settings) Runtime {
	read := func(name string, kind space.Kind, into *float64) {
		if value, set := s[name]; set {
			if n, ok := (space.Knob{Name: name, Kind: kind}).Number(value); ok && n > 0 {
				*into = n
			}
		}
	}
	read(space.GOGC, space.Integer, &r.Percent)
	read(space.GOMAXPROCS, space.Integer, &r.Procs)
	read(space.GOMEMLIMIT, space.Size, &r.Limit)
	if r.IgnoresLimit {
		r.Limit = math.Inf(1)
	}
	return r
}

// Pacing returns the part of r that decides when Go collects.
func (r Runtime) Pacing() gcmodel.Settings {
	return gcmodel.Settings{Percent: r.Percent, Limit: r.Limit}
}

func (m *costModel) forecast(p gcmodel.Settings) gctrace.Forecast {
	f, ok := m.forecasts[p]
	if !ok {
		if m.Server {
			f = m.heap.Steady(p)
		} else {
			f = m.heap.Forecast(p)
		}
		m.forecasts[p] = f
	}
	return f
}

// A cost is the cost model's prediction for one run.
type cost struct {
	cycles, rss float64
	work        float64 // the collector's work, over the baseline's
	collector   float64 // the collector's time, over the program's own
}

func (m *costModel) cost(r Runtime) cost {
	var c cost
	if m.heap != nil {
		f := m.forecast(r.Pacing())
		c.cycles = f.Cycles
		c.work = f.Work / max(m.forecast(m.base.Pacing()).Work, space.MiB)
		c.rss = m.outside + gcmodel.HeapOverhead*f.Peak
		if len(m.rates) > 0 {
			// Each cycle must stop and start every thread, and those beyond the processors wait
			// their turn.
			crowd := max(r.Procs/m.CPUs-1, 0)
			c.collector = m.rate(r.Procs)*f.Work + crowd*gcmodel.UnseenCost*f.Cycles/m.seconds
			return c
		}
	} else {
		// With no trace, assume the worst for memory: a heap that is most of the RSS and grows
		// without end.
		const off, heapPart, usualCycles = 1e5, 0.7, 20
		percent, base := min(r.Percent, off), min(m.base.Percent, off)
		c.work = min(base/percent, 16)
		c.cycles = usualCycles * c.work
		c.rss = m.rss * (1 - heapPart + heapPart*max(percent/base, (100+percent)/(100+base)))
		c.rss = min(c.rss, max(r.Limit+(1-heapPart)*m.rss, heapPart*m.rss))
	}
	c.collector = defaultGCShare * c.work
	return c
}

// describe fills in x's runtime features. It returns two prior means: the log of the objective over
// the baseline's, and the log of the RSS.
func (m *costModel) describe(r Runtime, x gp.Point) (objective, rss float64) {
	c, base := m.cost(r), m.cost(m.base)
	x[featureCycles] = math.Log1p(c.cycles)
	x[featureCollector] = math.Log1p(c.collector) - math.Log1p(base.collector)
	x[featureShare] = c.collector / (1 + c.collector)
	x[featureWork] = math.Log2(1 + c.work)
	x[featureGrowth] = math.Log(c.rss / base.rss)
	if m.seconds > 0 && !m.Server {
		faults := (c.rss - base.rss) * gcmodel.FaultCost / m.seconds / (1 + c.collector)
		x[featureFaults] = math.Log(max(1+faults, 0.5))
	}
	x[featureProcs] = math.Log(r.Procs)
	x[featureParallel] = math.Log(min(r.Procs, m.CPUs) / min(m.base.Procs, m.CPUs))
	objective = x[featureCollector] + x[featureFaults] + m.scheduling(r.Procs) - m.scheduling(m.base.Procs)
	return objective, math.Log(c.rss)
}

// scheduling returns what GOMAXPROCS is expected to add to the log of the time. Work that kept Busy
// processors busy takes Busy/procs times as long on fewer.
func (m *costModel) scheduling(procs float64) float64 {
	cost := oversubscriptionCost * max(math.Log2(procs/m.CPUs), 0)
	if !m.countsCPU() && m.Busy > procs {
		cost += math.Log(m.Busy / procs)
	}
	return cost
}

// tooFewCycles reports whether r raises GOGC so far that a run has fewer than MinCycles
// collections.
func (m *costModel) tooFewCycles(r Runtime) bool {
	if m.MinCycles == 0 || m.heap == nil || r.Percent <= m.base.Percent {
		return false
	}
	return m.forecast(r.Pacing()).Cycles < m.MinCycles
}

// isNeedlesslyHigh reports whether the next lower GOGC would already never collect. Then r gains
// nothing over it, and lets the heap grow further on a larger input.
func (m *costModel) isNeedlesslyHigh(r Runtime) bool {
	if m.heap == nil || m.Server || r.Percent <= m.base.Percent {
		return false
	}
	k, _ := m.Space.Find(space.GOGC)
	lower := 0.0
	if len(k.Values) == 0 && r.Percent/2 >= k.Low {
		lower = r.Percent / 2
	}
	for _, value := range k.Values {
		if n, _ := k.Number(value); n < r.Percent {
			lower = max(lower, n)
		}
	}
	return lower > 0 && m.heap.NeverCollects(gcmodel.Settings{Percent: lower, Limit: r.Limit})
}
