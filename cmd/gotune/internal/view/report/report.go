// Package report computes what there is to say about an experiment, so that the terminal, JSON, HTML and Markdown
// all show the same figures and warnings.
//
// Call [New] for the verdict, figures and notes. For a full page, add [Facts], which say what ran where, and
// [Sections], which hold the plots. The package does no I/O: packages term, page and export write its results.
package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// A Report is an experiment's answer. [Report.Data] is what --json prints.
type Report struct {
	ID      string         `json:"id"`
	Verdict record.Verdict `json:"verdict"`
	State   record.State   `json:"state"`
	// Summary is the verdict in a sentence or two.
	Summary string `json:"summary"`
	// Candidate is the search's pick whatever the verdict. Settings is what to deploy, and Command runs with it.
	Candidate space.Settings `json:"candidate"`
	Settings  space.Settings `json:"settings"`
	Command   string         `json:"command,omitempty"`
	// Ratio is the objective, candidate over baseline, from confirmation runs alone.
	Ratio       *stats.Interval `json:"ratio"`
	PairsNeeded int             `json:"pairs_needed,omitempty"`
	Runs        Runs            `json:"runs"`
	Warnings    []string        `json:"warnings"`

	Objective   trial.Objective    `json:"objective"`
	Constraints []trial.Constraint `json:"constraints"`
	Knobs       space.Space        `json:"knobs"`
	Seed        uint64             `json:"seed"`
	Program     trial.Program      `json:"program"`

	// Confirmed says that Metrics and Cases come from confirmation runs. Otherwise they come from the search,
	// and overstate the gain, because the candidate was picked for doing well in those runs.
	Confirmed bool         `json:"confirmed"`
	Metrics   []Comparison `json:"metrics"`
	// Cases compares the objective of each Go benchmark, where several matched.
	Cases []Comparison `json:"cases,omitempty"`
	// Inputs has an entry for each of several. Metrics then holds their geometric means, and Collector is the largest one's.
	Inputs []Input `json:"inputs,omitempty"`
	// Collector is what the traced runs showed.
	Collector  Collector        `json:"collector"`
	Throttling *Throttling      `json:"throttling,omitempty"`
	MoreMemory *record.Forecast `json:"more_memory,omitempty"`
	NextStep   *record.Forecast `json:"next_step,omitempty"`
	Growth     *record.Growth   `json:"growth,omitempty"`
	Leak       *record.Leak     `json:"leak,omitempty"`
	Headroom   *record.Headroom `json:"headroom,omitempty"`
	Failures   []Failure        `json:"failures,omitempty"`
	// Sweep is set for a sweep, which has no candidate, and Study too if it is one of the lab's.
	Sweep *sweep.Analysis `json:"sweep,omitempty"`
	Study *lab.Result     `json:"study,omitempty"`
	// Versus is set for a comparison, whose JSON has a form of its own.
	Versus *Versus `json:"-"`

	uploaded bool
	// change and interval are Ratio in words.
	change   Change
	interval string
	// notes are the sentences below the table. A search has no tables.
	notes  []string
	tables []sweep.Table
	key    []Term
}

// Runs counts single runs. Search includes the warm-ups and the baseline.
type Runs struct {
	Search  int `json:"search"`
	Confirm int `json:"confirm"`
	Failed  int `json:"failed"`
	// Soak counts a service's long runs, which look for leaks.
	Soak int `json:"soak,omitempty"`
	// Recheck counts the baseline runs that checked for damage after a run was killed.
	Recheck int `json:"recheck,omitempty"`
}

func countRuns(e *record.Experiment) Runs {
	return Runs{
		Search: e.SearchRuns(), Confirm: len(e.Stage(record.Confirm, record.Single)),
		Soak: len(e.Stage(record.Soak)), Recheck: len(e.Stage(record.Recheck)),
	}
}

// A Comparison is one metric on both sides: the geometric mean of the runs, or for RSS the highest.
// A side that has no such run is nil.
type Comparison struct {
	Name      string     `json:"name"`
	Unit      space.Unit `json:"unit"`
	Baseline  *float64   `json:"baseline"`
	Candidate *float64   `json:"candidate"`
	// Ratio is set for a case that has confirmation pairs. It is not corrected for the number of cases.
	Ratio *stats.Interval `json:"ratio,omitempty"`
	// Predicted says that a service's heap never reached its full size, so its RSS is a prediction.
	Predicted bool `json:"predicted,omitempty"`
}

// Collector holds the collector's work on both sides. A side that is unknown is nil.
type Collector struct {
	Baseline  *record.Collection `json:"baseline"`
	Candidate *record.Collection `json:"candidate"`
}

// A Failure is a run that failed, with what it takes to look into it.
type Failure struct {
	Run      int            `json:"run"`
	Settings space.Settings `json:"settings"`
	Status   trial.Status   `json:"status"`
	Reason   string         `json:"reason"`
	Output   string         `json:"output,omitempty"`
	Command  string         `json:"command"`
	// Of names the side and the case of a comparison's run.
	Of string `json:"of,omitempty"`
	// Input names that of a search's run, if there are several.
	Input string `json:"input,omitempty"`
}

// Name says what the run was, as it follows "Run 3, with".
func (f Failure) Name() string {
	if f.Input != "" {
		return Describe(f.Settings) + " on " + f.Input
	}
	return cmp.Or(f.Of, Describe(f.Settings))
}

// New computes the report of e. An experiment with no outcome yet is reported as unconfirmed.
func New(e *record.Experiment) *Report {
	o := OutcomeOf(e)
	r := &Report{
		ID: e.ID, Verdict: o.Verdict, State: e.State(),
		Candidate: space.Settings{}.With(o.Candidate), Settings: space.Settings{},
		Ratio: o.Ratio, PairsNeeded: o.PairsNeeded, Runs: countRuns(e),
		Warnings:  append([]string{}, o.Warnings...),
		Objective: e.Plan.Objective, Constraints: append([]trial.Constraint{}, o.Constraints...), Knobs: append(space.Space{}, o.Space...),
		Seed: e.Plan.Seed, Program: e.Program, uploaded: e.Uploaded,
		Growth: o.Growth, Leak: o.Leak, Headroom: o.Headroom,
	}
	switch e.Plan.Study() {
	case record.TuneStudy:
		r.fillSearch(e, o)
	case record.SweepStudy:
		r.fillSweep(e)
	case record.CompareStudy:
		r.fillComparison(e)
	}
	r.key = keyOf(e, r)
	return r
}

// fillSearch fills in the report of a search.
func (r *Report) fillSearch(e *record.Experiment, o *record.Outcome) {
	if o.Verdict.Recommends() {
		r.Settings = r.Candidate
		// A raised GOGC may have held only under a GOMEMLIMIT that was in gotune's environment, and is not in the user's next one.
		r.Command = e.Plan.Target.Repeat(e.Host.Runtime.With(o.Space.Baseline()).With(o.Candidate))
	}
	if o.Ratio != nil {
		r.change, r.interval = confirmedChange(e, o)
	}
	r.NextStep, r.MoreMemory = offers(e, o)
	if e.Plan.Inputs() > 1 {
		r.compareInputs(e, o)
		r.notes = slices.Concat(r.describeUnevenRuns(), r.describeInputs(e, o))
	} else {
		r.compare(e, o)
		r.notes = slices.Concat(
			r.describeUnevenRuns(), describeCollector(r.Collector), describeCPUSaving(e, o),
			describeMemory(e, o, r), describeOffers(e, o, r),
		)
	}
	for _, run := range e.Runs {
		if run.Result.Status.Failed() {
			r.Failures = append(r.Failures, Failure{
				Run: run.Index + 1, Settings: o.Space.Changes(run.Settings), Status: run.Result.Status, Reason: run.Result.Reason,
				Output: run.Result.Output, Command: e.Plan.On(run.Input).Target.Repeat(e.Host.Runtime.With(run.Settings)),
				Input: e.Plan.Each.Label(run.Input),
			})
		}
	}
	r.Runs.Failed = len(r.Failures)
	r.Summary = cmp.Or(r.summarizeUnproved(e, o), summarize(e, o))
}

// compare fills in the baseline's and the candidate's figures, from confirmation runs if there are any.
func (r *Report) compare(e *record.Experiment, o *record.Outcome) {
	baseline := e.Stage(record.Baseline)
	var candidate []record.Run
	if len(o.Candidate) > 0 {
		candidate = e.Tried(o.Candidate)
	}
	if before, traced := record.Collector(baseline); traced {
		r.Collector.Baseline = &before
	}
	if after, traced := record.Collector(candidate); traced || r.Collector.Baseline != nil && len(candidate) > 0 {
		r.Collector.Candidate = &after
	}

	tracedBaseline, tracedCandidate := baseline, candidate
	before, after := record.Pairs(e.Confirmation())
	_, alone := record.Sides(e.Confirmation())
	switch {
	case o.Verdict == record.Unconfirmed || len(alone) == 0:
	case len(before) > 0:
		baseline, candidate, r.Confirmed = before, after, true
	default:
		candidate, r.Confirmed = alone, true
	}
	r.Metrics = []Comparison{}
	r.Throttling = throttling(baseline, candidate)
	for _, name := range metricNames(e, slices.Concat(baseline, candidate, tracedBaseline)) {
		x, y := record.Values(baseline, name), record.Values(candidate, name)
		if name == trial.Collections && len(x)+len(y) == 0 { // confirmation runs are not traced
			x, y = record.Values(tracedBaseline, name), record.Values(tracedCandidate, name)
		}
		r.Metrics = append(r.Metrics, Comparison{
			Name: name, Unit: e.Unit(name), Baseline: aggregate(name, x), Candidate: aggregate(name, y),
			Predicted: name == trial.RSS && slices.ContainsFunc(candidate, func(r record.Run) bool { return r.Result.Window != nil && r.Result.Window.Predicted }),
		})
	}
	if b := e.Plan.Target.Benchmark; b != nil && len(b.Cases) > 1 {
		for _, c := range b.Cases {
			metric := r.Objective.Metric
			x, y := caseValues(baseline, c.Name, metric), caseValues(candidate, c.Name, metric)
			row := Comparison{Name: c.Name, Unit: e.Unit(metric), Baseline: aggregate(metric, x), Candidate: aggregate(metric, y)}
			if o.Ratio != nil && len(x) == len(y) && len(x) > 1 {
				ratio := stats.Pair(x, y).Ratio(o.Level)
				row.Ratio = &ratio
			}
			if len(x)+len(y) > 0 {
				r.Cases = append(r.Cases, row)
			}
		}
	}
}

// metricNames returns the metrics that the runs have: the objective, then the rest by name, and RSS last.
func metricNames(e *record.Experiment, runs []record.Run) []string {
	seen := map[string]float64{}
	for _, run := range runs {
		if run.Result.Status == trial.OK {
			maps.Copy(seen, run.Result.Metrics)
		}
	}
	rank := map[string]int{trial.RSS: 1}
	rank[e.Plan.Objective.Metric] = -1
	return slices.SortedFunc(maps.Keys(seen), func(a, b string) int { return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b)) })
}

func caseValues(runs []record.Run, name, metric string) []float64 {
	var values []float64
	for _, run := range runs {
		if v, ok := run.Result.Cases[name][metric]; ok && run.Result.Status == trial.OK {
			values = append(values, v)
		}
	}
	return values
}

// aggregate returns the highest of RSS values, the geometric mean of any others, or nil if there are none.
func aggregate(metric string, values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	v := stats.GeoMean(values)
	if metric == trial.RSS {
		v = slices.Max(values)
	}
	return &v
}
