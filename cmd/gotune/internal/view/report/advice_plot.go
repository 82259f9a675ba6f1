package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

// MemoryOverTime plots a workload's live heap, heap goal, RSS and limit. It returns nil if there
// is no history to draw.
func MemoryOverTime(w advice.Workload) *chart.Plot {
	o := w.Observed
	history := o.History[:min(len(o.History), advice.MaxPoints)]
	if len(history) < 2 {
		return nil
	}
	live := memoryLine{"live heap", chart.Series(2), func(p advice.Point) float64 { return p.Live }}
	if !slices.ContainsFunc(history, func(p advice.Point) bool { return p.Live > 0 }) {
		// The estimate is known at the peak. The goal gives its shape, unless GOMEMLIMIT decides that.
		share, peak := w.LiveHeap.Or(0), o.Metrics[advice.Goal].Peak
		if percent, known := o.GOGC.Finite(); known && o.Earlier != nil && o.Earlier.Live >= share { // that peak is not in this history
			share = peak / (1 + percent/100)
		}
		live.name, live.value = "live heap, estimated", func(p advice.Point) float64 { return p.Goal * share / max(peak, 1) }
	}
	limit := o.Container.MemoryLimit
	lines := []memoryLine{
		live,
		{"heap goal", chart.Series(0), func(p advice.Point) float64 { return p.Goal }},
		{"RSS", chart.Series(4), func(p advice.Point) float64 { return p.RSS }},
		{"container's limit", chart.Limit, func(p advice.Point) float64 {
			if size, isSet := limit.Finite(); isSet && p.Limit == 0 {
				return size
			}
			return p.Limit
		}},
	}

	plot, sizes := &chart.Plot{Title: "Memory of " + w.Name + " over time"}, []float64{0}
	for _, l := range lines {
		drawn := l.segments(history)
		if len(drawn) > 0 {
			plot.Lines = append(plot.Lines, drawn...)
			plot.Legend = append(plot.Legend, chart.LegendItem{Style: l.style, Shape: "line", Label: l.name})
		}
	}
	for _, p := range history {
		var readings []string
		for _, l := range lines {
			if v := l.value(p); v > 0 {
				sizes, readings = append(sizes, v), append(readings, l.name+" "+space.Bytes.Format(v))
			}
		}
		if top := max(p.RSS, p.Goal); top > 0 {
			plot.Points = append(plot.Points, chart.Point{X: p.At, Y: top, Style: chart.Reading, Tooltip: describeMoment(o, p.At) + ": " + strings.Join(readings, ", ")})
		}
	}
	rule := func(v advice.Value, style chart.Style, label string) {
		if size, isSet := v.Finite(); isSet && size > 0 {
			sizes = append(sizes, size)
			plot.Rules = append(plot.Rules, chart.Rule{At: size, Style: style, Label: label})
		}
	}
	rule(o.GOMEMLIMIT, chart.Guide, "GOMEMLIMIT now")
	if w.Predicted != nil {
		rule(w.Predicted.RSS, chart.Guide, "predicted RSS")
	}
	first, last := history[0].At, history[len(history)-1].At
	plot.X, plot.Y = chart.Time(first, last), chart.Numeric("the highest of any replica", space.Bytes, sizes)
	if o.End.IsZero() {
		plot.X = chart.Numeric("time since the process started", space.Seconds, []float64{0, last})
	}
	return plot
}

type memoryLine struct {
	name  string
	style chart.Style
	value func(advice.Point) float64
}

// segments returns the line in pieces, with a gap wherever its value is unknown.
func (l memoryLine) segments(history []advice.Point) (lines []chart.Line) {
	isOpen := false
	for _, p := range history {
		v := l.value(p)
		if v > 0 && !isOpen {
			lines = append(lines, chart.Line{Style: l.style})
		}
		if isOpen = v > 0; isOpen {
			last := &lines[len(lines)-1]
			last.Points = append(last.Points, [2]float64{p.At, v})
		}
	}
	return lines
}

func describeMoment(o advice.Observed, at float64) string {
	if o.End.IsZero() {
		return fmt.Sprint("After ", space.Seconds.Format(at))
	}
	return time.Unix(int64(at), 0).UTC().Format("2 Jan, 15:04:05")
}
