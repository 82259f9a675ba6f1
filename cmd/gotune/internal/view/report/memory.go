package report

import (
	"fmt"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
)

// describeMemory returns sentences on the memory of recommended settings: what was measured, then what is predicted.
func describeMemory(e *record.Experiment, o *record.Outcome, r *Report) (notes []string) {
	if !o.Verdict.Recommends() {
		return nil
	}
	measured := e.MeasuredPeak(o.Space.Baseline().With(o.Candidate))
	text := "Peak RSS: " + size(measured) + " measured"
	if allowed, bounded := allowedRSS(o); bounded && o.Leak == nil {
		text += ", of " + size(allowed) + " allowed"
	}
	g := o.Growth
	if g != nil && g.Processes > 1 {
		text += fmt.Sprintf(", over %d Go processes", g.Processes)
	}
	switch {
	case o.Leak != nil:
		return []string{text + ", with the live heap still growing. No fit in any limit is predicted."}
	case g != nil && g.Larger != nil:
		text += ". " + describeGrowth(g, e.Plan.Target.Service != nil)
	case g != nil && g.Untraced && e.Plan.Target.Service != nil:
		text += ". No trace showed its heap, so a leak would go unseen, and no fit in any limit is predicted."
	case r.predictedRSS() > 0:
		text += "; about " + size(r.predictedRSS()) + " predicted once the heap has filled."
	case e.Plan.Growth > 1:
		text += ". No Go heap was seen, so nothing is predicted for a larger input."
	default:
		text += ", on this input alone."
	}
	if g != nil && g.Larger != nil && g.Outside > 0 {
		text += " That takes its " + roughSize(g.Outside) + " outside Go's heap to grow as well."
	}
	notes = append(notes, text)
	if g != nil && g.RunsOut != nil {
		notes = append(notes, describeRunsOut(*g.RunsOut))
	}
	// With no limit to run into, the prediction above has said what growth costs.
	if h := o.Headroom; h != nil && (h.Thrashes || g == nil || g.RunsOut == nil && g.Larger == nil) {
		notes = append(notes, h.String())
	}
	return notes
}

func size[N int64 | float64](bytes N) string { return space.Bytes.Format(float64(bytes)) }

// roughSize formats a predicted size, rounded to about two digits.
func roughSize(bytes int64) string {
	if bytes >= 1000*space.MiB {
		return fmt.Sprintf("%.1f GiB", float64(bytes)/space.GiB)
	}
	step := int64(space.MiB)
	if bytes >= 100*space.MiB {
		step *= 10
	}
	return fmt.Sprintf("%d MiB", (bytes+step-1)/step*step/space.MiB)
}

// times formats a factor, as in "ten times".
func times(factor float64) string {
	if factor == 10 {
		return "ten times"
	}
	return strconv.FormatFloat(factor, 'f', -1, 64) + " times"
}

// allowedRSS returns the bound on the candidate's runs, if there is one that is a size.
func allowedRSS(o *record.Outcome) (allowed float64, bounded bool) {
	for _, c := range o.Constraints {
		if c.PerRun() && !c.Relative && (!bounded || c.Bound < allowed) {
			allowed, bounded = c.Bound, true
		}
	}
	if container, err := space.ParseSize(o.Candidate[trial.MemoryLimit]); err == nil && bounded {
		allowed = min(allowed, float64(container))
	}
	return allowed, bounded
}

// predictedRSS returns the candidate's RSS in the table if that is a prediction, and otherwise zero.
func (r *Report) predictedRSS() float64 {
	for _, c := range r.Metrics {
		if c.Predicted && c.Candidate != nil {
			return *c.Candidate
		}
	}
	return 0
}

func describeGrowth(g *record.Growth, service bool) string {
	if g.Longer.Candidate == 0 {
		return "Nothing starts a collection, so memory grows with the input."
	}
	baseline := ""
	if g.Larger.Baseline > 0 {
		baseline = " (the baseline: " + roughSize(g.Larger.Baseline) + ")"
	}
	basis := "Predicted"
	if g.Untraced {
		basis = "Predicted from RSS alone,"
	}
	if service {
		return fmt.Sprintf("%s in the long run: up to %s, and %s with %s the live heap%s.",
			basis, roughSize(g.Longer.Candidate), roughSize(g.Larger.Candidate), times(g.Factor), baseline)
	}
	return fmt.Sprintf("%s at %s the input: up to %s if the program only runs longer, and %s if its live heap grows too%s.",
		basis, times(g.Factor), roughSize(g.Longer.Candidate), roughSize(g.Larger.Candidate), baseline)
}

func describeRunsOut(at record.RunsOut) string {
	when := func(factor float64) string {
		switch {
		case factor == 0:
			return "as it is"
		case factor >= growth.MaxGrowth:
			return "never"
		case factor < 10:
			return fmt.Sprintf("at %.1f times the live heap", factor)
		}
		return fmt.Sprintf("at %.0f times the live heap", factor)
	}
	return fmt.Sprintf("Predicted to run out of memory: the candidate %s, the baseline %s.", when(at.Candidate), when(at.Baseline))
}

// describeMoreMemory returns sentences on what more memory would buy: the next step, and the best setting out of bounds.
func describeMoreMemory(e *record.Experiment, o *record.Outcome) (notes []string) {
	if o.Leak != nil || o.Growth != nil && o.Growth.Untraced && e.Plan.Target.Service != nil {
		return nil // without the size of the heap, the cost is unknown
	}
	next, most := o.NextStep, o.MoreMemory
	if next != nil && o.Verdict.Recommends() && o.Expected != nil && o.Expected.Ratio > 0 && (most == nil || most.Settings.Key() != next.Settings.Key()) {
		cost := "about " + roughSize(next.RSS)
		if next.Grown > 0 {
			cost += ", and up to " + roughSize(next.Grown) + " on the larger input"
		}
		if next.Outgrows {
			cost += ", where it would not hold"
		}
		notes = append(notes, fmt.Sprintf("The next step, %s, is predicted to change %s by a further %s and to take %s.",
			Describe(next.Settings), e.Plan.Objective.Metric, Percent(next.Ratio/o.Expected.Ratio), cost))
	}
	metric := e.Plan.Objective.Metric
	_, bounded := allowedRSS(o)
	switch {
	case most != nil:
		notes = append(notes, describeBestOverLimit(e, o))
	case next == nil && bounded && o.Verdict.Recommends() && metric != trial.RSS && metric != trial.Cost && !e.Unfinished:
		notes = append(notes, "No setting that takes more memory is expected to do better, within these knobs.")
	}
	return notes
}

// describeBestOverLimit says what the best setting beyond the memory bound would gain, and how to try it.
func describeBestOverLimit(e *record.Experiment, o *record.Outcome) string {
	m, basis := o.MoreMemory, "a prediction; it was not run"
	if m.Runs > 0 {
		basis = "not confirmed"
	}
	change := Percent(m.Ratio) + " in all"
	if o.Broken != "" && o.Expected != nil && o.Expected.Ratio > 0 { // the baseline failed, so it is no reference
		change = Percent(m.Ratio/o.Expected.Ratio) + " against the candidate"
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
		return fmt.Sprintf("With about %s of memory, %s may change %s by %s (%s). To try: %s.",
			size(m.RSS), Describe(m.Settings), e.Plan.Objective.Metric, change, basis, try)
	}
	if allowed, bounded := allowedRSS(o); !bounded || float64(allow) <= allowed {
		try = ""
	} else {
		try = " " + try
	}
	return fmt.Sprintf("If the input will not grow, %s may change %s by %s for about %s (%s). To try: --growth 1%s.",
		Describe(m.Settings), e.Plan.Objective.Metric, change, roughSize(m.RSS), basis, try)
}
