package growth_test

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/internal/gcmodel"
)

// sample is an input that keeps so many MiB, and allocates so much for its size.
func sample(size, live, work float64) growth.Sample {
	p := growth.Program{Process: gcmodel.Process{Live: live * space.MiB}, Shares: []float64{1}, Traced: true}
	return growth.Sample{Size: size, Program: p, Allocated: work * size, Cycles: 20}
}

func TestOnlySizesOfOneKindShowATrend(t *testing.T) {
	outside, untraced := sample(10, 50, 1), sample(1, 50, 1)
	outside.Program.Other, untraced.Program.Traced = 100*space.MiB, false
	for name, c := range map[string]struct {
		samples []growth.Sample
		// low and high bound the last one's growth on ten times the input. They are zero where there is no trend.
		low, high float64
	}{
		"flat":                       {[]growth.Sample{sample(1, 50, 1), sample(10, 50, 1)}, 1, 2},
		"in proportion":              {[]growth.Sample{sample(1, 5, 1), sample(3, 15, 1), sample(10, 50, 1)}, 10, 10},
		"half of it fixed":           {[]growth.Sample{sample(1, 55, 1), sample(10, 100, 1)}, 5.5, 6.5},
		"flat, and then growing":     {[]growth.Sample{sample(1, 50, 1), sample(5, 50, 1), sample(10, 80, 1)}, 7.75, 10},
		"squared":                    {[]growth.Sample{sample(1, 10, 1), sample(10, 1000, 1)}, 50, 100},
		"growing outside Go":         {[]growth.Sample{sample(1, 50, 1), outside}, 10, 10},
		"too small to see":           {[]growth.Sample{sample(1, 1, 1), sample(10, 1, 1)}, 0, 0},
		"like sizes":                 {[]growth.Sample{sample(8, 50, 1), sample(10, 50, 1)}, 0, 0},
		"different kinds":            {[]growth.Sample{sample(1, 50, 5), sample(10, 50, 1)}, 0, 0},
		"numbers that are not sizes": {[]growth.Sample{sample(1, 50, 1), sample(10, 50, 0.1)}, 0, 0},
		"the larger keeps less":      {[]growth.Sample{sample(1, 80, 1), sample(10, 50, 1)}, 0, 0},
		"no sizes":                   {[]growth.Sample{sample(0, 50, 1), sample(0, 50, 1)}, 0, 0},
		"one trace":                  {[]growth.Sample{untraced, sample(10, 50, 1)}, 0, 0},
	} {
		got := 0.0
		if trend := growth.FitTrend(c.samples); trend != nil {
			got = trend.Growth(c.samples[len(c.samples)-1], 10)
		}
		if got < c.low || got > c.high {
			t.Errorf("%s: the live heap grows %.2f times", name, got)
		}
	}
}
