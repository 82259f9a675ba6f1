package report

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// A Section is one part of the long form of a report: what it found in words, and the evidence.
type Section struct {
	// ID is the same for this part of every experiment.
	ID, Title string
	// Finding is what the section shows of this experiment, and Caption how to read it.
	Finding, Caption string
	// Wide asks for the page's whole width.
	Wide bool

	Plots    []chart.Plot
	HeatMap  *chart.HeatMap
	Bars     []chart.Bars
	Explorer *chart.Explorer
	// Table holds rows under a heading, for renderings that have no plots.
	Table [][]string
}

// Sections returns the evidence for r, which is e's report. A section that has nothing to show is left out.
func Sections(e *record.Experiment, r *Report) []Section {
	if r.Sweep != nil {
		return sweepSections(e, r)
	}
	v := newView(e, r)
	var sections []Section
	for _, build := range []func() *Section{v.pairs, v.memory, v.heat, v.knobs, v.progress, v.explorer, v.why} {
		if s := build(); s != nil {
			sections = append(sections, *s)
		}
	}
	return sections
}

// A view holds what the sections share.
type view struct {
	*record.Experiment
	report  *Report
	outcome *record.Outcome
	metric  string
	unit    space.Unit
	// searched holds the baseline's and the search's runs, which were all traced and so compare with each other.
	searched []record.Run
	// baselineKey and candidateKey are those settings' keys. They are equal if there is no candidate.
	baselineKey, candidateKey string
	// reference is the baseline's objective. Where that never finished it is the median run's, and measured is false.
	reference float64
	measured  bool
	// bounds are the constraints that can be made absolute.
	bounds  []trial.Constraint
	effects *effects
}

func newView(e *record.Experiment, r *Report) *view {
	o := OutcomeOf(e)
	v := &view{
		Experiment: e, report: r, outcome: o, metric: e.Plan.Objective.Metric, unit: e.Unit(e.Plan.Objective.Metric),
		searched:    e.Stage(record.Baseline, record.Search),
		baselineKey: o.Space.Baseline().Key(), candidateKey: o.Space.Baseline().With(o.Candidate).Key(),
	}
	baseline := e.Stage(record.Baseline)
	values := record.Values(baseline, v.metric)
	if v.reference, v.measured = stats.GeoMean(values), len(values) > 0; !v.measured {
		v.reference = stats.Median(record.Values(v.searched, v.metric))
	}
	for _, c := range o.Constraints {
		if before := centre(c.Metric, record.Values(baseline, c.Metric)); before != nil {
			v.bounds = append(v.bounds, c.Absolute(*before))
		} else if !c.Relative {
			v.bounds = append(v.bounds, c)
		}
	}
	v.effects = v.fitEffects()
	return v
}

// ratio returns a value of the objective over the reference, in a way that also serves at and below zero.
func (v *view) ratio(value float64) float64 {
	if v.reference == 0 {
		return 1 + value
	}
	return 1 + (value-v.reference)/max(v.reference, -v.reference)
}

// better reports whether a is a better value of the objective than b.
func (v *view) better(a, b float64) bool { return a != b && a > b == v.Plan.Objective.Maximize }

// direction names a metric with the way in which the objective is better.
func (v *view) direction(metric string) string {
	if metric == v.metric && v.Plan.Objective.Maximize {
		return metric + ", higher is better"
	}
	return metric + ", lower is better"
}

// holds reports whether runs of one setting keep to the constraints.
func (v *view) holds(runs ...record.Run) bool {
	return !slices.ContainsFunc(v.bounds, func(c trial.Constraint) bool {
		value := centre(c.Metric, record.Values(runs, c.Metric))
		return value != nil && !c.Holds(*value)
	})
}

// look returns the look of runs of one setting.
func (v *view) look(runs ...record.Run) chart.Style {
	first := runs[0]
	switch key := first.Settings.Key(); {
	case record.Group{Runs: runs}.Failed() > 0 || !slices.ContainsFunc(runs, func(r record.Run) bool { return r.Result.Status == trial.OK }):
		return chart.Failed
	case first.Stage == record.Warmup:
		return chart.Excluded
	case key == v.baselineKey:
		return chart.Baseline
	case key == v.candidateKey:
		return chart.Candidate
	case !v.holds(runs...):
		return chart.Excluded
	}
	return chart.Tried
}

func (v *view) name(settings space.Settings) string {
	return Describe(v.outcome.Space.Changes(settings))
}

// tip says what one run was, and how it ended if it failed.
func (v *view) tip(r record.Run) string {
	text := fmt.Sprintf("Run %d (%s), %s", r.Index+1, r.Stage, v.name(r.Settings))
	if r.Result.Status != trial.OK {
		text += ", " + FailureText(r.Result)
	}
	return text
}

// legend returns keys for the looks that the points have.
func legend(points []chart.Point) (keys []chart.LegendItem) {
	for _, key := range []chart.LegendItem{
		{Style: chart.Baseline, Label: "baseline"}, {Style: chart.Candidate, Label: "candidate"}, {Style: chart.Tried, Label: "tried"},
		{Style: chart.Excluded, Label: "ruled out"}, {Style: chart.Failed, Label: "failed or cut short"},
	} {
		if key.Shape = "dot"; slices.ContainsFunc(points, func(p chart.Point) bool { return p.Style == key.Style }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// coordinates returns the points' values on each axis.
func coordinates(points []chart.Point) (xs, ys []float64) {
	for _, p := range points {
		if xs = append(xs, p.X); p.Style != chart.Failed {
			ys = append(ys, p.Y)
		}
	}
	return xs, ys
}
