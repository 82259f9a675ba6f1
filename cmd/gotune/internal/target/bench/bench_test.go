//go:build unix

package bench_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/bench"
)

func TestMain(m *testing.M) {
	os.Setenv("GOWORK", "off") // the module in testdata is not in the repository's workspace
	os.Exit(m.Run())
}

// told returns all that the user is told of an error.
func told(err error) string { return fmt.Sprint(err, "\n", strings.Join(hint.Steps(err), "\n")) }

func benchmark(pattern, pkg string) trial.Target {
	return trial.Target{Dir: "testdata/bench", Benchmark: &trial.Benchmark{Pattern: pattern, Package: pkg}}
}

func realOptions(t *testing.T) target.Options {
	runner, err := local.Open(trial.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { runner.Close() })
	return target.Options{Runner: runner, BenchTime: 20 * time.Millisecond, Dir: t.TempDir()}
}

func TestBenchmarkFromStartToResume(t *testing.T) {
	o := realOptions(t)
	o.Settings = space.Settings{"GOMAXPROCS": "2"}
	p, err := target.Prepare(t.Context(), benchmark("Fast|Slow|Odd|Skipped", "."), o)
	if err != nil {
		t.Fatal(told(err))
	}
	var names []string
	for _, c := range p.Target.Benchmark.Cases {
		names = append(names, strings.TrimPrefix(c.Name, "Benchmark"))
	}
	if want := []string{"Fast", "Odd/a_(b)_[c]|d", "Odd/size", "Odd/size-16", "Odd/size-2", "Odd/x/y", "Slow"}; !slices.Equal(names, want) {
		t.Fatalf("got %q, want %q", names, want)
	}
	if p.Program.GoVersion == "" || filepath.Dir(p.Program.Path) != o.Dir {
		t.Errorf("program: %+v", p.Program)
	}

	for procs, want := range map[string]float64{"1": 1, "16": 16} {
		r, err := o.Runner.Run(t.Context(), trial.Spec{Target: p.Target, Settings: space.Settings{"GOMAXPROCS": procs}, Trace: true})
		if err != nil || r.Status != trial.OK || len(r.Cases) != len(names) {
			t.Fatalf("got %+v, %v", r, err)
		}
		if r.Metrics["procs"] != want || r.Cases["BenchmarkOdd/size"]["length"] != 4 || r.Cases["BenchmarkOdd/size-16"]["length"] != 7 ||
			r.Cases["BenchmarkFast"]["B/op"] < 64 || r.Cases["BenchmarkSlow"][trial.SecPerOp] < 0.005 || r.Metrics[trial.SecPerOp] <= 0 {
			t.Errorf("GOMAXPROCS=%s: got %v and %v", procs, r.Metrics, r.Cases)
		}
		if r.GC == nil || r.GC.Processes != 1 {
			t.Errorf("trace: %+v", r.GC)
		}
	}

	gone := p.Target
	gone.Benchmark = &trial.Benchmark{Cases: []trial.Case{{Name: "BenchmarkSkipped", Iterations: 1}}}
	if r, err := o.Runner.Run(t.Context(), trial.Spec{Target: gone}); err != nil || r.Status != trial.BadMetric {
		t.Errorf("a case that reports nothing, and exits 0: got %+v, %v", r, err)
	}

	// Resuming runs nothing, and builds only if the binary is gone.
	o.Runner = nil
	os.Remove(p.Program.Path)
	for _, path := range []string{os.Getenv("PATH"), ""} {
		t.Setenv("PATH", path)
		if again, err := target.Prepare(t.Context(), p.Target, o); err != nil || !reflect.DeepEqual(again.Target, p.Target) {
			t.Errorf("got %+v, %v; want %+v", again, err, p)
		}
	}
}

// fakeGo puts a go command on the PATH that logs the knobs it gets, and links the tests only once.
func fakeGo(t *testing.T) (log string) {
	tool, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	err = os.WriteFile(filepath.Join(dir, "go"), []byte(`#!/bin/sh
dir=$(dirname "$0")
echo "$1 [$GOGC$GOMAXPROCS$GOMEMLIMIT]" >> "$dir/log"
[ "$1 $6" = "test example.com/bench" ] || exec "$REAL_GO" "$@"
[ -e "$dir/built" ] || "$REAL_GO" test -c -vet=off -o "$dir/built" "$6"
cp "$dir/built" "$5"
`), 0o755)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("REAL_GO", tool)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return filepath.Join(dir, "log")
}

func TestBenchmarkMistakes(t *testing.T) {
	fakeGo(t)
	o := realOptions(t)
	sameOutput := benchmark("Fast", ".")
	sameOutput.SameOutput = true
	otherTag := benchmark("Heavy", "./partly")
	otherTag.Benchmark.BuildFlags = "-tags=other"
	for want, bad := range map[string]trial.Target{
		"did you mean BenchmarkFast?\nthere are: BenchmarkFast, BenchmarkSlow": benchmark("Fsat$", ""),
		"there are: BenchmarkOdd/a_":                          benchmark("Odd/nothing", "."),
		"was skipped":                                         benchmark("Skipped", "."),
		"bad benchmark pattern":                               benchmark("(", "."),
		"has no benchmarks":                                   benchmark("Absent", "./none"),
		"no test files in ./plain":                            benchmark(".", "./plain"),
		"add -tags integration,db":                            benchmark("Query", "./tagged"),
		"set GOEXPERIMENT=arenas, and add -race":              benchmark("Experimental", "./partly"),
		"add -tags other,heavy":                               otherTag,
		"a_plan9_test.go, which is not built for this system": benchmark("Foreign", "./partly"),
		"move it to a file":                                   benchmark("Misplaced", "./partly"),
		"has a small letter":                                  benchmark("lower", "./partly"),
		"TestDecode is a test":                                benchmark("Decode", "./partly"),
		"TestMain":                                            benchmark(".", "./guarded"),
		"after the pattern: example.com/bench/partly":         benchmark("Heavy", "."),
		"after the pattern: example.com/bench/guarded":        benchmark("Guarded", "./plain"),
		"--bench . ./partly":                                  benchmark("./partly", "."),
		"undefined: missing":                                  benchmark(".", "./broken"),
		"write ./none":                                        benchmark(".", "none"),
		"name one of them: example.com":                       benchmark(".", "./..."),
		"is a file":                                           benchmark(".", "bench_test.go"),
		"never the same twice":                                sameOutput,
	} {
		_, err := target.Prepare(t.Context(), bad, o)
		if !hint.IsUsage(err) || !strings.Contains(told(err), want) {
			t.Errorf("%+v: got %s\nwant a usage error with %q", *bad.Benchmark, told(err), want)
		}
	}

	_, err := target.Prepare(t.Context(), benchmark("Failing", "."), o)
	if got := told(err); !strings.Contains(got, "the answer is wrong") || !strings.Contains(got, "go test -run") {
		t.Errorf("a failing benchmark: got %s", got)
	}
	o.Timeout = 50 * time.Millisecond // -test.timeout would not end it
	if _, err := target.Prepare(t.Context(), benchmark("Hanging", "."), o); !strings.Contains(told(err), "--timeout") {
		t.Errorf("a hanging benchmark: got %s", told(err))
	}
}

// A model is a benchmark whose costs are known, in seconds and bytes. Every run's timer counts oneOff, as in a b.Loop.
// Only a run of one iteration counts first, as in a loop over b.N.
type model struct{ setUp, timed, untimed, bytes, oneOff, first float64 }

// models runs benchmarks without waiting for them. Under a memory limit they need a GOMEMLIMIT.
type models map[string]model

func (ms models) Run(_ context.Context, spec trial.Spec) (trial.Result, error) {
	if spec.Limits.Memory > 0 && spec.Settings["GOMEMLIMIT"] == "" {
		return trial.Result{Status: trial.OutOfMemory}, nil
	}
	r := trial.Result{Status: trial.OK, Cases: map[string]map[string]float64{}}
	for name, m := range ms {
		r.Cases[name] = map[string]float64{trial.SecPerOp: m.timed, "B/op": m.bytes}
	}
	for _, c := range spec.Target.Benchmark.Cases {
		m, n := ms[c.Name], float64(c.Iterations)
		r.Wall += time.Duration(1e9 * (min(n, 2)*m.setUp + m.oneOff + m.first + n*(m.timed+m.untimed)))
		if r.Cases[c.Name][trial.SecPerOp] += m.oneOff / n; n == 1 {
			r.Cases[c.Name][trial.SecPerOp] += m.first
		}
	}
	if spec.Timeout > 0 && r.Wall > spec.Timeout {
		r.Status = trial.TimedOut
	}
	return r, nil
}

func TestCalibration(t *testing.T) {
	log := fakeGo(t)
	t.Setenv("GOGC", "off")
	t.Setenv("GOMEMLIMIT", "4GiB")
	calls := 0
	for _, c := range []struct {
		about     string
		ms        models
		benchTime time.Duration
		memory    int64
		want      []int
	}{
		{about: "no allocation", ms: models{"A": {timed: 1e-6}}, want: []int{500_000}},
		{about: "stretched to hold collections", ms: models{"A": {timed: 1e-6, bytes: 100}}, want: []int{750_000}},
		{about: "many collections already", ms: models{"A": {timed: 1e-6, bytes: 1e4}}, want: []int{500_000}},
		{about: "the user's length", ms: models{"A": {timed: 1e-6, bytes: 100}}, benchTime: 2 * time.Second, want: []int{2_000_000}},
		{about: "each its own", ms: models{"A": {timed: 1e-8}, "B": {timed: 0.01}}, want: []int{25_000_000, 25}},
		{about: "slower than a round", ms: models{"A": {timed: 3}}, want: []int{1}},
		{about: "a long set-up", ms: models{"A": {setUp: 5, timed: 1e-3}}, want: []int{500}},
		{about: "the timer mostly stopped", ms: models{"A": {timed: 1e-8, untimed: 1e-4}}, want: []int{20_000}},
		{about: "a one-off cost", ms: models{"A": {oneOff: 0.15, timed: 1e-6}}, want: []int{1_350_000}},
		{about: "a long one-off cost", ms: models{"A": {oneOff: 5, timed: 1e-6}}, want: []int{10_000_000}},
		{about: "a one-off cost, and the user's length", ms: models{"A": {oneOff: 0.15, timed: 1e-6}}, benchTime: time.Second, want: []int{1_000_000}},
		{about: "a long first call", ms: models{"A": {first: 5, timed: 1e-6}}, want: []int{500_000}},
		{about: "optimised away", ms: models{"A": {timed: 1e-12}}, want: []int{1e9}},
		{about: "a baseline that is killed", ms: models{"A": {timed: 1e-3}}, memory: space.GiB, want: []int{500}},
	} {
		o := target.Options{Runner: c.ms, BenchTime: c.benchTime, Dir: t.TempDir(), Limits: trial.Limits{Memory: c.memory}, Settings: space.Settings{"GOMAXPROCS": "1"}}
		p, err := target.Prepare(t.Context(), benchmark(".", "."), o)
		if calls++; err != nil {
			t.Fatal(c.about, err)
		}
		for i, want := range c.want {
			if got := p.Target.Benchmark.Cases[i].Iterations; got < want-want/100 || got > want+want/100 {
				t.Errorf("%s: %d iterations, want %d", c.about, got, want)
			}
		}
	}
	if got, _ := os.ReadFile(log); string(got) != strings.Repeat("list []\ntest []\n", calls) {
		t.Errorf("want one build for each target, with no knob set; got\n%s", got)
	}
}

func TestBothSidesOutweighAOneOffCost(t *testing.T) {
	for _, c := range []struct {
		before, after model
		n             int
		share         float64
	}{
		{model{timed: 1e-3}, model{timed: 2e-3}, 200, 0},
		{model{timed: 40}, model{timed: 50}, 1, 0}, // a second iteration would time out
		{model{oneOff: 0.15, timed: 1e-3}, model{oneOff: 0.15, timed: 1e-3}, 1350, 0.1},
		{model{oneOff: 0.15, timed: 1e-3}, model{oneOff: 0.15, timed: 20e-3}, 150, 0.5},
		{model{oneOff: 0.15}, model{oneOff: 0.15}, 1e9, 1},
	} {
		survey := func(m model) bench.Survey {
			return bench.NewSurvey(benchmark(".", "."), target.Options{Runner: models{"A": m}, Timeout: time.Minute})
		}
		n, share := bench.Iterations(t.Context(), survey(c.before), survey(c.after), "A", 400*time.Millisecond)
		if n != c.n || math.Abs(share-c.share) > 0.001 {
			t.Errorf("%+v: got %d iterations and a share of %v", c, n, share)
		}
	}
}

// A hang is a runner whose program never does anything. It notes whether each run would have ended.
type hang struct{ ends []bool }

func (h *hang) Run(_ context.Context, spec trial.Spec) (trial.Result, error) {
	h.ends = append(h.ends, spec.Idle > 0 || spec.Timeout > 0)
	return trial.Result{Status: trial.TimedOut}, nil
}

func TestASurveyDoesNotWaitForEver(t *testing.T) {
	var h hang
	s := bench.NewSurvey(benchmark(".", "."), target.Options{Runner: &h})
	bench.Iterations(t.Context(), s, s, "BenchmarkHangs", time.Second)
	if !slices.Equal(h.ends, []bool{true}) {
		t.Errorf("got %v", h.ends)
	}
}
