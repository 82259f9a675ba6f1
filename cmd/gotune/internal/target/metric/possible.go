package metric

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// CheckService refuses the user's metrics of a service if they cannot be true. Most such values are
// a number in another unit, or a count where a share belongs.
func CheckService(t trial.Target, r trial.Result) error {
	var err error
	for _, m := range t.Metrics {
		switch value := r.Metrics[m.Name]; {
		case m.Unit == "" && SpelledUnit(m) != "" && m.Name != trial.Requests:
			// A plan that was stored without this unit has all its runs in it, and they compare.
		case trial.IsPercentile(m.Name):
			run := r.Window.Length
			if m.Command != "" || t.Service.Load == "" { // the server's own figures cover the warm-up too
				run = r.Wall
			}
			err = cmp.Or(err, checkLatency(m.Name, value, run), checkOrder(t, r.Metrics))
		case m.Name == trial.Errors:
			err = cmp.Or(err, checkShare(value))
		case m.Name == trial.Requests && (r.Units[m.Name] != space.Number || math.Abs(value-math.Round(value)) > 1e-6):
			err = cmp.Or(err, fmt.Errorf("the metric requests was %s, which is no count; "+
				"read the number of requests, and not their rate or their time", r.Units[m.Name].Format(value)))
		}
	}
	return err
}

func checkLatency(name string, seconds float64, run time.Duration) error {
	switch shown := space.Seconds.Format(seconds); {
	case seconds < 0:
		return fmt.Errorf("the metric %s was %s, and no latency is negative; check what it reads", name, shown)
	case seconds > run.Seconds():
		return fmt.Errorf("the metric %s was %s, which is longer than its run of %s; a bare number is in seconds, "+
			"so put its unit in the pattern, or in a file give the metric one, such as unit: ns",
			name, shown, space.Seconds.Format(run.Seconds()))
	}
	return nil
}

// checkOrder refuses a percentile of the user's that is less than a lower one of theirs.
func checkOrder(t trial.Target, values map[string]float64) error {
	var lower string
	for _, p := range trial.Percentiles {
		if !t.Defines(p.Metric) {
			continue
		}
		if value := values[p.Metric]; lower != "" && value < values[lower] {
			return fmt.Errorf("the metric %s was %s, which is less than the %s of %s; check what each reads, and its unit",
				p.Metric, space.Seconds.Format(value), lower, space.Seconds.Format(values[lower]))
		}
		lower = p.Metric
	}
	return nil
}

// checkShare refuses a share of 1 too, which may as well be a count.
func checkShare(share float64) error {
	const giveShare = "have the command print the share of requests that failed, like 0.02 or 2%, and not their count"
	switch {
	case share == 1:
		return fmt.Errorf("the metric errors was 100%%; unless every request did fail, %s", giveShare)
	case share < 0 || share > 1:
		return fmt.Errorf("the metric errors was %.6g%%, which no share can be; %s", 100*share, giveShare)
	}
	return nil
}
