package sweep

import (
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// errorRate is the chance that any of a sweep's comparisons misses the truth.
	errorRate = 0.05
	// leastRounds is the fewest that a difference is claimed from. Two values of a coarse metric agree too often by
	// chance, and then seem to have no noise at all.
	leastRounds = 3
)

// An Analysis is what a sweep's runs show.
type Analysis struct {
	Verdict record.Verdict `json:"-"`
	Cells   []Cell         `json:"cells"`
	// Comparisons counts the cells that are held against a reference. Level is the error rate of each, which is the
	// sweep's shared among them (Bonferroni). Sharper corrections mark a little more, but give no intervals.
	Comparisons int     `json:"comparisons"`
	Level       float64 `json:"level"`
	// Rounds counts those that were begun.
	Rounds  int       `json:"rounds"`
	Gate    *Judgment `json:"gate,omitempty"`
	Scaling []Scaling `json:"scaling,omitempty"`
	// Overall has each combination of the knobs once, if there are several inputs.
	Overall []Overall `json:"overall,omitempty"`
	// Warnings are those of the runs, and what the figures give cause for.
	Warnings []string `json:"-"`
}

// A Mark says how a cell was shown to differ from its reference. It is empty where no difference was shown.
type Mark string

// The marks.
const (
	Better Mark = "better"
	Worse  Mark = "worse"
)

// A Cell is the result of one combination. Figures that it has too few runs for are nil.
type Cell struct {
	Settings space.Settings `json:"settings"`
	// Reference is the index of the cell that it is compared with.
	Reference int `json:"reference"`
	// Runs counts those that succeeded, and Void those that were invalid or overloaded.
	Runs int `json:"runs"`
	Void int `json:"void,omitempty"`
	// Status is ok, pending, or how it failed, and Reason says why.
	Status trial.Status `json:"status"`
	Reason string       `json:"reason,omitempty"`

	// GeoMean is of the objective, and Interval is its own 95% interval.
	GeoMean  *float64        `json:"centre"`
	Interval *stats.Interval `json:"interval"`
	// Ratio is the objective over the reference's in the same rounds, with the corrected interval.
	Ratio *stats.Interval `json:"ratio"`
	// Change is Ratio, and infinite where that is nil because the reference is zero.
	Change *stats.Interval `json:"-"`
	Mark   Mark            `json:"mark,omitempty"`
	// rate names the objective if more of it is better.
	rate string
	// Speedup is how many times better than the reference it is, and Efficiency that over how many times the
	// processors, or workers, it has.
	Speedup    *float64 `json:"speedup"`
	Efficiency *float64 `json:"efficiency"`

	// Real, User and System are a run's mean times in seconds, and RSS the highest peak of any.
	Real      float64  `json:"real"`
	User      float64  `json:"user"`
	System    float64  `json:"system"`
	RSS       float64  `json:"rss"`
	Throttled *float64 `json:"throttled"`
	// Metrics holds the geometric mean of each, and Cases the objective's for each Go benchmark.
	Metrics map[string]float64 `json:"metrics,omitempty"`
	Cases   map[string]float64 `json:"cases,omitempty"`
	// Breaks lists the constraints that it does not keep to, and MayBreak those on which a gate could not place it.
	Breaks   []string `json:"breaks,omitempty"`
	MayBreak []string `json:"may_break,omitempty"`

	// Good holds the runs that its figures are from.
	Good []record.Run `json:"-"`
}

// Pending is the status of a cell that has not run yet.
const Pending trial.Status = "pending"

// Failed reports whether the cell has failed.
func (c Cell) Failed() bool { return c.Status != trial.OK && c.Status != Pending }

// Remark says in a few words what is notable of the cell, if anything.
func (c Cell) Remark() string {
	switch {
	case c.Failed():
		return "failed"
	case c.Status == Pending:
		return "not run"
	case len(c.Breaks) > 0:
		return "breaks " + strings.Join(c.Breaks, ", ")
	case len(c.MayBreak) > 0:
		return "may break " + strings.Join(c.MayBreak, ", ")
	}
	return string(c.Mark)
}

// Analyze computes all that e's runs show. Until e has finished it marks no difference and passes no verdict: someone
// who may stop at the look that pleases them would find one far more often than the error rate says.
func Analyze(e *record.Experiment) *Analysis {
	plan, past := e.Plan.Sweep, histories(e)
	a := &Analysis{Verdict: record.Unconfirmed, Cells: []Cell{}, Comparisons: comparisons(plan)}
	// Each further look has half the error rate of the one before, so that all of them stay within twice the first's.
	a.Level = errorRate / math.Pow(2, float64(min(max(plan.Extensions, 0), 20))) / float64(max(a.Comparisons, 1))
	for i, c := range plan.Cells {
		if c.Reference < 0 || c.Reference >= len(plan.Cells) {
			c.Reference = i // an uploaded plan may say anything
		}
		a.Cells = append(a.Cells, summarize(e, c, past[i]))
		a.Rounds = max(a.Rounds, past[i].round)
	}
	finished := e.State() == record.Finished
	for i := range a.Cells {
		a.compare(e, i, finished)
		a.Cells[i].Breaks = a.breaks(e, i)
		if finished && plan.Gate != nil {
			broken, doubtful := a.slowerCases(e, i)
			a.Cells[i].Breaks, a.Cells[i].MayBreak = append(a.Cells[i].Breaks, broken...), doubtful
		}
	}
	if finished {
		a.Verdict, a.Scaling = record.Measured, a.scale(e)
		if plan.Gate != nil {
			a.Gate = a.judge(e)
			a.Verdict = a.Gate.Verdict
		} else if !slices.ContainsFunc(a.Cells, func(c Cell) bool { return c.Status == trial.OK }) {
			a.Verdict = record.Infeasible
		}
	}
	a.Overall, a.Warnings = a.overall(e, finished), a.warnings(e, past)
	return a
}

func summarize(e *record.Experiment, planned record.Cell, h history) Cell {
	c := Cell{Settings: planned.Settings, Reference: planned.Reference, Runs: len(h.good), Void: len(h.void), Status: trial.OK}
	if e.Plan.Objective.Maximize {
		c.rate = e.Plan.Objective.Metric
	}
	if h.failure == nil && len(h.good) == 0 && len(h.void) > 0 {
		h.failure = &h.void[0]
	}
	if h.failure != nil {
		c.Status, c.Reason, c.RSS = h.failure.Result.Status, h.failure.Result.Reason, float64(h.failure.Result.PeakRSS)
		return c
	}
	metric := e.Plan.Objective.Metric
	values := record.Values(h.good, metric)
	if len(values) == 0 {
		c.Status = Pending
		return c
	}
	c.Good, c.GeoMean, c.Metrics = h.good, finite(stats.GeoMean(values)), map[string]float64{}
	if len(values) > 1 {
		c.Interval = bounded(stats.GeoMeanInterval(values, errorRate))
	}
	n, cases := float64(len(h.good)), map[string][]float64{}
	for _, r := range h.good {
		res := r.Result
		c.Real += res.Wall.Seconds() / n
		c.User += (res.CPU - res.System).Seconds() / n
		c.System += res.System.Seconds() / n
		c.RSS = max(c.RSS, res.Metrics[trial.RSS])
		for name, metrics := range res.Cases {
			if v, ok := metrics[metric]; ok {
				cases[name] = append(cases[name], v)
			}
		}
	}
	for name := range h.good[0].Result.Metrics {
		c.Metrics[name] = stats.GeoMean(record.Values(h.good, name))
	}
	if share, ok := c.Metrics[trial.Throttled]; ok {
		c.Throttled = &share
	}
	if len(cases) > 1 {
		c.Cases = map[string]float64{}
		for name, values := range cases {
			c.Cases[name] = stats.GeoMean(values)
		}
	}
	return c
}

// Paired returns a metric of two cells in the rounds that both have. Drift that is slower than a round cancels
// between them, and so does a cluster's node.
func Paired(reference, c Cell, metric string) (before, after []float64) {
	type block struct {
		round int
		node  string
	}
	byRound := map[block]float64{}
	for _, r := range reference.Good {
		if v, ok := r.Result.Metrics[metric]; ok {
			byRound[block{r.Pair, r.Node}] = v
		}
	}
	for _, r := range c.Good {
		b, paired := byRound[block{r.Pair, r.Node}]
		if v, ok := r.Result.Metrics[metric]; ok && paired {
			before, after = append(before, b), append(after, v)
		}
	}
	return before, after
}

func (a *Analysis) compare(e *record.Experiment, i int, finished bool) {
	c, objective := &a.Cells[i], e.Plan.Objective
	reference := a.Cells[c.Reference]
	before, after := Paired(reference, *c, objective.Metric)
	if len(before) > 0 && stats.AllPositive(before) && stats.AllPositive(after) {
		speedup := stats.GeoMean(before) / stats.GeoMean(after)
		if objective.Maximize {
			speedup = 1 / speedup
		}
		c.Speedup = finite(speedup)
		if more := workers(e, c.Settings) / workers(e, reference.Settings); more > 0 && isSpeed(e) {
			c.Efficiency = finite(speedup / more)
		}
	}
	if c.Reference == i {
		return
	}
	if c.Change = change(reference, *c, objective.Metric, a.Level); c.Change != nil {
		c.Ratio = bounded(*c.Change)
	}
	if r := c.Change; r != nil && finished && (r.Low > 1 || r.High < 1) {
		c.Mark = Worse
		if higher := r.Low > 1; higher == objective.Maximize {
			c.Mark = Better
		}
	}
}

// breaks returns the constraints that a cell's geometric mean breaks, or for a cap on memory any of its runs. A bound that is
// relative to the reference is broken only beyond the noise.
func (a *Analysis) breaks(e *record.Experiment, i int) (broken []string) {
	c := a.Cells[i]
	reference := a.Cells[c.Reference]
	for _, bound := range e.Plan.Constraints {
		value, has := c.Metrics[bound.Metric]
		base, hasBase := reference.Metrics[bound.Metric]
		if bound.PerRun() {
			value, base = c.RSS, reference.RSS
		}
		if !has || bound.Relative && (!hasBase || c.Reference == i) || bound.Absolute(base).Holds(value) {
			continue
		}
		if !bound.Relative || bound.PerRun() || base == 0 || beyond(change(reference, c, bound.Metric, a.Level), bound) {
			broken = append(broken, bound.String())
		}
	}
	return broken
}

// finite returns nil for what JSON cannot hold.
func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

func bounded(i stats.Interval) *stats.Interval {
	if finite(i.Estimate) == nil || finite(i.Low) == nil || finite(i.High) == nil {
		return nil
	}
	return &i
}
