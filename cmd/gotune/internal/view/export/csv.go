package export

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// maxColumns bounds the CSV of a malformed upload. Real experiments have far fewer knobs and metrics.
const maxColumns = 1000

// writeCSV writes a row for each run, with a column for each knob and each metric, in seconds and bytes.
func writeCSV(out *bytes.Buffer, e *record.Experiment) ([]string, error) {
	knobSet, metricSet := map[string]bool{}, map[string]bool{}
	for _, r := range e.Runs {
		for name := range r.Settings {
			knobSet[name] = true
		}
		for name := range measured(r.Result) {
			metricSet[name] = true
		}
	}
	knobs, metrics := slices.Sorted(maps.Keys(knobSet)), slices.Sorted(maps.Keys(metricSet))
	if n := len(knobs) + len(metrics); n > maxColumns {
		return nil, fmt.Errorf("%d knobs and metrics are too many for CSV; export as json", n)
	}
	heading := []string{"run", "stage", "pair", "side", "started", "status", "reason", "gc_cycles", "gc_share"}
	if e.Plan.Study() == record.CompareStudy {
		heading = append(heading, "case", "layout", "pairing")
	}
	column := func(name, kind string) {
		for slices.Contains(heading, name) {
			name = kind + name
		}
		heading = append(heading, name)
	}
	each := e.Plan.Each
	hasInputs := each != nil && e.Plan.Study() == record.TuneStudy // a sweep has them among its knobs
	if hasInputs {
		column(each.Name, "input_")
	}
	for _, name := range knobs {
		column(name, "knob_")
	}
	for _, name := range metrics {
		if unit := e.Unit(strings.TrimPrefix(name, predictedPrefix)); unit == space.Seconds || unit == space.Bytes {
			name += "_" + string(unit)
		}
		column(name, "metric_")
	}

	w := csv.NewWriter(out)
	write := func(row []string) {
		for i := range row {
			row[i] = escapeFormula(row[i])
		}
		_ = w.Write(row) // Error reports it below
	}
	write(heading)
	for i, r := range e.Runs {
		row := []string{strconv.Itoa(i + 1), string(r.Stage), "", "", r.Started.UTC().Format(time.RFC3339Nano), string(r.Result.Status), r.Result.Reason, "", ""}
		switch r.Stage {
		case record.Confirm:
			row[2], row[3] = strconv.Itoa(r.Pair), side(r)
		case record.Single, record.Soak:
			row[3] = side(r)
		case record.Swept:
			row[2] = strconv.Itoa(r.Pair) // its round
		}
		if c, traced := record.Collector([]record.Run{r}); traced {
			row[7], row[8] = decimal(c.Cycles), decimal(c.Share)
		}
		if hasInputs && each.Label(r.Input) != "" {
			row = append(row, each.Inputs[r.Input].Value)
		} else if hasInputs {
			row = append(row, "")
		}
		if c := e.Plan.Comparison; c != nil {
			row[2], row[3] = strconv.Itoa(r.Pair), string(r.Side())
			row = append(row, e.Plan.CaseName(r.Case), strconv.Itoa(r.Layout), string(r.Pairing))
		}
		for _, name := range knobs {
			row = append(row, r.Settings[name])
		}
		values := measured(r.Result)
		for _, name := range metrics {
			if value, ok := values[name]; ok && r.Result.Status != trial.Outrun { // which has only lower bounds
				row = append(row, decimal(value))
			} else {
				row = append(row, "")
			}
		}
		write(row)
	}
	w.Flush()
	return nil, w.Error()
}

// predictedPrefix marks a metric that was predicted, not measured.
const predictedPrefix = "predicted_"

// measured returns a run's metrics with the RSS that was measured. A prediction of it gets a name of its own.
func measured(r trial.Result) map[string]float64 {
	if r.Window == nil || !r.Window.Predicted {
		return r.Metrics
	}
	metrics := maps.Clone(r.Metrics)
	metrics[trial.RSS], metrics[predictedPrefix+trial.RSS] = r.MeasuredRSS(), r.Metrics[trial.RSS]
	return metrics
}

func side(r record.Run) string {
	if r.Candidate {
		return "candidate"
	}
	return "baseline"
}

// decimal writes a number so that it reads back exactly, without an exponent where that is short enough.
func decimal(v float64) string {
	if size := math.Abs(v); size >= 1e21 || size < 1e-12 {
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// escapeFormula keeps a spreadsheet from reading a cell as a formula, with the apostrophe that marks text there. Where
// the list separator is a semicolon, a spreadsheet also starts a cell after each of those.
func escapeFormula(cell string) string {
	if _, err := strconv.ParseFloat(cell, 64); err == nil && strings.Trim(cell, "0123456789.eE+-") == "" {
		return cell
	}
	var b strings.Builder
	start := true
	for _, r := range shell.Printable(cell) {
		if start && strings.ContainsRune("=+-@＝＋－＠", r) {
			b.WriteByte('\'')
		}
		start = strings.ContainsRune(";\t\n", r) || start && (unicode.IsSpace(r) || r == '"')
		if r == '\u2028' || r == '\u2029' || r == '\ufeff' { // Gnumeric would take the file for binary
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
