package report_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func section(t *testing.T, e *record.Experiment, id string) report.Section {
	t.Helper()
	all := report.Sections(e, report.New(e))
	i := slices.IndexFunc(all, func(s report.Section) bool { return s.ID == id })
	if i < 0 {
		t.Fatalf("there is no section %s", id)
	}
	return all[i]
}

func TestOnlyAProvedGainIsRecommended(t *testing.T) {
	for name, e := range sample.Variants() {
		r, proved := report.New(e), slices.Contains([]string{"improved", "rescued", "benchmark", "inputs"}, name)
		if (len(r.Settings) > 0) != proved || (r.Command != "") != proved {
			t.Errorf("%s recommends %v, as %q", name, r.Settings, r.Command)
		}
		if e.Outcome == nil && (r.Ratio != nil || r.Confirmed || r.Verdict != record.Unconfirmed) {
			t.Errorf("%s has not ended, and claims %s with %v", name, r.Verdict, r.Ratio)
		}
		for _, s := range report.Sections(e, r) {
			if s.Title == "Why it helped" && !proved {
				t.Errorf("%s says that it helped", name)
			}
		}
	}
}

func TestFiguresComeFromFreshPairs(t *testing.T) {
	e := sample.Improved()
	for _, r := range e.Tried(e.Outcome.Candidate) {
		r.Result.Metrics[trial.Time] = 0.01 // luck in the search
	}
	e.Runs[len(e.Runs)-2].Result.Metrics[trial.RSS] = 1 * space.GiB
	r := report.New(e)
	if ratio := *r.Metrics[0].Candidate / *r.Metrics[0].Baseline; math.Abs(ratio-r.Ratio.Estimate) > 1e-9 {
		t.Errorf("the table has %v, and the verdict %v", ratio, r.Ratio)
	}
	if rss := r.Metrics[len(r.Metrics)-1]; *rss.Baseline != space.GiB {
		t.Errorf("%s is %v, and not the highest", rss.Name, *rss.Baseline)
	}
}

// One thread costs a fifth. The search here tries it only with good values of GOGC, so plain means would call it a gain.
func TestEffectsAreToldApart(t *testing.T) {
	e := sample.Sized(70, 0)
	e.Runs = slices.DeleteFunc(e.Runs, func(r record.Run) bool {
		return r.Settings[space.GOMAXPROCS] == "1" && r.Settings[space.GOGC] != "1600"
	})
	changes := map[string]string{}
	for _, row := range section(t, e, "knobs").Table[1:] {
		changes[row[0]] = row[2]
	}
	for name, want := range map[string]float64{"GOGC=50": 40, "GOGC=400": -30, "GOMAXPROCS=1": 20} {
		if got, err := strconv.ParseFloat(strings.TrimSuffix(changes[name], "%"), 64); err != nil || math.Abs(got-want) > 4 {
			t.Errorf("%s has the effect %q, want %v%%", name, changes[name], want)
		}
	}
}

func TestNoiseIsNoEffect(t *testing.T) {
	e := sample.Sized(70, 0)
	e.Outcome.Verdict, e.Outcome.Candidate = record.NoGain, nil
	for _, r := range e.Runs {
		if r.Result.Status == trial.OK {
			r.Result.Metrics[trial.Time] = 1 + 0.1*math.Sin(float64(r.Index*r.Index))
		}
	}
	if got := section(t, e, "knobs").Finding; got != "Every run with GOGC=3200 failed. No effect of GOMAXPROCS shows above the noise." {
		t.Error(got)
	}
}

func TestHeatMap(t *testing.T) {
	for _, maximize := range []bool{false, true} {
		e := sample.Improved()
		e.Plan.Objective.Maximize = maximize
		h := section(t, e, "heat").HeatMap
		if got := strings.Join(slices.Concat([]string{h.RowTitle}, h.Rows, []string{h.ColumnTitle}, h.Columns), " "); got != "GOGC 50 100 200 400 800 1600 3200 GOMAXPROCS 1 2" {
			t.Fatal(got)
		}
		var looks []chart.Style
		for _, row := range h.Cells {
			looks = append(looks, row[1].Style)
		}
		if !slices.Equal(looks, []chart.Style{"", chart.Baseline, "", chart.Candidate, chart.Excluded, chart.Excluded, chart.Failed}) || h.Cells[1][1].Runs != 4 {
			t.Errorf("the looks are %q, and the baseline's cell %+v", looks, h.Cells[1][1])
		}
		if slow, quick := h.Cells[0][1].Shade, h.Cells[3][1].Shade; (slow > 0) != maximize || (quick < 0) != maximize {
			t.Errorf("with maximize %v, slow has the shade %d and quick %d", maximize, slow, quick)
		}
	}
}

func TestFrontier(t *testing.T) {
	plot := section(t, sample.Sized(70, 0), "memory").Plots[0]
	for _, corner := range plot.Lines[0].Points {
		for _, p := range plot.Points {
			if p.X < corner[0] && p.Y < corner[1] {
				t.Errorf("%s beats the frontier at %v", p.Tooltip, corner)
			}
		}
	}
	if len(plot.Rules) != 2 || plot.Rules[0].At != 160*space.MiB || plot.Rules[1].At != 512*space.MiB {
		t.Errorf("the limits are %+v", plot.Rules)
	}
}

func TestThrottlingHasOneFigure(t *testing.T) {
	e := sample.Improved()
	for _, r := range e.Confirmation() {
		r.Result.Metrics[trial.Throttled] = 0.8 / float64(r.Pair)
	}
	r := report.New(e)
	if i := slices.IndexFunc(r.Metrics, func(c report.Comparison) bool { return c.Name == trial.Throttled }); *r.Metrics[i].Baseline != r.Throttling.Baseline {
		t.Errorf("the table has %v, and the explanation %v", *r.Metrics[i].Baseline, r.Throttling.Baseline)
	}
}

func TestLinesKeepTheRuntimeSettingsOfTheEnvironment(t *testing.T) {
	e := sample.Improved()
	for _, r := range e.Runs {
		delete(r.Settings, space.GOMEMLIMIT)
	}
	delete(e.Outcome.Candidate, space.GOMEMLIMIT)
	e.Host.Runtime = space.Settings{space.GOMEMLIMIT: "123MiB"}
	r := report.New(e)
	for _, line := range []string{r.Command, r.Failures[0].Command} {
		if !strings.Contains(line, " GOMEMLIMIT=123MiB ") {
			t.Error(line)
		}
	}
}

func TestAnOfferOfMoreMemoryMindsTheLimit(t *testing.T) {
	e := sample.Improved()
	notes := func() string { return strings.Join(report.New(e).Notes(), " ") }
	if got := notes(); !strings.HasSuffix(got, "-38% in all (not confirmed). To try: --require 'rss<=386MiB'.") {
		t.Error(got)
	}
	e.Plan.Limits.Memory, e.Outcome.Broken, e.Outcome.Expected.Ratio = 400*space.MiB, "ran out of memory", 1.24
	if got := notes(); !strings.Contains(got, "-50% against the candidate") || !strings.HasSuffix(got, "under a memory limit of at least 455MiB.") {
		t.Error(got)
	}
}

func TestNothingIsExpectedAgainstABaselineThatNeverFinished(t *testing.T) {
	e := sample.Improved()
	for i, r := range e.Runs {
		if r.Stage == record.Baseline {
			e.Runs[i].Result.Status = trial.OutOfMemory
		}
	}
	e.Outcome.Verdict, e.Outcome.Broken = record.Unconfirmed, "ran out of memory"
	if got := report.New(e).Summary; !strings.Contains(got, "to keep within the limits") || strings.Contains(got, "%") {
		t.Error(got)
	}
}

func TestNoChangeIsQuotedAgainstABaselineThatWasKilled(t *testing.T) {
	e := sample.Until(sample.Improved(), 8)
	if summary := report.New(e).Summary; !strings.Contains(summary, "-30%") {
		t.Errorf("with a baseline: %s", summary)
	}
	for i, r := range e.Runs {
		if r.Stage == record.Baseline {
			e.Runs[i].Result = trial.Result{Status: trial.OutOfMemory}
		}
	}
	if summary := report.New(e).Summary; !strings.Contains(summary, "to keep within the limits") || strings.Contains(summary, "%") {
		t.Errorf("without one: %s", summary)
	}
}
