package advise

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// What fewer cycles save is expected within these factors of the collector's CPU time, by where
	// that comes from. Even a measured one leaves out what a larger heap does to the caches.
	measuredFactor, modelFactor = 1.5, 2.2
	// snapshotFactor widens either for a single reading, whose rates are of the whole past.
	snapshotFactor = 1.25

	// leastSamples is three seconds of CPU time, and gives a share to within about 5 points.
	leastSamples = 300

	// The runtime times the collector by the clock, so its figures grow many times over while a
	// process is throttled or crowded out. One that is maxOverModel times the model's is not believed.
	maxOverModel = 4

	// maxShare bounds the collector's share of a process's CPU time.
	maxShare = 0.95

	// usualObjectSize stands in where the objects are not counted.
	usualObjectSize = 150
)

// price works out the collector's CPU from the best that is known of it.
func (p *program) price() {
	if p.cpu == 0 && p.usesProfile() {
		p.cpu = p.Profile.CPU / p.Profile.Seconds
	}
	cpu, factor := p.cpu, measuredFactor
	var cores, sampling float64
	switch fraction := p.mean(advice.GCFraction); {
	case p.usesProfile():
		share := p.Profile.Collector / p.Profile.CPU
		p.basis, cores = advice.FromProfile, share*cpu
		sampling = 2 * cpu * math.Sqrt(share*(1-share)/float64(p.Profile.Samples))
	case p.mean(advice.GCCPU) > 0:
		p.basis = advice.FromRuntime
		cores = p.runtimeCores()
	case fraction > 0 && !p.GOMAXPROCS.IsZero(): // some exporters write a false 0
		// Idle marking adds up to three times as much, from the other three quarters of the processors.
		busy := fraction * p.GOMAXPROCS.Or(1)
		p.basis, cores, factor = advice.FromFraction, min(max(p.cycles*p.cycleCost(), busy), 4*busy), modelFactor
	default:
		p.basis, cores, factor = advice.FromModel, max(p.cycles*p.cycleCost(), fraction), modelFactor
	}
	switch model := p.cycles * p.cycleCost(); {
	case p.isTimedOnCPU(), p.basis == advice.FromModel:
	case cpu > 0 && cores > cpu:
		p.basis, cores, factor = advice.FromModel, model, modelFactor
	case cores > maxOverModel*model:
		// The interval then reaches from about the model's figure to the most that would be believed.
		p.basis, cores, factor = advice.FromModel, math.Sqrt(maxOverModel)*model, modelFactor
	}
	if p.Snapshot && p.basis != advice.FromProfile {
		factor *= snapshotFactor
	}
	most := math.Inf(1)
	if cpu > 0 {
		most = maxShare * cpu
	}
	cores = min(cores, most)
	p.cores = advice.Interval{Estimate: cores, Low: max(cores-sampling, 0) / factor, High: min((cores+sampling)*factor, most)}
	if p.basis == advice.FromModel && cpu > 0 && !p.squeezed && !p.nearLimit(p.Metrics[advice.Goal].Peak) {
		p.cores.Estimate = max(cpu*likelyShare(cores/cpu), p.cores.Low)
	}
	if cpu > 0 {
		p.share = &advice.Share{Basis: p.basis, Interval: advice.Interval{
			Estimate: round(p.cores.Estimate / cpu), Low: round(p.cores.Low / cpu), High: round(p.cores.High / cpu),
		}}
	}
}

// likelyShare tempers the model's share of the CPU time. The model knows nothing of the machine's speed,
// and few collectors that have room take most of the time. So the higher its share, the likelier it
// is that the machine is faster than assumed: 10% becomes 9%, and 60% becomes 38%.
func likelyShare(modelled float64) float64 { return modelled / (1 + modelled) }

// isTimedOnCPU reports whether the collector's cost is free of the time spent waiting for a processor.
func (p *program) isTimedOnCPU() bool {
	return p.basis == advice.FromProfile || p.basis == advice.FromRuntime && p.has(advice.CPU) && p.has(advice.UserCPU)
}

func (p *program) usesProfile() bool {
	return p.Profile != nil && p.Profile.Samples >= leastSamples && p.Profile.Seconds > 0
}

// runtimeCores returns the collector's CPU by the runtime's account.
func (p *program) runtimeCores() float64 {
	// The runtime charges a pause to every processor, though one does the work.
	waiting := p.mean(advice.Pause) * (p.GOMAXPROCS.Or(1) - 1)
	reported := p.mean(advice.GCCPU)
	cores := max(reported-waiting, reported/p.GOMAXPROCS.Or(1))
	// It counts real time on a processor, which a throttled or crowded process does not all get.
	if counted := cores + p.mean(advice.UserCPU); p.isTimedOnCPU() {
		cores *= min(p.mean(advice.CPU)/counted, 1)
	}
	return gcmodel.CPUCost(p.cycles, cores)
}

// cycleCost estimates the processor seconds of a cycle from what it has to mark.
func (p *program) cycleCost() float64 {
	live := p.usualMarked()
	return gcmodel.MarkCost(live, p.liveObjects(live), p.roots())
}

// liveObjects estimates how many of the heap's objects are live.
func (p *program) liveObjects(live float64) float64 {
	heap, objects := p.mean(advice.Heap), p.mean(advice.Objects)
	if heap == 0 || objects == 0 {
		return live / usualObjectSize
	}
	alike := objects * min(live/heap, 1)
	if p.mean(advice.Allocated) == 0 || !p.has(advice.Allocations) {
		return alike
	}
	// The garbage is made of what has been allocated lately. That difference is noisy, and so is bounded.
	garbage := max(heap-live, 0) * p.mean(advice.Allocations) / p.mean(advice.Allocated)
	return max(objects-garbage, alike/3)
}

// round keeps three decimals, which is more than any ratio here is good for.
func round(v float64) float64 { return math.Round(1000*v) / 1000 }
