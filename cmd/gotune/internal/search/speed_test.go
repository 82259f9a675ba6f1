package search

import (
	"fmt"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// BenchmarkNext measures the time to choose a trial after a history of the search's own making.
func BenchmarkNext(b *testing.B) {
	for _, family := range []struct {
		name    string
		problem func(uint64) *simulate.Problem
	}{{"server", simulate.Server}, {"pipeline", simulate.Pipeline}} {
		for _, trials := range []int{60, 1000} {
			b.Run(fmt.Sprintf("%s/%d", family.name, trials), func(b *testing.B) {
				l := newLoop(family.problem(1), 2*trials)
				l.search(bayes{l.Problem}, 60)
				// Scattered trials are the dearer case: few of them can be merged as repeats.
				for len(l.history) < trials {
					m := newSurrogate(l.Problem, l.history, nil)
					for _, o := range m.latinHypercube(m.rand, min(200, trials-len(l.history))) {
						l.run(o.settings)
					}
				}
				b.ReportAllocs()
				for b.Loop() {
					bayes{l.Problem}.Next(l.history, nil)
				}
			})
		}
	}
}
