package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
)

func near(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance }

func TestStudentsSleepData(t *testing.T) {
	// The paired differences in Student's 1908 paper, whose 95% interval is 0.70 to 2.46.
	got := mean([]float64{1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4}, 0.05)
	if !near(got.Estimate, 1.58, 1e-9) || !near(got.Low, 0.7001, 1e-4) || !near(got.High, 2.4599, 1e-4) {
		t.Errorf("got %+v", got)
	}
}

func TestLooksSpendAllOfAlphaInOrder(t *testing.T) {
	for planned := 1; planned <= 200; planned += 1 + planned/8 {
		for _, reached := range []int{planned, (planned + 1) / 2} {
			looks, sum := Looks(planned, reached), 0.0
			for i, l := range looks {
				if sum += l.Level; l.Level > Alpha+1e-6 || i > 0 && l.Pairs <= looks[i-1].Pairs {
					t.Fatalf("Looks(%d, %d) = %v", planned, reached, looks)
				}
			}
			// Cutting a test short must not change the looks that it has already had.
			if last := len(looks) - 1; looks[last].Pairs != reached || sum < Alpha-1e-6 || !slices.Equal(looks[:last], Looks(planned, planned)[:last]) {
				t.Fatalf("Looks(%d, %d) = %v", planned, reached, looks)
			}
		}
	}
}

func TestBoundsMatchPococksTable(t *testing.T) {
	// With two equally spaced looks at 5%, Pocock's bound is 2.178 at both.
	w := randomWalk{at: []float64{0}, mass: []float64{1}}
	first := 2 * distuv.UnitNormal.Survival(2.178)
	if a, b := w.advance(10, first), w.advance(20, Alpha-first); !near(a, 2.178, 1e-3) || !near(b, 2.178, 2e-3) {
		t.Errorf("bounds %v and %v", a, b)
	}
}

func TestAllIntervalsTogetherMissOneTimeInTwenty(t *testing.T) {
	const tests, truth = 4000, 0.8
	r, looks, missed := rand.New(rand.NewPCG(1, 2)), Looks(30, 30), 0
	for range tests {
		var baseline, candidate []float64
		for range 30 {
			drift := math.Exp(0.3 * r.NormFloat64())
			baseline = append(baseline, drift*math.Exp(0.1*r.NormFloat64()))
			candidate = append(candidate, truth*drift*math.Exp(0.1*r.NormFloat64()))
		}
		if slices.ContainsFunc(looks, func(l Look) bool {
			i := Pair(baseline[:l.Pairs], candidate[:l.Pairs]).Ratio(l.Level)
			return truth < i.Low || i.High < truth
		}) {
			missed++
		}
	}
	if rate := float64(missed) / tests; !near(rate, Alpha, 0.01) {
		t.Errorf("%.1f%% of tests had an interval that missed", 100*rate)
	}
}

func TestRatioIgnoresUnitsAndInvertsWithTheSides(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(3, 30).Draw(t, "pairs")
		values := rapid.SliceOfN(rapid.Float64Range(0.1, 10), n, n)
		a, b, unit := values.Draw(t, "a"), values.Draw(t, "b"), rapid.Float64Range(1e-9, 1e9).Draw(t, "unit")
		scale := func(xs []float64) (out []float64) {
			for _, x := range xs {
				out = append(out, x*unit)
			}
			return out
		}
		forth, back := Pair(a, b).Ratio(Alpha), Pair(scale(b), scale(a)).Ratio(Alpha)
		if !near(forth.Low*back.High, 1, 1e-6) || !near(forth.Estimate, GeoMean(b)/GeoMean(a), 1e-6) || forth.Low > forth.Estimate {
			t.Fatalf("%+v against %+v", forth, back)
		}
	})
}

func TestValuesWithoutARatio(t *testing.T) {
	for _, c := range []struct {
		baseline, candidate []float64
		want                float64
	}{
		{[]float64{4, 4}, []float64{0, 0}, 0},
		{[]float64{0, 0}, []float64{0, 0}, 1},
		{[]float64{-10, -10}, []float64{-12, -12}, 0.8}, // lower stays below one
	} {
		if got := Pair(c.baseline, c.candidate).Ratio(Alpha); got != (Interval{c.want, c.want, c.want}) {
			t.Errorf("%v against %v: %+v", c.candidate, c.baseline, got)
		}
	}
}

func TestGeoMean(t *testing.T) {
	if got := GeoMeanInterval([]float64{0.3, 0.3, 0.3}, Alpha); got != (Interval{0.3, 0.3, 0.3}) {
		t.Errorf("equal values give %+v", got)
	}
	if got := GeoMeanInterval([]float64{1, 4}, Alpha); !near(got.Estimate, 2, 1e-9) || !near(got.Low*got.High, 4, 1e-6) || got.Low >= 1 {
		t.Errorf("1 and 4 give %+v", got)
	}
	if got := GeoMeanInterval([]float64{-1}, Alpha); !math.IsInf(got.Low, -1) || !math.IsInf(got.High, 1) {
		t.Errorf("one value gives %+v", got)
	}
}

func TestPairsForTenPercentNoise(t *testing.T) {
	for gain, want := range map[float64]int{0.2: 6, 0.1: 18, 0.05: 65} {
		if got := PairsFor(0.1*math.Sqrt2, gain, Alpha); got != want {
			t.Errorf("a gain of %v needs %d pairs, want %d", gain, got, want)
		}
	}
}

func TestPredictivePowerAgreesWithSimulation(t *testing.T) {
	// With differences drawn from a wide prior, the prospects must average to the share of wins.
	r := rand.New(rand.NewPCG(3, 4))
	var expected, won [2]float64
	for range 6000 {
		truth := 0.1 * r.NormFloat64()
		before, after := make([]float64, 30), make([]float64, 30)
		for i := range before {
			before[i], after[i] = 1, math.Exp(truth+0.1*r.NormFloat64())
		}
		chance, bin := Pair(before[:12], after[:12]).PredictivePower(30, false), 0
		if chance >= 0.1 {
			bin = 1
		}
		if expected[bin] += chance; Pair(before, after).Ratio(Alpha).High < 1 {
			won[bin]++
		}
	}
	if math.Abs(won[1]/expected[1]-1) > 0.05 || won[0] > 1.5*expected[0] || won[0] > 0.02*won[1] {
		t.Errorf("among the poor prospects and the rest: expected %v wins, got %v", expected, won)
	}
}
