package stats_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

func TestTheOverallIntervalKeepsItsRateWhereInputsDifferInNoiseAndPairs(t *testing.T) {
	const trials, level = 2000, 0.05
	source, misses := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		var parts []stats.Part
		for _, in := range []struct {
			ratio, noise float64
			pairs        int
		}{{0.5, 0.01, 4}, {1, 0.2, 6}, {2, 0.05, 16}} {
			var before, after []float64
			for range in.pairs {
				before, after = append(before, 1), append(after, in.ratio*math.Exp(in.noise*source.NormFloat64()))
			}
			parts = append(parts, stats.Part{Ratio: stats.Pair(before, after).Ratio(level), Pairs: in.pairs})
		}
		if mean := stats.Overall(parts, level); mean.Low > 1 || mean.High < 1 {
			misses++
		}
	}
	if rate := float64(misses) / trials; math.Abs(rate-level) > 0.015 {
		t.Errorf("it misses %.1f%% of the time", 100*rate)
	}
}
