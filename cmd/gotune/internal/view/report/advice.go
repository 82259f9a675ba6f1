package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// OnlyPredicted goes with every rendering of advice.
const OnlyPredicted = "These are predictions from metrics. Nothing was measured under the advised settings."

// FleetSummary says in a sentence or two what advice comes to.
func FleetSummary(r *advice.Record) string {
	if len(r.Workloads) == 1 {
		return r.Workloads[0].Summary
	}
	verdicts := map[advice.Verdict]int{}
	for _, w := range r.Workloads {
		verdicts[w.Verdict]++
	}
	var parts []string
	for _, kind := range []struct {
		verdict advice.Verdict
		words   string
	}{
		{advice.Change, "to change"}, {advice.FixFirst, "to fix first"},
		{advice.Keep, "to keep"}, {advice.TooLittle, "with too little data"},
	} {
		if n := verdicts[kind.verdict]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind.words))
		}
	}
	return fmt.Sprintf("%s: %s.", Count(len(r.Workloads), "workload"), cmp.Or(strings.Join(parts, ", "), "none"))
}

// FleetStake returns what taking all of the advice is predicted to free.
func FleetStake(r *advice.Record) (total advice.Stake) {
	for _, w := range r.Workloads {
		total.Cores += w.Stake.Cores
		total.GiB += w.Stake.GiB
	}
	return total
}

// Freed writes cores or GiB that are freed as the change in what is taken: 1.5 is "-1.50".
func Freed(amount float64) string {
	if math.Abs(amount) < 0.005 {
		return "-"
	}
	return fmt.Sprintf("%+.2f", -amount)
}

// FleetTable returns a row for each workload, under a heading.
func FleetTable(r *advice.Record) [][]string {
	rows := [][]string{{"workload", "predicted cores", "predicted GiB", "replicas", "findings", "advice"}}
	for _, w := range r.Workloads {
		rows = append(rows, []string{
			w.Name, Freed(w.Stake.Cores), Freed(w.Stake.GiB), fmt.Sprintf("%.3g", w.Observed.Replicas),
			cmp.Or(strings.Join(FindingCodes(w), ", "), "-"), cmp.Or(AdvisedChanges(w), strings.ReplaceAll(string(w.Verdict), "-", " ")),
		})
	}
	return rows
}

// FindingCodes returns the codes of a workload's findings, each once.
func FindingCodes(w advice.Workload) (codes []string) {
	for _, f := range w.Findings {
		if !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	return codes
}

// AdvisedChanges returns the settings and the container's new memory on one line, or "" for none.
func AdvisedChanges(w advice.Workload) string {
	var parts []string
	if len(w.Settings) > 0 {
		parts = append(parts, Describe(w.Settings))
	}
	if w.Memory > 0 {
		parts = append(parts, "a memory limit of "+space.Bytes.Format(float64(w.Memory)))
	}
	return strings.Join(parts, ", with ")
}

// PredictedRange returns the interval of a predicted ratio in percent.
func PredictedRange(i advice.Interval) string { return Percent(i.Low) + " to " + Percent(i.High) }

// PredictedEffect says in a sentence what a workload's settings are predicted to do, or is empty.
func PredictedEffect(w advice.Workload) string {
	if w.Predicted == nil {
		return ""
	}
	var parts []string
	if cpu := w.Predicted.CPU; cpu != nil {
		parts = append(parts, fmt.Sprintf("CPU %s (%s)", Percent(cpu.Estimate), PredictedRange(*cpu)))
	}
	if rss, known := w.Predicted.RSS.Finite(); known {
		parts = append(parts, "a peak RSS of "+space.Bytes.Format(rss))
	}
	if len(parts) == 0 {
		parts = append(parts, "collections "+Percent(w.Predicted.Cycles))
	}
	return "Predicted: " + strings.Join(parts, " and ") + "."
}

// ObservedFacts returns what a workload's metrics said of it.
func ObservedFacts(w advice.Workload) []Fact {
	o, number := w.Observed, func(v float64) string { return fmt.Sprintf("%.4g", v) }
	size := func(v advice.Value) string { return describeValue(v, space.Bytes.Format, "none") }
	covered := "one reading"
	if !o.Snapshot {
		covered = DescribeSpan(o.Seconds)
	}
	if !o.End.IsZero() {
		covered += ", until " + o.End.UTC().Format("2 Jan 2006, 15:04") + " UTC"
	}
	facts := []Fact{
		{Name: "Observed", Value: covered},
		{Name: "Program", Value: fmt.Sprintf("%s, %s", cmp.Or(o.GoVersion, "an unknown Go"), Count(math.Round(10*o.Replicas)/10, "replica"))},
		{Name: "In force", Value: fmt.Sprintf("GOGC %s, GOMEMLIMIT %s, GOMAXPROCS %s",
			describeValue(o.GOGC, number, "off"), size(o.GOMEMLIMIT), describeValue(o.GOMAXPROCS, number, "none"))},
		{Name: "Limits", Value: fmt.Sprintf("CPU %s, memory %s", describeValue(o.Container.CPULimit, number, "none"), size(o.Container.MemoryLimit))},
	}
	if cpu, known := o.Metrics[advice.CPU]; known {
		facts = append(facts, Fact{Name: "CPU", Value: fmt.Sprintf("%.3g cores a replica, %.3g at the peak", cpu.Mean, cpu.Peak)})
	}
	if restarts, known := o.Container.Restarts.Finite(); known {
		text := fmt.Sprintf("%g; OOM kills: %s", restarts, describeValue(o.Container.OOMKills, number, "none"))
		if o.Container.EverKilled && o.Container.OOMKills == advice.Known(0) {
			text += ", but there are signs of an earlier one"
		}
		facts = append(facts, Fact{Name: "Restarts", Value: text})
	}
	return facts
}

func describeValue(v advice.Value, format func(float64) string, none string) string {
	if number, isFinite := v.Finite(); isFinite {
		return format(number)
	}
	if v == advice.None() {
		return none
	}
	return "unknown"
}

// DescribeSpan writes a stretch of time roughly, in the unit that suits it.
func DescribeSpan(seconds float64) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}} {
		if n := seconds / unit.length.Seconds(); n >= 2 {
			return Count(math.Round(10*n)/10, unit.name)
		}
	}
	return Count(math.Round(seconds), "second")
}
