package page

import (
	"fmt"
	"io"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// maxWorkloads is how many workloads a page shows in full. The table has them all.
const maxWorkloads = 20

// An adviceDocument is all that a page says of stored advice.
type adviceDocument struct {
	*advice.Record
	Entry   record.Entry
	Summary string
	// Heading and Rows are a fleet's table. Both are nil for one workload.
	Heading []string
	Rows    []fleetRow
	Shown   []workloadPart
}

type fleetRow struct {
	Name string
	// Anchor is empty for a workload that is not shown in full.
	Anchor  string
	Figures []string
	// Findings and Advice are words, which may wrap.
	Findings, Advice string
}

type workloadPart struct {
	advice.Workload
	Anchor string
	Facts  []report.Fact
	Plot   *chart.Plot
	Offers []offer
	// Export is the command that writes the offers, up to the format's name.
	Export string
}

func newAdviceDocument(e *record.Experiment) *adviceDocument {
	d := &adviceDocument{Record: e.Advice(), Entry: e.Entry()}
	d.Summary = report.FleetSummary(d.Record)
	for i, w := range d.Workloads[:min(len(d.Workloads), maxWorkloads)] {
		part := workloadPart{Workload: w, Anchor: fmt.Sprint("workload-", i+1), Facts: report.ObservedFacts(w), Plot: report.MemoryOverTime(w)}
		part.Export = "gotune export " + e.ID
		if len(d.Workloads) > 1 || d.Source.Kind == advice.Prometheus {
			part.Export += " --workload " + shell.Quote(w.Name)
		}
		if w.Verdict == advice.Change {
			part.Offers = offersOf(e, export.Options{Workload: w.Name})
		}
		d.Shown = append(d.Shown, part)
	}
	if len(d.Workloads) < 2 {
		return d
	}
	table := report.FleetTable(d.Record)
	d.Heading = table[0]
	for i, cells := range table[1:] {
		row := fleetRow{Name: cells[0], Figures: cells[1:4], Findings: cells[4], Advice: cells[5]}
		if i < len(d.Shown) {
			row.Anchor = d.Shown[i].Anchor
		}
		d.Rows = append(d.Rows, row)
	}
	return d
}

// Caveat says that it is all a prediction.
func (*adviceDocument) Caveat() string { return report.OnlyPredicted }

// Tiles returns what is at stake in a fleet.
func (d *adviceDocument) Tiles() []tile {
	stake := report.FleetStake(d.Record)
	return []tile{
		{"cores, predicted", report.Freed(stake.Cores), "over all replicas"},
		{"GiB of memory limits", report.Freed(stake.GiB), "if all the advice is taken"},
	}
}

// Tiles returns a workload's live heap, and what is predicted of one replica.
func (w workloadPart) Tiles() (tiles []tile) {
	rss, hasRSS := w.Observed.Metrics[advice.RSS]
	if p := w.Predicted; p != nil && p.CPU != nil {
		tiles = append(tiles, tile{"CPU, predicted", report.Percent(p.CPU.Estimate), report.PredictedRange(*p.CPU)})
	}
	if p := w.Predicted; p != nil && !p.RSS.IsZero() {
		t := tile{Label: "peak RSS, predicted", Value: space.Bytes.Format(p.RSS.Or(0))}
		if hasRSS {
			t.Note = "now " + space.Bytes.Format(rss.Peak)
		}
		tiles = append(tiles, t)
	}
	if p := w.Predicted; p != nil && p.Needs > 0 {
		tiles = append(tiles, tile{"container needed", space.Bytes.Format(float64(p.Needs)), "with room to grow"})
	}
	if w.Memory > 0 {
		tiles = append(tiles, tile{"new memory limit", space.Bytes.Format(float64(w.Memory)), "the settings count on it"})
	}
	if live, known := w.LiveHeap.Finite(); known {
		t := tile{"live heap", space.Bytes.Format(live), "at its peak"}
		if w.LiveHeapEstimated {
			t.Note += ", estimated"
		}
		tiles = append(tiles, t)
	}
	return tiles
}

func adviceMarkdown(out io.Writer, r *advice.Record) error {
	m := &markdown{}
	m.block("**" + escapeMarkdown(report.FleetSummary(r)) + "** " + report.OnlyPredicted)
	m.list("**Warning:** ", r.Warnings)
	if len(r.Workloads) == 1 {
		m.workload(r.Workloads[0])
	} else {
		m.table(report.FleetTable(r))
		for _, w := range r.Workloads[:min(len(r.Workloads), maxWorkloads)] {
			m.fold(w.Name, func() {
				m.block(escapeMarkdown(w.Summary))
				m.workload(w)
			})
		}
	}
	m.block(escapeMarkdown(fmt.Sprintf("Advice %s, from %s.", r.ID, r.Source.Address)))
	if m.full {
		m.blocks = append(m.blocks, "Parts are left out to fit a comment. The HTML report has them.")
	}
	_, err := io.WriteString(out, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

func (m *markdown) workload(w advice.Workload) {
	var items []string
	for _, f := range w.Findings {
		items = append(items, fmt.Sprintf("%s: %s %s", f.Code, f.Text, f.Fix))
	}
	m.list("", items)
	if changes := report.AdvisedChanges(w); changes != "" {
		m.code("text", changes)
	}
	m.block(escapeMarkdown(report.PredictedEffect(w)))
	items = nil
	for _, gap := range w.Gaps {
		items = append(items, gap.Text+" "+gap.Collect)
	}
	for _, f := range report.ObservedFacts(w) {
		items = append(items, f.Name+": "+f.Value)
	}
	m.list("", items)
	if w.Prove != "" {
		m.block("To prove it:")
		m.code("sh", w.Prove)
	}
}
