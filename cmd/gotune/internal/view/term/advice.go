package term

import (
	"fmt"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// These keep a fleet's table, and the reasons below it, to what is worth reading first. The JSON and the report have all.
const maxFleetRows, maxFleetGaps = 40, 5

// Advice writes r for people: one workload in full, or several as a table.
func (s Screen) Advice(r *advice.Record) error {
	var blocks [][]string
	if len(r.Workloads) == 1 {
		blocks = s.workload(r.Workloads[0])
	} else {
		blocks = s.fleet(r)
	}
	blocks = append(blocks, s.prose(yellow, "warning: ", r.Warnings))
	if r.ID != "" {
		blocks = append(blocks, []string{s.paint(faint, "Advice "+r.ID+".") + s.paint("", nextForAdvice(r))})
	}
	return s.write(blocks)
}

func nextForAdvice(r *advice.Record) string {
	switch {
	case len(r.Workloads) > 1:
		return fmt.Sprintf(" For one workload: gotune show %s --workload %s", r.ID, shell.Quote(oneLine(r.Workloads[0].Name)))
	case len(r.Workloads) == 1 && r.Workloads[0].Verdict == advice.Change:
		return " To ship it: gotune export " + r.ID
	}
	return ""
}

func (s Screen) fleet(r *advice.Record) [][]string {
	rows := report.FleetTable(r)
	var lines []string
	for _, row := range pad(rows[:min(len(rows), 1+maxFleetRows)], len(rows[0])) {
		lines = append(lines, "  "+strings.TrimRight(strings.Join(row, "   "), " "))
	}
	if more := len(r.Workloads) - maxFleetRows; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d with less at stake; --json lists them all", more))
	}
	blocks := [][]string{{s.paint(bold, s.wrap(report.FleetSummary(r)))}, lines}
	if stake := report.FleetStake(r); stake != (advice.Stake{}) {
		total := fmt.Sprintf("In all: %+.2f cores and %+.2f GiB. %s", 0-stake.Cores, 0-stake.GiB, report.OnlyPredicted)
		blocks = append(blocks, s.prose("", "", []string{total}))
	}
	var gaps []string
	for _, w := range r.Workloads {
		if w.Verdict == advice.TooLittle && len(w.Gaps) > 0 && len(gaps) < maxFleetGaps {
			gaps = append(gaps, oneLine(w.Name+": "+w.Gaps[0].Text+" "+w.Gaps[0].Collect))
		}
	}
	return append(blocks, s.prose("", "- ", gaps))
}

// workload returns what was seen, then the findings, then the settings, and last what is missing.
func (s Screen) workload(w advice.Workload) [][]string {
	var rows [][]string
	for _, fact := range append(report.ObservedFacts(w), heapFacts(w)...) {
		rows = append(rows, []string{fact.Name, fact.Value})
	}
	blocks := [][]string{append([]string{s.paint(bold, oneLine(w.Name))}, table(rows, 2)...)}

	var findings []string
	for _, f := range w.Findings {
		st := yellow
		if f.Severity == advice.Problem {
			st = red
		}
		findings = append(findings,
			s.paint(st, s.wrap(fmt.Sprintf("%s (%s): %s", f.Severity, f.Code, oneLine(f.Text)))), s.paint("", s.wrap("  fix: "+oneLine(f.Fix))))
	}
	verdict := []string{s.paint(bold, s.wrap(w.Summary))}
	if w.Predicted != nil {
		if w.Predicted.Needs > 0 {
			verdict = append(verdict, s.wrap("With room to grow, that needs a container of at least "+space.Bytes.Format(float64(w.Predicted.Needs))+"."))
		}
		verdict = append(verdict, s.wrap(report.OnlyPredicted))
	}
	var gaps []string
	for _, gap := range w.Gaps {
		gaps = append(gaps, s.paint("", s.wrap("- "+oneLine(gap.Text+" "+gap.Collect))))
	}
	blocks = append(blocks, findings, verdict, gaps)
	if w.Prove != "" {
		blocks = append(blocks, []string{s.wrap("To prove it, with your server's command and a typical request:")},
			[]string{"    " + s.paint(bold, w.Prove)})
	}
	return blocks
}

// heapFacts returns what is known of a workload's memory and its collector.
func heapFacts(w advice.Workload) []report.Fact {
	live, rss, collector := "unknown", "unknown", "an unknown share of the CPU"
	if bytes, known := w.LiveHeap.Finite(); known {
		live = space.Bytes.Format(bytes)
		if w.LiveHeapEstimated {
			live = "about " + live
		}
	}
	if stat, known := w.Observed.Metrics[advice.RSS]; known {
		rss = space.Bytes.Format(stat.Peak)
	}
	if share := w.Collector; share != nil {
		how := "measured"
		if share.Basis == advice.FromModel || share.Basis == advice.FromFraction {
			how = "estimated"
		}
		collector = fmt.Sprintf("%.0f%% of the CPU (%s)", 100*share.Estimate, how)
	}
	if cycles := w.Observed.Metrics[advice.Cycles].Mean; cycles >= 1 {
		collector = fmt.Sprintf("%.3g cycles a second, %s", cycles, collector)
	} else if cycles > 0 {
		collector = fmt.Sprintf("a cycle every %s, %s", space.Seconds.Format(1/cycles), collector)
	}
	return []report.Fact{{Name: "Memory", Value: fmt.Sprintf("live heap %s, RSS %s", live, rss)}, {Name: "Collector", Value: collector}}
}

// Watching shows how far the watch of an endpoint has come. Without a terminal, that is one line at its start.
func (m *Meter) Watching(address string, elapsed, length time.Duration, cycles int) {
	switch {
	case m.screen.Width > 0:
		filled := min(int(barWidth*elapsed.Seconds()/length.Seconds()), barWidth)
		m.draw(fmt.Sprintf("%s%s %s | %s left | Ctrl-C answers from what was seen", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled),
			report.Count(cycles, "collection"), max(length-elapsed, time.Second).Round(time.Second)))
	case elapsed == 0:
		m.Step(fmt.Sprintf("Watching %s for %v.", address, length))
	}
}

// Reading shows how far the reading of a fleet has come. Without a terminal, that is one line at its start.
func (m *Meter) Reading(address string, done, total int) {
	switch {
	case m.screen.Width > 0:
		filled := barWidth * done / total
		m.draw(fmt.Sprintf("%s%s %d of %s", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), done, report.Count(total, "target")))
	case done == 0:
		m.Step(fmt.Sprintf("Reading %s from %s.", report.Count(total, "target"), address))
	}
}
