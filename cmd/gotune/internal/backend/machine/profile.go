package machine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/cpuprofile"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/compare"
)

const (
	// mostProfiled is how many of the slower cases get a profile.
	mostProfiled = 3
	// Each side is profiled for a tenth of the time that the runs took, within these bounds. Go takes 100 samples a second.
	shortestProfile, longestProfile = 500 * time.Millisecond, 5 * time.Second
)

var _ backend.Explainer = (*machine)(nil)

// Explain profiles both sides of a comparison's slowest cases. A case that gives no profile is passed over.
func (m *machine) Explain(ctx context.Context) (found []record.ProfileGrowth) {
	e := m.Experiment
	if e.Plan.Study() != record.CompareStudy || !e.Plan.CanProfile() {
		return nil
	}
	cases := compare.Analyze(e).Cases
	var slower []int
	for i, c := range cases {
		if c.Verdict == record.Slower && c.Ratio != nil && len(c.Failed) == 0 {
			slower = append(slower, i)
		}
	}
	distance := func(i int) float64 { return math.Abs(cases[i].Ratio.Estimate - 1) }
	slices.SortStableFunc(slower, func(a, b int) int { return cmp.Compare(distance(b), distance(a)) })
	slower = slower[:min(len(slower), mostProfiled)]

	var ran time.Duration
	for _, r := range e.Runs {
		ran += r.Result.Wall
	}
	for _, i := range slower {
		m.Step("Profiling " + cases[i].Name)
		length := min(max(ran/10, shortestProfile), longestProfile)
		before, err := m.profile(ctx, record.Run{Case: i}, cases[i], length)
		if err != nil {
			continue
		}
		if after, err := m.profile(ctx, record.Run{Case: i, Candidate: true}, cases[i], length); err == nil {
			found = append(found, record.ProfileGrowth{Case: cases[i].Name, Functions: cpuprofile.Grown(before, after, cpuRatio(cases[i]))})
		}
	}
	return found
}

// change returns one metric of a case. One that it lacks is 1 on both sides.
func change(c record.CaseResult, name string) (before, after float64, found bool) {
	i := slices.IndexFunc(c.Metrics, func(m record.MetricChange) bool { return m.Name == name && m.Old > 0 && m.New > 0 })
	if i < 0 {
		return 1, 1, false
	}
	return c.Metrics[i].Old, c.Metrics[i].New, true
}

// cpuRatio returns the new side's CPU time for the same work over the old side's. A benchmark's process also starts up,
// so its ratio is that of sec/op, less whatever part of that is waiting.
func cpuRatio(c record.CaseResult) float64 {
	ratio := func(name string) float64 {
		before, after, _ := change(c, name)
		return after / before
	}
	if _, _, isBenchmark := change(c, trial.SecPerOp); isBenchmark {
		return ratio(trial.SecPerOp) * ratio(trial.CPU) / ratio(trial.Time)
	}
	if _, _, countsRequests := change(c, trial.CPUPerRequest); countsRequests {
		return ratio(trial.CPUPerRequest)
	}
	return ratio(trial.CPU)
}

// profile runs one side of a case with its profiler on, for about so long in all.
func (m *machine) profile(ctx context.Context, run record.Run, found record.CaseResult, length time.Duration) (cpuprofile.Samples, error) {
	p := m.Experiment.Plan
	file, err := filepath.Abs(filepath.Join(m.Dir, "cpu.pprof"))
	if err := errors.Join(err, os.MkdirAll(m.Dir, 0o700)); err != nil {
		return nil, err
	}
	var slowest time.Duration
	for _, r := range m.Experiment.Runs {
		slowest = max(slowest, r.Result.Wall)
	}
	spec := trial.Spec{Limits: p.Limits, Timeout: time.Minute + 10*(slowest+length), Ceiling: m.Experiment.Host.FreeMemory}
	spec.Target, spec.Settings = p.ProfiledTrial(run)
	t := &spec.Target
	t.Check = "" // a program may say that it writes a profile
	switch {
	case t.Benchmark != nil:
		t.Command = append(t.Command, "-test.cpuprofile="+file)
		// The iterations take one round on the slower side, with any time that its timer is stopped.
		rounds := float64(length) / float64(compare.BenchRound(p, len(p.Comparison.Cases)))
		before, after, _ := change(found, trial.SecPerOp)
		own := before
		if run.Candidate {
			own = after
		}
		c := &t.Benchmark.Cases[0]
		timed := min(float64(c.Iterations)*rounds*max(before, after), length.Seconds())
		c.Iterations = int(min(max(timed/own, 1), 1e9))
	case slices.ContainsFunc(t.Command, record.HoldsProfile):
		for i, arg := range t.Command {
			t.Command[i] = strings.ReplaceAll(arg, record.ProfilePlaceholder, file)
		}
	default:
		spec.Profile = file
	}

	samples := cpuprofile.Samples{}
	var spent time.Duration
	for spent == 0 || t.KindName() == trial.CommandKind && spent < length {
		result, err := m.feeder.Run(ctx, spec)
		if err != nil {
			return nil, err
		}
		data, err := os.ReadFile(file)
		if err := errors.Join(err, os.RemoveAll(file), samples.Add(data)); err != nil {
			return nil, err
		}
		if result.Status != trial.OK {
			return nil, errors.New(result.Reason)
		}
		spent += max(result.Wall, time.Millisecond)
	}
	return samples, nil
}
