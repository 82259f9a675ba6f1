package tune_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// A watchedFleet notes its batches, and can end the experiment's process at a Wait.
type watchedFleet struct {
	*simulate.Cluster
	batches map[int]trial.Batch
	running map[int]bool
	most    int
	// waits is how many it allows, if it is positive.
	waits int
}

var errDied = errors.New("the process died")

func (f *watchedFleet) Start(b trial.Batch) {
	f.batches[b.Number], f.running[b.Number] = b, true
	f.most = max(f.most, len(f.running))
	f.Cluster.Start(b)
}

func (f *watchedFleet) Drop(number int) {
	delete(f.running, number)
	f.Cluster.Drop(number)
}

func (f *watchedFleet) Wait(ctx context.Context) ([]trial.BatchResult, error) {
	if f.waits--; f.waits == 0 {
		return nil, errDied
	}
	return f.Cluster.Wait(ctx)
}

// onFleet returns an experiment on four nodes that are twice apart, where each MODE takes the seconds given. One
// that takes none needs more than the memory limit. The first is the baseline.
func onFleet(seed uint64, seconds ...float64) (*record.Experiment, *watchedFleet) {
	knob := space.Knob{Name: "MODE", Kind: space.Word, Baseline: "a"}
	for i := range seconds {
		knob.Values = append(knob.Values, string(rune('a'+i)))
	}
	problem := func(node int) *simulate.Problem {
		return &simulate.Problem{
			Knobs: space.Space{knob}, CPUs: 2, Cap: 900 * space.MiB, Noise: simulate.Noise(0.01, 0, 100*seed+uint64(node)),
			Truth: func(s space.Settings) simulate.Truth {
				if took := seconds[slices.Index(knob.Values, s["MODE"])]; took > 0 {
					return simulate.Truth{Seconds: took, RSS: 100 * space.MiB}
				}
				return simulate.Truth{Seconds: 1, RSS: 2 * space.GiB}
			},
		}
	}
	e := problem(0).Experiment(20, seed)
	e.Plan.Kube, e.Plan.Confirm, e.Plan.Limits.Memory = &record.Kube{Parallel: 4}, 16, space.GiB
	cluster := simulate.NewCluster(4, 1, seed, problem)
	cluster.Startup = 5 * time.Second
	return e, &watchedFleet{Cluster: cluster, batches: map[int]trial.Batch{}, running: map[int]bool{}}
}

func runOnFleet(t *testing.T, e *record.Experiment, f *watchedFleet) {
	t.Helper()
	if err := simulate.Study(t.Context(), e, tune.Kind, f, loop.Hooks{Now: f.Now}); err != nil {
		t.Fatal(err)
	}
	baseline, candidate := record.Pairs(e.Confirmation())
	for i, b := range baseline {
		if b.Batch != candidate[i].Batch {
			t.Errorf("pair %d ran in two pods", b.Pair)
		}
	}
	if f.most > e.Plan.Kube.Parallel || len(e.Pending) > 0 || e.SearchRuns() > e.Plan.Runs {
		t.Errorf("%d pods at a time, %d batches left, %d runs", f.most, len(e.Pending), len(e.Runs))
	}
}

func TestAFleetSeesThroughItsNodes(t *testing.T) {
	for seed := range uint64(8) {
		e, f := onFleet(seed, 60, 63, 54, 66, 0)
		runOnFleet(t, e, f)
		if o := e.Outcome; o.Verdict != record.Improved || o.Candidate["MODE"] != "c" || math.Abs(o.Ratio.Estimate-0.9) > 0.02 || f.most != 4 {
			t.Errorf("seed %d: %s, %v, %+v with %d pods at a time", seed, o.Verdict, o.Candidate, o.Ratio, f.most)
		}
	}
}

func TestShortRunsShareAPod(t *testing.T) {
	for seconds, want := range map[float64]int{0.2: 16, 60: 2} {
		e, f := onFleet(1, seconds, seconds/2)
		runOnFleet(t, e, f)
		got := 0
		for _, b := range f.batches {
			got = max(got, len(b.Specs))
		}
		if got != want {
			t.Errorf("the fullest pod has %d runs of %g s, want %d", got, seconds, want)
		}
	}
}

func TestEveryPodHasItsWarmUps(t *testing.T) {
	e, f := onFleet(1, 60, 30)
	e.Plan.Warmup = 1
	runOnFleet(t, e, f)
	specs := 0
	for _, b := range f.batches {
		if specs += len(b.Specs) - 1; b.Specs[0].Settings["MODE"] != "a" {
			t.Errorf("pod %d begins with %v", b.Number, b.Specs[0].Settings)
		}
	}
	if specs != len(e.Runs) {
		t.Errorf("%d runs are kept of %d", len(e.Runs), specs)
	}
}

func TestAFleetRescuesABaselineThatKillsItsPod(t *testing.T) {
	e, f := onFleet(1, 0, 30)
	e.Plan.Warmup = 1
	if runOnFleet(t, e, f); e.Outcome.Verdict != record.Rescued || len(e.Confirmation()) != 10 {
		t.Errorf("%s after %d runs", e.Outcome.Verdict, len(e.Confirmation()))
	}
}

func TestAFleetKeepsToTheBudget(t *testing.T) {
	e, f := onFleet(1, 60, 59)
	e.Plan.Budget = 8 * time.Minute
	if runOnFleet(t, e, f); f.Elapsed > 9*time.Minute || len(e.Confirmation()) == 0 {
		t.Errorf("%s, with %d runs to confirm", f.Elapsed, len(e.Confirmation()))
	}
}

// TestAFleetResumesFromAnyWait has only what was stored survive, and the cluster's pods.
func TestAFleetResumesFromAnyWait(t *testing.T) {
	for waits := 1; ; waits++ {
		e, f := onFleet(1, 60, 50, 0)
		e.Plan.Runs, f.waits = 10, waits
		var stored []byte
		keep := func() (err error) { stored, err = json.Marshal(e); return err }
		err := simulate.Study(t.Context(), e, tune.Kind, f, loop.Hooks{Now: f.Now, Save: keep})
		if err == nil && waits > 5 {
			return
		} else if !errors.Is(err, errDied) {
			t.Fatal(err)
		}
		e = new(record.Experiment)
		if err := json.Unmarshal(stored, e); err != nil {
			t.Fatal(err)
		}
		runOnFleet(t, e, f)
		ran := 0
		for _, node := range f.Nodes {
			ran += node.Runs
		}
		if got := fmt.Sprint(e.Outcome.Verdict, e.Outcome.Candidate, len(e.Confirmation())); got != "improvedmap[MODE:b] 12" || ran != len(e.Runs) {
			t.Errorf("after wait %d: %s, with %d of the cluster's %d runs", waits, got, len(e.Runs), ran)
		}
	}
}
