package report

import (
	"fmt"
	"slices"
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
	settings := o.Space.Baseline().With(o.Candidate)
	text := "Peak RSS: " + size(e.MeasuredPeak(settings)) + " measured" + describeHigherPeak(e, r, settings)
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
	if g.Live > 0 {
		return fmt.Sprintf("%s at %s the input: up to %s%s, since the inputs' sizes show the live heap growing up to %.1f times.",
			basis, times(g.Factor), roughSize(g.Larger.Candidate), baseline, g.Live)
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

// describeHigherPeak says where the highest peak was measured, if the table shows a lower one.
func describeHigherPeak(e *record.Experiment, r *Report, settings space.Settings) string {
	peak := e.MeasuredPeak(settings)
	lower := slices.ContainsFunc(r.Metrics, func(c Comparison) bool {
		return c.Name == trial.RSS && c.Candidate != nil && *c.Candidate < peak && size(*c.Candidate) != size(peak)
	})
	at := slices.IndexFunc(e.Runs, func(run record.Run) bool {
		return run.Result.MeasuredRSS() == peak && run.Settings.Key() == settings.Key()
	})
	if !lower || at < 0 {
		return ""
	}
	return fmt.Sprintf(" (in run %d; the table covers only the confirmation's pairs)", max(e.Runs[at].Index, at)+1)
}
