package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// falseEffects is the chance that independent, normal noise passes for an effect in one family
	// of comparisons. A report has three: between settings, of trends, and in the heat map. With
	// drift, and a search that returns to lucky settings, they must together stay under 1 in 20.
	falseEffects = 0.01
	// minEffect is the share by which two settings must differ, however quiet their runs are.
	minEffect = 0.01
)

// noise is how much the runs of one setting differ, pooled over the settings that were repeated.
type noise struct {
	// logs says that every value is positive, and that deviation is that of their logarithms.
	logs               bool
	deviation, freedom float64
	// usual is the size of the values that deviation was measured on. Noise may be a fixed amount
	// instead of a share, so smaller values are allowed proportionally more.
	usual float64
}

func measureNoise(settings []*setting) noise {
	n := noise{logs: !slices.ContainsFunc(settings, func(s *setting) bool { return !stats.AllPositive(s.values) })}
	var squares, inverseSquares float64
	for _, s := range settings {
		if len(s.values) < 2 {
			continue
		}
		scaled := make([]float64, len(s.values))
		for i, value := range s.values {
			scaled[i] = n.scale(value)
		}
		freedom := float64(len(scaled) - 1)
		n.freedom += freedom
		squares += freedom * stat.Variance(scaled, nil)
		inverseSquares += freedom / (s.mean * s.mean)
	}
	n.deviation = math.Sqrt(squares / n.freedom)
	if n.logs {
		n.usual = math.Sqrt(n.freedom / inverseSquares)
	}
	return n
}

func (n noise) scale(value float64) float64 {
	if n.logs {
		return math.Log(value)
	}
	return value
}

// variance returns that of a setting's mean, on the scale.
func (n noise) variance(s *setting) float64 {
	deviation := n.deviation
	if n.logs {
		deviation *= max(1, n.usual/s.mean)
	}
	return deviation * deviation / float64(len(s.values))
}

// test returns a function that reports whether two finished settings differ by more than noise
// explains, if it is asked about so many pairs.
func (n noise) test(comparisons int) func(a, b *setting) bool {
	limit := critical(n.freedom, comparisons)
	return func(a, b *setting) bool {
		matters := math.Abs(a.mean-b.mean) > minEffect*max(math.Abs(a.mean), math.Abs(b.mean))
		return matters && math.Abs(n.scale(a.mean)-n.scale(b.mean)) > limit*math.Sqrt(n.variance(a)+n.variance(b))
	}
}

// critical returns how many standard errors an effect must reach: Student's t, with Bonferroni's
// correction for so many comparisons.
func critical(freedom float64, comparisons int) float64 {
	if freedom < 1 {
		return math.Inf(1)
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - falseEffects/2/float64(max(comparisons, 1)))
}
