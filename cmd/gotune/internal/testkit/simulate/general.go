package simulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// flatRSS is the memory of the problems in which it plays no part.
const flatRSS = 10 * space.MiB

// Pipeline returns a drawn batch job with six knobs, one of each kind and none of them Go's, and 5% noise. Its
// knobs interact: the best batch depends on the workers, the best buffer on the batch, and the codec on both.
func Pipeline(seed uint64) *Problem {
	r := rand.New(rand.NewPCG(seed, 3))
	knobs := mustParse("WORKERS=1..64:log", "4", "BATCH=1..4096:log", "16", "BUFFER=4KiB..16MiB:log", "64KiB",
		"FLUSH=1ms..1s:log", "100ms", "FILL=0.1..0.95", "0.5", "CODEC=none,snappy,gzip,zstd", "none")
	serial, crosstalk := logUniform(r, 0.02, 0.2), logUniform(r, 3e-4, 1e-2)
	perBatch, imbalance, record := logUniform(r, 3, 100), logUniform(r, 1e-5, 3e-4), logUniform(r, 100, 4000)
	cache, flush, fill := logUniform(r, space.MiB, 32*space.MiB), logUniform(r, 0.004, 0.3), 0.3+0.55*r.Float64()
	disk := logUniform(r, 0.03, 0.5)
	var effort, size [4]float64
	for i := range effort {
		effort[i], size[i] = float64(min(i, 1))*logUniform(r, 0.1, 1.5), 1-float64(min(i, 1))*(0.3+0.5*r.Float64())
	}
	seconds := func(s space.Settings) float64 {
		var v [5]float64
		for i := range v {
			v[i], _ = knobs[i].Number(s[knobs[i].Name])
		}
		workers, batch, buffer, codec := v[0], v[1], v[2], slices.Index(knobs[5].Values, s["CODEC"])
		speed := workers / (1 + serial*(workers-1) + crosstalk*workers*(workers-1))
		compute := (1 + effort[codec] + perBatch/(batch+8)) * (1 + imbalance*batch*workers) * (1 + 0.3*buffer*workers/(buffer*workers+cache))
		write := disk * size[codec] * (1 + batch*record/(batch*record+buffer)) * (1 + 0.1*(v[3]/flush+flush/v[3])/(1+0.05*(v[3]/flush+flush/v[3])))
		return (compute/speed + write) * (1 + 0.8*(v[4]-fill)*(v[4]-fill))
	}
	return general(knobs, seconds, Noise(0.05, 0.4, seed))
}

// Hartmann returns the six-dimensional Hartmann function, a standard test of global optimisation with six local
// minima, turned into a time between 1 and about 2.3 seconds, with 2% noise. The seed reflects and shuffles its axes.
func Hartmann(seed uint64) *Problem {
	weights := [4]float64{1, 1.2, 3, 3.2}
	widths := [4][6]float64{{10, 3, 17, 3.5, 1.7, 8}, {0.05, 10, 17, 0.1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8}, {17, 8, 0.05, 10, 0.1, 14}}
	centres := [4][6]float64{
		{0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886}, {0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991},
		{0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650}, {0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381},
	}
	const deepest = 3.32237
	r := rand.New(rand.NewPCG(seed, 4))
	order, flips := r.Perm(6), r.Uint64()
	knobs := mustParse("A=0..1.0", "0.5", "B=0..1.0", "0.5", "C=0..1.0", "0.5", "D=0..1.0", "0.5", "E=0..1.0", "0.5", "F=0..1.0", "0.5")
	seconds := func(s space.Settings) float64 {
		depth := 0.0
		for i, weight := range weights {
			distance := 0.0
			for j, k := range order {
				x, _ := knobs[k].Number(s[knobs[k].Name])
				if flips>>j&1 == 1 {
					x = 1 - x
				}
				distance += widths[i][j] * (x - centres[i][j]) * (x - centres[i][j])
			}
			depth += weight * math.Exp(-distance)
		}
		return math.Exp((deepest - depth) / 4)
	}
	p := general(knobs, seconds, Noise(0.02, 0.4, seed))
	p.Best = 1
	return p
}

// general makes a problem of a function, and finds its best value by coordinate descent from many starts.
func general(knobs space.Space, seconds func(space.Settings) float64, noise func(int) float64) *Problem {
	p := &Problem{
		Knobs: knobs, CPUs: 2, Cap: 2 * flatRSS, Best: math.Inf(1), Noise: noise,
		Truth: func(s space.Settings) Truth { return Truth{Seconds: seconds(s), RSS: flatRSS} },
	}
	const starts, sweeps, steps = 8, 4, 40
	r := rand.New(rand.NewPCG(0, 0))
	for range starts {
		s := space.Settings{}
		for _, k := range knobs {
			s[k.Name] = k.At(r.Float64())
		}
		for i := range sweeps * len(knobs) {
			k, least := knobs[i%len(knobs)], math.Inf(1)
			best := s[k.Name]
			for step := range steps + 1 {
				s[k.Name] = k.At(float64(step) / steps)
				t := p.Truth(s)
				if p.note(t); t.Seconds < least {
					best, least = s[k.Name], t.Seconds
				}
			}
			s[k.Name] = best
		}
	}
	return p
}
