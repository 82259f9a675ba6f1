package report_test

import (
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func TestMeasuredAndPredictedAreKeptApart(t *testing.T) {
	e := sample.Improved()
	e.Plan.Growth, e.Outcome.MoreMemory.Outgrows = 10, true
	e.Outcome.Expected = &record.Forecast{Ratio: 0.7}
	e.Outcome.NextStep = &record.Forecast{Settings: space.Settings{space.GOGC: "600"}, Ratio: 0.679, RSS: 150 * space.MiB, Grown: 1500 * space.MiB, Outgrows: true, Objection: "is slowed"}
	e.Outcome.Growth = &record.Growth{
		Factor: 10, Longer: &record.Peaks{Candidate: 121 * space.MiB}, Larger: &record.Peaks{Baseline: 500 * space.MiB, Candidate: 900 * space.MiB},
		RunsOut: &record.RunsOut{Baseline: 4.2, Candidate: 12.4},
	}
	notes := strings.Join(report.New(e).Notes(), "\n")
	for _, want := range []string{
		"Peak RSS: 110 MiB measured, of 160 MiB allowed. Predicted at ten times the input: up to 130 MiB if the program only runs longer, and 900 MiB if its live heap grows too (the baseline: 500 MiB).",
		"Predicted to run out of memory: the candidate at 12 times the live heap, the baseline at 4.2 times the live heap.",
		"The next step up in memory, GOGC=600, is predicted to change time by a further -3.0% and to take about 150 MiB, and up to 1.5 GiB on the larger input. That is not safe: it is slowed.",
		"To try: --growth 1 --require 'rss<=386MiB'.",
	} {
		if !strings.Contains(notes, want) {
			t.Errorf("%q is not in:\n%s", want, notes)
		}
	}

	e.Outcome.Growth, e.Outcome.Headroom, e.Outcome.Leak = nil, nil, &record.Leak{}
	if notes := strings.Join(report.New(e).Notes(), "\n"); !strings.Contains(notes, "still growing") || strings.Contains(notes, "allowed") || strings.Contains(notes, "to take") {
		t.Errorf("of a leak:\n%s", notes)
	}
}
