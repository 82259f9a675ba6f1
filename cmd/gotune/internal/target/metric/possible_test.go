package metric

import (
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestValuesThatCannotBeTrue(t *testing.T) {
	type values = map[string]float64
	for _, c := range []struct {
		source trial.Metric
		values values
		want   string
	}{
		{values: values{"p50": 0.001, "p99": 3, "errors": 0.99, "requests": 200, "lag": 1e9}},
		{values: values{"p99": 3.5}, want: "longer than its run of 3.00 s"},
		{values: values{"p50": -1}, want: "negative"},
		{values: values{"p50": 2, "p99": 0.004}, want: "less than the p50"},
		{values: values{"errors": 160}, want: "16000%"},
		{values: values{"errors": 1}, want: "not their count"},
		{values: values{"errors": -0.1}, want: "-10%"},
		{values: values{"requests": 178.71}, want: "no count"},
		{source: trial.Metric{Command: "./stats"}, values: values{"p99": 3.5}},
		{source: trial.Metric{Command: "./stats"}, values: values{"p99": 5}, want: "its run of 4.00 s"},
		{source: trial.Metric{Pattern: `(\d+)ms`, Unit: "ms"}, values: values{"p99": 12}, want: "longer"},
		{source: trial.Metric{Pattern: `(\d+)ms`}, values: values{"p99": 12}}, // as a plan was once stored
	} {
		target := trial.Target{Service: &trial.Service{Load: "./load"}}
		for c.source.Name = range c.values {
			target.Metrics = append(target.Metrics, c.source)
		}
		err := CheckService(target, trial.Result{
			Metrics: c.values, Wall: 4 * time.Second, Window: &trial.Window{Length: 3 * time.Second},
		})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v from %+v: got %v, want %q", c.values, c.source, err, c.want)
		}
	}
}
