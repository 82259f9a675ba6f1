// Package stats judges paired measurements: intervals that stay valid when a test may stop early, and how many
// pairs a question needs.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the chance that any of a test's intervals misses the truth. Half of it lies on each side, so a
// setting that does nothing is called a win at most 2.5% of the time.
const Alpha = 0.05

// firstLook is the fewest pairs that a test may stop at. With fewer, the interval would lean too hard on the
// noise being normal: six pairs all fall one way by chance once in 64.
const firstLook = 6

// A Look is a moment at which a test may stop.
type Look struct {
	Pairs int
	// Level is the two-sided error rate at which to draw this look's interval.
	Level float64
}

// Looks plans a test of at most planned pairs. If the test is cut short for a reason that has nothing to do
// with its results, reached says where, and the last look is moved there; otherwise reached equals planned.
//
// By look k the test has spent Alpha·(pairs/planned)² of its error (Lan and DeMets, Biometrika 1983; Kim and
// DeMets, Biometrika 1987). The square saves most of it for the end, so looking early widens the last interval
// by only a tenth.
func Looks(planned, reached int) []Look {
	var looks []Look
	walk, spent := walk{at: []float64{0}, mass: []float64{1}}, 0.0
	// Each look has about half again as many pairs as the last, and an even number, so that both orders are
	// equally common.
	for n := firstLook; spent < Alpha; n += (n + 3) / 4 * 2 {
		total := Alpha * math.Pow(float64(n)/float64(planned), 2)
		if n >= reached || n+2 > planned {
			n, total = reached, Alpha
		}
		z := walk.advance(n, total-spent)
		looks, spent = append(looks, Look{n, 2 * distuv.UnitNormal.Survival(z)}), total
	}
	return looks
}

// A walk is the distribution of a sum of standard normal steps, among the tests that have not stopped.
type walk struct {
	steps    int
	at, mass []float64
}

// advance takes the walk to n steps, and returns the bound, in standard deviations, that it then crosses with
// the given chance. This is the recursion of Armitage, McPherson and Rowe (JRSS A, 1969).
func (w *walk) advance(n int, chance float64) float64 {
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
	next := walk{n, make([]float64, cells), make([]float64, cells)}
	for j := range cells {
		next.at[j] = -high + (float64(j)+0.5)*width
		for i, x := range w.at {
			next.mass[j] += w.mass[i] * step.Prob(next.at[j]-x) * width
		}
	}
	*w = next
	return high / math.Sqrt(float64(n))
}
