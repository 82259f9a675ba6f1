package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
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
	// TableTitle is set if the table says more than the plots, and so belongs beside them too.
	TableTitle string
}

// Sections returns the evidence for r, which is e's report. A section that has nothing to show is left out.
func Sections(e *record.Experiment, r *Report) []Section {
	switch e.Plan.Study() {
	case record.SweepStudy:
		return sweepSections(e, r)
	case record.CompareStudy:
		return versusSections(e, r)
	}
	if len(r.Inputs) > 0 {
		return inputSections(r)
	}
	v := newTuneView(e, r)
	var sections []Section
	for _, build := range []func() *Section{v.pairs, v.memory, v.heat, v.knobs, v.progress, v.explorer, v.why} {
		if s := build(); s != nil {
			sections = append(sections, *s)
		}
	}
	return sections
}

// A tuneView holds what the sections of a search's report share.
type tuneView struct {
	*record.Experiment
	report  *Report
	outcome *record.Outcome
	metric  string
	unit    space.Unit
	// searched holds the baseline's and the search's runs, which were all traced and so compare with each other.
	searched []record.Run
	// baselineKey and candidateKey are those settings' keys. They are equal if there is no candidate.
	baselineKey, candidateKey string
	// bounds are the constraints that can be made absolute.
	bounds []trial.Constraint

	// varied holds the knobs that took more than one value. effects and dead have an entry for each.
	varied  []levels
	effects []*effect
	dead    [][]deadLevel
	// settings groups the searched runs. With no candidate, that setting is the baseline.
	settings            []*setting
	baseline, candidate *setting
	noise               noise
}

func newTuneView(e *record.Experiment, r *Report) *tuneView {
	o := OutcomeOf(e)
	v := &tuneView{
		Experiment: e, report: r, outcome: o, metric: e.Plan.Objective.Metric, unit: e.Unit(e.Plan.Objective.Metric),
		searched:    e.Stage(record.Baseline, record.Search),
		baselineKey: o.Space.Baseline().Key(), candidateKey: o.Space.Baseline().With(o.Candidate).Key(),
	}
	baseline := e.Stage(record.Baseline)
	for _, c := range o.Constraints {
		if before := aggregate(c.Metric, record.Values(baseline, c.Metric)); before != nil {
			v.bounds = append(v.bounds, c.Absolute(*before))
		} else if !c.Relative {
			v.bounds = append(v.bounds, c)
		}
	}
	for _, k := range o.Space[:min(len(o.Space), space.MaxKnobs)] {
		if l := v.levels(k); len(l.labels) > 1 {
			v.varied = append(v.varied, l)
		}
	}
	v.settings = v.groupSettings(v.searched)
	v.baseline, v.candidate = v.find(nil), v.find(o.Candidate)
	// Confirmation runs are not traced, so they tell of the noise but do not join the others' means.
	v.noise = measureNoise(slices.Concat(v.settings, v.groupSettings(e.Stage(record.Confirm))))
	v.dead, v.effects = v.findDead(), v.findEffects()
	return v
}

// worstEdge returns the Y at which a failure is drawn: beyond the worst result.
func worstEdge(higherIsBetter bool) float64 {
	if higherIsBetter {
		return math.Inf(-1)
	}
	return math.Inf(1)
}

// better reports whether a is a better value of the objective than b.
func (v *tuneView) better(a, b float64) bool { return a != b && a > b == v.Plan.Objective.Maximize }

// axisTitle returns the name of a metric, and whether higher or lower is better.
func (v *tuneView) axisTitle(metric string) string {
	if metric == v.metric && v.Plan.Objective.Maximize {
		return metric + ", higher is better"
	}
	return metric + ", lower is better"
}

// brokenBound returns a constraint that runs of one setting break, and reports whether there is one.
func (v *tuneView) brokenBound(runs ...record.Run) (trial.Constraint, bool) {
	for _, c := range v.bounds {
		if value := aggregate(c.Metric, record.Values(runs, c.Metric)); value != nil && !c.Holds(*value) {
			return c, true
		}
	}
	return trial.Constraint{}, false
}

func (v *tuneView) meetsConstraints(runs ...record.Run) bool {
	_, broken := v.brokenBound(runs...)
	return !broken
}

// style returns the style in which to draw runs of one setting.
func (v *tuneView) style(runs ...record.Run) chart.Style {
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
	case !v.meetsConstraints(runs...):
		return chart.Excluded
	}
	return chart.Tried
}

func (v *tuneView) name(settings space.Settings) string {
	return Describe(v.outcome.Space.Changes(settings))
}

// tooltip says what one run was, and how it ended if it failed.
func (v *tuneView) tooltip(r record.Run) string {
	text := fmt.Sprintf("Run %d (%s), %s", r.Index+1, r.Stage, v.name(r.Settings))
	if r.Result.Status != trial.OK {
		text += ", " + FailureText(r.Result)
	}
	return text
}

// legend returns an item for each of the styles that the points have.
func legend(points []chart.Point) (keys []chart.LegendItem) {
	for _, key := range []chart.LegendItem{
		{Style: chart.Baseline, Label: "baseline"}, {Style: chart.Candidate, Label: "candidate"}, {Style: chart.Tried, Label: "tried"},
		{Style: chart.Excluded, Label: "ruled out"}, {Style: chart.Failed, Label: "failed or cut short"},
	} {
		key.Shape = "dot"
		if slices.ContainsFunc(points, func(p chart.Point) bool { return p.Style == key.Style }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// coordinates returns the points' values on each axis.
func coordinates(points []chart.Point) (xs, ys []float64) {
	for _, p := range points {
		xs = append(xs, p.X)
		if p.Style != chart.Failed {
			ys = append(ys, p.Y)
		}
	}
	return xs, ys
}
