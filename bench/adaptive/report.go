package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/gotune/gotune/bench/adaptive/usage"
)

// mostCost is the share of a core that the controller must stay under.
const mostCost = 0.0005

type figure func(usage.Usage) float64

func cpu(u usage.Usage) float64       { return 1e6 * u.CPU / u.Requests }
func collector(u usage.Usage) float64 { return 1e6 * u.Collector / u.Requests }
func rss(u usage.Usage) float64       { return u.PeakRSS / mib }
func stops(u usage.Usage) float64     { return u.Stops }

func (f figure) sorted(runs []usage.Usage) []float64 {
	var values []float64
	for _, u := range runs {
		values = append(values, f(u))
	}
	slices.Sort(values)
	return values
}

func middle(sorted []float64) float64 { return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2 }

func median(f figure, runs []usage.Usage) float64  { return middle(f.sorted(runs)) }
func highest(f figure, runs []usage.Usage) float64 { return slices.Max(f.sorted(runs)) }

// ratios returns a figure of a over that of b in the same round, in order of size.
func ratios(f figure, a, b []usage.Usage) []float64 {
	var values []float64
	for i := range a {
		values = append(values, f(a[i])/f(b[i]))
	}
	slices.Sort(values)
	return values
}

func inBudget(runs []usage.Usage) bool { return highest(rss, runs) <= budget/mib }

func printRuns(w workload, runs [][]usage.Usage) {
	fmt.Printf("\n%s: %s (%.0f MiB at the end); medians of %d rounds\n", w.name, w.about,
		median(func(u usage.Usage) float64 { return u.Live / mib }, runs[ours]), *rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tCPU µs/request\tover gotune's (range)\tcollector µs/request\tcycles\tstops\tpeak RSS MiB (highest)\t")
	for i, c := range contenders {
		over, note := ratios(cpu, runs[i], runs[ours]), ""
		if !inBudget(runs[i]) {
			note = "over the budget"
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.2f (%.2f to %.2f)\t%.2f\t%.0f\t%.0f\t%.0f (%.0f)\t%s\n", c.name, median(cpu, runs[i]),
			middle(over), over[0], over[len(over)-1], median(collector, runs[i]), median(func(u usage.Usage) float64 { return u.Cycles }, runs[i]),
			median(stops, runs[i]), median(rss, runs[i]), highest(rss, runs[i]), note)
	}
	_ = table.Flush()
}

type verdicts struct{ given, missed int }

func (v *verdicts) add(met bool, format string, args ...any) {
	word := "met"
	if v.given++; !met {
		word = "MISSED"
		v.missed++
	}
	fmt.Printf("%-7s %s\n", word, fmt.Sprintf(format, args...))
}

func (v *verdicts) judge(w workload, runs [][]usage.Usage) {
	own := runs[ours]
	var better []string
	for i, c := range contenders {
		if inBudget(runs[i]) && middle(ratios(cpu, runs[i], own)) < 1 && middle(ratios(rss, runs[i], own)) < 1 {
			better = append(better, c.name)
		}
	}
	v.add(inBudget(own) && len(better) == 0, "in the budget; peers in it whose medians are better on both CPU and RSS: %q", better)
	if w.name == "small" {
		ofDefault, ofOff := middle(ratios(collector, own, runs[defaults])), middle(ratios(rss, own, runs[collectorOff]))
		v.add(ofDefault <= 0.25, "%.2f of the default's collector CPU", ofDefault)
		v.add(ofOff <= 0.25, "%.2f of the RSS of GOGC=off with a limit", ofOff)
	}
	cost := median(func(u usage.Usage) float64 { return u.Controller / u.Seconds }, own)
	v.add(cost < mostCost && highest(stops, own) == 0, "the controller takes %.4f%% of a core, and stops the world %.0f times", 100*cost, highest(stops, own))
}
