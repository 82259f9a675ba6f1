package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/compare"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// A Versus is the part of a report that only a comparison of two versions has.
type Versus struct {
	*record.Conclusion
	Old, New record.Side
	Gate     *record.Gate
	// Pairs counts those of all cases.
	Pairs int
	// Growths holds what CPU profiles show of the cases that are slower.
	Growths []record.ProfileGrowth
	// buildTime is how long it took to get to the first run, which a resume takes again.
	buildTime time.Duration
}

// A versusView holds what the parts of a comparison's report share.
type versusView struct {
	*record.Experiment
	found *record.Conclusion
	// cases has the worst news first.
	cases []record.CaseResult
}

func newVersusView(e *record.Experiment, found *record.Conclusion) versusView {
	v := versusView{e, found, slices.Clone(found.Cases)}
	slices.SortStableFunc(v.cases, func(a, b record.CaseResult) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(distance(b), distance(a)))
	})
	return v
}

// urgency is lowest for the case that a reader must see first.
func urgency(c record.CaseResult) int {
	return slices.Index([]bool{
		len(c.Failed) > 0, c.Verdict == record.Slower, len(c.Breaks) > 0, c.Verdict == record.Faster,
		c.Verdict == record.Inconclusive && c.Only == "", c.Only == "", true,
	}, true)
}

// distance returns how far a case is from no change.
func distance(c record.CaseResult) float64 {
	if c.Ratio == nil || c.Ratio.Estimate <= 0 {
		return 0
	}
	return math.Abs(math.Log(c.Ratio.Estimate))
}

// fillComparison fills in the report of a comparison.
func (r *Report) fillComparison(e *record.Experiment) {
	plan, found := e.Plan.Comparison, compare.Analyze(e)
	r.Versus = &Versus{Conclusion: found, Old: plan.Old, New: plan.New, Gate: plan.Gate, Growths: OutcomeOf(e).Profiles}
	if len(e.Runs) > 0 {
		r.Versus.buildTime = min(max(e.Runs[0].Started.Sub(e.Created), 0), e.Took())
	}
	for _, c := range found.Cases {
		r.Versus.Pairs += c.Pairs
	}
	r.Verdict, r.Ratio = found.Verdict, found.Ratio
	if r.State != record.Finished {
		r.Verdict = record.Inconclusive
	}
	if r.Ratio != nil {
		r.change, r.interval = Change{text: Percent(r.Ratio.Estimate)}, Range(*r.Ratio)
	}
	v := newVersusView(e, found)
	for _, text := range slices.Concat(v.differingOutput(), found.Warnings) {
		if !slices.Contains(r.Warnings, text) {
			r.Warnings = append(r.Warnings, text)
		}
	}
	name := RunNames(e)
	for _, run := range e.Runs {
		if run.Result.Status.Failed() {
			r.Failures = append(r.Failures, Failure{
				Run: run.Index + 1, Of: name(run), Status: run.Result.Status, Reason: run.Result.Reason,
				Output: run.Result.Output, Command: repeatSide(e.Plan, run),
			})
		}
	}
	r.Runs.Failed = len(r.Failures)
	r.Summary, r.tables, r.notes = v.summary(), v.tables(), v.notes()
}

// RunNames returns a function that says what tells a run of e from the others: its side and case, or its changes to
// the baseline.
func RunNames(e *record.Experiment) func(record.Run) string {
	if e.Plan.Study() != record.CompareStudy {
		knobs := OutcomeOf(e).Space
		return func(r record.Run) string { return Describe(knobs.Changes(r.Settings)) + On(e, r) }
	}
	c := e.Plan.Comparison
	return func(r record.Run) string {
		if len(c.Cases) > 1 {
			return string(r.Side()) + " " + e.Plan.CaseName(r.Case)
		}
		return string(r.Side())
	}
}

// repeatSide returns the shell line that repeats a run of a comparison. Its copy of the source does not last.
func repeatSide(p record.Plan, r record.Run) string {
	t, side := p.CaseTarget(r.Case), p.Comparison.Side(r.Side())
	t.Command = slices.DeleteFunc(slices.Clone(t.Command), record.HoldsProfile)
	if c := p.Comparison; t.Benchmark != nil && p.CaseName(r.Case) != "" && c.Cases[r.Case].Benchmark != nil {
		b, each := *t.Benchmark, c.Cases[r.Case]
		build, _ := side.Build(each.Package)
		b.Pattern, b.Package, b.Dir = metric.ExactPattern(each.Benchmark.Name), build.ImportPath, t.LineDir()
		t.Benchmark = &b
	}
	if side.Path != "" {
		t.Command, t.Build = trial.WithBinary(t.Command, side.Path), ""
		if b := t.Benchmark; b != nil {
			t.Command, t.Benchmark = []string{side.Path, "-test.run=^$", "-test.bench=" + b.Pattern}, nil
		}
	}
	switch line := t.Repeat(nil); {
	case side.Image != "":
		return line + " # in " + side.Image
	case side.FromSource() && !side.WorkingTree:
		return line + " # in a checkout of " + side.Commit
	default:
		return line
	}
}

func (v versusView) where(keep func(record.CaseResult) bool) []record.CaseResult {
	return slices.DeleteFunc(slices.Clone(v.cases), func(c record.CaseResult) bool { return c.Only != "" || !keep(c) })
}

func (v versusView) with(verdict record.Verdict) []record.CaseResult {
	return v.where(func(c record.CaseResult) bool { return c.Verdict == verdict })
}

// compared returns the cases that both sides have.
func (v versusView) compared() []record.CaseResult {
	return v.where(func(record.CaseResult) bool { return true })
}

// metric returns the one that a case is judged by.
func (v versusView) metric(c record.CaseResult) string {
	if len(c.Metrics) > 0 {
		return c.Metrics[0].Name
	}
	return v.Plan.Objective.Metric
}

// noun returns what one of several cases is called.
func (v versusView) noun() string {
	if v.Plan.Target.Benchmark != nil {
		return "benchmark"
	}
	return "input"
}

// effect says what the new side does to a case's metric.
func (v versusView) effect(c record.CaseResult) string {
	metric := v.metric(c)
	if v.Plan.Target.Benchmark != nil {
		metric += " of " + c.Name
	} else {
		metric += v.in(c.Name)
	}
	if c.Ratio == nil {
		return metric + " has too few pairs for an interval"
	}
	if len(c.Metrics) > 0 && c.Metrics[0].Old <= 0 {
		m := c.Metrics[0]
		return fmt.Sprintf("%s changes %s (in %s)", metric, changeBetween(m.Old, m.New, m.Unit).phrase(), Count(c.Pairs, "pair"))
	}
	return fmt.Sprintf("%s changes by %s (95%% interval %s, from %s)", metric, Percent(c.Ratio.Estimate), Range(*c.Ratio), Count(c.Pairs, "pair"))
}

// summary states the verdict, and then what the gate makes of it.
func (v versusView) summary() string {
	switch v.State() {
	case record.Failed:
		return summarizeUnconfirmed(v.Experiment, nil)
	case record.Running:
		return "Running, after " + Count(len(v.Runs), "run") + ". There is no verdict yet."
	case record.Stopped:
		return "Stopped after " + Count(len(v.Runs), "run") + ". There is no verdict yet."
	}
	parts := []string{v.failureSentence(), v.verdictSentence(), v.gateSentence()}
	if len(v.differingOutput()) > 0 {
		parts = append(parts, "The output differs.")
	}
	return strings.Join(slices.DeleteFunc(parts, func(text string) bool { return text == "" }), " ")
}

func (v versusView) failureSentence() string {
	failed := v.where(func(c record.CaseResult) bool { return len(c.Failed) > 0 })
	if len(failed) == 0 {
		return ""
	}
	where := "either side"
	if first := failed[0]; len(first.Failed) == 1 {
		where = "the " + string(first.Failed[0]) + " side"
	}
	name := "the " + v.Plan.Target.KindName()
	if v.Plan.Target.Benchmark != nil || v.Plan.Each != nil {
		name = failed[0].Name
	}
	if len(failed) > 1 {
		return fmt.Sprintf("Failed: %s does not run on %s, and %d more failed.", name, where, len(failed)-1)
	}
	return fmt.Sprintf("Failed: %s does not run on %s.", name, where)
}

func (v versusView) verdictSentence() string {
	ran := v.where(func(c record.CaseResult) bool { return len(c.Failed) == 0 })
	switch {
	case len(v.compared()) == 0:
		return "Inconclusive: the two sides have no benchmark in common."
	case len(ran) == 0:
		return ""
	}
	margin := fmt.Sprintf("%.3g%%", 100*v.found.Margin)
	word := map[record.Verdict]string{record.Slower: "Slower", record.Faster: "Faster", record.Same: "The same"}[v.found.Verdict]
	text := cmp.Or(word, "Inconclusive") + ": "
	if len(v.compared()) == 1 {
		text += v.effect(ran[0])
		if v.found.Verdict == record.Same {
			text += ", which is within " + margin
		}
	} else {
		var counts []string
		for _, each := range []struct {
			verdict record.Verdict
			phrase  string
		}{{record.Slower, "slower"}, {record.Faster, "faster"}, {record.Same, "the same within " + margin}, {record.Inconclusive, "too close to tell"}} {
			if n := len(slices.DeleteFunc(v.with(each.verdict), func(c record.CaseResult) bool { return len(c.Failed) > 0 })); n > 0 {
				counts = append(counts, fmt.Sprint(n, " ", each.phrase))
			}
		}
		text += fmt.Sprintf("of %s, %s", Count(len(ran), v.noun()), strings.Join(counts, ", "))
		if slower := v.with(record.Slower); len(slower) > 0 {
			text += ". At worst, " + v.effect(slower[0])
		} else if faster := v.with(record.Faster); len(faster) > 0 {
			text += ". At best, " + v.effect(faster[0])
		}
	}
	if v.found.Verdict == record.Inconclusive && v.found.Needed > 0 {
		return fmt.Sprintf("%s. About %s more would tell.", text, roundUp(v.found.Needed))
	}
	return text + "."
}

// roundUp returns a time to type, such as 40s or 3m.
func roundUp(d time.Duration) string {
	if d > 90*time.Second {
		return fmt.Sprintf("%.0fm", math.Ceil(d.Minutes()))
	}
	return fmt.Sprintf("%.0fs", math.Ceil(d.Seconds()))
}

func (v versusView) gateSentence() string {
	gate := v.Plan.Comparison.Gate
	if broken := v.where(func(c record.CaseResult) bool { return len(c.Breaks) > 0 }); len(broken) > 0 {
		return fmt.Sprintf("The gate fails: the new side breaks %s%s.", strings.Join(broken[0].Breaks, " and "), v.in(broken[0].Name))
	}
	if gate == nil || v.found.Failed() {
		return ""
	}
	margin := fmt.Sprintf("%.3g%%", 100*gate.Margin)
	unsure := v.where(func(c record.CaseResult) bool { return c.Gate != record.Passed || len(c.MayBreak) > 0 })
	shown := len(unsure) == 0 && len(v.compared()) > 0
	switch {
	case slices.ContainsFunc(unsure, func(c record.CaseResult) bool { return c.Gate == record.Slower }):
		return "The gate of " + margin + " fails."
	case !shown && gate.Strict:
		return "The strict gate of " + margin + " fails, since the runs do not show that it holds."
	case !shown:
		return "The runs do not show that the gate of " + margin + " holds; it passes, but with --strict it would not."
	}
	return "The gate of " + margin + " holds."
}

// differingOutput returns a warning for each case whose sides did not print or answer the same.
func (v versusView) differingOutput() (warnings []string) {
	for _, c := range v.where(func(c record.CaseResult) bool { return c.OutputDiffers != "" }) {
		warnings = append(warnings, "The two sides may not do the same work. On the new side, "+strings.TrimSuffix(c.OutputDiffers, ".")+".")
	}
	return warnings
}

func (v versusView) notes() []string {
	c := v.Plan.Comparison
	notes := []string{fmt.Sprintf("Old is %s, and new is %s.", c.Old.Describe(), c.New.Describe())}
	if n := len(v.where(func(c record.CaseResult) bool { return c.Ratio != nil })); n > 1 {
		which := fmt.Sprint("the ", n)
		if all := len(v.compared()); n < all {
			which = fmt.Sprintf("%d of the %d", n, all)
		}
		notes = append(notes, fmt.Sprintf("The geometric mean of %s changes by %s (95%% interval %s).", which, Percent(v.found.Ratio.Estimate), Range(*v.found.Ratio)))
	}
	for _, each := range v.where(func(c record.CaseResult) bool { return len(c.MayBreak) > 0 }) {
		notes = append(notes, fmt.Sprintf("The runs cannot tell whether the new side keeps to %s%s.", strings.Join(each.MayBreak, " and "), v.in(each.Name)))
	}
	return slices.Concat(notes, v.profileNotes(), v.found.Method)
}
