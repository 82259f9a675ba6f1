package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestAnOpenTestSpendsNoMoreThanAlpha(t *testing.T) {
	spent := float64(len(EarlyLooks(math.MaxInt))) * EarlyLevel
	for extensions := range 40 {
		spent += EndLevel(extensions)
	}
	if !near(spent, Alpha, 1e-9) {
		t.Errorf("it spends %v", spent)
	}
}

// Each test looks at every early look, at its end, and at the end of an extension.
func TestAnOpenTestHoldsItsErrorRate(t *testing.T) {
	const tests, groups, end, extended = 400, 12, 100, 200
	for name, noise := range map[string]func(r *rand.Rand, run int, layout float64) float64{
		"normal":      func(r *rand.Rand, _ int, _ float64) float64 { return r.NormFloat64() },
		"heavy tails": func(r *rand.Rand, _ int, _ float64) float64 { return distuv.StudentsT{Sigma: 1, Nu: 2, Src: r}.Rand() },
		"drift":       func(r *rand.Rand, run int, _ float64) float64 { return float64(run) + r.NormFloat64() },
		"layouts":     func(r *rand.Rand, _ int, layout float64) float64 { return layout + r.NormFloat64() },
	} {
		for _, robust := range []bool{false, true} {
			r, missed := rand.New(rand.NewPCG(1, 2)), 0
			for range tests {
				var layouts [groups]float64
				for i := range layouts {
					layouts[i] = r.NormFloat64()
				}
				var all Paired
				var in []int
				for i := range extended {
					first := r.IntN(2)
					all.differences = append(all.differences, noise(r, 2*i+first, layouts[i%groups])-noise(r, 2*i+1-first, 0))
					in = append(in, i%groups)
				}
				levels := map[int]float64{end: EndLevel(0), extended: EndLevel(1)}
				for _, n := range EarlyLooks(extended) {
					levels[n] = EarlyLevel
				}
				for n, level := range levels {
					if ratio := (Paired{differences: all.differences[:n]}).Group(in, robust).Ratio(level); ratio.Low > 1 || ratio.High < 1 {
						missed++
						break
					}
				}
			}
			if missed > Alpha*tests {
				t.Errorf("%s, robust %v: %d of %d tests missed the truth at some look", name, robust, missed, tests)
			}
		}
	}
}

func TestMorePairsDoNotHelpAgainstGroupsThatDiffer(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var alike, apart Paired
	var in []int
	for i := range 160 {
		d := 0.05 * r.NormFloat64()
		alike.differences, apart.differences = append(alike.differences, d), append(apart.differences, d+0.1*float64(i%2))
		in = append(in, i%16)
	}
	// A standard error of 0.4% must come down to 0.5% / 3.3.
	if times := alike.Group(in, false).TimesFor(0.005, 0.025, 16); times < 3 || times > 14 {
		t.Errorf("groups that are alike need %v times the pairs", times)
	}
	if times := apart.Group(in, false).TimesFor(0.005, 0.025, 16); !math.IsInf(times, 1) {
		t.Errorf("groups that differ need %v times the pairs", times)
	}
	if !Disagree(alike, apart, 0.01, 0.001) || Disagree(alike, apart, 0.05, 0.001) {
		t.Error("a gap of 5 points is misjudged")
	}
}
