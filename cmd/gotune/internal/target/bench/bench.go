// Package bench is the kind of target that is a set of Go benchmarks. It builds the package's
// test binary once, and fixes each benchmark's iterations so that every run does the same work.
// A run is one process for each benchmark, and its metrics are their geometric means.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// Target implements [target.Target] for Go benchmarks.
type Target struct{}

// Objective is the least time for an iteration.
func (Target) Objective(trial.Target) trial.Objective {
	return trial.Objective{Metric: trial.SecPerOp}
}

// Serves is false.
func (Target) Serves() bool { return false }

// Check finds nothing, since it would need the go command.
func (Target) Check(*target.Prepared, space.Settings) error { return nil }

// Measure runs the benchmarks in turn, up to the first that fails.
func (Target) Measure(ctx context.Context, r *target.Run) error {
	env, argv := r.Command()
	argv[0] = cmp.Or(r.Binary, argv[0])
	cases := map[string]map[string]float64{}
	r.Result.Cases = cases
	for _, round := range metric.Rounds(*r.Spec.Target.Benchmark) {
		stdout := io.MultiWriter(r.Stdout, metric.NewBenchReader(round, cases))
		if err := r.Execute(ctx, env, slices.Concat(argv, round.Args), stdout); err != nil {
			return err
		}
		if round.Name != "" && cases[round.Name] == nil {
			r.Fail(trial.BadMetric,
				"%s reported no result: it was skipped, or its name depends on the settings", round.Name)
		}
		if r.Failed() {
			return nil // a mean over some of the cases would not compare with one over all
		}
	}
	means, warnings := metric.Combine(cases)
	maps.Copy(r.Result.Metrics, means)
	r.Result.Warnings = append(r.Result.Warnings, warnings...)
	return nil
}

// Verify has nothing to check: a benchmark with a wrong result calls b.Fatal.
func (Target) Verify(*target.Run) {}

// Prepare builds the test binary and calibrates it, unless that has been done before.
func (Target) Prepare(ctx context.Context, p *target.Prepared, o target.Options) error {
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
		o.Tell("building the benchmarks")
		binary, pkg, err := build(ctx, p.Target, o)
		if err != nil {
			return err
		}
		p.Target.Command, p.Target.Dir = []string{binary}, pkg.Dir
		if strings.Contains(b.Package, "...") { // a rebuild writes one file, so it must name one package
			line := b.BuildLine()
			b.Package = pkg.ImportPath
			p.Target.Build = strings.Replace(p.Target.Build, line, b.BuildLine(), 1)
		}
	}
	p.Program = target.Inspect(p.Target.Command[0], o.Settings)
	if len(b.Cases) > 0 {
		return nil
	}
	return calibration{Prepared: p, Options: o}.run(ctx)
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
	// As a pattern, ./parser would start every benchmark of the wrong package.
	if b := t.Benchmark; len(b.Cases) == 0 && cmp.Or(b.Package, ".") == "." && strings.HasPrefix(b.Pattern, "./") &&
		exists(trial.InDir(b.Dir, strings.TrimSuffix(b.Pattern, "..."))) {
		return hint.With(fmt.Errorf("%s names a package, not benchmarks", b.Pattern),
			"the pattern comes first: --bench . %s", shell.Quote(b.Pattern))
	}
	if _, err := regexp.Compile(t.Benchmark.Pattern); err != nil {
		return hint.With(fmt.Errorf("bad benchmark pattern: %w", err),
			"write it as for go test -bench, as in 'BenchmarkParse$'")
	}
	return nil
}
