package sweep

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

const (
	// shortRun, in seconds, is the length below which starting a process is much of what is measured.
	shortRun = 0.02
	// noisy is the spread between a cell's runs from which only large differences can be shown.
	noisy = 0.25
	// fullCycles is how many collections show that a service's heap has reached its full size.
	fullCycles = 2
)

// warnings returns what a reader should know before trusting the table.
func (a *Analysis) warnings(e *record.Experiment, past []history) (warnings []string) {
	warn := func(applies bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); applies && !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	for _, r := range e.Runs {
		for _, text := range r.Result.Warnings {
			warn(true, "%s", text)
		}
		warn(r.Killed(), "A run of %s was ended (%s), so what it was writing may be half done.", Varying(e.Plan.Knobs, r.Settings).Line(), r.Result.Reason)
	}
	p := e.Plan
	var spreads []float64
	var short, unthrottled, growing, strained, void int
	for _, c := range a.Cells {
		if c.Status != trial.OK {
			continue
		}
		count := func(n *int, applies bool) {
			if applies {
				*n++
			}
		}
		quota := p.Limits.Under(c.Settings).CPUs
		spreads, void = append(spreads, stats.RelativeStdDev(record.Values(c.Good, p.Objective.Metric))), void+c.Void
		count(&short, c.Real < shortRun && p.Objective.Metric == trial.Time && !p.Target.Defines(trial.Time))
		count(&unthrottled, quota > 0 && quota < float64(e.Host.CPUs) && c.Real < trial.ThrottleRun.Seconds())
		count(&growing, slices.ContainsFunc(c.Good, func(r record.Run) bool { return r.Result.Window.Short(fullCycles) }) && e.Program.GoVersion != "")
		count(&strained, slices.ContainsFunc(c.Good, func(r record.Run) bool { return r.Result.Window != nil && r.Result.Window.Strained }))
	}
	of := func(n int) string { return fmt.Sprintf("In %d of %d cells", n, len(a.Cells)) }
	warn(short > 0, "%s a run is too short to tell its settings from the cost of starting a process. Give the program more work.", of(short))
	warn(unthrottled > 0, "%s a run is too short to be throttled as a longer one would be under the quota. Give the program a second of work or more.", of(unthrottled))
	longer := "--max-duration"
	if s := e.Plan.Target.Service; s != nil && s.Load != "" {
		longer = "load"
	}
	warn(growing > 0, "%s a window held fewer than %d collections, so the heap may not have reached its full size: RSS and CPU are then too low. A longer %s would tell.", of(growing), fullCycles, longer)
	warn(strained > 0, "%s the load generator was the bottleneck, so latency and throughput say as much of it as of the server.", of(strained))
	warn(void > 0, "Samples that were invalid or overloaded are left out, %d in all. If they were the slow ones, their cells look better than they are.", void)
	warn(stats.Median(spreads) > noisy, "A cell's runs differ by about %.0f%%, so only large differences can be shown. A quieter machine or longer runs would help.", 100*stats.Median(spreads))

	for i, c := range p.Sweep.Cells {
		if failed := past[i].failure; failed != nil && c.Reference == i {
			advice := study.ExitAdvice(failed.Result)
			warn(advice != "", "The reference failed: %s.", advice)
		}
		if reference := p.Sweep.Cells[a.Cells[i].Reference]; a.Cells[i].Reference != i && sameProgram(p, c, reference) {
			warn(true, "%s and %s run the very same program. If they should differ, the change did not reach the build.",
				Varying(p.Knobs, c.Settings).Line(), Varying(p.Knobs, reference.Settings).Line())
		}
	}

	_, limited := p.Knobs.Find(space.GOMEMLIMIT)
	versions := []string{e.Program.GoVersion}
	for _, t := range p.Sweep.Toolchains {
		versions = append(versions, t.Version)
	}
	for _, v := range versions {
		warn(limited && v != "" && !gobin.HonoursMemoryLimit(v), "A program built with %s ignores GOMEMLIMIT.", v)
	}
	if e.State() == record.Finished {
		incomplete := false
		for i, h := range past {
			incomplete = incomplete || h.failure == nil && h.round < Rounds(p, p.Sweep.Cells[i])
		}
		warn(incomplete, "The budget of %s ended the sweep after %d of its %d rounds.", p.Budget, a.Rounds, p.Runs)
		warn(a.Rounds < leastRounds && a.Comparisons > 0, "No difference can be shown from fewer than %d rounds.", leastRounds)
	}
	warn(p.Sweep.Extensions > 0, "The sweep was given more rounds after it had shown a result. Each such look has half the error rate of the one before, and all together at most %.0f%%.", 200*errorRate)
	return warnings
}
