package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// An Input is what a search showed on one of several inputs. Its fields mean what they do in a [Report].
type Input struct {
	// Name is like N=1000, and Value the part after the equals sign as the program got it.
	Name  string `json:"name"`
	Value string `json:"value"`
	// Effect is empty until confirmation has judged the candidate. Ratio is from so many Pairs.
	Effect      record.Effect      `json:"effect,omitempty"`
	Ratio       *stats.Interval    `json:"ratio"`
	Pairs       int                `json:"pairs"`
	Command     string             `json:"command,omitempty"`
	Constraints []trial.Constraint `json:"constraints"`
	Metrics     []Comparison       `json:"metrics"`
	Cases       []Comparison       `json:"cases,omitempty"`
	Collector   Collector          `json:"collector"`
	Growth      *record.Growth     `json:"growth,omitempty"`
	Leak        *record.Leak       `json:"leak,omitempty"`
	Headroom    *record.Headroom   `json:"headroom,omitempty"`

	// experiment and report are those of this input alone.
	experiment *record.Experiment
	report     *Report
}

// On names the input of a search's run, as the end of a phrase. It is empty unless there are several.
func On(e *record.Experiment, r record.Run) string {
	if label := e.Plan.Each.Label(r.Input); label != "" && e.Plan.Study() == record.TuneStudy {
		return " on " + label
	}
	return ""
}

// compareInputs is [Report.compare] for several inputs. Each gets the report of an experiment of its own, and the
// whole gets their geometric means, and the highest of their peaks.
func (r *Report) compareInputs(e *record.Experiment, o *record.Outcome) {
	r.Metrics = []Comparison{}
	for i, in := range e.Plan.Each.Inputs[:min(len(e.Plan.Each.Inputs), record.MaxInputs)] {
		one := e.On(i)
		own := New(one)
		pairs, _ := record.Pairs(one.Confirmation())
		input := Input{
			Name: e.Plan.Each.Label(i), Value: in.Value, Ratio: own.Ratio, Pairs: len(pairs), Command: own.Command,
			Constraints: own.Constraints, Metrics: own.Metrics, Cases: own.Cases, Collector: own.Collector,
			Growth: own.Growth, Leak: own.Leak, Headroom: own.Headroom, experiment: one, report: own,
		}
		if i < len(o.Inputs) {
			input.Effect = o.Inputs[i].Effect
		}
		r.Inputs, r.Confirmed = append(r.Inputs, input), r.Confirmed || own.Confirmed
	}
	for _, name := range metricNames(e, e.Runs) {
		c := Comparison{Name: name, Unit: e.Unit(name)}
		c.Baseline = r.overInputs(name, func(c Comparison) *float64 { return c.Baseline })
		c.Candidate = r.overInputs(name, func(c Comparison) *float64 { return c.Candidate })
		c.Predicted = slices.ContainsFunc(r.Inputs, func(in Input) bool { return r.metricOn(in, name).Predicted })
		r.Metrics = append(r.Metrics, c)
	}
	r.Collector, r.Throttling = r.largest().Collector, r.largest().report.Throttling
}

// metricOn returns a metric of one input. Its search runs do not stand beside another input's fresh ones.
func (r *Report) metricOn(in Input, name string) Comparison {
	i := slices.IndexFunc(in.Metrics, func(c Comparison) bool { return c.Name == name })
	if i < 0 {
		return Comparison{Name: name}
	}
	c := in.Metrics[i]
	if r.Confirmed && !in.report.Confirmed {
		c.Candidate = nil
	}
	return c
}

// overInputs aggregates one side of a metric, or returns nil unless every input has it.
func (r *Report) overInputs(metric string, side func(Comparison) *float64) *float64 {
	var values []float64
	for _, in := range r.Inputs {
		value := side(r.metricOn(in, metric))
		if value == nil {
			return nil
		}
		values = append(values, *value)
	}
	return aggregate(metric, values)
}

// largest returns the input on which the candidate, or else the baseline, takes most memory.
func (r *Report) largest() Input {
	peak := func(in Input) float64 {
		c := r.metricOn(in, trial.RSS)
		return *cmp.Or(c.Candidate, c.Baseline, new(float64))
	}
	return slices.MaxFunc(r.Inputs, func(a, b Input) int { return cmp.Compare(peak(a), peak(b)) })
}

// inputRows returns the table's rows below a metric: one for each input, if the metric has a part in the verdict.
func (r *Report) inputRows(metric string) (rows [][]string) {
	bounded := slices.ContainsFunc(r.Constraints, func(c trial.Constraint) bool { return c.Metric == metric })
	if metric == trial.Errors && !slices.ContainsFunc(r.Inputs, func(in Input) bool {
		c := r.metricOn(in, metric)
		return *cmp.Or(c.Baseline, new(float64))+*cmp.Or(c.Candidate, new(float64)) > 0
	}) {
		bounded = false
	}
	for _, in := range r.Inputs {
		row := r.metricOn(in, metric).row("")
		row[0] = "  " + in.Name
		switch {
		case metric == r.Objective.Metric:
			if in.Ratio != nil && r.Confirmed {
				row[3], row[4] = in.report.change.String(), in.report.interval
			}
			rows = append(rows, row)
			for _, c := range in.Cases {
				rows = append(rows, c.row("    "))
			}
		case bounded || metric == trial.RSS:
			rows = append(rows, row)
		}
	}
	return rows
}

// inputsWith lists the names of the inputs on which the candidate had that effect.
func (r *Report) inputsWith(effect record.Effect) string {
	var names []string
	for _, in := range r.Inputs {
		if in.Effect == effect {
			names = append(names, in.Name)
		}
	}
	return strings.Join(names, ", ")
}

var tolerance = strconv.FormatFloat(100*record.Tolerance, 'g', 3, 64) + "%"

// describeInputs returns the report's notes on several inputs: the effect on each, and then the largest one's own.
func (r *Report) describeInputs(e *record.Experiment, o *record.Outcome) []string {
	var effects []string
	for _, form := range []struct {
		effect record.Effect
		text   string
	}{
		{record.Better, "better on "}, {record.NoWorse, "less than " + tolerance + " worse, if at all, on "}, {record.Worse, "worse on "},
	} {
		if names := r.inputsWith(form.effect); names != "" {
			effects = append(effects, form.text+names)
		}
	}
	var notes []string
	if len(effects) > 0 {
		notes = append(notes, "Fresh pairs show the candidate to be "+strings.Join(effects, "; ")+".")
	}
	if names := r.inputsWith(record.Unproved); names != "" && o.Verdict.Recommends() {
		notes = append(notes, "What the rescue costs is not known on "+names+".")
	}
	in := r.largest()
	own := OutcomeOf(in.experiment)
	for _, text := range slices.Concat(describeCollector(in.Collector), describeMemory(in.experiment, own, in.report)) {
		notes = append(notes, in.Name+": "+text)
	}
	return append(notes, describeOffers(e, o, r)...)
}

// summarizeUnproved describes a candidate whose mean is a gain, but which may lose on an input. It is empty for any other.
func (r *Report) summarizeUnproved(e *record.Experiment, o *record.Outcome) string {
	names := r.inputsWith(record.Unproved)
	if o.Verdict != record.Inconclusive || o.PairsNeeded == 0 || names == "" || o.Ratio == nil ||
		e.Plan.Objective.Maximize && o.Ratio.Low <= 1 || !e.Plan.Objective.Maximize && o.Ratio.High >= 1 {
		return ""
	}
	return fmt.Sprintf("Inconclusive: %s changes %s %s on the mean (95%% interval %s), but may be worse on %s, so it is not recommended. "+
		"About %d pairs there would tell: --confirm %[6]d.", Describe(o.Candidate), e.Plan.Objective.Metric, r.change.phrase(), r.interval, names, o.PairsNeeded)
}

// inputSections returns the evidence for several inputs: all side by side, and then each one's own.
func inputSections(r *Report) []Section {
	sections := []Section{r.inputsSection()}
	for i, in := range r.Inputs {
		v := newTuneView(in.experiment, in.report)
		v.outcome.Rejected = "" // the reason may be another input's
		for _, build := range []func() *Section{v.pairs, v.memory, v.knobs, v.why} {
			if s := build(); s != nil {
				s.ID, s.Title = fmt.Sprintf("%s-%d", s.ID, i+1), in.Name+": "+s.Title
				sections = append(sections, *s)
			}
		}
	}
	return sections
}

// inputsSection sets the inputs side by side.
func (r *Report) inputsSection() Section {
	s := Section{
		ID: "inputs", Title: "Each input", Wide: true, TableTitle: "The figures",
		Table:   [][]string{{"input", "pairs", "change", "95% interval", "effect", "peak rss", "allowed", "predicted on the larger input"}},
		Caption: "The candidate is recommended only if its geometric mean is a gain, and a loss of " + tolerance + " is ruled out on every input.",
	}
	plot := chart.Plot{Title: "The change on each input", Rules: []chart.Rule{{At: 1, Style: chart.Guide, Label: "no change"}}}
	var names []string
	var ratios []float64
	for i, in := range r.Inputs {
		row := []string{in.Name, strconv.Itoa(in.Pairs), in.report.change.String(), in.report.interval, string(in.Effect), "", "", ""}
		if peak := r.metricOn(in, trial.RSS).Candidate; peak != nil {
			row[5] = space.Bytes.Format(*peak)
		}
		if allowed, bounded := allowedRSS(OutcomeOf(in.experiment)); bounded {
			row[6] = size(allowed)
		}
		if g := in.Growth; g != nil && g.Larger != nil && g.Larger.Candidate > 0 {
			row[7] = roughSize(g.Larger.Candidate)
		}
		s.Table, names = append(s.Table, row), append(names, in.Name)
		if x, ratio := float64(i), in.Ratio; ratio != nil && !in.report.change.absolute {
			plot.Lines = append(plot.Lines, chart.Line{Points: [][2]float64{{x, ratio.Low}, {x, ratio.High}}, Style: chart.Trend})
			plot.Points = append(plot.Points, chart.Point{X: x, Y: ratio.Estimate, Style: chart.Candidate, Tooltip: in.Name + ": " + row[2] + ", " + row[3]})
			ratios = append(ratios, ratio.Low, ratio.High)
		}
	}
	if len(ratios) == 0 {
		s.TableTitle = ""
		return s
	}
	plot.X, plot.Y = chart.Categories("input", names), chart.Change("candidate against baseline", ratios)
	plot.Legend = []chart.LegendItem{{Style: chart.Trend, Shape: "line", Label: "95% interval"}}
	s.Plots = []chart.Plot{plot}
	return s
}
