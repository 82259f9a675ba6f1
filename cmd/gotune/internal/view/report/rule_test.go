package report_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

var reports = flag.Int("reports", 24, "how many experiments TestSectionsSayOnlyWhatTheRunsShowed simulates")

// A program prints v and w by its knobs A and B. Its knob IDLE does nothing.
type program struct {
	v, w    func(a, b float64) float64
	crashes func(a float64) bool
	noise   func(run int) float64
	runs    int
}

func (p *program) Run(_ context.Context, spec trial.Spec) (trial.Result, error) {
	a, _ := strconv.ParseFloat(spec.Settings["A"], 64)
	b, _ := strconv.ParseFloat(spec.Settings["B"], 64)
	p.runs++
	result := trial.Result{Status: trial.OK, Wall: time.Second, Metrics: map[string]float64{trial.RSS: 20 * space.MiB}}
	if p.crashes != nil && p.crashes(a) {
		result.Status, result.Reason = trial.Crashed, "exit status 1"
		return result, nil
	}
	result.Metrics["v"], result.Metrics["w"] = p.v(a, b), 0
	if p.noise != nil {
		result.Metrics["v"] *= math.Exp(p.noise(p.runs))
	}
	if p.w != nil {
		result.Metrics["w"] = p.w(a, b)
	}
	return result, nil
}

// planFor returns a plan that raises v and keeps w at 1 or less. Each knob's first value is its baseline.
func planFor(seed uint64, knobs ...space.Knob) record.Plan {
	return record.Plan{
		Target: trial.Target{Command: []string{"work"}, Metrics: []trial.Metric{{Name: "v"}, {Name: "w"}}},
		Knobs:  knobs, Objective: trial.Objective{Metric: "v", Maximize: true}, Constraints: []trial.Constraint{{Metric: "w", Bound: 1}},
		Runs: max(10*len(knobs), 20), Confirm: tune.DefaultConfirm, Seed: seed, Search: "bayes",
	}
}

func knob(name string, values ...string) space.Knob {
	return space.Knob{Name: name, Kind: space.Integer, Values: values, Baseline: values[0]}
}

// tuned carries out the real search and confirmation.
func tuned(t *testing.T, plan record.Plan, p *program) *record.Experiment {
	t.Helper()
	e := &record.Experiment{ID: "simulated", Host: record.Host{CPUs: 2}, Plan: plan}
	now := func() time.Time { return time.Unix(int64(p.runs), 0) }
	if err := simulate.StudyOn(t.Context(), e, tune.Kind, p, loop.Hooks{Now: now}); err != nil {
		t.Fatal(err)
	}
	return e
}

// draw returns an experiment with some of: an interaction, a value that crashes, a bound, noise that drifts, ranges.
func draw(t *testing.T, seed uint64) (record.Plan, *program) {
	random := rand.New(rand.NewPCG(seed, 17))
	shapes := []func(a, b float64) float64{
		func(_, _ float64) float64 { return 100 },
		func(a, b float64) float64 { return a + b },
		func(a, b float64) float64 { return a * b },
		func(a, _ float64) float64 { return 1600 / a },
		func(a, b float64) float64 { return 100 + 100*math.Floor(min(a, b, 4)/4) }, // only both together
		func(a, b float64) float64 { return 10 + (a-4)*(a-4) + b },
	}
	p := &program{v: shapes[seed%uint64(len(shapes))]}
	p.noise = simulate.Noise([]float64{0, 0.02, 0.1}[random.IntN(3)], 0.45, seed)
	if random.IntN(3) == 0 {
		p.crashes = func(a float64) bool { return a >= 8 }
	}
	if random.IntN(3) == 0 {
		p.w = func(_, b float64) float64 { return b / 4 }
	}
	plan := planFor(seed, knob("A", "2", "1", "4", "8"), knob("B", "1", "4", "8"), knob("IDLE", "1", "2", "3"))
	if random.IntN(4) == 0 {
		for i, k := range plan.Knobs {
			wide, err := space.Range(k.Name, "1", "12", false)
			if err != nil {
				t.Fatal(err)
			}
			wide.Baseline = k.Baseline
			plan.Knobs[i] = wide
		}
	}
	plan.Objective.Maximize = random.IntN(2) == 0
	plan.Search = []string{"bayes", "random"}[random.IntN(2)]
	return plan, p
}

// givesEffect reports whether the section on knobs states an effect of the named one.
func givesEffect(s report.Section, name string) bool {
	inWords := strings.Contains(s.Finding, "as "+name+" went") || strings.Contains(s.Finding, " run with "+name+"=")
	return inWords || slices.ContainsFunc(s.Table[1:], func(row []string) bool {
		return strings.HasPrefix(row[0], name+"=") && strings.ContainsAny(row[2], "0123456789")
	})
}

func TestSectionsSayOnlyWhatTheRunsShowed(t *testing.T) {
	var idleEffects, present, found int
	for seed := range uint64(*reports) {
		plan, p := draw(t, seed)
		e := tuned(t, plan, p)
		knobs := section(t, e, "knobs")
		for _, fault := range slices.Concat(againstVerdict(e, knobs), againstTruth(e, p, knobs), misplacedFailures(e)) {
			t.Errorf("seed %d: %s\n%s\n%s\n%q", seed, fault, report.New(e).Summary, knobs.Finding, knobs.Table)
		}
		if givesEffect(knobs, "IDLE") {
			idleEffects++
		}
		if p.v(1, 4) != p.v(4, 4) {
			present++
			if givesEffect(knobs, "A") {
				found++
			}
		}
	}
	t.Logf("in %d reports, IDLE has an effect in %d; that of A is found in %d of %d", *reports, idleEffects, found, present)
	if 20*idleEffects > *reports {
		t.Errorf("the idle knob has an effect in %d of %d reports", idleEffects, *reports)
	}
	if 4*found < 3*present { // saying nothing would keep every other rule
		t.Errorf("a real effect is found in only %d of %d reports", found, present)
	}
}

func againstVerdict(e *record.Experiment, knobs report.Section) (faults []string) {
	r := report.New(e)
	denied := regexp.MustCompile(`No effect of (.*?) shows`).FindString(knobs.Finding)
	for name := range r.Settings {
		if strings.Contains(denied, " "+name) {
			faults = append(faults, "the recommended "+name+" is said to have no effect")
		}
	}
	if r.Verdict == record.Improved && !strings.Contains(knobs.Finding, r.Change().String()+", as confirmed") {
		faults = append(faults, "the confirmed change is not stated")
	}
	gain := map[bool]string{true: " by +", false: " by -"}[r.Objective.Maximize]
	for sentence := range strings.SplitSeq(knobs.Finding, ". ") {
		qualified := strings.Contains(sentence, ", but ") || strings.Contains(sentence, "not confirmed")
		if len(r.Settings) == 0 && strings.Contains(sentence, gain) && !qualified {
			faults = append(faults, "a gain is stated that the verdict does not recommend")
		}
	}
	return faults
}

// againstTruth checks the table and the heat map against the program's formula.
func againstTruth(e *record.Experiment, p *program, knobs report.Section) (faults []string) {
	crashes := func(label string) bool {
		a, _ := strconv.ParseFloat(label, 64)
		return p.crashes != nil && p.crashes(a)
	}
	// A row names its two settings by how they differ from the baseline, which has A=2 and B=1.
	knobsOf := func(text string) (a, b float64) {
		values := map[string]float64{"A": 2, "B": 1}
		for _, m := range regexp.MustCompile(`\b([AB])=(\d+)`).FindAllStringSubmatch(text, -1) {
			values[m[1]], _ = strconv.ParseFloat(m[2], 64)
		}
		return values["A"], values["B"]
	}
	for _, row := range knobs.Table[1:] {
		a, b := knobsOf(row[1] + " " + row[0])
		percent, err := strconv.ParseFloat(strings.TrimSuffix(row[2], "%"), 64)
		switch truth := p.v(a, b) / p.v(knobsOf(row[1])); {
		case crashes(fmt.Sprint(a)) && row[2] != "no figure":
			faults = append(faults, row[0]+" always crashes, and has a figure")
		case err != nil:
		case p.noise(0) == 0 && report.Percent(truth) != row[2], math.Abs(math.Log((1+percent/100)/truth)) > 0.6:
			faults = append(faults, fmt.Sprintf("%q should be %s", row, report.Percent(truth)))
		case p.w != nil && p.w(a, b) > 1 && !strings.Contains(row[3], "breaks w"):
			faults = append(faults, fmt.Sprintf("%q breaks the bound, with no word of that", row))
		}
	}
	for _, s := range report.Sections(e, report.New(e)) {
		if h := s.HeatMap; h != nil {
			for i, cells := range h.Cells {
				for j, cell := range cells {
					dead := h.RowTitle == "A" && crashes(h.Rows[i]) || h.ColumnTitle == "A" && crashes(h.Columns[j])
					if (dead || cell.Runs == 0) && (cell.Shade != 0 || strings.Contains(cell.Text+cell.Tooltip, "%")) {
						faults = append(faults, "a cell with no result has an estimate: "+cell.Tooltip)
					}
				}
			}
		}
	}
	return faults
}

// misplacedFailures names the plots in which a failure is not on the edge of the worst results.
func misplacedFailures(e *record.Experiment) (faults []string) {
	worst := 100.0
	if e.Plan.Objective.Maximize {
		worst = 0
	}
	for _, s := range report.Sections(e, report.New(e)) {
		for _, plot := range s.Plots {
			if slices.ContainsFunc(plot.Points, func(p chart.Point) bool { return p.Style == chart.Failed && plot.Y.Position(p.Y) != worst }) {
				faults = append(faults, "a failure is drawn among the good results in: "+plot.Title)
			}
		}
	}
	return faults
}
