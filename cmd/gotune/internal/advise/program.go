package advise

import (
	"maps"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// scannedShare is the part of the stacks' memory that is assumed to be in use. It errs high.
	scannedShare = 0.5

	// Where GOGC is not exported, a heap that behaves like one between these is taken to have Go's 100.
	likeDefaultLow, likeDefaultHigh = 80, 130
	// squeezedPercent is the apparent GOGC below which a limit is suspected, where neither is exported.
	// Programs that lower GOGC on purpose go down to 25 or 30.
	squeezedPercent = 20

	// leastLive is the least live heap that is ever estimated.
	leastLive = space.MiB / 4
	// maxCodeSize is the most memory outside Go that is put down to the program's code, which does not grow.
	maxCodeSize = 48 * space.MiB
	// endless is beyond any real size.
	endless = 1 << 50
)

// A program is the model that fits a workload's metrics.
type program struct {
	advice.Observed
	growth float64

	// now holds the settings in force. For one that is unknown, it has what the heap behaves like.
	now gcmodel.Settings
	// marked is the largest live heap as the runtime counts it, or zero if nothing tells it.
	marked float64
	// usual is the process at its mean live heap, which decides the CPU time. peak is the same at
	// its largest, which decides the memory.
	usual, peak gcmodel.Process
	// other is the part of the RSS that is neither Go's nor code, as from cgo or mmap.
	other float64
	// resident is the peak RSS, or zero if it is unknown.
	resident float64

	// cycles is the collections a second, and perCycle the bytes allocated between two. Both are
	// zero if they are unknown.
	cycles, perCycle float64
	// paced says that cycles start because the heap has filled, and not from runtime.GC or the
	// runtime's timer. Only then do the settings decide how many there are.
	paced bool
	// squeezed says that the heap has far less headroom than GOGC gives, so that a GOMEMLIMIT must be
	// in force, though none is known.
	squeezed bool
	// stretches is the history. In those of tight, the heap had far less headroom than GOGC gives, and
	// partlyTight says that it had enough in others.
	stretches, tight []stretch
	partlyTight      bool
	// mayThrash says that one scrape cannot tell thrashing from a heap that is about to be collected.
	mayThrash bool

	// cpu is the cores that the process uses, or zero if that is unknown. cores is the collector's
	// part of them, and share the same as a fraction, or nil.
	cpu   float64
	cores advice.Interval
	basis advice.Basis
	share *advice.Share

	// leak is memory that keeps growing. mayLeak is set in its place if the load may explain that.
	leak, mayLeak *leak
}

func (p *program) has(q advice.Quantity) bool {
	_, has := p.Metrics[q]
	return has
}

func (p *program) mean(q advice.Quantity) float64 { return p.Metrics[q].Mean }

// fit returns the model of a workload. With no heap goal to go by, it has only the settings.
func fit(o advice.Observed, factor float64) *program {
	p := &program{Observed: o, growth: factor, cpu: o.Metrics[advice.CPU].Mean, cycles: o.Metrics[advice.Cycles].Mean}
	p.now = gcmodel.Settings{Percent: o.GOGC.Or(gcmodel.Defaults().Percent), Limit: o.GOMEMLIMIT.Or(math.Inf(1))}
	if p.tooOldForLimit() {
		p.now.Limit = math.Inf(1)
	}
	p.resident = p.residentPeak()
	if p.mean(advice.Goal) == 0 || p.impossible() != "" {
		return p
	}
	p.perCycle = p.mean(advice.PerCycle)
	if p.cycles > 0 {
		p.perCycle = p.mean(advice.Allocated) / p.cycles
	}
	p.stretches = stretchesOf(o)
	p.tight, p.partlyTight = p.findTight()
	p.paced = p.isPaced()
	if !p.inferSettings() {
		return p
	}
	if p.mayThrash = p.heapMayBeLive(); p.mayThrash {
		return p
	}
	if !p.has(advice.Cycles) && p.perCycle == 0 { // as with OpenTelemetry
		p.perCycle = advice.UsedHeadroom * max(p.mean(advice.Goal)-p.usualMarked(), space.MiB)
		p.cycles = p.mean(advice.Allocated) / p.perCycle
	}
	p.marked = p.peakMarked()
	p.price()
	p.usual, p.peak = p.process(p.usualMarked()), p.process(p.marked)
	p.fitOutside()
	if p.leak = p.findLeak(); p.leak != nil && p.leak.withLoad {
		p.leak, p.mayLeak = nil, p.leak
	}
	if o.Earlier != nil {
		p.allowFor(*o.Earlier)
	}
	return p
}

// allowFor raises the model's peak to an earlier one. Today's RSS does not go with that, so it comes
// after [program.fitOutside].
func (p *program) allowFor(earlier advice.Peak) {
	if earlier.Live > p.marked {
		p.marked, p.peak = earlier.Live, p.process(earlier.Live)
	}
	p.peak.Outside = p.usual.Outside
	if earlier.Foreign > p.usual.Outside {
		p.peak.Outside = earlier.Foreign + p.peak.Stacks + gcmodel.LeastOutside
		p.other = max(p.other, earlier.Foreign-maxCodeSize)
	}
}

// impossible returns a quantity whose figure no machine can have, or "".
func (p *program) impossible() advice.Quantity {
	for _, q := range slices.Sorted(maps.Keys(p.Metrics)) {
		if p.Metrics[q].Peak >= endless {
			return q
		}
	}
	return ""
}

// tooOldForLimit reports whether the program is known to ignore GOMEMLIMIT.
func (p *program) tooOldForLimit() bool {
	return gobin.Info{GoVersion: p.GoVersion}.KnownVersion() && !gobin.HonoursMemoryLimit(p.GoVersion)
}

// honoursLimit reports whether the program is known to read GOMEMLIMIT.
func (p *program) honoursLimit() bool {
	return gobin.HonoursMemoryLimit(p.GoVersion) || !p.tooOldForLimit() && (!p.GOMEMLIMIT.IsZero() || p.squeezed)
}

// memory returns the container's memory limit, or zero if there is none or it is unknown.
func (p *program) memory() float64 {
	if limit, finite := p.Container.MemoryLimit.Finite(); finite {
		return limit
	}
	return 0
}

// residentPeak returns the peak RSS, or failing that the container's working set.
func (p *program) residentPeak() float64 {
	if rss, known := p.Metrics[advice.RSS]; known {
		return rss.Peak
	}
	return p.Metrics[advice.WorkingSet].Peak
}

// roots returns the stacks and globals that the collector scans.
func (p *program) roots() float64 {
	if p.has(advice.ScannedStacks) {
		return p.mean(advice.Globals) + p.mean(advice.ScannedStacks)
	}
	return p.mean(advice.Globals) + scannedShare*p.mean(advice.Stacks)
}

// isPaced works out [program.paced]: a heap that is collected early stays far below its goal.
func (p *program) isPaced() bool {
	onlyTheHeap := !p.Snapshot && p.has(advice.ForcedCycles) && p.mean(advice.ForcedCycles) == 0 && p.cycles > 2*timerRate
	if !p.has(advice.Cycles) && p.perCycle == 0 || len(p.tight) > 0 || onlyTheHeap && p.perCycle > 0 {
		return true
	}
	goal, perCycle, unused := p.mean(advice.Goal), p.usualPerCycle(), 0.0
	switch {
	case p.has(advice.Live):
		unused = goal - p.mean(advice.Live) - 2*perCycle
	case !p.GOGC.IsZero() && !p.nearLimit(p.Metrics[advice.Goal].Peak):
		unused = goal - p.liveByPercent(goal) - 2*perCycle
	case p.has(advice.Heap):
		unused = goal - p.mean(advice.Heap) - 1.5*perCycle
	}
	const slack = 0.05
	return perCycle > 0 && !p.mostlyForced() && unused <= slack*goal+space.MiB
}

// inferSettings fills in those of [program.now] that are not exported, and reports whether the live
// heap can be told.
func (p *program) inferSettings() bool {
	goal := p.mean(advice.Goal)
	live, known := p.mean(advice.Live), p.has(advice.Live)
	if !known {
		live, known = p.liveByAllocation(goal, p.usualPerCycle())
	}
	if !known {
		return !p.GOGC.IsZero() && !math.IsInf(p.now.Percent, 1) && !p.nearLimit(p.Metrics[advice.Goal].Peak)
	}
	apparent := gcmodel.PercentFor(live, p.roots(), max(goal-live, 0))
	// Once the runtime's CPU limiter steps in, the heap stays at or above its goal.
	overshoots := !p.Snapshot && p.mean(advice.Heap) >= goal && !p.has(advice.Live)
	tooSmall := apparent < p.GOGC.Or(2*squeezedPercent)/2 || overshoots && p.now.Percent > squeezedPercent
	p.squeezed = (tooSmall || len(p.tight) > 0) && p.paced && p.GOMEMLIMIT.IsZero() && !p.tooOldForLimit()
	if p.squeezed {
		p.now.Limit = p.hiddenLimit()
	}
	isHeld := p.squeezed || p.nearLimit(p.Metrics[advice.Goal].Peak)
	if percent, known := p.clearPercent(); isHeld && known {
		apparent, isHeld = percent, false
	}
	switch {
	case !p.GOGC.IsZero():
	case isHeld && apparent <= likeDefaultHigh: // a limit can only make GOGC seem lower than it is
	case apparent < likeDefaultLow || apparent > likeDefaultHigh:
		p.now.Percent = max(math.Round(apparent), 1)
	}
	return !math.IsInf(min(p.now.Percent, p.now.Limit), 1)
}

// nearLimit reports whether GOMEMLIMIT may be what has set a heap goal.
func (p *program) nearLimit(goal float64) bool {
	beside := max(p.mean(advice.GoMemory)-p.mean(advice.Goal), p.Metrics[advice.Stacks].Peak, p.roots())
	return goal+beside >= gcmodel.ThrashShare*p.now.Limit
}

// liveByPercent solves the pacer's rule for the live heap. It is an upper bound for a heap at the
// runtime's minimum, and a lower one under a limit.
func (p *program) liveByPercent(goal float64) float64 {
	ratio := p.now.Percent / 100
	if math.IsInf(ratio, 1) {
		return leastLive
	}
	return max((goal-ratio*p.roots())/(1+ratio), leastLive)
}

// liveByAllocation returns the live heap from what is allocated between two cycles. That holds under
// any settings.
func (p *program) liveByAllocation(goal, perCycle float64) (live float64, known bool) {
	live = goal - perCycle/advice.UsedHeadroom
	switch heap := p.mean(advice.Heap); {
	case perCycle == 0, !p.paced && heap == 0:
		return 0, false
	case !p.paced:
		live = heap - perCycle/2
	case p.Snapshot && heap > 0:
		live = min(live, heap)
	}
	return max(live, leastLive), true
}

// liveAt estimates the live heap behind a goal, with so many bytes allocated between cycles.
func (p *program) liveAt(goal, perCycle float64) float64 {
	live := p.liveByPercent(goal)
	byAllocation, known := p.liveByAllocation(goal, perCycle)
	switch {
	case known && p.nearLimit(goal):
		return max(live, byAllocation)
	case known && goal <= gcmodel.MinHeap*p.now.Percent/100:
		return min(live, byAllocation)
	}
	return live
}

func (p *program) usualMarked() float64 {
	if p.has(advice.Live) {
		return max(p.mean(advice.Live), leastLive)
	}
	return p.liveAt(p.mean(advice.Goal), p.perCycle)
}

func (p *program) peakMarked() float64 {
	if p.has(advice.Live) {
		return max(p.Metrics[advice.Live].Peak, leastLive)
	}
	most := p.liveAt(p.Metrics[advice.Goal].Peak, p.perCycle)
	// Under a limit the goal stands still, and only the pace of the cycles shows the live heap's peak.
	for _, point := range p.History {
		most = max(most, p.liveOf(point))
	}
	for _, s := range p.tight {
		most = max(most, p.liveAt(s.goal, s.leastPerCycle))
	}
	return max(most, p.usualMarked())
}

// liveOf returns the live heap at a point of the history, or zero if that is unknown.
func (p *program) liveOf(point advice.Point) float64 {
	switch {
	case point.Live > 0 || point.Goal == 0:
		return point.Live
	case point.Cycles*p.Seconds/float64(len(p.History)) >= countedCycles && point.Allocated > 0:
		return p.liveAt(point.Goal, point.Allocated/point.Cycles)
	}
	return p.liveAt(point.Goal, p.perCycle)
}

// process returns the model for a live heap as the runtime counts it, without the memory outside.
func (p *program) process(marked float64) gcmodel.Process {
	process := gcmodel.Process{
		Roots: p.roots(), Globals: p.mean(advice.Globals), Stacks: p.Metrics[advice.Stacks].Peak,
	}
	if p.cycles > 0 {
		// A cycle runs on a quarter of the processors, and on those that the program leaves idle.
		procs := p.GOMAXPROCS.Or(max(2, 2*p.cpu))
		marking := max(procs/4, procs-p.cpu)
		process.Floating = p.perCycle * p.cores.Estimate / marking
	}
	goal := p.mean(advice.Goal)
	process.Live = max(marked-min(process.Floating, gcmodel.FloatingShare*max(goal-marked, 0)), leastLive)
	if p.nearLimit(goal) && p.has(advice.GoMemory) {
		// Whatever else the limit counts, such as half-used spans, takes room as stacks do.
		beside := min(p.mean(advice.GoMemory), p.now.Limit) - gcmodel.Process{Live: goal}.LimitFor(0)
		process.Stacks = max(process.Stacks, beside)
	}
	return process
}

// fitOutside sets the memory outside the heap, so that the model gives the RSS that was seen.
func (p *program) fitOutside() {
	outside := p.peak.Stacks + gcmodel.LeastOutside
	if p.resident > 0 {
		foreign := 0.0
		if p.has(advice.GoMemory) {
			foreign = max(min(p.mean(advice.RSS), p.resident)-p.mean(advice.GoMemory), 0)
		}
		// The difference is too low for a heap that has not filled yet.
		outside = max(p.resident-p.peak.Peak(p.now), foreign+outside)
		p.other = max(foreign-maxCodeSize, 0)
	}
	p.usual.Outside, p.peak.Outside = outside, outside
}

// scenario returns a process under some settings and memory limit. It counts on GOMEMLIMIT only
// where that is known to work.
func (p *program) scenario(process gcmodel.Process, s gcmodel.Settings, memory float64) growth.Scenario {
	if !p.honoursLimit() {
		s = s.Unlimited()
	}
	return growth.Program{Process: process, Shares: []float64{1}, Traced: true, Other: p.other}.Under(s, memory, nil)
}
