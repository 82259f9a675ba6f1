// Package stats compares paired measurements of a baseline and a candidate.
//
// [Looks] plans a sequential test: after how many pairs it may stop, and at which error rate. At
// each look, [Compare] takes the pairs so far, and [Comparison.Ratio] gives the interval for the
// candidate's mean over the baseline's. [Paired.PredictivePower] says whether going on is futile,
// and [PairsFor] how many pairs a difference would need. [Pair] is Compare without its treatment of
// stalled runs.
//
// A test that ends by the clock looks at [EarlyLooks] and at its end. [Paired.Group] serves pairs that
// share errors.
//
// [FitLaw] fits the Universal Scalability Law to a sweep, and [Jackknife] gives it intervals.
package stats

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the chance that any of a test's intervals misses the truth. Half of it lies on each
// side, so a setting that does nothing is called a win at most 2.5% of the time.
const Alpha = 0.05

// firstLook is the fewest pairs at which a test may stop. With fewer, the interval would depend too
// much on the noise being normal. Six pairs all favour the candidate by chance once in 64.
const firstLook = 6

// A Look is a moment at which a test may stop.
type Look struct {
	Pairs int
	// Level is the two-sided error rate at which to draw this look's interval.
	Level float64
}

// Looks plans a test of at most planned pairs. If the test is cut short for a reason that has
// nothing to do with its results, reached says where, and the last look is moved there; otherwise
// reached equals planned.
//
// By look k the test has spent Alpha·(pairs/planned)² of its error (Lan and DeMets, Biometrika
// 1983; Kim and DeMets, Biometrika 1987). The square saves most of it for the end, so looking early
// widens the last interval by only a tenth.
func Looks(planned, reached int) []Look { return Spending{firstLook, 2}.Looks(planned, reached) }

// A Spending says when a test first looks, and how fast it spends its error: by Alpha·(pairs/planned)^Power.
type Spending struct {
	First int
	Power float64
}

// Looks is the function [Looks] for this spending.
func (s Spending) Looks(planned, reached int) []Look {
	key := [...]any{s, planned, reached}
	looks, known := knownLooks.Load(key)
	if !known {
		looks, _ = knownLooks.LoadOrStore(key, s.plan(planned, reached))
	}
	return slices.Clone(looks.([]Look))
}

// knownLooks holds the plans made so far. One takes about 10 ms, which is most of a simulated confirmation.
var knownLooks sync.Map

func (s Spending) plan(planned, reached int) []Look {
	var looks []Look
	walk := randomWalk{at: []float64{0}, mass: []float64{1}}
	spent := 0.0
	// Each look has about half again as many pairs as the last, and an even number, so that both
	// orders are equally common.
	for n := s.First; spent < Alpha; n += (n + 3) / 4 * 2 {
		total := Alpha * math.Pow(float64(n)/float64(planned), s.Power)
		if n >= reached || n+2 > planned {
			n, total = reached, Alpha
		}
		z := walk.advance(n, total-spent)
		looks = append(looks, Look{n, 2 * distuv.UnitNormal.Survival(z)})
		spent = total
	}
	return looks
}

// A randomWalk is the distribution of a sum of standard normal steps, among the tests that have not
// stopped.
type randomWalk struct {
	steps    int
	at, mass []float64
}

// advance takes the walk to n steps, and returns the bound, in standard deviations, that it then
// crosses with the given chance. This is the recursion of Armitage, McPherson and Rowe (JRSS A,
// 1969).
func (w *randomWalk) advance(n int, chance float64) float64 {
	step := distuv.Normal{Sigma: math.Sqrt(float64(max(n-w.steps, 1)))}
	low, high := 0.0, 10*math.Sqrt(float64(n))
	for range 40 {
		bound, crossing := (low+high)/2, 0.0
		for i, x := range w.at {
			crossing += w.mass[i] * (step.Survival(bound-x) + step.CDF(-bound-x))
		}
		if crossing > chance {
			low = bound
		} else {
			high = bound
		}
	}
	const cells = 200
	width := 2 * high / cells
	next := randomWalk{n, make([]float64, cells), make([]float64, cells)}
	for j := range cells {
		next.at[j] = -high + (float64(j)+0.5)*width
		for i, x := range w.at {
			next.mass[j] += w.mass[i] * step.Prob(next.at[j]-x) * width
		}
	}
	*w = next
	return high / math.Sqrt(float64(n))
}
