// Sim runs gotune's search on recorded and simulated problems, in process, and prints its mean regret.
//
//	go run ./bench/search/sim -runs 20 -seeds 20 bench/search/surfaces/*.json
//	go run ./bench/search/sim -runs 40 server
//	go run ./bench/search/sim -whole pipeline
//
// A problem is a recorded surface's file, or one of the families server, pipeline and hartmann. With -serve it
// answers compare.py instead, so that other optimisers meet the same problems and the same noise.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

var families = map[string]func(uint64) *simulate.Problem{
	"server": simulate.Server, "pipeline": simulate.Pipeline, "hartmann": simulate.Hartmann,
}

func main() {
	runs := flag.Int("runs", 20, "the search's budget")
	seeds := flag.Int("seeds", 20, "experiments on each problem")
	first := flag.Int("first", 0, "the first seed")
	strategy := flag.String("search", search.Bayes, "bayes or random")
	serving := flag.Bool("serve", false, "answer compare.py on stdin and stdout")
	whole := flag.Bool("whole", false, "run whole experiments with the default runs, and print what they cost")
	patient := flag.Bool("patient", false, "with -whole: never settle")
	cut := flag.Bool("cut", false, "with -whole: cut runs short that are far behind")
	flag.Parse()
	if *serving {
		serve()
		return
	}
	if *whole {
		var t tally
		for _, name := range flag.Args() {
			for seed := range *seeds {
				t.add(load(name, *first+seed, *seeds), *first+seed, way{*patient, *cut})
			}
		}
		fmt.Println(&t)
		return
	}
	var means []float64
	for _, name := range flag.Args() {
		var regrets []float64
		for seed := range *seeds {
			regrets = append(regrets, tuneOnce(load(name, *first+seed, *seeds), *strategy, *runs, *first+seed))
		}
		slices.Sort(regrets)
		mean, deviation := stat.MeanStdDev(regrets, nil)
		means = append(means, mean)
		fmt.Printf("%-20s mean %5.2f%% ± %.2f   median %5.2f%%   worst %5.2f%%\n", strings.TrimSuffix(filepath.Base(name), ".json"),
			100*mean, 100*stat.StdErr(deviation, float64(*seeds)), 100*regrets[len(regrets)/2], 100*regrets[len(regrets)-1])
	}
	fmt.Printf("mean regret after %d runs: %.2f%%\n", *runs, 100*stat.Mean(means, nil))
}

// load returns one of so many problems of a family, or a surface with its noise from one of so many places.
func load(name string, seed, seeds int) *simulate.Problem {
	if family, ok := families[name]; ok {
		return family(uint64(seed))
	}
	surface, err := simulate.ReadSurface(name)
	if err != nil {
		log.Fatal(err)
	}
	return surface.Problem(float64(seed%seeds) / float64(seeds))
}

// tuneOnce returns the regret of one experiment.
func tuneOnce(p *simulate.Problem, strategy string, runs, seed int) float64 {
	e := p.Experiment(runs, uint64(seed+1))
	e.Plan.Search = strategy
	if err := simulate.StudyOn(context.Background(), e, tune.Kind, &simulate.Runner{Problem: p}, loop.Hooks{}); err != nil {
		log.Fatal(err)
	}
	return p.Regret(e.Outcome.Candidate)
}
