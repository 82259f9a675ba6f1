package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	// defaultRound lets a search and its confirmation, some 40 to 80 runs, end within a minute.
	defaultRound = 500 * time.Millisecond
	// shortestCase is the least time for one of many matches. Below it, start-up and the timer's edges dominate.
	shortestCase = 50 * time.Millisecond
	// The testing package collects before it starts the clock, so a round pays for no collection until it has filled
	// the heap. A round that allocates less than wantedBytes, a few heaps as large as the default memory guard
	// allows, is made up to mostStretch times as long. Below leastBytes no stretch would bring a collection.
	wantedBytes = 1 << 30
	leastBytes  = 2 << 20
	mostStretch = 1.5
	// mostIterations is the testing package's own bound.
	mostIterations = 1e9
)

func (p *Prepared) benchmark(ctx context.Context, o Options) error {
	b := *p.Target.Benchmark // the caller's stays as it is
	b.Cases = slices.Clone(b.Cases)
	p.Target.Benchmark = &b
	if b.Dir == "" {
		b.Dir = p.Target.Dir
	}
	if err := checkBenchmark(p.Target); err != nil {
		return hint.Usage(err)
	}
	if p.Target.Stdin != "" && !trial.IsPiped(p.Target.Stdin) {
		p.Target.Stdin = trial.InDir(b.Dir, p.Target.Stdin)
	}
	// A resumed experiment goes on with the binary that it has measured so far.
	if len(b.Cases) == 0 || len(p.Target.Command) == 0 || !exists(p.Target.Command[0]) {
		o.tell("building the benchmarks")
		binary, dir, err := build(ctx, b, o.Dir)
		if err != nil {
			return err
		}
		p.Target.Command, p.Target.Dir = []string{binary}, dir
	}
	p.Program = inspect(p.Target.Command[0], o.Settings)
	if len(b.Cases) > 0 {
		return nil
	}
	return p.calibrate(ctx, o)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func checkBenchmark(t trial.Target) error {
	if t.SameOutput {
		return hint.With(errors.New("a benchmark's output holds its timings, so it is never the same twice"),
			"have the benchmark check its own result and call b.Fatal: a failed run cannot win")
	}
	if t.Benchmark.Pattern == "" {
		return hint.With(errors.New("the benchmark pattern is empty"), "use . for all benchmarks")
	}
	if _, err := regexp.Compile(t.Benchmark.Pattern); err != nil {
		return hint.With(fmt.Errorf("bad benchmark pattern: %w", err), "write it as for go test -bench, as in 'BenchmarkParse$'")
	}
	return nil
}

// calibrate finds the matches and fixes the iterations of each, so that every run does the same work.
func (p *Prepared) calibrate(ctx context.Context, o Options) error {
	o.tell("finding the benchmarks")
	first, err := p.try(ctx, o)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(first.Cases))
	if len(names) == 0 {
		return p.noMatch(ctx, o)
	}
	round := o.BenchTime
	if round <= 0 {
		round = defaultRound
	}
	share := max(round/time.Duration(len(names)), min(shortestCase, round)).Seconds()
	var cases []trial.Case
	var total float64
	for _, name := range names {
		o.tell("calibrating " + name)
		pace, err := p.pace(ctx, o, name, share)
		if err != nil {
			return err
		}
		n := share / pace.seconds
		if bytes := n * pace.bytes; o.BenchTime <= 0 && bytes >= leastBytes {
			n *= min(max(wantedBytes/bytes, 1), mostStretch)
		}
		n = min(max(math.Round(n), 1), mostIterations)
		cases, total = append(cases, trial.Case{Name: name, Iterations: int(n)}), total+n*pace.seconds
	}
	p.Target.Benchmark.Cases = cases
	if len(names) > 1 && total > 2*mostStretch*round.Seconds() {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%d benchmarks match, so each run takes about %s; a narrower pattern is quicker.",
			len(names), space.Seconds.Format(total)))
	}
	return nil
}

// A pace is the cost of one iteration.
type pace struct{ seconds, bytes float64 }

// pace runs a case with more and more iterations, until they take a good part of goal seconds.
func (p *Prepared) pace(ctx context.Context, o Options, name string, goal float64) (pace, error) {
	var once float64 // the real time of a process that does one iteration, which is mostly set-up
	for n := 1.0; ; {
		r, err := p.try(ctx, o, trial.Case{Name: name, Iterations: int(n)})
		if err != nil {
			return pace{}, err
		}
		if n == 1 {
			once = r.Wall.Seconds()
		}
		// A benchmark may stop its timer for most of each iteration, or report no time at all. Set-up is no part of
		// that, and may happen twice. Untimed work counts for a quarter: it costs the user time but measures nothing.
		untimed := r.Wall.Seconds() - 2.5*once
		spent, timed := r.Cases[name][trial.SecPerOp]
		if spent = max(spent*n, untimed/4); !timed {
			spent = untimed
		}
		spent = max(spent, 1e-9)
		// A first iteration may do what no later one does, so it stands alone only if a second would be dear.
		if spent >= goal/4 && (n > 1 || spent >= max(goal, 1)) || n >= mostIterations {
			return pace{spent / n, r.Cases[name]["B/op"]}, nil
		}
		// The first iterations are the least typical, so no step relies on them for long.
		n = min(max(math.Ceil(n*min(goal/2/spent, 30)), n+1), mostIterations)
	}
}

// try runs the cases once with the baseline's settings, or each match for one iteration if there are none.
func (p *Prepared) try(ctx context.Context, o Options, cases ...trial.Case) (trial.Result, error) {
	t, b := p.Target, *p.Target.Benchmark
	b.Cases = cases
	t.Benchmark, t.Check, t.Metrics = &b, "", nil
	spec := trial.Spec{Target: t, Settings: o.Settings, Limits: o.Limits, Timeout: o.Timeout}
	r, err := o.Runner.Run(ctx, spec)
	// A baseline that does not fit its limit is for the search to rescue, which needs the iterations all the same.
	if err == nil && r.Status == trial.OutOfMemory && o.Limits.Memory > 0 {
		spec.Settings = o.Settings.With(space.Settings{space.GOGC: "25", space.GOMEMLIMIT: space.FormatSize(o.Limits.Memory / 4 * 3)})
		r, err = o.Runner.Run(ctx, spec)
	}
	if err != nil || r.Status == trial.OK {
		return r, err
	}
	err = fmt.Errorf("the benchmark failed: %s", r.Reason)
	if r.Output != "" {
		err = fmt.Errorf("%w\n%s", err, indent(r.Output))
	}
	switch r.Status {
	case trial.TimedOut:
		return r, hint.With(err, "allow it more time with --timeout")
	case trial.OutOfMemory:
		return r, hint.With(err, "allow it more memory, or choose a smaller benchmark")
	}
	return r, hint.With(err, "make this work first: %s", t.Repeat(o.Settings))
}

// noMatch says what there is to choose from.
func (p *Prepared) noMatch(ctx context.Context, o Options) error {
	b := p.Target.Benchmark
	all, err := listBenchmarks(ctx, p.Target, o.Timeout)
	if err != nil {
		return err
	}
	err = fmt.Errorf("no benchmark matches %s", shell.Quote(b.Pattern))
	if len(all) == 0 {
		return hint.Usage(hint.With(err, "the package in %s has no benchmarks; name another after the pattern", p.Target.Dir))
	}
	top, _, hasLevels := strings.Cut(b.Pattern, "/")
	if re, reErr := regexp.Compile(top); reErr == nil && slices.ContainsFunc(all, re.MatchString) {
		if !hasLevels {
			return hint.Usage(hint.With(fmt.Errorf("every benchmark that matches %s was skipped", shell.Quote(top)),
				"see why with: %s -v", p.Target.Repeat(nil)))
		}
		parents := *p
		parents.Target.Benchmark = &trial.Benchmark{Pattern: top, Package: b.Package, Dir: b.Dir}
		if r, err := parents.try(ctx, o); err == nil && len(r.Cases) > 0 {
			all = slices.Sorted(maps.Keys(r.Cases))
		}
	}
	if near := hint.Nearest("Benchmark"+strings.TrimPrefix(strings.Trim(b.Pattern, "^$"), "Benchmark"), all); near != "" {
		err = hint.With(err, "did you mean %s?", near)
	}
	return hint.Usage(hint.With(err, "there are: %s", someOf(all)))
}
