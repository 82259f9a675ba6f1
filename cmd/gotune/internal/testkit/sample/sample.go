// Package sample makes up experiments for the tests and benchmarks of what stores and shows them. They come from a
// formula and seeded noise, and not from the search, so that a better search changes no golden file.
package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// ID is every sample's, until the caller gives it another.
const ID = "3fa9c21e"

var percents = []string{"50", "100", "200", "400", "800", "1600", "3200"}

// Improved returns an experiment in which GOGC=400 wins. It has 3 baseline runs, 14 to search, of which the two
// with GOGC=3200 run out of memory, and 8 pairs.
func Improved() *record.Experiment { return Sized(14, 8) }

// Sized returns an experiment like [Improved] with so many runs to search and so many pairs.
func Sized(searches, pairs int) *record.Experiment {
	e := &record.Experiment{
		ID: ID, Created: time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC),
		Plan: record.Plan{
			Project: "search", Target: trial.Target{Command: []string{"./indexer", "data/"}, Dir: "/src/indexer"},
			Objective: trial.Objective{Metric: trial.Time}, Limits: trial.Limits{CPUs: 1.5, Memory: 512 * space.MiB, Enforce: "auto"},
			Runs: 3 + searches, Confirm: pairs, Seed: 7, Search: "bayes",
		},
		Program:    trial.Program{Path: "/src/indexer/indexer", Hash: strings.Repeat("9b1d", 16), GoVersion: "go1.26.8", ContainerAware: true},
		Host:       record.Host{Name: "ci-7", OS: "linux", Arch: "amd64", CPUs: 8},
		Invocation: "cd /src/indexer && gotune tune --cpus 1.5 --memory 512Mi --seed 7 -- ./indexer data/",
	}
	random := rand.New(rand.NewPCG(1, 2))
	add := func(r record.Run) {
		r.Index, r.Started = len(e.Runs), e.Created.Add(time.Duration(len(e.Runs))*3*time.Second)
		r.Result = result(r.Settings, 1+0.06*(random.Float64()-0.5), r.Stage != record.Confirm)
		r.Took = r.Result.Wall + 10*time.Millisecond
		e.Runs = append(e.Runs, r)
	}
	for range 3 {
		add(record.Run{Stage: record.Baseline, Settings: space.Settings{}})
	}
	for i := range searches {
		settings := space.Settings{space.GOGC: percents[i%len(percents)]}
		if i/len(percents)%2 == 1 {
			settings[space.GOMAXPROCS] = "1"
		}
		add(record.Run{Stage: record.Search, Settings: settings})
	}
	candidate := space.Settings{space.GOGC: "400"}
	for i := range 2 * pairs {
		r := record.Run{Stage: record.Confirm, Settings: space.Settings{}, Pair: i/2 + 1, Planned: pairs}
		if r.Candidate = i%2 == i/2%2; r.Candidate {
			r.Settings = candidate
		}
		add(r)
	}
	e.Standing = record.Standing{Most: len(e.Runs), Leader: &record.Forecast{Settings: candidate, Ratio: 0.7, RSS: 110 * space.MiB, Runs: 1}}
	e.Outcome = &record.Outcome{
		Verdict: record.Improved, Candidate: candidate, Expected: e.Standing.Leader, Level: 0.05,
		Space: space.Space{
			{Name: space.GOGC, Kind: space.Integer, Values: slices.Clone(percents)},
			{Name: space.GOMAXPROCS, Kind: space.Integer, Values: []string{"1", "2"}},
		},
		Constraints: []trial.Constraint{{Metric: trial.RSS, Bound: 160 * space.MiB, Unit: space.Bytes}},
		MoreMemory:  &record.Forecast{Settings: space.Settings{space.GOGC: "1600"}, Ratio: 0.62, RSS: 350 * space.MiB, Runs: 1},
		Warnings:    []string{"The candidate raises GOGC with no GOMEMLIMIT in effect."},
	}
	judge(e)
	return e
}

// judge sets the outcome's ratio from the pairs.
func judge(e *record.Experiment) {
	if before, after := record.Pairs(e.Confirmation()); len(before) > 1 {
		metric := e.Plan.Objective.Metric
		ratio := stats.Pair(record.Values(before, metric), record.Values(after, metric)).Ratio(e.Outcome.Level)
		e.Outcome.Ratio = &ratio
	}
}

// result is that of a program with 20 MiB live, which takes 1.2 s without its collections and a fifth longer on one thread.
func result(s space.Settings, noise float64, traced bool) trial.Result {
	percent, procs := 100.0, 2
	if n, err := strconv.ParseFloat(s[space.GOGC], 64); err == nil {
		percent = n
	}
	cycles := math.Round(8000 / percent)
	seconds, rss := (1.2+0.01*cycles)*noise, math.Round((10+20*(1+percent/100))*space.MiB)
	if s[space.GOMAXPROCS] == "1" {
		seconds, procs = 1.2*seconds, 1
	}
	if rss > 512*space.MiB {
		return trial.Result{
			Status: trial.OutOfMemory, Reason: "out of memory at 512 MiB", Output: "reading data/\nmerging 14 segments\n",
			Metrics: map[string]float64{trial.RSS: 512 * space.MiB}, Wall: time.Second, PeakRSS: 512 * space.MiB, OOMKills: 1,
		}
	}
	seconds = math.Round(1e4*seconds) / 1e4 // so that no processor's rounding shows
	wall := time.Duration(math.Round(1e4*seconds)) * 100 * time.Microsecond
	r := trial.Result{
		Status: trial.OK, Wall: wall, CPU: wall * 5 / 4, PeakRSS: int64(rss), Periods: 20, Throttled: min(int64(cycles)/8, 20),
		Metrics: map[string]float64{trial.Time: seconds, trial.CPU: math.Round(1e4*1.25*seconds) / 1e4, trial.RSS: rss},
	}
	if traced {
		r.GC = &gctrace.Summary{
			Cycles: int(cycles), Clock: 0.016 * cycles, CPU: 0.012 * cycles, Elapsed: seconds, Allocated: 1600 * space.MiB,
			Live: 20 * space.MiB, Heap: int64(rss), Procs: procs, Processes: 1,
		}
		for i := range min(int64(cycles), 32) {
			r.GC.Path = append(r.GC.Path, gctrace.Step{Allocated: (i + 1) * 50 * space.MiB, Live: 20 * space.MiB})
		}
	}
	return r
}

// Until returns e as it was stored after so many runs.
func Until(e *record.Experiment, runs int) *record.Experiment {
	then := *e
	then.Runs, then.Outcome = slices.Clone(e.Runs[:runs]), nil
	return &then
}
