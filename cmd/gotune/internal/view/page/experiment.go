package page

import (
	"fmt"
	"io"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// maxFailures and maxRuns keep a page of a large experiment readable. An export has them all.
const maxFailures, maxRuns = 30, 300

// A document is all that a page says of one experiment.
type document struct {
	*report.Report
	Experiment *record.Experiment
	Entry      record.Entry
	Facts      []report.Fact
	Sections   []report.Section
}

func newDocument(e *record.Experiment) *document {
	r := report.New(e)
	return &document{Report: r, Experiment: e, Entry: e.Entry(), Facts: report.Facts(e), Sections: report.Sections(e, r)}
}

// HTML writes e's report as one page.
func HTML(w io.Writer, e *record.Experiment, options Options) error {
	if e.AdviceHeader != nil {
		return render(w, "advice", e.Title(), options, newAdviceDocument(e))
	}
	return render(w, "experiment", e.Title(), options, newDocument(e))
}

// A tile is one of the headline figures.
type tile struct{ Label, Value, Note string }

// Tiles returns the figures that a reader looks for first. A change is among them only if fresh runs measured it.
func (d *document) Tiles() []tile {
	if a := d.Sweep; a != nil {
		return []tile{
			{"cells", strconv.Itoa(len(a.Cells)), report.Count(a.Comparisons, "comparison")},
			{"runs", strconv.Itoa(d.Entry.Runs), "in " + report.Count(a.Rounds, "shuffled round")},
		}
	}
	if d.Versus != nil {
		return d.versusTiles()
	}
	var tiles []tile
	if d.Ratio != nil {
		tiles = append(tiles, tile{d.Objective.Metric, d.Change().String(), "95% interval " + d.Interval()})
	}
	for _, c := range d.Metrics {
		if c.Name != trial.RSS || c.Candidate == nil {
			continue
		}
		t := tile{Label: "candidate's peak RSS", Value: c.Unit.Format(*c.Candidate), Note: "the baseline never finished"}
		if c.Baseline != nil {
			t.Note = "the baseline takes " + c.Unit.Format(*c.Baseline)
		}
		if c.Predicted {
			t.Label += ", predicted"
		}
		tiles = append(tiles, t)
	}
	note := fmt.Sprintf("%d to search, %d to confirm", d.Runs.Search, d.Runs.Confirm)
	return append(tiles, tile{"runs", strconv.Itoa(d.Entry.Runs), note})
}

func (d *document) versusTiles() (tiles []tile) {
	v := d.Versus
	if d.Ratio != nil {
		label := v.Metric
		if len(v.Cases) > 1 {
			label += ", geometric mean"
		}
		tiles = append(tiles, tile{label, d.Change().String(), "95% interval " + d.Interval()})
	}
	return append(tiles, tile{"pairs", strconv.Itoa(v.Pairs), "of " + report.Count(len(v.Cases), "case")})
}

// FirstFailures returns the failed runs that are shown in full, and MoreFailures counts the others.
func (d *document) FirstFailures() []report.Failure {
	return d.Failures[:min(len(d.Failures), maxFailures)]
}

func (d *document) MoreFailures() int { return len(d.Failures) - len(d.FirstFailures()) }

// A runRow is one line of the table of runs.
type runRow struct {
	Number                              int
	Stage, Settings, Value, RSS, Reason string
}

// LastRuns returns the newest runs, newest first.
func (d *document) LastRuns() (rows []runRow) {
	e, metric := d.Experiment, d.Objective.Metric
	unit, name := e.Unit(metric), report.RunNames(e)
	for i := len(e.Runs) - 1; i >= 0 && len(rows) < maxRuns; i-- {
		r := e.Runs[i]
		row := runRow{Number: i + 1, Stage: string(r.Stage), Settings: name(r)}
		if rss, ok := r.Result.Metrics[trial.RSS]; ok {
			row.RSS = space.Bytes.Format(rss)
		}
		if r.Result.Status == trial.OK {
			row.Value = unit.Format(r.Result.Metrics[metric])
		} else {
			row.Value, row.Reason = string(r.Result.Status), r.Result.Reason
		}
		rows = append(rows, row)
	}
	return rows
}
