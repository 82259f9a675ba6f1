package sample

import (
	"math"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// Comparison returns a finished comparison of benchmarks with so many pairs of each. Of its four, one is the same, one
// is a fifth slower and allocates more, one is a tenth faster, and one is new.
func Comparison(pairs int) *record.Experiment {
	e := Sized(0, 2)
	e.Runs, e.Standing, e.Program = nil, record.Standing{}, trial.Program{}
	e.Invocation = "gotune compare --bench . --fail-if-slower 2% --seed 1 main ./..."
	c := &record.Comparison{
		Old:     record.Side{Name: "main", Commit: strings.Repeat("5e1f", 10)},
		New:     record.Side{Name: "the working tree", WorkingTree: true},
		Layouts: 1, Gate: &record.Gate{Margin: 0.02},
	}
	e.Plan = record.Plan{
		Target:    trial.Target{Benchmark: &trial.Benchmark{Pattern: ".", Package: "./..."}},
		Objective: trial.Objective{Metric: trial.SecPerOp}, Runs: pairs, Seed: 1, Comparison: c,
	}
	for i, each := range []struct {
		pkg, name    string
		slower, more float64
	}{{"lex", "BenchmarkScan", 1, 1}, {"parse", "BenchmarkParse/large", 1.2, 2}, {"parse", "BenchmarkPrint", 0.9, 1}} {
		c.Cases = append(c.Cases, record.Case{Name: each.name, Package: each.pkg, Benchmark: &trial.Case{Name: each.name, Iterations: 50}})
		for n := range 2 * pairs {
			r := record.Run{Index: len(e.Runs), Stage: record.Paired, Case: i, Pair: 1 + n/2, Candidate: n%2 == 1, Started: e.Created, Took: 60 * time.Millisecond}
			seconds, allocs := 0.001*(1+0.002*math.Sin(float64(5*r.Index))), 10.0
			if r.Candidate {
				seconds, allocs = seconds*each.slower, allocs*each.more
			}
			r.Result = trial.Result{Status: trial.OK, Wall: 50 * time.Millisecond, Metrics: map[string]float64{
				trial.SecPerOp: seconds, "allocs/op": allocs, "B/op": 64 * allocs, trial.CPU: 50 * seconds, trial.RSS: 8 << 20,
			}}
			e.Runs = append(e.Runs, r)
		}
	}
	c.Cases = append(c.Cases, record.Case{Name: "BenchmarkFormat", Package: "parse", Only: record.New})
	e.Outcome = &record.Outcome{
		Verdict: record.Slower, Ratio: &stats.Interval{Estimate: 1.026, Low: 1.02, High: 1.03},
		Profiles: []record.ProfileGrowth{{Case: "BenchmarkParse/large", Functions: []record.FunctionTime{{Name: "parse.(*Parser).next", Old: 0.3, New: 0.5}}}},
	}
	return e
}
