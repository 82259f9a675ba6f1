package report

import (
	"cmp"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// offers returns what more memory would buy: the next step, and the best setting out of bounds.
// The search made both before confirmation, so each is dropped if it does not beat the answer.
func offers(e *record.Experiment, o *record.Outcome) (next, most *record.Forecast) {
	next, most = o.NextStep, o.MoreMemory
	if next != nil && next.Settings.SameBut(o.Candidate, space.GOMAXPROCS) {
		next = nil
	}
	if o.Ratio == nil || o.Rejected != "" || o.Broken != "" {
		return next, most
	}
	beatsAnswer := func(f *record.Forecast) bool {
		if e.Plan.Objective.Maximize {
			return f.Ratio > o.Ratio.Estimate+minEffect
		}
		return f.Ratio < o.Ratio.Estimate-minEffect
	}
	if next != nil && !beatsAnswer(next) {
		next = nil
	}
	if most != nil && !beatsAnswer(most) {
		most = nil
	}
	return next, most
}

// describeOffers returns sentences on the report's next step and its best setting out of bounds.
func describeOffers(e *record.Experiment, o *record.Outcome, r *Report) (notes []string) {
	if o.Leak != nil || o.Growth != nil && o.Growth.Untraced && e.Plan.Target.Service != nil {
		return nil // without the size of the heap, the cost is unknown
	}
	metric := e.Plan.Objective.Metric
	next, most := r.NextStep, r.MoreMemory
	inPercent := stats.AllPositive(record.Values(e.Stage(record.Baseline), metric))
	if next != nil && inPercent && o.Verdict.Recommends() && o.Expected != nil && o.Expected.Ratio > 0 &&
		(most == nil || most.Settings.Key() != next.Settings.Key()) {
		notes = append(notes, describeNextStep(next, o.Expected, metric))
	}
	_, bounded := allowedRSS(o)
	switch {
	case most != nil:
		notes = append(notes, describeBestOverLimit(e, o))
	case next == nil && bounded && o.Verdict.Recommends() && metric != trial.RSS && metric != trial.Cost && !e.Unfinished:
		notes = append(notes, "No setting that takes more memory is expected to do better, within these knobs.")
	}
	return notes
}

func describeNextStep(next, candidate *record.Forecast, metric string) string {
	text := fmt.Sprintf("The next step up in memory, %s, is predicted to change %s by a further %s and to take about %s",
		Describe(next.Settings), metric, Percent(next.Ratio/candidate.Ratio), roughSize(next.RSS))
	if next.Grown > 0 {
		text += ", and up to " + roughSize(next.Grown) + " on the larger input"
	}
	if next.Outgrows {
		const unknown = "is predicted to take more memory than allowed, or to be slowed by a GOMEMLIMIT, as the input grows"
		text += ". That is not safe: it " + cmp.Or(next.Objection, unknown)
	}
	return text + "."
}

// describeBestOverLimit says what the best setting beyond the memory bound would gain, and how to try it.
func describeBestOverLimit(e *record.Experiment, o *record.Outcome) string {
	m, basis := o.MoreMemory, "a prediction; it was not run"
	if m.Runs > 0 {
		basis = "not confirmed"
	}
	expected, known := Expected(e, m)
	change := expected.phrase() + " in all"
	if o.Broken != "" && (!known || !expected.absolute) && o.Expected != nil && o.Expected.Ratio > 0 { // the baseline failed, so it is no reference
		change = "by " + Percent(m.Ratio/o.Expected.Ratio) + " against the candidate"
	} else if !known {
		change = "for the better"
	}
	wholeMiB := func(bytes int64) int64 { return (bytes/space.MiB + 1) * space.MiB }
	allow := wholeMiB(m.RSS * 11 / 10) // a tenth more than its peak lets it pass in every run
	try := fmt.Sprintf("--require 'rss<=%s'", space.FormatSize(allow))
	// A bound on RSS replaces the guard, which keeps a part of the limit clear.
	_, limit := e.LimitsUnder(m.Settings)
	if need := wholeMiB(int64(float64(allow) / record.GuardShare)); limit > 0 && limit < need {
		try += ", under a memory limit of at least " + space.FormatSize(need)
	}
	if e.Plan.Growth <= 1 {
		return fmt.Sprintf("With about %s of memory, %s may change %s %s (%s). To try: %s.",
			size(m.RSS), Describe(m.Settings), e.Plan.Objective.Metric, change, basis, try)
	}
	if allowed, bounded := allowedRSS(o); !bounded || float64(allow) <= allowed {
		try = ""
	} else {
		try = " " + try
	}
	return fmt.Sprintf("If the input will not grow, %s may change %s %s for about %s (%s). To try: --growth 1%s.",
		Describe(m.Settings), e.Plan.Objective.Metric, change, roughSize(m.RSS), basis, try)
}
