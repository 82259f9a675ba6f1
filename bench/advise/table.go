//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

func printTables(results []*result) {
	for _, table := range []struct {
		heading string
		rows    func(*result) [][]string
	}{
		{"Source | Advice | Predicted CPU | Measured CPU | Off by | Held | Predicted RSS | Measured RSS | Off by", accuracyRows},
		{"`tune`'s pick | Its CPU | The advice's CPU | Share of the saving | Its CPU without GOMAXPROCS | Share of that saving", tuneRows},
		{"KRR's limit | Advice | Its limit | Its CPU | Live heap | Peak under KRR | Peak under the advice | Peak under that for 512 MiB", krrRows},
	} {
		fmt.Printf("| Server | %s |\n|%s\n", table.heading, strings.Repeat(" --- |", strings.Count(table.heading, "|")+2))
		for _, r := range results {
			name := r.name
			if r.heldOut {
				name += " (held out)"
			}
			for _, row := range table.rows(r) {
				fmt.Printf("| %s | %s |\n", name, strings.Join(row, " | "))
			}
		}
		fmt.Println()
	}
}

// ratio returns the CPU time for each request under some settings, over that with none.
func (r *result) ratio(settings space.Settings) (ratio stats.Interval, measured bool) {
	side, measured := r.Arms[settings.Line()]
	if !measured {
		return ratio, false
	}
	if len(settings) == 0 {
		return stats.Interval{Estimate: 1, Low: 1, High: 1}, true
	}
	return stats.Pair(r.Arms[""].CPU, side.CPU).Ratio(stats.Alpha), true
}

func (r *result) describeRatio(settings space.Settings) string {
	if ratio, measured := r.ratio(settings); measured {
		return interval(advice.Interval(ratio))
	}
	return "not run"
}

func interval(i advice.Interval) string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", i.Estimate, i.Low, i.High)
}

func mib(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/space.MiB) }

func accuracyRows(r *result) (rows [][]string) {
	for _, source := range sources {
		w := r.advice(source, container)
		if w.Predicted == nil || w.Predicted.CPU == nil {
			rows = append(rows, []string{source, string(w.Verdict), "", "", "", "", "", "", ""})
			continue
		}
		cpu, rss := *w.Predicted.CPU, w.Predicted.RSS.Or(0)
		row := []string{source, w.Settings.Line(), interval(cpu), "not run", "", "", mib(rss), "", ""}
		if ratio, measured := r.ratio(w.Settings); measured {
			peak := r.Arms[w.Settings.Line()].RSS
			row[3], row[4], row[5] = r.describeRatio(w.Settings), fmt.Sprintf("%.1f", 100*math.Abs(cpu.Estimate-ratio.Estimate)), "no"
			if cpu.Low <= ratio.Estimate && ratio.Estimate <= cpu.High {
				row[5] = "yes"
			}
			row[7], row[8] = mib(peak), fmt.Sprintf("%+.0f%%", 100*(rss/peak-1))
		}
		rows = append(rows, row)
	}
	return rows
}

func tuneRows(r *result) [][]string {
	advised := r.advice(defaultSeries, container).Settings
	share := func(of space.Settings) string {
		tuned, tunedRan := r.ratio(of)
		ratio, advisedRan := r.ratio(advised)
		switch {
		case !tunedRan || !advisedRan:
			return "not run"
		case tuned.High >= 1:
			return "no saving"
		}
		return fmt.Sprintf("%.0f%%", 100*(1-ratio.Estimate)/(1-tuned.Estimate))
	}
	return [][]string{{
		cmp.Or(r.Tuned.Line(), "none"), r.describeRatio(r.Tuned), r.describeRatio(advised), share(r.Tuned),
		r.describeRatio(r.tunedCollector()), share(r.tunedCollector()),
	}}
}

func krrRows(r *result) [][]string {
	if r.Grown == nil {
		return nil
	}
	w := r.advice(defaultSeries, r.krrMemory())
	memory := cmp.Or(float64(w.Memory), r.krrMemory())
	fate := func(settings space.Settings, limit float64) string {
		switch peak, measured := r.Grown.RSS[settings.Line()]; {
		case !measured:
			return "not run"
		case peak > limit:
			return mib(peak) + ", over"
		default:
			return mib(peak)
		}
	}
	return [][]string{{
		mib(r.krrMemory()), cmp.Or(w.Settings.Line(), "none"), mib(memory), r.describeRatio(w.Settings), fmt.Sprintf("× %.2f", r.Grown.Factor),
		fate(nil, r.krrMemory()), fate(w.Settings, memory), fate(r.advice(defaultSeries, container).Settings, container),
	}}
}
