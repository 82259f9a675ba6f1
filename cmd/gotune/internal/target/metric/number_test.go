package metric

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestAMatchGivesTheWholeNumber(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          float64
	}{
		{`(\d+) rows/s`, "1020.2 rows/s", 1020.2},
		{`rate (\d+)`, "rate 1020.2", 1020.2},
		{`rate (\d\d)`, "rate 1020", 1020},
		{`.*(\d+) rows`, "1020 rows", 1020},
		{`(\d+)\.\d+ rows`, "10.5 rows", 10.5},
		{`(\d+\.)`, "10.5", 10.5},
		{`(\d+) rows`, "got .5 rows", 0.5},
		{`(\d+) rows`, "delta -5 rows", -5},
		{`d=-?(\d+)`, "d=-5", -5},
		{`(\d+)$`, "d=−5.5", -5.5},
		{`([\d.]+) rows`, "1.5e+06 rows", 1.5e6},
		{`rate ([\d.]+)`, "rate 2.5E-3", 2.5e-3},
		{`took (\d+)`, "took 950ms", 0.95},
		{`took (\d+)`, "took 1.2 s", 1.2},
		{`took (\S+)`, "took 3 MiB", 3 << 20},
		{`took (\d+)`, "took 12 milliseconds", 0.012},
		{`took (\d+)`, "took 2 minutes", 120},
		{`took (\d+)m?s`, "took 12ms", 0.012},
		{`took (\d+m)`, "took 12ms", 0.012},
		{`took (\d+)`, "took 1m30s", 90},
		{`([\d.]+)s`, "took 1h2m3.5s", 3723.5},
		{`rate (\d+)`, "rate 1.2k", 1200},

		// What stands beside these is no part of them.
		{`(\d+)ms`, "took 12ms", 12},
		{`([\d.]+)\s+ns/op`, "BenchmarkX-8 \t 100\t  250.5 ns/op", 250.5},
		{`got (\d+)`, "got 12. Next", 12},
		{`got (\d+)`, "got 12, 13", 12},
		{`got (\d+)`, "got 12 rows", 12},
		{`got (\d+)`, "got 12ops", 12},
		{`got (\d+)`, "got 12%", 12},
		{`n=(\d+)`, "n=12 s=3", 12},
		{`(\d+) rows`, "waiting...5 rows", 5},
		{`(\d+) rows`, "shard-5 rows", 5},
		{`(\d+) rows`, "10-20 rows", 20},
		{`(\d+) rows`, "p99:20 rows", 20},
		{`loss=-(\d+)`, "loss=-5", 5},
		{`^(?:[^,]*,){2}(\d+)`, "a,1,200,300", 200},
		{`^(\d+),`, "1,200", 1},
		{`",(\d+),`, `"a, b",1,200,ok`, 1},
		{`rows (\d+),`, "rows 950, ok", 950},
		{`rows (\d+),`, "rows 1,02,ok", 1},
		{`^\d+ (\d+) rows`, "1 200 rows", 200},
		{`^\s*(\d+)`, "  10 200 3000 file", 10},
		{`(\d+) rows`, "1\n200 rows", 200},
		{`(\d+) rows`, "12:00:01 200 rows", 200},
	} {
		r, err := scan(t, trial.Metric{Name: "m", Pattern: c.pattern}, c.text, 1<<16)
		if got := r.Metrics["m"]; err != nil || math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%s in %q: got %v, %v; want %v", c.pattern, c.text, got, err, c.want)
		}
	}
}

func TestANumberThatCannotBeReadIsQuotedWhole(t *testing.T) {
	for _, number := range []string{"1,020", "1,020,300.5", "1020,2", "1.020.300", "1_020", "1'020", "1 020", "1\u202f020", "1:02.5"} {
		for _, pattern := range []string{`(\d+) rows/s`, `rate: (\d+)`, `rate:(?:.*?)([\d.]+) rows`} {
			r, err := scan(t, trial.Metric{Name: "m", Pattern: pattern}, "rate: "+number+" rows/s\n", 1<<16)
			if quoted := strings.ReplaceAll(number, "\u202f", `\u202f`); err == nil || !strings.Contains(err.Error(), `"`+quoted+`"`) {
				t.Errorf("%s in %s: got %v, %v", pattern, number, r.Metrics["m"], err)
			}
		}
	}
	for pattern, text := range map[string]string{
		`rows (\d+),`: "rows 1,020, ok", `rows=(\d+),`: "rows=1,020,ok", `^(\d+),`: "1,020, ok", `.*\b(\d+),`: "rows 1,020, ok", `ok,(\d+)`: "ok,1,020 rows",
	} {
		if r, err := scan(t, trial.Metric{Name: "m", Pattern: pattern}, text, 1<<16); err == nil || !strings.Contains(err.Error(), `"1,020"`) {
			t.Errorf("%s in %s: got %v, %v", pattern, text, r.Metrics["m"], err)
		}
	}
	for _, number := range []string{"500m", "12kb", "1.2krps", "0x1"} {
		if r, err := scan(t, trial.Metric{Name: "m", Pattern: `m=(\d+)`}, "m="+number, 1<<16); err == nil || !strings.Contains(err.Error(), number) {
			t.Errorf("%s: got %v, %v", number, r.Metrics["m"], err)
		}
	}
}

func TestFilesAndCommandsGiveWholeNumbers(t *testing.T) {
	dir := t.TempDir()
	readings := new(History).BeginReadings(trial.Target{Dir: dir, Metrics: []trial.Metric{
		{Name: "m", File: "out", Pattern: `(\d+) rows`}, {Name: "m", Command: "./stats", Pattern: `(\d+) rows`},
	}})
	if err := os.WriteFile(filepath.Join(dir, "out"), []byte("1020.2 rows"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, _ = readings[1].Printed.Write([]byte("1020.2 rows"))
	for _, reading := range readings {
		r := trial.Result{Metrics: map[string]float64{}}
		if err := reading.Fill(&r, &Printed{}); err != nil || r.Metrics["m"] != 1020.2 {
			t.Errorf("%+v: got %v, %v", reading.Metric, r.Metrics, err)
		}
	}
}

func TestAUnitThatThePatternLeavesOutIsToldOf(t *testing.T) {
	for pattern, want := range map[string]int{`p99 (\d+)`: 1, `p99 (\d+)ms`: 0, `p99 (\S+)`: 0} {
		if r, err := scan(t, trial.Metric{Name: "m", Pattern: pattern}, "p99 35ms", 1<<16); err != nil || len(r.Warnings) != want {
			t.Errorf("%s: got %q, %v", pattern, r.Warnings, err)
		}
	}
}
