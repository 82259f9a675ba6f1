package sweep_test

import (
	"math"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// TestAFleetKeepsARoundOnOneNode has nodes that are twice apart, and a cell that takes its pod down.
func TestAFleetKeepsARoundOnOneNode(t *testing.T) {
	truths := map[string]simulate.Truth{"a": {Seconds: 60, RSS: space.MiB}, "b": {Seconds: 57, RSS: space.MiB}, "hog": {Seconds: 1, RSS: 2 * space.GiB}}
	problem := func(node int) *simulate.Problem {
		return &simulate.Problem{
			Knobs: space.Space{{Name: "MODE", Kind: space.Word, Values: []string{"a", "b", "hog"}}}, Cap: space.GiB,
			Noise: simulate.Noise(0.005, 0, uint64(node)), Truth: func(s space.Settings) simulate.Truth { return truths[s["MODE"]] },
		}
	}
	e := problem(0).Experiment(12, 1)
	e.Plan.Sweep, e.Plan.Kube, e.Plan.Warmup, e.Plan.Limits.Memory = &record.Sweep{}, &record.Kube{Parallel: 4}, 1, space.GiB
	if err := sweep.LayOut(&e.Plan, e.Host, nil, nil, func(string) string { return "" }); err != nil {
		t.Fatal(err)
	}
	cluster := simulate.NewCluster(4, 1, 1, problem)
	if err := simulate.Study(t.Context(), e, sweep.Kind, cluster, loop.Hooks{Now: cluster.Now}); err != nil {
		t.Fatal(err)
	}
	cells := sweep.Analyze(e).Cells
	before, _ := sweep.Paired(cells[0], cells[1], "time")
	if r := cells[1].Ratio; len(before) != 12 || math.Abs(r.Estimate-0.95) > 0.01 || r.High >= 1 || len(cells[2].Good) > 0 {
		t.Errorf("%d rounds are paired, with the ratio %+v", len(before), r)
	}
	var work time.Duration
	for _, r := range e.Runs {
		work += r.Result.Wall
	}
	if cluster.Elapsed > work/2 || len(e.Pending) > 0 {
		t.Errorf("%s of runs took %s on four nodes, and %d batches are left", work, cluster.Elapsed, len(e.Pending))
	}
}
