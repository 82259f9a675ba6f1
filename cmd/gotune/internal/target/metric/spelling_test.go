package metric

import (
	"math"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestUnitsAsToolsSpellThem(t *testing.T) {
	for _, c := range []struct {
		name, pattern, text string
		want                float64
	}{
		{"p99", `99%\s+(\S+)`, "99%  812.00us", 812e-6},
		{"p99", `99%\s+(\S+)`, "99%  1.50m", 90},
		{"p99", `99% in (.*)`, "99% in 0.0123 secs", 0.0123},
		{"p99", `99% in (\S+)`, "99% in 1.5 mins", 90},
		{"p99", `p99 (.*)`, "p99 12 Milliseconds", 0.012},
		{"p99", `p99 (\S+)`, "p99 250 micros", 250e-6},
		{"p99", `p99 ([\d.]+)ms`, "p99 1.5ms", 0.0015},
		{"p99", `(?i)p99 (\d+)\s*usec`, "P99 40 usec", 40e-6},
		{"p99", `p99 (\d+) of`, "p99 2 of 9", 2},
		{"p99", `p99 .*?([\d.]+)s`, "p99 1m30s", 90},
		{"errors", `([\d.]+)% failed`, "0.5% failed", 0.005},
		{"p99", `p99\(ms\): (\S+)`, "p99(ms): 0.2", 0.0002},
		{"p99", `p99.*: (\S+)`, "p99 latency [usec]: 200", 0.0002},
		{"p99", `p99_ms=(\S+)`, "p50_us=9 p99_ms=0.2", 0.0002},
		{"p99", `"p99Ms": ([\d.]+)`, `{"p99Ms": 0.2}`, 0.0002},
		{"p99", `p99 ms +(\S+)`, "p99 ms   0.2", 0.0002},
		{"p99", `p99\(ms\): (\S+)`, "p99(ms): 2s", 2},
		{"p99", `ms (\S+)`, "p50 3 ms 0.2", 0.2},
		{"p99", `min: (\S+)`, "p99 min: 0.2", 0.2},
		{"p99", `(\S+)$`, "times (ms)\n0.2", 0.2},
		{"errors", `err%: (\S+)`, "err%: 0.5", 0.005},
		{"errors", `error_pct (\S+)`, "error_pct 0.5", 0.005},
		{"errors", `% (\S+)`, "ok 99% 0.01", 0.01},
		{"rss", `: (\S+)`, "peak (MiB): 2", 2 << 20},
		{"wait", `: (\S+)`, "wait (ms): 2", 2},
		{"errors", `failed: (\S+)`, "failed: 0.5%", 0.005},
		{"p99", `p\(99\)=(\S+)`, "p(99)=\x1b[36m12.5ms\x1b[0m", 0.0125},
		{"p99", `p99\D+(\d+)`, "p99 \x1b[1;36m12\x1b[0m ms", 0.012},
		{"p99", `p99 \x1b\[36m(\d+)ms`, "p99 \x1b[36m12ms\x1b[0m", 0.012},
	} {
		m := trial.Metric{Name: c.name, Pattern: c.pattern}
		m.Unit = SpelledUnit(m)
		r, err := scan(t, m, c.text, 1)
		if got := r.Metrics[c.name]; err != nil || math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%s in %q: got %v, %v; want %v", c.pattern, c.text, got, err, c.want)
		}
	}
}

func TestColorAcrossTheBacklog(t *testing.T) {
	const line = "p99 \x1b[36m12\x1b[0m ms\n"
	for cut := range len(line) {
		text := strings.Repeat("\n", backlog-cut) + line
		r, err := scan(t, trial.Metric{Name: "p99", Pattern: `p99 (\d+)`}, text, backlog)
		if err != nil || r.Metrics["p99"] != 0.012 {
			t.Errorf("cut after %d bytes: got %v, %v", cut, r.Metrics, err)
		}
	}
}

func TestAGivenUnitIsForBareNumbersOnly(t *testing.T) {
	for text, want := range map[string]float64{`{"p": 12000000}`: 0.012, `{"p": 1.2e7}`: 0.012, `{"p": "3 msec"}`: 0.003} {
		var stdout Printed
		_, _ = stdout.Write([]byte(text))
		target := trial.Target{Metrics: []trial.Metric{{Name: "p99", JSON: "p", Unit: "ns"}}}
		r := trial.Result{Metrics: map[string]float64{}}
		if err := new(History).BeginReadings(target)[0].Fill(&r, &stdout); err != nil || r.Metrics["p99"] != want {
			t.Errorf("%s: got %v, %v", text, r.Metrics, err)
		}
	}
}

func TestAUnitInAKey(t *testing.T) {
	var stdout Printed
	_, _ = stdout.Write([]byte(`{"latency": {"p99_ms": 12}}`))
	target := trial.Target{Metrics: []trial.Metric{{Name: "p99", JSON: "latency.p99_ms"}}}
	r := trial.Result{Metrics: map[string]float64{}}
	if err := new(History).BeginReadings(target)[0].Fill(&r, &stdout); err != nil || r.Metrics["p99"] != 0.012 {
		t.Errorf("got %v, %v", r.Metrics, err)
	}
}
