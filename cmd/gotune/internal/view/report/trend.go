package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// minTrendFreedom is how many more settings than terms a regression needs.
	minTrendFreedom = 4
	// maxTrendTerms and maxTrendSettings bound a regression's time, which grows with
	// settings × terms². With more terms no trend is looked for.
	maxTrendTerms, maxTrendSettings = 80, 400
)

// trend returns 1 or -1 if the objective rises or falls with a knob, and otherwise 0. It serves
// where settings seldom differ in one knob alone, as over ranges, or where single runs are noisy.
//
// It regresses the objective on the knob, after the other knobs, their curvature and their products
// have explained what they can. The slope must stand out whether effects add or multiply, and
// agree with the contrasts. Only its sign is used, since its size depends on the model's form.
func (v *tuneView) trend(f *effect) int {
	settings := slices.DeleteFunc(slices.Clone(v.settings), func(s *setting) bool { return !s.finished() })
	settings = settings[:min(len(settings), maxTrendSettings)]
	terms := v.otherTerms(f.index, settings)
	if f.knob.Kind == space.Word && len(f.labels) > 2 || len(terms) > maxTrendTerms {
		return 0
	}
	basis := orthonormal(terms)
	freedom := float64(len(settings) - len(basis) - 1)
	if freedom < minTrendFreedom {
		return 0
	}
	x, limit := column(settings, f.position), critical(freedom, len(v.varied))
	plain := column(settings, func(s *setting) float64 { return s.mean })
	slope, stdErr := regress(column(settings, func(s *setting) float64 { return v.noise.scale(s.mean) }), x, basis)
	plainSlope, plainStdErr := regress(plain, x, basis)
	standsOut := math.Abs(slope) > limit*stdErr && math.Abs(plainSlope) > limit*plainStdErr && slope*plainSlope > 0
	if !standsOut || math.Abs(plainSlope) < minEffect*floats.Norm(plain, 1)/float64(len(plain)) || v.contradicted(f, slope) {
		return 0
	}
	return int(math.Copysign(1, slope))
}

// position places a setting's value of the knob between 0 and 1.
func (l levels) position(s *setting) float64 { return l.rank[s.runs[0].Settings[l.knob.Name]] }

// contradicted reports whether the knob's contrasts fit no effect better than they fit the slope.
func (v *tuneView) contradicted(f *effect, slope float64) bool {
	var withSlope, without float64
	for _, c := range f.contrasts {
		seen := v.noise.scale(c.to.mean) - v.noise.scale(c.from.mean)
		missed := seen - slope*(f.position(c.to)-f.position(c.from))
		withSlope += missed * missed
		without += seen * seen
	}
	return withSlope > without
}

func column(settings []*setting, value func(*setting) float64) []float64 {
	values := make([]float64, len(settings))
	for i, s := range settings {
		values[i] = value(s)
	}
	return values
}

// otherTerms returns the columns by which the knobs other than k may explain the objective.
func (v *tuneView) otherTerms(k int, settings []*setting) [][]float64 {
	const few = 4 // a knob with no more levels gets a term for each, and any other a cubic
	terms := [][]float64{slices.Repeat([]float64{1}, len(settings))}
	var positions [][]float64
	for _, l := range slices.Delete(slices.Clone(v.varied), k, k+1) {
		if l.knob.Kind == space.Word || len(l.labels) <= few {
			for level := 1; level < len(l.labels); level++ {
				term := make([]float64, len(settings))
				for i, s := range settings {
					if l.of(s.runs[0]) == level {
						term[i] = 1
					}
				}
				terms = append(terms, term)
			}
		} else {
			for power := 1.0; power <= 3; power++ {
				terms = append(terms, column(settings, func(s *setting) float64 { return math.Pow(l.position(s), power) }))
			}
		}
		own := column(settings, l.position)
		for _, other := range positions {
			terms = append(terms, floats.MulTo(make([]float64, len(own)), own, other))
		}
		positions = append(positions, own)
	}
	return terms
}

// orthonormal returns a basis of the columns' span, by the method of Gram and Schmidt.
func orthonormal(columns [][]float64) (basis [][]float64) {
	for _, c := range columns {
		rest := residual(c, basis)
		if length := floats.Norm(rest, 2); length > 1e-6 {
			floats.Scale(1/length, rest)
			basis = append(basis, rest)
		}
	}
	return basis
}

// residual returns the part of y that an orthonormal basis does not explain.
func residual(y []float64, basis [][]float64) []float64 {
	rest := slices.Clone(y)
	for _, b := range basis {
		floats.AddScaled(rest, -floats.Dot(rest, b), b)
	}
	return rest
}

// regress returns the slope of y on x once the basis is taken out of both. The standard error is
// the larger of the usual one and HC3, which a few settings far from the rest cannot shrink
// (MacKinnon and White, 1985).
func regress(y, x []float64, basis [][]float64) (slope, stdErr float64) {
	x, y = residual(x, basis), residual(y, basis)
	spread := floats.Dot(x, x)
	if spread < 1e-9 { // the knob only ever moved with the others
		return 0, math.Inf(1)
	}
	slope = floats.Dot(x, y) / spread
	floats.AddScaled(y, -slope, x)
	robust := 0.0
	for i := range x {
		leverage := x[i] * x[i] / spread
		for _, b := range basis {
			leverage += b[i] * b[i]
		}
		part := x[i] * y[i] / max(1-leverage, 1e-6) / spread
		robust += part * part
	}
	usual := floats.Dot(y, y) / float64(len(y)-len(basis)-1) / spread
	return slope, math.Sqrt(max(usual, robust))
}
