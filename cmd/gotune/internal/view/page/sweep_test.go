package page_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

const markup = "<i id=x>\x1b[2J"

// anySweep returns a sweep such as an upload may hold: nothing in it need agree with anything else.
func anySweep(t *rapid.T) *record.Experiment {
	plan := &record.Sweep{
		Scale: oneOf(t, "", space.GOMAXPROCS, markup), Study: oneOf(t, "", "", "scheduler", "parallel", "quota", "goroutines", "gc", markup),
		Gate: oneOf(t, nil, &record.Gate{Margin: 0.05}, &record.Gate{Margin: -1}), Extensions: oneOf(t, 0, -1, 99),
		Toolchains: oneOf(t, nil, []record.Toolchain{{Version: markup}}, []record.Toolchain{{}, {Name: markup}}),
	}
	e := &record.Experiment{ID: "0123abcd", Host: record.Host{CPUs: oneOf(t, 0, 8)}, Outcome: oneOf(t, nil, &record.Outcome{}, &record.Outcome{}), Failure: oneOf(t, "", "", markup)}
	e.Plan = record.Plan{Sweep: plan, Objective: trial.Objective{Metric: trial.SecPerOp, Maximize: oneOf(t, false, true)}, Runs: oneOf(t, -1, 4)}
	e.Plan.Knobs = space.Space{{Name: space.GOMAXPROCS, Kind: space.Integer, Values: []string{"1", "2"}}, {Name: markup, Values: []string{"", markup}}}[:oneOf(t, 0, 1, 2)]
	for i := range oneOf(t, 0, 1, 7) {
		settings := space.Settings{
			space.GOMAXPROCS: string(rune('1' + i)), markup: oneOf(t, "", markup), record.GoKnob: oneOf(t, "", "", markup),
			"workload": oneOf(t, "sieve", "parser", "idle", markup), "size": oneOf(t, "", "9x10"),
		}
		plan.Cells = append(plan.Cells, record.Cell{Settings: settings, Reference: oneOf(t, 0, 0, 0, -1, 3, 99)})
		value, status := oneOf(t, 1, 0.5, 2, 0, -1, 1e300), oneOf(t, trial.OK, trial.OK, trial.OK, trial.Crashed, trial.Invalid)
		for round := range oneOf(t, 4, 4, 1, 0) {
			metrics := map[string]float64{oneOf(t, trial.SecPerOp, trial.SecPerOp, trial.SecPerOp, markup): value, "procs": float64(i)}
			e.Runs = append(e.Runs, record.Run{Stage: record.Swept, Settings: settings, Pair: round + 1, Result: trial.Result{Status: status, Reason: markup, Metrics: metrics}})
		}
	}
	return e
}

func TestAnySweepCanBeShown(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		e := anySweep(t)
		var web, screen strings.Builder
		for _, err := range []error{
			page.HTML(&web, e, page.Options{}), page.Markdown(io.Discard, e), json.NewEncoder(io.Discard).Encode(report.New(e)),
			term.Screen{Writer: &screen, Width: 40}.Report(report.New(e)),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		for _, f := range export.Formats() {
			_, _ = f.Write(io.Discard, e, export.Options{}) // it may refuse, but not panic
		}
		if strings.Contains(web.String(), "<i id=x>") || strings.Contains(web.String()+screen.String(), "\x1b") {
			t.Fatal("the sweep's text did not stay text")
		}
	})
}
