package rank

import (
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// An answer is what a search says to run: its candidate if that is recommended, and else its baseline.
type answer struct {
	*record.Experiment
	verdict record.Verdict
	// baseline, settings and candidate are whole, with the runtime's variables of the environment.
	baseline, settings, candidate space.Settings
	// gain is the objective over the baseline's, from paired runs. It is nil if there is no such ratio.
	gain *stats.Interval
	// values holds the objective in the runs of the settings that no search has picked for being good.
	values []float64
	// before is the baseline's typical value of the objective.
	before float64
}

func answerOf(e *record.Experiment) answer {
	o, metric := report.OutcomeOf(e), e.Plan.Objective.Metric
	baseline := e.Host.Runtime.With(o.Space.Baseline())
	a := answer{Experiment: e, verdict: o.Verdict, baseline: baseline, settings: baseline, candidate: baseline.With(o.Candidate)}
	before, after := record.Sides(e.Confirmation())
	a.values = record.Values(append(before, e.Stage(record.Baseline)...), metric)
	a.before = stats.GeoMean(a.values)
	hasRatio := stats.AllPositive(a.values)
	a.gain = &stats.Interval{Estimate: 1, Low: 1, High: 1}
	if o.Verdict.Recommends() {
		a.settings, a.gain, a.values = a.candidate, o.Ratio, record.Values(after, metric)
	}
	if !hasRatio {
		a.gain = nil
	}
	return a
}

// isConcluded reports whether the experiment is a search that has come to an answer, even if that is none.
func (a answer) isConcluded() bool {
	return a.Plan.Study() == record.TuneStudy && a.State() == record.Finished && (a.holds() || a.verdict == record.Infeasible)
}

// holds reports whether the experiment has shown any settings to keep to its constraints.
func (a answer) holds() bool { return a.verdict.Recommends() || a.verdict == record.NoGain }

// baselineHolds reports whether it has shown its baseline to.
func (a answer) baselineHolds() bool {
	return a.verdict == record.Improved || a.verdict == record.NoGain
}

// name names the settings, as in "GOGC=400".
func (a answer) name() string {
	if len(a.settings.Entries()) == 0 {
		return "the defaults"
	}
	return a.settings.Line()
}

// describeGain says what the answer does to the objective. It needs a gain.
func (a answer) describeGain() string {
	if !a.verdict.Recommends() {
		return a.ID + " keeps the baseline"
	}
	return fmt.Sprintf("%s changes %s by %s with %s (95%% interval %s)",
		a.ID, a.Plan.Objective.Metric, report.Percent(a.gain.Estimate), a.name(), report.Range(*a.gain))
}

// describeValues says what the answer measured. It needs values.
func (a answer) describeValues() string {
	metric := a.Plan.Objective.Metric
	return fmt.Sprintf("%s measured %s %s with %s, in %s",
		a.ID, metric, a.Unit(metric).Format(stats.GeoMean(a.values)), a.name(), report.Count(len(a.values), "run"))
}
