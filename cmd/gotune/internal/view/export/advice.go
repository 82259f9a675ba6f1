package export

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
	"github.com/gotune/gotune/internal/policy"
)

// writeAdvice writes one workload's settings for deployment, or for analysis all the workloads.
func (f Format) writeAdvice(out *bytes.Buffer, r *advice.Record, o Options) (notes []string, err error) {
	if f.ForDeployment() {
		d, err := advisedDeployment(r, o)
		if err != nil {
			return nil, err
		}
		if f.Name == "env" && len(d.variables) > 0 { // it has no comments
			d.notes = append([]string{d.summary}, d.notes...)
		}
		if f.Name == "profile" && d.lacksLimits {
			d.note("The metrics did not tell the container's limits, so the profile holds only where there are none. Advise again with --cpus and --memory.")
		}
		err = f.deploy(out, &d)
		return d.notes, err
	}
	switch f.Name {
	case "csv":
		return nil, writeAdviceCSV(out, r)
	case "json":
		return nil, shell.WriteJSON(out, r)
	case "benchstat":
		writeAdviceBenchmarks(out, r)
		return []string{"Compare the sides with: benchstat -col settings FILE. One is observed and one predicted, so it has nothing to test."}, nil
	}
	return nil, hint.With(errors.New("advice cannot be written as "+f.Name), "export it as json")
}

// advisedDeployment returns what it takes to run a workload as advised. It names only the limits
// that the settings count on, and leaves the others as they are.
func advisedDeployment(r *advice.Record, o Options) (deployment, error) {
	w, err := r.Find(o.Workload)
	if err != nil {
		return deployment{}, err
	}
	labels, container := w.Observed.Labels, w.Observed.Container
	d := deployment{
		name:    cmp.Or(o.Name, labels[advice.ContainerLabel], dnsLabel(cmp.Or(labels[advice.WorkloadLabel], labels[advice.JobLabel]))),
		summary: fmt.Sprintf("From gotune advice %s for %s: a prediction, not a measurement. %s", r.ID, w.Name, report.PredictedEffect(*w)),
		advised: true, answer: adviceAnswer(w), givenName: o.Name,
	}
	if w.Verdict != advice.Change {
		d.note("There is nothing to deploy. %s", w.Summary)
		return d, nil
	}
	for _, name := range slices.Sorted(maps.Keys(w.Settings)) {
		d.variables = append(d.variables, variable{name, w.Settings[name]})
	}
	if p := w.Predicted; p != nil && container.MemoryLimit.IsZero() {
		if p.Needs > 0 {
			d.note("The container's memory limit was unknown. It must be at least %s, or the program may be killed.", space.Bytes.Format(float64(p.Needs)))
		} else if p.RSSChange > 0 {
			d.note("The container's memory limit was unknown. It must have %s to spare, or the program may be killed.", space.Bytes.Format(p.RSSChange))
		}
	}
	d.settingNotes = slices.Clone(d.notes)

	d.limits.Memory = cmp.Or(w.Memory, bytesOf(container.MemoryLimit))
	d.notes = append(d.notes, requestNotes(w)...)
	if w.Memory > 0 {
		d.note("The settings count on a new memory limit of %s. Change it in the same rollout.", space.Bytes.Format(float64(w.Memory)))
	}
	d.proved = policy.Conditions{Go: w.Observed.GoVersion, Memory: d.limits.Memory, LiveHeap: bytesOf(w.LiveHeap)}
	if cpus, isSet := container.CPULimit.Finite(); isSet {
		d.proved.CPUQuota = cpus
	}
	d.lacksLimits = container.CPULimit.IsZero() || container.MemoryLimit.IsZero()
	d.origin.heap.Live, d.origin.heap.Roots = float64(d.proved.LiveHeap), w.Observed.Metrics[advice.Stacks].Peak
	d.origin.percent = pacingUnder(nil).Percent
	if percent, isSet := w.Observed.GOGC.Finite(); isSet {
		d.origin.percent = percent
	} else if !w.Observed.GOGC.IsZero() {
		d.origin.percent = math.Inf(1)
	}
	return d, nil
}

// requestNotes tells of advice that would take a pod further over its request, which stays as it is.
func requestNotes(w *advice.Workload) []string {
	request := bytesOf(w.Observed.Container.MemoryRequest)
	if w.Predicted == nil || request == 0 {
		return nil
	}
	rss := float64(bytesOf(w.Predicted.RSS))
	if rss <= max(float64(request), w.Observed.Metrics[advice.RSS].Peak) {
		return nil
	}
	return []string{fmt.Sprintf("%s is predicted to use %s, and requests %s. Such a pod is among the first to be evicted, so consider raising the request.",
		w.Name, space.Bytes.Format(rss), space.Bytes.Format(float64(request)))}
}

// bytesOf returns a size, or zero if it is unknown or there is none.
func bytesOf(v advice.Value) int64 {
	if size, isSet := v.Finite(); isSet {
		return int64(math.Round(min(max(size, 0), 1<<60)))
	}
	return 0
}

// writeAdviceCSV writes a row for each workload. What is unknown is empty.
func writeAdviceCSV(out *bytes.Buffer, r *advice.Record) error {
	rows := [][]string{{
		"workload", "verdict", "findings", "replicas", "cpu_cores", "live_heap_bytes", "peak_rss_bytes", "memory_limit_bytes",
		space.GOGC, space.GOMEMLIMIT, space.GOMAXPROCS, "advised_memory_limit_bytes",
		"predicted_cpu_ratio", "predicted_cpu_low", "predicted_cpu_high", "predicted_rss_bytes", "predicted_cores_freed", "predicted_gib_freed",
	}}
	cell := func(v float64, known bool) string {
		if !known {
			return ""
		}
		return decimal(v)
	}
	for _, w := range r.Workloads {
		cpu, hasCPU := w.Observed.Metrics[advice.CPU]
		rss, hasRSS := w.Observed.Metrics[advice.RSS]
		p := cmp.Or(w.Predicted, &advice.Prediction{})
		ratio := cmp.Or(p.CPU, &advice.Interval{})
		row := []string{
			w.Name, string(w.Verdict), strings.Join(report.FindingCodes(w), " "), decimal(w.Observed.Replicas), cell(cpu.Mean, hasCPU),
			cell(w.LiveHeap.Finite()), cell(rss.Peak, hasRSS), cell(w.Observed.Container.MemoryLimit.Finite()),
			w.Settings[space.GOGC], w.Settings[space.GOMEMLIMIT], w.Settings[space.GOMAXPROCS], cell(float64(w.Memory), w.Memory > 0),
			cell(ratio.Estimate, p.CPU != nil), cell(ratio.Low, p.CPU != nil), cell(ratio.High, p.CPU != nil), cell(p.RSS.Finite()),
			cell(w.Stake.Cores, p.CPU != nil), cell(w.Stake.GiB, w.Verdict == advice.Change),
		}
		for i := range row {
			row[i] = escapeFormula(row[i])
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// writeAdviceBenchmarks writes each replica's CPU and peak RSS, as observed and as predicted.
func writeAdviceBenchmarks(out *bytes.Buffer, r *advice.Record) {
	var observed, predicted strings.Builder
	for _, w := range r.Workloads {
		line := func(b *strings.Builder, cores, rss float64) {
			figures := ""
			if cores > 0 {
				figures += " " + decimal(cores) + " cores"
			}
			if rss > 0 {
				figures += " " + decimal(rss) + " rss-B"
			}
			if figures != "" {
				fmt.Fprintf(b, "BenchmarkWorkload/%s 1%s\n", word(w.Name), figures)
			}
		}
		cores := w.Observed.Metrics[advice.CPU].Mean
		line(&observed, cores, w.Observed.Metrics[advice.RSS].Peak)
		if p := w.Predicted; p != nil {
			line(&predicted, cores*cmp.Or(p.CPU, &advice.Interval{}).Estimate, float64(bytesOf(p.RSS)))
		}
	}
	fmt.Fprintf(out, "advice: %s\n\nsettings: observed\n%s\nsettings: predicted\n%s", r.ID, &observed, &predicted)
}
