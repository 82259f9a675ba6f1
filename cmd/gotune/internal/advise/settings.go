package advise

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/doctor"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/policy"
)

const (
	// A change must be predicted to save leastSaving of the CPU time, or where that is unknown,
	// leastCores. Less would be lost in the noise of a rollout.
	leastSaving, leastCores = 0.03, 0.02
	// enoughSaving is the part of the best safe saving that is settled for, if it takes less memory.
	enoughSaving = 0.9

	// checkedGrowth is the growth of the live heap up to which a higher GOGC must be no less safe than
	// today's settings. It is tune's default.
	checkedGrowth = 10

	// A container counts as full at a predicted fullShare, which allows for the model's error. Where
	// a GOMEMLIMIT holds the peak there is little error, and heldShare leaves only the kernel its part.
	fullShare, heldShare = 0.9, 0.97
	// To spare a larger container, a GOMEMLIMIT may make the collector run tightWork times as often
	// today, if that adds no more than tightCost to the CPU time.
	tightWork, tightCost = 1.6, 0.05

	// A container is oversized if it could lose half of its memory, and at least leastExcess.
	leastExcess = 256 * space.MiB
	// leastMemory is the smallest container that is advised.
	leastMemory = 64 * space.MiB
)

// percents are the values of GOGC that are advised.
var percents = []float64{50, 75, 100, 150, 200, 250, 300, 400, 600, 800, 1200, 1600}

// A choice is a way to run the program.
type choice struct {
	gcmodel.Settings
	// memory is the container's limit, or zero for none or an unknown one.
	memory float64
	// procs is GOMAXPROCS, or zero to leave it as it is.
	procs int
}

// choose first mends what is wrong, then spends spare memory on fewer collections, and last gives
// back the memory that is left over.
func (p *program) choose() *choice {
	c := p.repaired()
	// Memory that had to be asked for is not spare.
	short := p.killed() || c.memory > p.memory() || c.memory == 0 && c.Limit > p.now.Limit
	if p.paced && !short && p.mayLeak == nil && math.Round(p.cycles*p.Seconds) >= leastCycles {
		c = p.cheapest(c)
	}
	if need := p.smallerContainer(c); need > 0 && c.memory > 0 && p.Seconds >= day && !p.Snapshot {
		c.memory = need
		if safe := p.safeLimit(need); p.honoursLimit() && safe > 0 {
			c.Limit = min(c.Limit, safe)
		}
	}
	c.procs = p.fewerProcs()
	return &c
}

func (p *program) killed() bool { return p.Container.OOMKills.Or(0) > 0 }

// thrashes reports whether GOMEMLIMIT leaves the collector too little room at the live heap's peak.
func (p *program) thrashes() bool {
	// A tight limit that costs little is a fair way to save memory.
	const costlyShare, costlyCores = 0.2, 0.2
	if p.marked == 0 || math.IsInf(p.now.Limit, 1) {
		return false
	}
	costly := p.cores.Estimate >= costlyCores
	if p.share != nil {
		costly = p.share.Estimate >= costlyShare && !p.idle()
	}
	mayBeLowGOGC := p.squeezed && !p.partlyTight
	return p.peak.Thrashes(p.now) && !mayBeLowGOGC || costly && p.scenario(p.peak, p.now, 0).LimitTooTight()
}

// atRisk reports whether the container was killed for memory, or would be before the live heap has grown as far
// as it should be able to.
func (p *program) atRisk() bool {
	if p.killed() {
		return true
	}
	memory := p.memory()
	return memory > 0 && p.marked > 0 && p.scenario(p.peak, p.now, memory).Peak(p.growth) > p.full()
}

// full returns the RSS at which the container counts as full.
func (p *program) full() float64 {
	if p.now.Limit < p.memory() {
		return heldShare * p.memory()
	}
	return fullShare * p.memory()
}

// sized returns the process that memory must be found for. All that was marked counts as live, since
// the part that is garbage is only estimated. After an OOM kill, it is one that has filled the
// container, since no scrape saw its last moments.
func (p *program) sized() gcmodel.Process {
	process := p.peak
	process.Live, process.Floating = p.mostLive(), 0
	if memory := p.memory(); p.killed() && memory > 0 {
		return process.Grown(max(p.scenario(process, p.now, memory).GrowthWithin(memory), 1))
	}
	return process
}

// repaired returns today's way to run the program, changed as little as it takes to end thrashing
// and the risk of an OOM kill.
func (p *program) repaired() choice {
	c := choice{Settings: p.now, memory: p.memory()}
	if c.Percent == 0 {
		c.Percent = gcmodel.Defaults().Percent
	}
	thrashes := p.thrashes()
	if !thrashes && !p.atRisk() {
		return c
	}
	if !math.IsInf(c.Limit, 1) && !p.mayWrite(c.Percent) {
		c.Percent = gcmodel.Defaults().Percent
	}
	sized, modest := p.sized(), min(c.Percent, gcmodel.Defaults().Percent)
	roomy := wholeMiB(min(sized.Grown(p.growth).LimitFor(modest)+space.MiB, endless))
	switch {
	case c.memory == 0 && thrashes:
		c.Limit = roomy
	case c.memory == 0:
	case !p.honoursLimit():
		c.Percent = modest
		if peak := p.scenario(sized, c.Settings, 0).Peak(p.growth); peak > record.GuardShare*c.memory {
			c.memory = containerSize(peak / record.GuardShare)
		}
	default:
		if !p.hasRoom(sized, gcmodel.Settings{Percent: modest, Limit: p.safeLimit(c.memory)}) {
			c.memory = p.containerFor(roomy)
		}
		if safe := p.safeLimit(c.memory); safe > 0 && (thrashes || safe < c.Limit || !p.hasRoom(sized, c.Settings)) {
			c.Limit = safe
		}
		if p.resident == 0 && thrashes { // the rest of the container may not be free
			c.Limit = min(c.Limit, roomy)
		}
	}
	return c
}

// mayWrite reports whether a GOGC may be advised. Where today's is only inferred, one below Go's
// default could be lower than the true one.
func (p *program) mayWrite(percent float64) bool {
	return !p.GOGC.IsZero() || percent >= gcmodel.Defaults().Percent
}

// hasRoom reports whether a process does well under s today, and does not thrash once it has grown.
func (p *program) hasRoom(process gcmodel.Process, s gcmodel.Settings) bool {
	free := gcmodel.Settings{Percent: min(s.Percent, gcmodel.Defaults().Percent), Limit: math.Inf(1)}
	costly := p.cpu > 0 && p.cores.Estimate*(p.cycleRatio(s)-p.cycleRatio(free)) > tightCost*p.cpu
	return !process.Grown(p.growth).Thrashes(s) && process.Work(s) <= tightWork*process.Work(free) && !costly
}

// outside returns the memory that a GOMEMLIMIT must leave free, once the program has grown.
func (p *program) outside() float64 {
	// The limit counts the stacks itself.
	return p.peak.Outside - p.peak.Stacks + (p.growth-1)*p.other + p.beside()
}

// beside returns what the container is known to hold beside the process: other processes, files in
// memory and the active page cache.
func (p *program) beside() float64 { return max(p.Metrics[advice.WorkingSet].Peak-p.resident, 0) }

// safeLimit returns the highest GOMEMLIMIT that is safe in a container, or zero if what lies outside
// the heap leaves room for none.
func (p *program) safeLimit(memory float64) float64 {
	limit := wholeMiB(growth.SafeLimit(memory, p.outside()))
	if limit+p.outside() > record.GuardShare*memory {
		return 0
	}
	return limit
}

// containerFor returns the smallest container in which a GOMEMLIMIT is safe.
func (p *program) containerFor(limit float64) float64 {
	memory := containerSize(max(limit, p.memory()))
	for p.safeLimit(memory) < limit && memory < endless {
		memory = containerSize(memory + 1)
	}
	return memory
}

// cheapest returns the safe choice that saves enough CPU over start, or else start.
func (p *program) cheapest(start choice) choice {
	limits := []float64{start.Limit}
	if safe := p.safeLimit(start.memory); start.memory > 0 && p.honoursLimit() && (p.resident > 0 || safe < start.Limit) {
		if start.Limit > doctor.MaxLimitShare*start.memory {
			limits = nil // in a container, a higher GOGC always comes with a limit that can act in time
		}
		limits = append(limits, safe)
	}
	isSafe := p.safetyRule(start)
	saving := func(c choice) float64 {
		return p.cores.Estimate * (p.cycleRatio(start.Settings) - p.cycleRatio(c.Settings))
	}
	var safe []choice // by rising GOGC
	best := 0.0
	for _, percent := range append([]float64{start.Percent}, percents...) {
		for _, limit := range limits {
			c := choice{Settings: gcmodel.Settings{Percent: percent, Limit: limit}, memory: start.memory}
			if limit > 0 && percent >= start.Percent && p.mayWrite(percent) && saving(c) >= p.worthSaving() && isSafe(c) {
				safe, best = append(safe, c), max(best, saving(c))
			}
		}
	}
	if len(safe) == 0 {
		return start
	}
	return safe[slices.IndexFunc(safe, func(c choice) bool { return saving(c) >= enoughSaving*best })]
}

// worthSaving returns the least cores that a change is made for.
func (p *program) worthSaving() float64 {
	if p.cpu == 0 {
		return leastCores
	}
	return leastSaving * p.cpu
}

// safetyRule returns the test that tune holds its answers to, with start as the baseline.
func (p *program) safetyRule(start choice) func(choice) bool {
	// Metrics do not tell a large binary from memory of cgo's, so only the nearer check lets it grow.
	fixed := *p
	fixed.other = 0
	far := float64(checkedGrowth)
	if p.growth == 1 || p.growth > far {
		far = p.growth
	}
	checker := func(p *program, factor float64) *growth.Checker {
		rule := growth.Rule{Factor: factor, Baseline: p.scenario(p.peak, start.Settings, start.memory)}
		if start.memory > 0 {
			rule.SafeLimit = p.safeLimit(start.memory)
		}
		return growth.NewChecker(rule)
	}
	nearCheck, farCheck := checker(p, p.growth), checker(&fixed, far)
	unseen := p.unseenMemory(start.memory)
	return func(c choice) bool {
		s := p.scenario(p.peak, c.Settings, c.memory)
		if p.sized().Grown(p.growth).Thrashes(s.Settings) || unseen > 0 && s.Peak(p.growth)+unseen > record.GuardShare*c.memory {
			return false
		}
		return nearCheck.Check(s).Violation <= 0 && farCheck.Check(fixed.scenario(p.peak, c.Settings, c.memory)).Violation <= 0
	}
}

// unseenMemory returns what a container holds beside the process. Where even the RSS is unknown, it
// is half of what seems free.
func (p *program) unseenMemory(memory float64) float64 {
	switch {
	case memory == 0:
		return 0
	case p.resident == 0:
		return max(memory-p.peak.Peak(p.now), 0) / 2
	}
	return p.beside()
}

// needs returns the smallest container for some settings, with room to grow.
func (p *program) needs(s gcmodel.Settings) float64 {
	beside := p.beside()
	peak := p.scenario(p.peak, s, 0).Peak(p.growth) + beside
	return containerSize(max(peak/record.GuardShare, p.growth*(p.resident+beside)))
}

// reserved returns the memory that is set aside for the container: its limit, or else its request.
func (p *program) reserved() float64 {
	if request, finite := p.Container.MemoryRequest.Finite(); finite && p.memory() == 0 {
		return request
	}
	return p.memory()
}

// smallerContainer returns the container that c needs, if today's is oversized, and otherwise zero.
func (p *program) smallerContainer(c choice) float64 {
	// A restart whose reason is unknown may have been an OOM kill. One under a lower limit counts
	// too, since it does not tell how much more was needed.
	mayHaveBeenKilled := p.Container.OOMKills.Or(p.Container.Restarts.Or(0)) > 0 || p.Container.EverKilled
	if p.marked == 0 || p.resident == 0 || mayHaveBeenKilled || p.leak != nil || p.mayLeak != nil || p.thrashes() {
		return 0
	}
	need := p.needs(c.Settings)
	if earlier := p.Earlier; earlier != nil {
		if earlier.Memory == 0 {
			return 0
		}
		// Some of that was garbage, but the model may not know how much.
		need = max(need, containerSize(max(p.growth, 1/record.GuardShare)*earlier.Memory))
	}
	if need > p.reserved()/2 || p.reserved()-need < leastExcess {
		return 0
	}
	return need
}

// fewerProcs returns the GOMAXPROCS that fits the CPU quota, if today's is far above it, and otherwise zero.
func (p *program) fewerProcs() int {
	procs, known := p.GOMAXPROCS.Finite()
	if quota, limited := p.Container.CPULimit.Finite(); known && limited && quota > 0 && doctor.FarAboveQuota(int(procs), quota) {
		return policy.Default().MaxProcs(int(procs), quota)
	}
	return 0
}

func wholeMiB(bytes float64) float64 { return math.Floor(bytes/space.MiB) * space.MiB }

// containerSize rounds up to one of eight steps between two powers of two: 256, 288, 320 ... 512 MiB.
func containerSize(bytes float64) float64 {
	bytes = min(max(bytes, leastMemory), endless)
	step := math.Exp2(math.Floor(math.Log2(bytes))) / 8
	return math.Ceil(bytes/step) * step
}
