package source

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// A trace that begins with its process leaves startShare of its time, up to startSeconds, out of
	// the means. The heap is still filling then.
	startShare, startSeconds = 0.25, 120

	// enoughCycles make a process's latest run the one to go by, rather than its longest.
	enoughCycles = 50

	// maxWriters bounds the memory that a log can take.
	maxWriters = 1000
)

func hasTrace(text string) bool { return strings.Contains(text, " ms clock, ") }

// writerPrefix finds who wrote a line, in the prefixes of "kubectl logs --prefix", of Compose, and of
// journald and syslog. Timestamps are not needed, since the trace has its own clock.
var writerPrefix = regexp.MustCompile(`^\[pod/([^\]]+)\] |^(\S+) +\| |(?:^| )(\S+ [^\s\[]+)\[\d+\]: `)

// A writer is one name in a log. It has a new run each time that its process restarts.
type writer struct {
	latest, longest *run
	restarts        int
	mostLive        float64 // in any run
	// jumps counts the lines that belong to no run: their cycle is neither later nor a first one.
	jumps int
}

// A run is the trace of one process.
type run struct {
	*tally
	first, last gctrace.Cycle
}

// parseTrace reads a log with the lines of GODEBUG=gctrace=1 among any others.
func parseTrace(text string) (Result, error) {
	writers := map[string]*writer{}
	for line := range strings.Lines(text) {
		if !hasTrace(line) {
			continue
		}
		c, _, ok := gctrace.ParseLine([]byte(strings.ReplaceAll(line, `\u003e`, ">"))) // as in Docker's JSON logs
		if !ok {
			continue
		}
		name := ""
		start, _, _ := strings.Cut(line, " ms clock, ")
		if m := writerPrefix.FindStringSubmatch(start); m != nil {
			name = m[1] + m[2] + strings.Replace(m[3], " ", "/", 1)
		}
		if writers[name] == nil {
			if len(writers) == maxWriters {
				return Result{}, hint.With(fmt.Errorf("more than %d processes wrote to it", maxWriters), "give the log of one")
			}
			writers[name] = &writer{}
		}
		writers[name].add(c)
	}
	if len(writers) == 0 {
		return Result{}, hint.With(errors.New("no line of the GC trace is whole"), "give the log with its lines unwrapped, as with: journalctl --no-pager")
	}
	var result Result
	for _, name := range slices.Sorted(maps.Keys(writers)) {
		w := writers[name]
		if w.jumps > 1 { // one may be a restart whose first lines are lost
			return Result{}, hint.With(errors.New("the traces of several processes are mixed in it"),
				"give the log of one, or have each line say whose it is, as 'kubectl logs --prefix' does")
		}
		if w.restarts > 0 {
			result.Warnings = append(result.Warnings, restartWarning(name, w.restarts))
		}
		if len(writers) == 1 {
			name = ""
		}
		result.Processes = append(result.Processes, Process{name, w.observed()})
	}
	return result, nil
}

// setRestarts adds to the figures of one run what the others have shown.
func setRestarts(o *advice.Observed, restarts int, mostLive float64) {
	o.Container.Restarts = advice.Known(float64(restarts))
	if restarts > 0 {
		o.Earlier = &advice.Peak{Live: mostLive}
	}
}

func restartWarning(name string, restarts int) string {
	who := "The process"
	if name != "" {
		who = name
	}
	return fmt.Sprintf("%s started afresh, or was replaced by another (restarts: %d). The rates are of one run. "+
		"If it was killed for memory, its peak is higher than was seen.", who, restarts)
}

func (w *writer) add(c gctrace.Cycle) {
	switch r := w.latest; {
	case r != nil && c == r.last: // the same line twice
		return
	case r != nil && c.Number > r.last.Number && c.At >= r.last.At:
		r.add(c)
	default:
		if r != nil {
			w.restarts++
			if c.Number > 1 {
				w.jumps++
			}
		}
		w.latest = &run{newTally(c.At, cycleReading(c)), c, c}
	}
	w.mostLive = max(w.mostLive, w.latest.tally.last.live())
	if w.longest == nil || w.latest.seconds() > w.longest.seconds() {
		w.longest = w.latest
	}
}

func (w *writer) observed() advice.Observed {
	r := w.latest
	if r.last.Number-r.first.Number < enoughCycles {
		r = w.longest
	}
	o := r.observed(false, min(startShare*r.end, startSeconds))
	setRestarts(&o, w.restarts, w.mostLive)
	return o
}

func (r *run) add(c gctrace.Cycle) {
	// Lines that were lost leave a gap in the numbers. The cycles in it were much like this one.
	n := float64(c.Number - r.last.Number)
	next := cycleReading(c)
	count := func(q advice.Quantity, each float64) { next.values[q] = r.tally.last.values[q] + n*each }
	count(advice.Cycles, 1)
	count(advice.GCCPU, c.CPU+c.Idle)
	count(advice.GCIdleCPU, c.Idle)
	count(advice.Pause, c.Pause)
	count(advice.Allocated, float64(max(c.End-r.last.Live, 0)))
	count(advice.ForcedCycles, 0)
	if c.Forced {
		count(advice.ForcedCycles, 1)
	}
	r.tally.add(c.At, next)
	r.last = c
}

// cycleReading returns the sizes at a cycle, with every counter at zero.
func cycleReading(c gctrace.Cycle) reading {
	// The trace truncates sizes to whole MiB.
	size := func(bytes int64) float64 { return float64(bytes) + space.MiB/2 }
	return reading{values: map[advice.Quantity]float64{
		advice.Live: size(c.Live), advice.Goal: size(c.Goal), advice.Heap: size((c.Live + c.End) / 2),
		advice.ScannedStacks: float64(c.Roots - c.Globals), advice.Globals: float64(c.Globals), series.GOMAXPROCS: float64(c.Procs),
		advice.Cycles: 0, advice.ForcedCycles: 0, advice.GCCPU: 0, advice.GCIdleCPU: 0, advice.Pause: 0, advice.Allocated: 0,
	}}
}
