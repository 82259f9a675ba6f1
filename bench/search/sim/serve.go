package main

import (
	"encoding/json"
	"log"
	"math"
	"os"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// A request is one line from compare.py. Load picks the problem that the other verbs are about.
type request struct {
	Verb        string // load, measure or gotune
	Problem     string
	Seed, Seeds int
	Run         int // measure: which run's noise to add; gotune: the budget
	Settings    space.Settings
}

func serve() {
	var p *simulate.Problem
	var seed int
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for in.More() {
		var r request
		if err := in.Decode(&r); err != nil {
			log.Fatal(err)
		}
		var reply map[string]any
		switch r.Verb {
		case "load":
			p, seed = load(r.Problem, r.Seed, r.Seeds), r.Seed
			baseline := map[string]float64{}
			for _, k := range p.Knobs {
				baseline[k.Name], _ = k.Number(k.Baseline)
			}
			reply = map[string]any{"knobs": p.Knobs, "baseline": baseline, "cap": p.Cap, "regret": p.Regret(nil)}
		case "measure":
			t := p.Truth(r.Settings)
			reply = map[string]any{"seconds": t.Seconds * math.Exp(p.Noise(r.Run)), "rss": t.RSS, "regret": p.Regret(r.Settings)}
		case "gotune":
			reply = map[string]any{"regret": tuneOnce(p, search.Bayes, r.Run, seed)}
		default:
			log.Fatalf("unknown verb %q", r.Verb)
		}
		if err := out.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}
