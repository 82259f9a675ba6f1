package search

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
)

// The kernels here are priors on how a metric can depart from the cost model. Each hyperparameter
// has a log-normal prior, written as (median, spread), where spread is the standard deviation of
// its log. With a spread of 1, the runs can easily move it by a factor of five.

// A kernelBuilder puts a kernel together for some dimensions.
type kernelBuilder struct {
	gp.Kernel
	dimensions []dimension
}

// size returns a new hyperparameter as a term's standard deviation.
func (b *kernelBuilder) size(median, spread float64) []gp.Param {
	return []gp.Param{b.Param(median, spread)}
}

func (b *kernelBuilder) varies(name string) bool {
	return slices.ContainsFunc(b.dimensions, func(d dimension) bool { return d.Name == name })
}

// noise adds each run's own noise, and the slow drift of a machine that is doing other things. Both
// come from the same other processes, so their sizes are tied.
func (b *kernelBuilder) noise(size float64) {
	white := b.Param(size, 1.5)
	b.Add(gp.Term{Shape: gp.White, Scale: []gp.Param{white}},
		gp.Term{Shape: gp.Drift, Scale: []gp.Param{white, b.Param(0.8, 0.4)},
			Axes: []gp.Axis{{Feature: featureOrder, Length: b.Param(4, 0.6)}}})
}

// level adds the unknown constant.
func (b *kernelBuilder) level(size float64) { b.Add(gp.Term{Scale: b.size(size, 0.01)}) }

// axes returns the axes of one knob's position, with a length scale of their own.
func (b *kernelBuilder) axes(d dimension, length float64) []gp.Axis {
	if d.Kind == space.Word {
		return []gp.Axis{{Feature: d.feature, Length: b.Param(2*length, 0.7), Nominal: true}}
	}
	axes := []gp.Axis{{Feature: d.feature, Length: b.Param(length, 0.7)}}
	if _, placed := d.position(d.Baseline); !placed && isCustomKnob(d) {
		axes = append(axes, gp.Axis{Feature: d.feature + 1, Length: axes[0].Length})
	}
	return axes
}

// general adds the model of knobs that nothing is known about, which together move the metric by
// about size. Most of a tuning problem is usually in each knob's own effect, and those can be
// learned from far fewer runs (Duvenaud, Nickisch and Rasmussen, "Additive Gaussian Processes",
// 2011). One term over all the knobs takes the rest, with length scales that grow with the root of
// their number (Hvarfner, Hellsten and Nardi, "Vanilla Bayesian Optimization Performs Great in High
// Dimensions", 2024).
func (b *kernelBuilder) general(size float64, include func(dimension) bool) {
	var own []dimension
	for _, d := range b.dimensions {
		if include(d) {
			own = append(own, d)
		}
	}
	if len(own) == 0 {
		return
	}
	overall := b.Param(size, 1)
	for _, d := range own {
		share := b.Param(1/math.Sqrt(float64(len(own))), 0.8)
		b.Add(gp.Term{Scale: []gp.Param{overall, share}, Axes: b.axes(d, 0.6)})
	}
	if len(b.dimensions) > 1 {
		joint := gp.Term{Scale: []gp.Param{overall, b.Param(0.7, 1)}}
		for _, d := range b.dimensions {
			joint.Axes = append(joint.Axes, b.axes(d, math.Sqrt(float64(len(b.dimensions)))/3)...)
		}
		b.Add(joint)
	}
}

func (b *kernelBuilder) hasPacing() bool {
	return b.varies(space.GOGC) || b.varies(space.GOMEMLIMIT)
}

// pacingAxes returns the raw positions of the collector's knobs, for what the cost model does not
// foresee.
func (b *kernelBuilder) pacingAxes() []gp.Axis {
	var axes []gp.Axis
	for _, d := range b.dimensions {
		if d.Name == space.GOGC || d.Name == space.GOMEMLIMIT {
			axes = append(axes, b.axes(d, 0.4)...)
		}
	}
	return axes
}

// speedKernel is for the log of a time or a rate, whose runs so far have the standard deviation
// spread.
func speedKernel(dimensions []dimension, spread, cpus float64, traced bool) *gp.Kernel {
	b := &kernelBuilder{dimensions: dimensions}
	b.level(1 + spread)
	b.general(spread, isCustomKnob)
	if !b.varies(space.GOMAXPROCS) && !b.hasPacing() {
		b.noise(spread * 0.2)
		return &b.Kernel
	}
	b.noise(0.05)
	cycles := gp.Axis{Feature: featureCycles, Length: b.Param(1.5, 0.5)}
	procs := gp.Axis{Feature: featureProcs, Length: b.Param(1, 0.5)}
	if b.hasPacing() {
		unforeseen := 0.04
		if traced {
			unforeseen = 0.005
		}
		b.Add(
			// The trace gives the collector's cost to within half or so, and misses some that
			// follows its work.
			gp.Term{Scale: b.size(0.4, 0.5), Weight: []int{featureCollector}},
			gp.Term{Scale: b.size(0.01, 1), Weight: []int{featureWork}},
			// Page faults cost several times more on some machines than on others.
			gp.Term{Scale: b.size(0.7, 0.5), Weight: []int{featureFaults}},
			// A heap that outgrows a cache, or pools that are emptied less often.
			gp.Term{Scale: b.size(0.02, 1), Axes: []gp.Axis{cycles}},
			gp.Term{Scale: b.size(unforeseen, 1.2), Axes: b.pacingAxes()})
	}
	if b.varies(space.GOMAXPROCS) {
		// A program scales with its processors hardly at all or a great deal, hence the wide
		// spread. Where there are more than two, contention bends that line, and can turn it round.
		scaling := b.Param(0.1, 1.5)
		if cpus > 2 {
			b.Add(gp.Term{
				Scale: []gp.Param{scaling, b.Param(0.5*math.Log(cpus/2), 0.5)},
				Axes:  []gp.Axis{{Feature: featureProcs, Length: b.Param(1.2, 0.4)}},
			})
		}
		b.Add(
			gp.Term{Scale: []gp.Param{scaling}, Weight: []int{featureParallel}},
			gp.Term{Scale: b.size(0.04, 1), Axes: []gp.Axis{procs}},
			// Spare processors hide collection, and each of them must be woken and stopped for
			// every cycle.
			gp.Term{Scale: b.size(0.3, 0.5), Weight: []int{featureShare}, Axes: []gp.Axis{procs}},
			gp.Term{Scale: b.size(0.01, 1), Weight: []int{featureWork}, Axes: []gp.Axis{procs}},
			gp.Term{Scale: b.size(0.3, 0.5), Weight: []int{featureShare}, Axes: []gp.Axis{cycles, procs}},
			gp.Term{Scale: b.size(0.025, 1), Axes: []gp.Axis{cycles, procs}})
	}
	return &b.Kernel
}

// memoryKernel is for the log of the RSS, which is far less noisy than time.
func memoryKernel(dimensions []dimension, spread float64, traced bool) *gp.Kernel {
	b := &kernelBuilder{dimensions: dimensions}
	b.level(1)
	b.Add(gp.Term{Shape: gp.White, Scale: b.size(0.02, 1)})
	// Memory mostly grows steadily with a count or a size, and a linear term extrapolates that.
	rest := gp.Term{Scale: b.size(max(spread, 0.05), 1)}
	for _, d := range b.dimensions {
		if isCustomKnob(d) {
			rest.Axes = append(rest.Axes, b.axes(d, 0.5*math.Sqrt(float64(len(b.dimensions))))...)
			if d.Kind != space.Word {
				b.Add(gp.Term{Scale: b.size(2*max(spread, 0.05), 1.2), Weight: []int{d.feature}})
			}
		}
	}
	if len(rest.Axes) > 0 {
		b.Add(rest)
	}
	if b.hasPacing() {
		modelError := 0.5
		if traced {
			modelError = 0.1
		}
		b.Add(gp.Term{Scale: b.size(modelError, 0.5), Weight: []int{featureGrowth}},
			// Where the last cycle falls decides the peak, so neighbouring settings can differ by a
			// good deal.
			gp.Term{Scale: b.size(0.06, 0.7),
				Axes: []gp.Axis{{Feature: featureGrowth, Length: b.Param(0.5, 0.5)}}},
			gp.Term{Scale: b.size(0.02, 1), Axes: b.pacingAxes()})
	}
	if b.varies(space.GOMAXPROCS) {
		b.Add(gp.Term{Scale: b.size(0.04, 0.7), Axes: []gp.Axis{
			{Feature: featureProcs, Length: b.Param(1.5, 0.5)},
			{Feature: featureGrowth, Length: b.Param(1, 0.5)},
		}})
	}
	return &b.Kernel
}

// genericKernel is for a metric that the cost model says nothing about.
func genericKernel(dimensions []dimension, spread float64) *gp.Kernel {
	b := &kernelBuilder{dimensions: dimensions}
	b.level(1 + spread)
	b.general(spread, func(dimension) bool { return true })
	b.noise(spread * 0.3)
	return &b.Kernel
}
