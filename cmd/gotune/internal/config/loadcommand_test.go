package config

import (
	"fmt"
	"strings"
	"testing"
)

const loaded = "command: ./server\nservice: {url: 'http://127.0.0.1:8080/'}\n"

func TestWhenALoadToolsSummaryIsRead(t *testing.T) {
	t.Chdir(t.TempDir())
	const wrk, script = "load=wrk --latency {url}", "load=./load.sh"
	for _, c := range []struct {
		flags []string
		want  string
	}{
		{[]string{wrk}, "true cpu/request [p99<=1.1x errors<=1x] [p99]"},
		{[]string{script}, "true cpu/request [p99<=1.1x errors<=1x] [p99]"},
		{[]string{script, "maximize=throughput"}, "true throughput [p99<=1.1x errors<=1x] [p99]"},
		{[]string{script, "require=p90<=1.2x"}, "true cpu/request [p90<=1.2x errors<=1x] [p90]"},
		{[]string{script, "metric=p99=(.*)"}, "true cpu/request [p99<=1.1x errors<=1x] []"},
		{[]string{script, "minimize=rss", "require=errors<=1x"}, "true rss [errors<=1x p99<=1.1x] [p99]"},
		{[]string{wrk, "minimize=rss"}, "true rss [p99<=1.1x errors<=1x] [p99]"},
		{[]string{wrk, "knob=limits.cpus=1,2"}, "true cost [p99<=1.1x errors<=1x] [p99]"},

		// These need no summary, and may print none.
		{[]string{script, "minimize=time"}, "false time [] []"},
		{[]string{script, "knob=limits.cpus=1,2"}, "false cost [time<=1.05x] []"},
		{[]string{"load=wrk {url}", "minimize=time"}, "false time [] []"},
		{[]string{wrk, "metric=requests=(.*)", "metric=p99=(.*)"}, "false cpu/request [p99<=1.1x] []"},
	} {
		d, err := draft(loaded, c.flags...)
		if err != nil {
			t.Fatalf("%q: %v", c.flags, err)
		}
		p, s := d.Plan, d.Plan.Target.Service
		if got := fmt.Sprintf("%v %s %v %v", s.ReadSummary, p.Objective.Metric, p.Constraints, s.NeededPercentiles); got != c.want {
			t.Errorf("%q: got %s, want %s", c.flags, got, c.want)
		}
	}
}

func TestUnitsOfAServicesOwnMetrics(t *testing.T) {
	t.Chdir(t.TempDir())
	d, err := draft(loaded+"metrics: {p50: {json: median, unit: ns}}", "load=./load.sh", "require=p99<=20",
		`metric=p99=(\d+)ms`, `metric=errors=([\d.]+)% failed`, `metric=lag=(\d+)ms`)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"p50": "ns", "p99": "ms", "errors": "%", "lag": ""}
	for _, m := range d.Plan.Target.Metrics {
		if m.Unit != want[m.Name] {
			t.Errorf("%s is in %q, want %q", m.Name, m.Unit, want[m.Name])
		}
	}
	if got := strings.Join(d.Warnings, " "); !strings.Contains(got, "allows a latency of 20.0 s") {
		t.Errorf("warnings: %q", got)
	}
}
