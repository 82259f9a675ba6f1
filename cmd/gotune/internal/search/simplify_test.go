package search

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

func TestMoreThreadsAreKeptOnlyForAGainThatIsShown(t *testing.T) {
	knobs := space.Space{
		{Name: space.GOGC, Kind: space.Integer, Values: []string{"100", "250"}},
		{Name: space.GOMAXPROCS, Kind: space.Integer, Values: []string{"2", "4"}},
	}
	kept := func(factor float64) (n int) {
		for seed := range uint64(40) {
			l := newLoop(&simulate.Problem{
				Knobs: knobs, CPUs: 2, Cap: space.GiB, Noise: simulate.Noise(0.08, 0, seed),
				Truth: func(s space.Settings) simulate.Truth {
					truth := simulate.Truth{Seconds: 1, RSS: 50 * space.MiB}
					if s[space.GOGC] == "250" {
						truth.Seconds *= 0.7
					}
					if s[space.GOMAXPROCS] == "4" {
						truth.Seconds *= factor
					}
					return truth
				},
			}, 20)
			for range 6 {
				l.run(knobs.Baseline())
				l.run(space.Settings{space.GOGC: "250"})
				l.run(space.Settings{space.GOGC: "250", space.GOMAXPROCS: "4"})
			}
			if Pick(l.Problem, l.history).Best.Settings[space.GOMAXPROCS] == "4" {
				n++
			}
		}
		return n
	}
	if idle, useful := kept(1), kept(0.75); idle > 2 || useful < 38 {
		t.Errorf("of 40 picks, %d kept threads that gain nothing, and %d those that gain 25%%", idle, useful)
	}
}
