// Kube simulates experiments on a cluster, on recorded surfaces, and compares them with serial ones.
//
//	go run ./bench/kube regret bench/search/surfaces*/*.json
//	go run ./bench/kube wins bench/search/surfaces*/*.json
//
// Regret runs the search alone, as by default: on one machine, with one pod at a time, and in parallel. Wins runs
// whole experiments in which no setting changes the time, and counts those that claim a gain. Nothing here touches a
// cluster; the calls to a real API server are counted by test/kube.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

var (
	seeds    = flag.Int("seeds", 20, "experiments on each surface")
	first    = flag.Int("first", 0, "the first seed")
	parallel = flag.Int("parallel", 8, "pods at a time, and nodes")
	runs     = flag.Int("runs", 0, "the parallel search's runs (default as for tune)")
	apart    = flag.Float64("apart", 0.2, "how much slower the slowest node is than the fastest")
	start    = flag.Duration("start", 5*time.Second, "what a pod takes before its first run")
	length   = flag.Duration("length", 30*time.Second, "what a baseline run is scaled to; 0 leaves it as recorded")
	serial   = flag.Bool("serial", true, "run the serial searches too")
	blind    = flag.Bool("blind", false, "hide from the search which node each run had")
)

func main() {
	flag.Parse()
	report := map[string]func([]*simulate.Surface){"regret": regret, "wins": wins}[flag.Arg(0)]
	if report == nil || flag.NArg() < 2 {
		log.Fatal("usage: kube [flags] regret|wins SURFACE...")
	}
	var surfaces []*simulate.Surface
	for _, path := range flag.Args()[1:] {
		s, err := simulate.ReadSurface(path)
		if err != nil {
			log.Fatal(err)
		}
		surfaces = append(surfaces, s)
	}
	fmt.Printf("simulated: %d experiments, %d nodes up to %.0f%% apart, pods that start in %s\n", len(surfaces)**seeds, *parallel, 100**apart, *start)
	report(surfaces)
}

func regret(surfaces []*simulate.Surface) {
	names, widths := []string{"one machine", "--parallel 1", fmt.Sprint("--parallel ", *parallel)}, []int{0, 1, *parallel}
	if !*serial {
		names, widths = names[2:], widths[2:]
	}
	regrets, seconds, counts := make([][]float64, len(widths)), make([][]float64, len(widths)), make([][]float64, len(widths))
	for _, s := range surfaces {
		for seed := *first; seed < *first+*seeds; seed++ {
			for i, width := range widths {
				e, took := tuneOnce(s.Problem, seed, width, 0)
				regrets[i] = append(regrets[i], 100*s.Problem(0).Regret(e.Outcome.Candidate))
				seconds[i], counts[i] = append(seconds[i], took.Seconds()), append(counts[i], float64(len(e.Runs)))
			}
		}
	}
	last := stat.Mean(seconds[len(widths)-1], nil)
	for i, name := range names {
		mean, deviation := stat.MeanStdDev(regrets[i], nil)
		fmt.Printf("%-14s %3.0f runs   regret %.2f%% ± %.2f   wall %5.0f s   in parallel %.2f of that\n", name, stat.Mean(counts[i], nil),
			mean, stat.StdErr(deviation, float64(len(regrets[i]))), stat.Mean(seconds[i], nil), last/stat.Mean(seconds[i], nil))
	}
}

func wins(surfaces []*simulate.Surface) {
	total, confirmed, won := len(surfaces)**seeds, 0, 0
	for _, s := range surfaces {
		// The traces still promise a gain, so the search mostly picks a candidate.
		flat := func(start float64) *simulate.Problem {
			p := s.Problem(start)
			truth, seconds := p.Truth, p.Truth(p.Knobs.Baseline()).Seconds
			p.Truth = func(settings space.Settings) simulate.Truth { t := truth(settings); t.Seconds = seconds; return t }
			return p
		}
		for seed := *first; seed < *first+*seeds; seed++ {
			e, _ := tuneOnce(flat, seed, *parallel, tune.DefaultConfirm)
			if len(e.Attempts()) > 0 {
				confirmed++
			}
			if e.Outcome.Verdict.Recommends() {
				won++
			}
		}
	}
	fmt.Printf("false wins: %d of %d (%.1f%%); %d reached confirmation\n", won, total, 100*float64(won)/float64(total), confirmed)
}

// tuneOnce runs one experiment with so many pods at a time, or with none on one machine, and returns its wall time.
func tuneOnce(problem func(noiseFrom float64) *simulate.Problem, seed, width, pairs int) (*record.Experiment, time.Duration) {
	onNode := func(node int) *simulate.Problem {
		_, from := math.Modf(float64(seed)*math.Phi + float64(node)/float64(*parallel))
		return problem(from)
	}
	p := onNode(0)
	e := p.Experiment(0, uint64(seed+1))
	e.Plan.Confirm = pairs
	// The clock runs faster in place of longer runs, which would no longer agree with their recorded traces.
	scale := 1.0
	if *length > 0 {
		scale = length.Seconds() / p.Truth(p.Knobs.Baseline()).Seconds
	}
	runner := &simulate.Runner{Problem: p}
	fleet, now := backend.Serial(runner, runner.Now), runner.Now
	if width > 0 {
		cluster := simulate.NewCluster(*parallel, *apart, uint64(seed), onNode)
		// The probe's pod comes first.
		cluster.Startup, cluster.Elapsed, cluster.Stretch = *start, *start, scale
		cluster.Parallel, e.Plan.Kube = width, &record.Kube{Parallel: width}
		fleet, now, scale = cluster, cluster.Now, 1
		if *blind {
			fleet = nameless{cluster}
		}
	}
	if width > 1 {
		e.Plan.Runs = *runs
	}
	if err := simulate.Study(context.Background(), e, tune.Kind, fleet, loop.Hooks{Now: now}); err != nil {
		log.Fatal(err)
	}
	return e, time.Duration(scale * float64(now().Sub(time.Unix(0, 0))))
}

// nameless is a fleet that does not tell its nodes' names.
type nameless struct{ backend.Fleet }

func (n nameless) Wait(ctx context.Context) ([]trial.BatchResult, error) {
	ended, err := n.Fleet.Wait(ctx)
	for i := range ended {
		ended[i].Node = ""
	}
	return ended, err
}
