package report_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func TestWhatIsSaidOfAKnob(t *testing.T) {
	for name, c := range map[string]struct {
		knobs   []space.Knob
		program program
		want    string
	}{
		"values that crash": {
			[]space.Knob{knob("A", "8", "1", "2", "4")},
			program{v: func(a, _ float64) float64 { return 1600 / a }, crashes: func(a float64) bool { return a < 4 }},
			"A=4 changes v by +100%, as confirmed. Every run with A=1 or 2 failed.",
		},
		"a gain out of bounds": {
			[]space.Knob{knob("A", "1", "2")},
			program{v: func(a, _ float64) float64 { return 100 * a }, w: func(a, _ float64) float64 { return a }},
			"A=2 changed v by +100% in the search, but breaks w<=1.",
		},
		"only both together": {
			[]space.Knob{knob("A", "1", "2"), knob("B", "1", "2")},
			program{v: func(a, b float64) float64 { return 100 * min(a, b) }},
			"A=2 B=2 together change v by +100%, as confirmed. " +
				"With B=2, A=2 changed v by +100% against A=1 in the search; alone it showed no change. " +
				"With A=2, B=2 changed v by +100% against B=1 in the search; alone it showed no change.",
		},
	} {
		if got := section(t, tuned(t, planFor(1, c.knobs...), &c.program), "knobs").Finding; got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAValueThatWasCutShortHasNoFigure(t *testing.T) {
	e := sample.Improved()
	for i, r := range e.Runs {
		if r.Settings[space.GOGC] == "50" {
			e.Runs[i].Result.Status = trial.Outrun
		}
	}
	s := section(t, e, "knobs")
	if !strings.Contains(fmt.Sprint(s.Table), "[GOGC=50  no figure every run was cut short as too slow]") || strings.Contains(s.Finding, "GOGC=50 changed") {
		t.Errorf("%s\n%q", s.Finding, s.Table)
	}
}

func TestAChangeFromZeroIsNoPercentage(t *testing.T) {
	e := tuned(t, planFor(1, knob("A", "0", "1"), knob("B", "1", "2")), &program{v: func(a, _ float64) float64 { return 50 * a }})
	r := report.New(e)
	expected, _ := report.Expected(e, e.Outcome.Expected)
	header := *e
	header.Runs = nil // as the store has it when it makes an entry
	texts := map[string]string{"summary": r.Summary, "table": r.Table()[1][3], "list": report.EntryResult(header.Entry()), "progress": expected.String()}
	for _, id := range []string{"pairs", "heat", "knobs"} {
		s := section(t, e, id)
		texts[id] = fmt.Sprint(s.Finding, s.Table)
	}
	for name, text := range texts {
		if !strings.Contains(text, "from 0 to 50") || strings.Contains(text, "to 50.0") || strings.Contains(strings.ReplaceAll(text, "95% interval", ""), "%") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestAnOfferMustBeatTheAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		forecast record.Forecast
		offered  bool
	}{
		"better":         {record.Forecast{Settings: space.Settings{space.GOGC: "800"}, Ratio: 0.6}, true},
		"short of -30%":  {record.Forecast{Settings: space.Settings{space.GOGC: "800"}, Ratio: 0.75}, false},
		"a thread fewer": {record.Forecast{Settings: space.Settings{space.GOGC: "400", space.GOMAXPROCS: "1"}, Ratio: 0.6}, false},
	} {
		e := sample.Improved()
		e.Outcome.Expected.Ratio, e.Outcome.NextStep, e.Outcome.MoreMemory = 0.8, &c.forecast, nil
		if c.forecast.Settings[space.GOMAXPROCS] == "" {
			e.Outcome.MoreMemory = &c.forecast
		}
		r := report.New(e)
		data, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		notes := strings.Join(r.Notes(), " ")
		if strings.Contains(notes, c.forecast.Settings.Line()) != c.offered || strings.Contains(string(data), "next_step") != c.offered {
			t.Errorf("%s: %s", name, notes)
		}
	}
}

func TestTheTableAgreesWithTheTextAroundIt(t *testing.T) {
	e := sample.Improved()
	e.Outcome.Ratio.Estimate = math.Round(100*e.Outcome.Ratio.Estimate+3) / 100 // as after a stall
	searched := e.Tried(e.Outcome.Candidate)[0]
	searched.Result.Metrics[trial.RSS], e.Runs[searched.Index].Result.PeakRSS = 120*space.MiB, 120*space.MiB
	r := report.New(e)
	if change := r.Table()[1][3]; change != "-27%" || !strings.Contains(r.Summary, "by -27%") {
		t.Errorf("the table has %s under: %s", change, r.Summary)
	}
	for _, want := range []string{"differ by -30%. The change of -27% also allows", "120 MiB measured (in run 7; the table covers only"} {
		if notes := strings.Join(r.Notes(), " "); !strings.Contains(notes, want) {
			t.Errorf("%q is not in: %s", want, notes)
		}
	}
}

func TestOnlyTheWordsInUseAreExplained(t *testing.T) {
	for name, want := range map[string]string{
		"improved":  "baseline, candidate, fresh pair, 95% interval, peak RSS, GOGC, GOMEMLIMIT, change",
		"benchmark": "baseline, candidate, fresh pair, 95% interval, peak RSS, GOGC, GOMEMLIMIT, change, time, cpu",
		"rescued":   "baseline, candidate, peak RSS, GOGC, GOMEMLIMIT",
	} {
		var names []string
		for _, term := range report.New(sample.Variants()[name]).Terms() {
			names = append(names, term.Name)
		}
		if got := strings.Join(names, ", "); got != want {
			t.Errorf("%s explains %s", name, got)
		}
	}
}

func TestOneStalledRunIsNoEffect(t *testing.T) {
	e := tuned(t, planFor(1, knob("A", "1", "2", "4"), knob("IDLE", "1", "2", "3")),
		&program{v: func(a, _ float64) float64 { return 100 * a }, noise: simulate.Noise(0.01, 0, 1)})
	for _, r := range e.Stage(record.Baseline, record.Search) {
		usual := r.Result.Metrics["v"]
		r.Result.Metrics["v"] = usual / 5
		if s := section(t, e, "knobs"); givesEffect(s, "IDLE") {
			t.Errorf("run %d stalled: %s\n%q", r.Index+1, s.Finding, s.Table)
		}
		h := section(t, e, "heat").HeatMap
		for i, cells := range h.Cells {
			for _, cell := range cells {
				if h.RowTitle != "A" || h.Rows[i] == "1" && cell.Shade != 0 {
					t.Errorf("run %d stalled: %+v", r.Index+1, cell)
				}
			}
		}
		r.Result.Metrics["v"] = usual
	}
}

func TestThousandsOfRunsAreNotAdvised(t *testing.T) {
	e := sample.Variants()["inconclusive"]
	e.Outcome.PairsNeeded = 935
	if r := report.New(e); !strings.Contains(r.Summary, "too small to prove") || strings.Contains(r.Summary+r.Next(), "935") {
		t.Errorf("%s\n%s", r.Summary, r.Next())
	}
}

func TestZeroHasNoSign(t *testing.T) {
	before, after := 0.5, 0.4999
	r := report.New(sample.Improved())
	r.Metrics = nil
	for _, name := range []string{trial.RSS, trial.Errors, trial.CPU} {
		r.Metrics = append(r.Metrics, report.Comparison{Name: name, Unit: trial.UnitOf(name), Baseline: &before, Candidate: &after})
	}
	for _, row := range r.Table()[1:] {
		if !strings.HasPrefix(row[3], "0.0") {
			t.Errorf("%q", row)
		}
	}
	if got := space.Bytes.Format(-0.2); got != "0 B" {
		t.Errorf("got %s", got)
	}
}

func TestAHeatMapAsATableSaysWhatIsRuledOut(t *testing.T) {
	e := tuned(t, planFor(1, knob("A", "1", "2"), knob("B", "1", "2")),
		&program{v: func(a, _ float64) float64 { return 100 * a }, w: func(a, _ float64) float64 { return a }})
	if table := fmt.Sprint(section(t, e, "heat").Table); !strings.Contains(table, "[2 +100% (ruled out) +100% (ruled out)]") {
		t.Error(table)
	}
}

func TestALimitOutOfReachDoesNotSplitTheHeatMap(t *testing.T) {
	for _, c := range []struct {
		limits []string
		want   string
	}{
		{[]string{"4GiB", "5GiB", "6GiB"}, "tried 12 of these 14 combinations. GOMEMLIMIT differs among them, but no run came near it."},
		{[]string{"20MiB", "21MiB", "22MiB"}, "combinations with GOMEMLIMIT="},
	} {
		e := sample.Improved()
		e.Outcome.Space = append(e.Outcome.Space, space.Knob{Name: space.GOMEMLIMIT, Kind: space.Size, Values: c.limits})
		for i, r := range e.Stage(record.Search) {
			e.Runs[r.Index].Settings = r.Settings.With(space.Settings{space.GOMEMLIMIT: c.limits[i%3]})
		}
		if got := section(t, e, "heat").Finding; !strings.Contains(got, c.want) {
			t.Errorf("under %s: %s", c.limits, got)
		}
	}
}
