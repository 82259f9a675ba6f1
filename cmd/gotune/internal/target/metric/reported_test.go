package metric

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestReportedBenchmarks(t *testing.T) {
	for _, c := range []struct {
		command, stdout string
		oneProc         bool
		names           string
		want            float64
	}{
		{"./x.test", "BenchmarkA-8 \t 10\t 100 ns/op\nBenchmarkB/n-16-8 \t 10\t 400 ns/op\t 3 B/op\nPASS\n", false, "BenchmarkA BenchmarkB/n-16", 200},
		{"./x.test", "BenchmarkB/n-16 \t 10\t 400 ns/op\n", true, "BenchmarkB/n-16", 400},
		{"./x.test -test.cpu=2", "BenchmarkA-2 \t 10\t 400 ns/op\n", false, "BenchmarkA-2", 400},
		{"./x.test -test.count=2", "BenchmarkA-2 \t 10\t 100 ns/op\nBenchmarkA-2 \t 10\t 300 ns/op\n", false, "BenchmarkA", 200},
		{"./x.test", "BenchmarkA-2 \tits own words\n 10\t 100 ns/op\n", false, "BenchmarkA", 100},
		{"go test ./...", "pkg: a\nBenchmarkA-2 \t 1\t 100 ns/op\npkg: b\nBenchmarkA-2 \t 1\t 400 ns/op\n", false, "a.BenchmarkA b.BenchmarkA", 200},
	} {
		r := trial.Result{Metrics: map[string]float64{}}
		err := FillReported(&r, trial.Target{Command: strings.Fields(c.command), Metrics: []trial.Metric{{Name: trial.SecPerOp}}}, c.stdout, c.oneProc)
		names := strings.Join(slices.Sorted(maps.Keys(r.Cases)), " ")
		if got := 1e9 * r.Metrics[trial.SecPerOp]; err != nil || names != c.names || math.Abs(got-c.want) > 1e-6 {
			t.Errorf("%q: got %v ns of %s, %v", c.stdout, got, names, err)
		}
	}
}

func TestCommandsThatRunBenchmarks(t *testing.T) {
	for command, want := range map[string]bool{
		"./x.test -test.bench=.": true, "./x.test --test.bench X": true, "sh -c './x.test -test.bench=X'": true, "go test -bench . ./x": true,
		"./x.test -test.benchmem": false, "./app -bench 3": false, "go test ./x": false,
	} {
		if got := RunsBenchmarks(trial.Target{Command: strings.Fields(command)}); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func TestACachedTestIsNoMeasurement(t *testing.T) {
	err := FillReported(&trial.Result{}, trial.Target{Command: []string{"go", "test", "./x"}}, "ok  \tx\t(cached)\n", false)
	if err == nil || !strings.Contains(err.Error(), "-count=1") {
		t.Errorf("got %v", err)
	}
}
