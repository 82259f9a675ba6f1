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
	// mostProfiledRuns bounds the runs of a brief command, whose profiler takes far longer to stop than it does to work.
	mostProfiledRuns = 20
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
		before, err := m.profile(ctx, record.Run{Case: i}, length)
		if err != nil {
			continue
		}
		if after, err := m.profile(ctx, record.Run{Case: i, Candidate: true}, length); err == nil {
			found = append(found, record.ProfileGrowth{Case: cases[i].Name, Functions: cpuprofile.Grown(before, after, cpuRatio(cases[i]))})
		}
	}
	return found
}

// cpuRatio returns the new side's CPU time for the same work over the old side's.
func cpuRatio(c record.CaseResult) float64 {
	for _, name := range []string{trial.CPUPerRequest, trial.CPU} {
		for _, metric := range c.Metrics {
			if metric.Name == name && metric.Ratio != nil {
				return metric.Ratio.Estimate
			}
		}
	}
	return 1
}

// profile runs one side of a case with its profiler on, for about so long in all.
func (m *machine) profile(ctx context.Context, run record.Run, length time.Duration) (cpuprofile.Samples, error) {
	p := m.Experiment.Plan
	file, err := filepath.Abs(filepath.Join(m.Dir, "cpu.pprof"))
	if err != nil {
		return nil, err
	}
	// What the measured runs took says how many iterations fill the time, and when to give up.
	var usual trial.Result
	if before, after := m.Experiment.PairsOf(run.Case); len(before) > 0 && run.Candidate {
		usual = after[0].Result
	} else if len(before) > 0 {
		usual = before[0].Result
	}
	spec := trial.Spec{Limits: p.Limits, Timeout: time.Minute + 10*(usual.Wall+length), Ceiling: m.Experiment.Host.FreeMemory}
	spec.Target, spec.Settings = p.ProfiledTrial(run)
	t := &spec.Target
	t.Check = "" // a program may say that it writes a profile
	switch each := usual.Metrics[trial.SecPerOp]; {
	case t.Benchmark != nil:
		t.Command = append(t.Command, "-test.cpuprofile="+file)
		// One that mostly has its timer stopped is bounded by what its calibrated run takes.
		c := &t.Benchmark.Cases[0]
		most := float64(c.Iterations) * float64(length) / float64(compare.BenchRound(p, len(p.Comparison.Cases)))
		c.Iterations = int(max(min(length.Seconds()/max(each, 1e-9), 2*most), 1))
	case slices.ContainsFunc(t.Command, record.HoldsProfile):
		for i, arg := range t.Command {
			t.Command[i] = strings.ReplaceAll(arg, record.ProfilePlaceholder, file)
		}
	default:
		spec.Profile = file
	}

	samples := cpuprofile.Samples{}
	var spent time.Duration
	for n := 0; n == 0 || t.KindName() == trial.CommandKind && spent < length && n < mostProfiledRuns; n++ {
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
		spent += result.CPU
	}
	return samples, nil
}
