package advise

import (
	"fmt"
	"math"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// A watch needs leastSeconds and leastCycles. One reading needs more of both, since its rates
	// take in the program's start.
	leastSeconds, leastCycles                 = 5, 5
	leastSnapshotSeconds, leastSnapshotCycles = 60, 30

	// day is the least time that shows a service's daily peak, less a little for missed scrapes.
	day = 23 * 3600

	// A process is idle below idleCores, or where its CPU time is unknown, below idleAllocation bytes
	// a second. Health checks and scrapes alone come to about half of that.
	idleCores, idleAllocation = 0.02, 256 * space.KiB
	// busyCores is the least peak that shows real load, in a long history that is idle on average.
	busyCores = 0.1
)

const (
	collectUnderLoad  = "Watch it at its busiest, or give a week of it with --prometheus."
	collectSteadyLoad = "Look again once the load has levelled off or fallen."
)

// blockingGaps returns why no settings can be given, or an empty list.
func (p *program) blockingGaps() []advice.Gap {
	gaps := append([]advice.Gap{}, p.Gaps...)
	if gap := p.shortcoming(); gap != nil {
		gaps = append(gaps, *gap)
	}
	return gaps
}

// shortcoming returns the first reason why the metrics are not enough, or nil.
func (p *program) shortcoming() *advice.Gap {
	gap := func(collect, format string, args ...any) *advice.Gap {
		return &advice.Gap{Text: fmt.Sprintf(format, args...), Collect: collect}
	}
	seconds, cycles := float64(leastSeconds), float64(leastCycles)
	watch := "Watch its endpoint for longer with --for, or give a longer log."
	if p.Snapshot {
		seconds, cycles, watch = leastSnapshotSeconds, leastSnapshotCycles, "Watch its endpoint under load: gotune advise URL --for 5m"
	}
	seen := math.Round(p.cycles * p.Seconds)
	switch goal := p.Metrics[advice.Goal]; {
	case p.neverCollects() || goal.Peak >= endless:
		return gap("Set GOGC to a number, or set GOMEMLIMIT, and look again.", "The collector is off, so the live heap is unknown.")
	case p.impossible() != "":
		return gap("Check the exporter.", "The figure for %s is beyond any machine.", p.impossible())
	case goal.Mean == 0:
		return gap("Export go_memstats_next_gc_bytes, as client_golang does by default.", "The heap goal is unknown.")
	case p.Snapshot && p.Seconds == 0:
		return gap(watch, "The scrape does not tell for how long the process has run, so it gives no rates.")
	case p.Seconds < 0.95*seconds: // a watch ends at a scrape, which may come a little early
		return gap(watch, "Only %s of it was seen, and it takes at least %s.", span(p.Seconds), span(seconds))
	case !p.has(advice.Allocated):
		return gap("Export go_memstats_alloc_bytes_total, as client_golang does by default.", "What the program allocates is unknown.")
	case p.mayThrash:
		return gap(watch, "It may be thrashing under GOMEMLIMIT: its heap of %s is close to its goal of %s, and one scrape does not tell how much is live.",
			size(p.mean(advice.Heap)), size(goal.Mean))
	case p.idle() && p.has(advice.CPU):
		return gap(collectUnderLoad, "It was idle, at %.2g cores, which says nothing of what it needs under load.", p.mean(advice.CPU))
	case p.idle():
		return gap(collectUnderLoad, "It was idle, allocating %s a second, which says nothing of what it needs under load.", size(p.mean(advice.Allocated)))
	case p.marked == 0 && seen > 0, p.marked == 0 && !p.has(advice.Cycles):
		return gap("Export go_gc_heap_live_bytes or go_gc_duration_seconds_count, or give a log with GODEBUG=gctrace=1.",
			"The live heap cannot be told from the heap goal, which GOGC alone does not explain.")
	case seen < cycles && !p.hardlyCollects():
		return gap(watch, "There were %.0f collections in %s, and it takes at least %.0f.", seen, span(p.Seconds), cycles)
	case p.Snapshot && !p.paced:
		return gap(watch, "Most of its collections so far were not started by a full heap, so its past does not show its load.")
	case p.mayLeak != nil && !p.thrashes() && !p.atRisk() && p.fewerProcs() == 0: // those are mended either way
		return gap(collectSteadyLoad, "%s", p.mayLeak.doubt())
	}
	return nil
}

// doubt says why growth that went with the load is not called a leak.
func (l *leak) doubt() string {
	what := "live heap"
	if l.outside {
		what = "RSS"
	}
	return fmt.Sprintf("The %s grew from %s to %s in %s while the load rose too, so a leak cannot be told from what the load needs.",
		what, size(l.from), size(l.to), span(l.seconds))
}

func (p *program) neverCollects() bool {
	return math.IsInf(p.now.Percent, 1) && (p.GOMEMLIMIT == advice.None() || p.tooOldForLimit())
}

func (p *program) idle() bool {
	cpu, known := p.Metrics[advice.CPU]
	if !known {
		return p.mean(advice.Allocated) < idleAllocation
	}
	return cpu.Mean < idleCores && (cpu.Peak < busyCores || p.Seconds < day)
}

// hardlyCollects reports whether a busy program has nothing to gain or to mend, even if its next
// cycle had fallen within the watch.
func (p *program) hardlyCollects() bool {
	if p.Snapshot || p.marked == 0 || !p.has(advice.CPU) || p.thrashes() || p.atRisk() {
		return false
	}
	cores := (p.cycles + 1/p.Seconds) * p.cycleCost()
	return modelFactor*cores < leastSaving*p.mean(advice.CPU)
}

// otherGaps returns what would make an answer more exact, or safer.
func (p *program) otherGaps(c *choice) []advice.Gap {
	gaps := []advice.Gap{}
	add := func(applies bool, collect, format string, args ...any) {
		if applies {
			gaps = append(gaps, advice.Gap{Text: fmt.Sprintf(format, args...), Collect: collect})
		}
	}
	if p.mayLeak != nil {
		add(true, collectSteadyLoad, "%s", p.mayLeak.doubt())
	}
	grows := c.Settings != p.now && p.rssChange(c) > 0
	add(p.Snapshot, collectUnderLoad, "One scrape shows the heap at one moment, not at its peak.")
	add(!p.Snapshot && p.Seconds < day, collectUnderLoad, "The peak is that of %s, which may not be the day's.", span(p.Seconds))
	add(p.Container.MemoryLimit.IsZero(), "Give it with --memory.",
		"The container's memory limit is unknown, so the risk of an OOM kill was not checked.")
	add(p.resident == 0 && grows, "Give --rss as 'kubectl top' shows it, or export process_resident_memory_bytes.",
		"The RSS is unknown: check that the container has %s to spare.", size(p.rssChange(c)))
	add(p.share == nil, "Give --cpu-used as 'kubectl top' shows it, or --cpu-profile, or export process_cpu_seconds_total.",
		"The process's CPU time is unknown, so the saving cannot be given as a share of it.")
	add(p.GOGC.IsZero() && !p.squeezed && c.Percent != p.now.Percent, "Give --gogc and --gomemlimit, or use client_golang 1.20 or later.",
		"GOGC is unknown. The heap behaves as with GOGC=%.0f; a GOMEMLIMIT, or a GOGC set in code, would undo the saving.", p.now.Percent)
	add(!p.honoursLimit() && !p.tooOldForLimit() && c.memory > 0, "Give it with --go-version.",
		"The release of Go is unknown, so the settings do not count on GOMEMLIMIT, which needs Go 1.19.")
	add(p.Profile != nil && !p.usesProfile(), "Take one under load, or for longer.",
		"The CPU profile was not used: it takes at least %d samples.", leastSamples)
	add(p.Profile == nil && !p.has(advice.GCCPU) && p.share != nil && p.share.High >= leastSaving,
		"Add --cpu-profile with a file or the URL of /debug/pprof/profile, or export go_cpu_classes_* with "+
			"collectors.WithGoCollectorRuntimeMetrics(collectors.MetricsAll).",
		"The collector's CPU time is estimated, not measured.")
	add(p.has(advice.GCCPU) && p.basis == advice.FromModel, "Add --cpu-profile, which counts only time on a processor.",
		"The collector's CPU time is estimated: the runtime's figure is far too high, as it is when a process waits for a processor.")
	return gaps
}

func size(bytes float64) string { return space.Bytes.Format(bytes) }

// span writes a length of time for people.
func span(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	case d >= 2*time.Minute:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("%.0f s", seconds)
}
