package report

import (
	"fmt"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// A Change is a difference in a metric as people read it: "-29%", or "from 0 to 50" where the
// start is not positive and a percentage would mean nothing.
type Change struct {
	text     string
	absolute bool
}

func (c Change) String() string { return c.text }

// phrase returns the change as it follows "changes time".
func (c Change) phrase() string {
	if c.absolute {
		return c.text
	}
	return "by " + c.text
}

func changeBetween(from, to float64, unit space.Unit) Change {
	if from > 0 {
		return Change{text: Percent(to / from)}
	}
	return Change{fmt.Sprintf("from %s to %s", plainValue(from, unit), plainValue(to, unit)), true}
}

// plainValue formats a value for a sentence, where a whole number needs no decimals to line up.
func plainValue(value float64, unit space.Unit) string {
	text := unit.Format(value)
	if whole, decimals, _ := strings.Cut(text, "."); strings.Trim(decimals, "0") == "" {
		return whole
	}
	return text
}

// confirmedChange returns the change that the verdict states, and its interval. o must have a ratio.
func confirmedChange(e *record.Experiment, o *record.Outcome) (change Change, interval string) {
	a := e.AbsoluteChange()
	if a == nil {
		return Change{text: Percent(o.Ratio.Estimate)}, Range(*o.Ratio)
	}
	// The ratio is then 1 + difference/size; see [stats.Pair].
	size := -a.From
	if size == 0 {
		size = max(a.To, -a.To)
	}
	end := func(ratio float64) string { return plainValue(a.From+(ratio-1)*size, a.Unit) }
	return changeBetween(a.From, a.To, a.Unit), end(o.Ratio.Low) + " to " + end(o.Ratio.High)
}

// Change returns the change in the objective that confirmation measured. It is empty without a Ratio.
func (r *Report) Change() Change { return r.change }

// Interval returns the 95% interval of [Report.Change]: of the percentage, or of the value reached.
func (r *Report) Interval() string { return r.interval }

// Expected returns the change that the search expects of a forecast's settings, and reports whether
// there is one to state.
func Expected(e *record.Experiment, f *record.Forecast) (Change, bool) {
	metric := e.Plan.Objective.Metric
	before := record.Values(e.Stage(record.Baseline), metric)
	if stats.GeoMean(before) > 0 {
		return Change{text: Percent(f.Ratio)}, true
	}
	after := record.Values(e.Tried(f.Settings), metric)
	return changeBetween(stats.GeoMean(before), stats.GeoMean(after), e.Unit(metric)), len(before) > 0 && len(after) > 0
}
