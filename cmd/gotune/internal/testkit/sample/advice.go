package sample

import (
	"fmt"
	"math"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Advice returns stored advice for a fleet of n, named shop/api-0 and so on. Every third is to be
// kept as it is. text goes wherever the metrics or the user could have put it.
func Advice(n int, text string) *record.Experiment {
	end := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	r := &advice.Record{
		ID: "ad71ce00", Created: end, Growth: 1.5, Warnings: []string{"A warning." + text},
		Source: advice.Source{Kind: advice.Prometheus, Address: "http://127.0.0.1:9090", Selector: text, Since: 7 * 86400},
	}
	for i := range n {
		name := fmt.Sprint("api-", i, text)
		w := advice.Workload{
			Name: "shop/" + name, LiveHeap: advice.Known(60 * space.MiB), LiveHeapEstimated: true,
			Verdict: advice.Keep, Summary: "Nothing is worth changing.", Settings: space.Settings{},
			Observed: observedWeek(end),
		}
		w.Observed.Labels = map[string]string{
			advice.NamespaceLabel: "shop", advice.KindLabel: "Deployment", advice.WorkloadLabel: name, advice.ContainerLabel: "app",
		}
		if i%3 != 2 {
			w.Verdict, w.Summary, w.Memory = advice.Change, "It collects too often.", 768*space.MiB
			w.Findings = []advice.Finding{{Code: advice.OOMRisk, Severity: advice.Problem, Text: "It was killed." + text, Fix: "Give it more."}}
			w.Settings, w.Stake = space.Settings{space.GOGC: "300", space.GOMEMLIMIT: "614MiB"}, advice.Stake{Cores: 2 / float64(i+1), GiB: -0.5}
			w.Predicted = &advice.Prediction{CPU: &advice.Interval{Estimate: 0.8, Low: 0.7, High: 0.9}, RSS: advice.Known(270 * space.MiB), Cycles: 0.33}
		}
		r.Workloads = append(r.Workloads, w)
	}
	return record.FromAdvice(r)
}

func observedWeek(end time.Time) advice.Observed {
	o := advice.Observed{
		GoVersion: "go1.24.4", Replicas: 2, Seconds: 7 * 86400, End: end,
		GOGC: advice.Known(100), GOMEMLIMIT: advice.None(), GOMAXPROCS: advice.Known(2),
		Container: advice.Container{CPULimit: advice.Known(2), MemoryLimit: advice.Known(512 * space.MiB)},
		Metrics: map[advice.Quantity]advice.Stat{
			advice.CPU: {Mean: 0.5, Peak: 0.9}, advice.Goal: {Mean: 100 * space.MiB, Peak: 120 * space.MiB},
			advice.RSS: {Mean: 120 * space.MiB, Peak: 140 * space.MiB},
		},
	}
	for step := -83; step <= 0; step++ {
		goal := math.Round((100 + 20*math.Sin(float64(step)*math.Pi/6)) * space.MiB)
		o.History = append(o.History, advice.Point{At: float64(end.Unix() + 7200*int64(step)), Goal: goal, RSS: goal + 20*space.MiB, Limit: 512 * space.MiB})
	}
	return o
}
