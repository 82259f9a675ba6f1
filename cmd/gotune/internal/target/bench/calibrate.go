package bench

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

const (
	// defaultRound lets a search and its confirmation, some 40 to 80 runs, end within a minute.
	defaultRound = 500 * time.Millisecond
	// shortestCase is the least time for one of many matches. Below it, start-up and the timer's
	// edges dominate.
	shortestCase = 50 * time.Millisecond
	// The testing package collects before it starts the clock, so a round pays for no collection
	// until it has filled the heap. A round that allocates less than wantedBytes, a few heaps as
	// large as the default memory guard allows, is made up to mostStretch times as long. Below
	// leastBytes no stretch would bring a collection.
	wantedBytes = 1 << 30
	leastBytes  = 2 << 20
	mostStretch = 1.5
	// A one-off cost within the timer, such as lazy set-up in a b.Loop, hides a change in the iterations. They are made
	// to last oneOffFactor times as long as it, but for that no longer than longestRun, or twice the one-off cost.
	oneOffFactor = 9
	longestRun   = 3 * time.Second
	// mostIterations is the testing package's own bound.
	mostIterations = 1e9
)

// A calibration runs a test binary under the baseline's settings, to learn its benchmarks' costs.
type calibration struct {
	*target.Prepared
	target.Options
	// idle is that of each run's [trial.Spec].
	idle time.Duration
}

// run finds the matches and fixes the iterations of each, so that every run does the same work.
func (c calibration) run(ctx context.Context) error {
	c.Tell("finding the benchmarks")
	first, err := c.try(ctx)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(first.Cases))
	if len(names) == 0 {
		return c.noMatch(ctx)
	}
	round := c.BenchTime
	if round <= 0 {
		round = defaultRound
	}
	share := max(round/time.Duration(len(names)), min(shortestCase, round)).Seconds()
	var cases []trial.Case
	var total float64
	for _, name := range names {
		c.Tell("calibrating " + name)
		each, err := c.estimate(ctx, name, share)
		if err != nil {
			return err
		}
		length := share
		if bytes := share / each.seconds * each.bytes; c.BenchTime <= 0 && bytes >= leastBytes {
			length *= min(max(wantedBytes/bytes, 1), mostStretch)
		}
		n := c.iterations(length, each)
		cases = append(cases, trial.Case{Name: name, Iterations: int(n)})
		total += each.oneOff + n*each.seconds
	}
	c.Target.Benchmark.Cases = cases
	if len(names) > 1 && total > 2*mostStretch*round.Seconds() {
		c.Warn("%d benchmarks match, so each run takes about %s; a narrower pattern is quicker.",
			len(names), space.Seconds.Format(total))
	}
	return nil
}

// A cost is what one iteration takes. oneOff is the further seconds that a run counts, however many it has.
type cost struct{ seconds, bytes, oneOff float64 }

// iterations returns how many take length seconds at the highest of the costs. Unless the user chose that length, it
// is stretched to outweigh their one-off parts.
func (c calibration) iterations(length float64, costs ...cost) float64 {
	var slowest, wanted, oneOff float64
	for _, each := range costs {
		slowest, oneOff = max(slowest, each.seconds), max(oneOff, each.oneOff)
		wanted = max(wanted, oneOffFactor*each.oneOff/each.seconds)
	}
	n := length / slowest
	if c.BenchTime <= 0 {
		n = max(n, min(wanted, max(longestRun.Seconds(), 2*oneOff)/slowest))
	}
	return min(max(math.Round(n), 1), mostIterations)
}

// estimate runs a case with more and more iterations, until those that were added to its shortest run take a good
// part of goal seconds, and of that run. An iteration costs the slope between the two.
func (c calibration) estimate(ctx context.Context, name string, goal float64) (cost, error) {
	const mostGrowth, safeGrowth = 30, 4
	var once float64 // the real time of a process that does one iteration, which is mostly set-up
	var found cost
	shortest, shortestN := math.Inf(1), 0.0
	for n := 1.0; ; {
		r, err := c.try(ctx, trial.Case{Name: name, Iterations: int(n)})
		if r.Status == trial.TimedOut && n == 2 && shortest >= goal {
			return found, nil // the time-out has room for one iteration, and one is enough
		} else if err != nil {
			return cost{}, err
		}
		if n == 1 {
			once = r.Wall.Seconds()
		}
		// A benchmark may stop its timer for most of each iteration, or report no time at all.
		// Set-up is no part of that, and may happen twice. Untimed work counts for a quarter: it
		// costs the user time but measures nothing.
		untimed := r.Wall.Seconds() - 2.5*once
		spent, timed := r.Cases[name][trial.SecPerOp]
		spent = max(spent*n, untimed/4)
		if !timed {
			spent = untimed
		}
		spent = max(spent, 1e-9)
		found = cost{seconds: spent / n, bytes: r.Cases[name]["B/op"]}
		if spent < shortest {
			shortest, shortestN = spent, n
		}
		added, enough := max(spent-shortest, 1e-9), max(goal/4, shortest*2/3)
		if added >= enough || n >= mostIterations {
			slope := added / max(n-shortestN, n/2)
			// Less than half an iteration may be noise.
			if oneOff := shortest - shortestN*slope; oneOff > slope/2 {
				found.seconds, found.oneOff = slope, oneOff
			}
			return found, nil
		}
		// The first iterations are the least typical, so no step relies on them for long.
		growth := goal / 2 / spent
		if n > 1 {
			growth = min(2*enough/added, max(longestRun.Seconds()/spent, safeGrowth))
		}
		n = min(max(math.Ceil(n*min(growth, mostGrowth)), n+1), mostIterations)
	}
}

// try runs the cases once with the baseline's settings, or each match for one iteration if there
// are none.
func (c calibration) try(ctx context.Context, cases ...trial.Case) (trial.Result, error) {
	t, b := c.Target, *c.Target.Benchmark
	b.Cases = cases
	t.Benchmark, t.Check, t.Metrics = &b, "", nil
	spec := trial.Spec{Target: t, Settings: c.Settings, Limits: c.Limits, Timeout: c.Timeout, Idle: c.idle}
	r, err := c.Runner.Run(ctx, spec)
	// A baseline that does not fit its limit is for the search to rescue, which needs the
	// iterations all the same.
	if err == nil && r.Status == trial.OutOfMemory && c.Limits.Memory > 0 {
		spec.Settings = c.Settings.With(space.Settings{space.GOGC: "25", space.GOMEMLIMIT: space.FormatSize(c.Limits.Memory / 4 * 3)})
		r, err = c.Runner.Run(ctx, spec)
	}
	if err != nil || r.Status == trial.OK {
		return r, err
	}
	err = target.WithOutput(fmt.Errorf("the benchmark failed: %s", r.Reason), r.Output)
	switch r.Status {
	case trial.TimedOut:
		return r, hint.With(err, "allow it more time with --timeout")
	case trial.OutOfMemory:
		return r, hint.With(err, "allow it more memory, or choose a smaller benchmark")
	}
	return r, hint.With(err, "make this work first: %s", t.Repeat(c.Settings))
}
