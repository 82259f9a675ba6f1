package export

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// refuseComparison returns the error for deploying a comparison, or nil for any other experiment.
func refuseComparison(e *record.Experiment) error {
	if e.Plan.Study() != record.CompareStudy {
		return nil
	}
	return hint.Usage(hint.With(fmt.Errorf("experiment %s compares two versions, and has no settings to deploy", e.ID),
		"use --format benchstat, csv or json; or 'gotune report %s --format markdown'", e.ID))
}

// writeSides writes the pairs of a comparison in Go's benchmark format. The two sides differ in the key "side" alone.
func writeSides(out *bytes.Buffer, e *record.Experiment) (notes []string, err error) {
	w := newBenchWriter(out, e)
	cases := e.Plan.Comparison.Cases
	for _, side := range []record.SideName{record.Old, record.New} {
		out.WriteString("\n")
		w.key("side", string(side))
		for i, c := range cases {
			runs, after := e.PairsOf(i)
			if side == record.New {
				runs = after
			}
			name := cmp.Or(c.Name, trial.CommandKind)
			w.setInput(e.Plan.Each, c.Input)
			if c.Benchmark != nil && len(runs) > 0 {
				name = cmp.Or(c.Benchmark.Name, name)
				// With several packages, benchstat gives each a table of its own.
				if slices.ContainsFunc(cases, func(other record.Case) bool { return other.Package != c.Package }) {
					w.key("pkg", c.Package)
				}
			}
			for _, r := range runs {
				w.line(strings.ToUpper(name[:1])+name[1:], 1, measured(r.Result))
			}
		}
	}
	return []string{"Compare the sides with: benchstat -col side FILE. It neither pairs the runs nor allows for layouts, so it may judge them otherwise."}, nil
}
