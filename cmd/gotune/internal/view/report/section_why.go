package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// minShareChange is the least change in a share that is worth a sentence.
const minShareChange = 0.02

// Throttling holds the share of the CPU quota's periods in which each side was stopped.
type Throttling struct {
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
}

// throttling returns nil unless both sides ran under a quota.
func throttling(baseline, candidate []record.Run) *Throttling {
	var shares [2]float64
	for i, runs := range [][]record.Run{baseline, candidate} {
		if share := aggregate(trial.Throttled, record.Values(runs, trial.Throttled)); share != nil {
			shares[i] = *share // the figure that the table shows, and that a constraint goes by
			continue
		}
		var periods, stopped float64
		for _, r := range runs {
			if r.Result.Status == trial.OK {
				periods, stopped = periods+float64(r.Result.Periods), stopped+float64(r.Result.Throttled)
			}
		}
		if periods <= 0 {
			return nil
		}
		shares[i] = stopped / periods
	}
	return &Throttling{shares[0], shares[1]}
}

// why sets the collector's work and the throttling before the change beside those after it.
func (v *tuneView) why() *Section {
	s := &Section{ID: "why", Title: "What the candidate changes", Wide: true, Table: [][]string{{"", "baseline", "candidate"}}}
	var findings []string
	share := func(f float64) string { return fmt.Sprintf("%.0f%%", 100*f) }
	add := func(title string, before, after, full float64, format func(float64) string) {
		length := func(f float64) float64 { return math.Round(100 * min(max(f/max(full, before, after, 1e-9), 0), 1)) }
		s.Bars = append(s.Bars, chart.Bars{Title: title, Before: format(before), After: format(after), BeforeShare: length(before), AfterShare: length(after)})
		s.Table = append(s.Table, []string{title, format(before), format(after)})
	}
	shift := func(before, after float64, less, more, same string) {
		switch {
		case after < before-minShareChange:
			findings = append(findings, fmt.Sprintf(less, share(before), share(after)))
			if v.outcome.Verdict.Recommends() {
				s.Title = "Why it helped"
			}
		case after > before+minShareChange:
			findings = append(findings, fmt.Sprintf(more, share(before), share(after)))
		default:
			findings = append(findings, same)
		}
	}
	if before, after := v.report.Collector.Baseline, v.report.Collector.Candidate; before != nil && after != nil {
		add("Garbage collections in a run", before.Cycles, after.Cycles, 0, func(f float64) string { return fmt.Sprintf("%.0f", f) })
		add("Collector's share of the time", before.Share, after.Share, 1, share)
		shift(before.Share, after.Share, "The collector's share of the time falls from about %s to %s.",
			"The collector's share of the time rises from about %s to %s.", "The collector's share of the time hardly changes.")
		s.Caption = "The collector's figures are medians of the search's runs, in which Go's GC trace was on."
	}
	if t := v.report.Throttling; t != nil {
		add("Quota periods throttled", t.Baseline, t.Candidate, 1, share)
		shift(t.Baseline, t.Candidate, "Throttling falls from %s of the quota's periods to %s.",
			"Throttling rises from %s of the quota's periods to %s.", "Throttling hardly changes.")
	} else if cpus, _ := v.Limits(); cpus == 0 {
		findings = append(findings, "There was no CPU quota, so nothing was throttled.")
	}
	if len(s.Bars) == 0 {
		return nil
	}
	for _, c := range v.report.Metrics {
		if c.Name == trial.RSS && c.Baseline != nil && c.Candidate != nil {
			add("Peak RSS", *c.Baseline, *c.Candidate, 0, c.Unit.Format)
		}
	}
	s.Finding = strings.Join(findings, " ")
	return s
}
