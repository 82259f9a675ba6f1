package advise

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// countedCycles tell what is allocated between two. With fewer, one more or less would move that too far.
	countedCycles = 8
	// timerRate is the cycles a second that the runtime starts in an idle program.
	timerRate = 1.0 / 120
	// tightShare of the headroom that GOGC gives is less than the pacer's own scatter explains.
	tightShare = 0.4
)

// A stretch is as many points of the history as it takes to count cycles. The means of a whole run
// would hide a GOMEMLIMIT that holds the heap down for only a part of it.
type stretch struct {
	seconds, cycles, allocated float64
	// goal, live and heap are peaks.
	goal, live, heap, leastGoal float64
	// leastPerCycle is the bytes allocated between two cycles when those came fastest.
	leastPerCycle float64
}

func (s stretch) perCycle() float64 { return s.allocated / s.cycles }

// isBusy reports whether few of its cycles can be the timer's.
func (s stretch) isBusy() bool { return s.cycles >= 4*timerRate*s.seconds }

func stretchesOf(o advice.Observed) (stretches []stretch) {
	var s stretch
	for i, point := range o.History {
		if point.Goal == 0 || point.Allocated == 0 {
			continue
		}
		seconds := o.Seconds / float64(len(o.History))
		if i > 0 {
			seconds = point.At - o.History[i-1].At
		}
		s.seconds, s.cycles, s.allocated = s.seconds+seconds, s.cycles+seconds*point.Cycles, s.allocated+seconds*point.Allocated
		s.goal, s.live, s.heap = max(s.goal, point.Goal), max(s.live, point.Live), max(s.heap, point.Heap)
		s.leastGoal = min(cmp.Or(s.leastGoal, point.Goal), cmp.Or(point.LeastGoal, point.Goal))
		if s.cycles >= countedCycles {
			s.leastPerCycle = cmp.Or(point.PerCycle, s.perCycle())
			stretches, s = append(stretches, s), stretch{}
		}
	}
	return stretches
}

// usualPerCycle returns what is allocated between two cycles, as a mean over time like that of the
// goal. [program.perCycle] is a mean over cycles, which a little thrashing decides.
func (p *program) usualPerCycle() float64 {
	var total, seconds float64
	for _, s := range p.stretches {
		total, seconds = total+s.seconds*s.perCycle(), seconds+s.seconds
	}
	if seconds == 0 {
		return p.perCycle
	}
	return max(total/seconds, p.perCycle)
}

// percentAt returns the GOGC under which so much is allocated between two cycles, at a heap goal.
func (p *program) percentAt(goal, perCycle float64) float64 {
	headroom := min(perCycle/advice.UsedHeadroom, goal)
	return gcmodel.PercentFor(goal-headroom, p.roots(), headroom)
}

// mostlyForced reports whether runtime.GC is known to start most cycles.
func (p *program) mostlyForced() bool { return p.cycles < 2*p.mean(advice.ForcedCycles) }

// findTight returns the stretches in which a full heap had far less headroom than GOGC gives. varies
// says that others had enough, so that a low GOGC does not explain it.
func (p *program) findTight() (tight []stretch, varies bool) {
	widest, slowest := p.GOGC.Or(0), math.Inf(1)
	for _, s := range p.stretches {
		if p.GOGC.IsZero() {
			widest = max(widest, p.percentAt(s.goal, s.perCycle()))
		}
		slowest = min(slowest, s.cycles/s.seconds)
	}
	least := tightShare * min(widest, gcmodel.Defaults().Percent)
	for _, s := range p.stretches {
		// Cycles that something else starts come at a steady rate, and before the heap is full.
		isFull := s.goal-s.heap <= 0.75*s.leastPerCycle+0.02*s.goal
		isFaster := s.allocated/s.leastPerCycle >= 1.5*slowest*s.seconds
		if !isFull || !isFaster || !s.isBusy() || p.mostlyForced() || s.goal < 4*gcmodel.MinHeap {
			continue
		}
		// By the lowest goal, since the highest may be of another moment than the fastest cycles.
		if percent := p.percentAt(s.leastGoal, s.leastPerCycle); percent < least || p.GOGC.IsZero() && percent < squeezedPercent {
			tight, varies = append(tight, s), varies || percent < least
		}
	}
	return tight, varies
}

// hiddenLimit returns the GOMEMLIMIT that would give the heap goal of the tight stretches, or with
// none, the mean one.
func (p *program) hiddenLimit() float64 {
	goal := p.mean(advice.Goal)
	if len(p.tight) > 0 {
		goal = max(goal, medianOf(p.tight, func(s stretch) float64 { return s.goal }))
	}
	beside := p.mean(advice.GoMemory) - p.mean(advice.Goal)
	return max(goal+beside, gcmodel.Process{Live: goal, Roots: p.roots()}.LimitFor(0))
}

// clearPercent returns the GOGC that the heap behaves like where it is clear of GOMEMLIMIT.
func (p *program) clearPercent() (percent float64, known bool) {
	free := slices.DeleteFunc(slices.Clone(p.stretches), func(s stretch) bool { return p.nearLimit(s.goal) || s.live == 0 && !s.isBusy() })
	if len(free) == 0 || !p.paced {
		return 0, false
	}
	return medianOf(free, func(s stretch) float64 {
		if s.live > 0 {
			return gcmodel.PercentFor(s.live, p.roots(), max(s.goal-s.live, 0))
		}
		return p.percentAt((s.leastGoal+s.goal)/2, s.perCycle())
	}), true
}

// mayBeHeldNow reports whether GOMEMLIMIT may have set the goal of a single scrape that lacks the
// live heap. What was allocated between cycles is of the whole past, so only the heap then bounds it.
func (p *program) mayBeHeldNow() bool {
	if !p.Snapshot || p.has(advice.Live) || !p.has(advice.Heap) || p.tooOldForLimit() || p.perCycle == 0 {
		return false
	}
	goal := p.mean(advice.Goal)
	if p.GOMEMLIMIT.IsZero() {
		return p.percentAt(goal, p.perCycle) < likeDefaultLow*min(p.GOGC.Or(100), 100)/100
	}
	return p.nearLimit(goal)
}

// heapMayBeLive works out [program.mayThrash]. A past that was all thrashing gives about the heap as
// the estimate, and leaves no doubt.
func (p *program) heapMayBeLive() bool {
	heap, about := p.mean(advice.Heap), 1.1
	if p.GOMEMLIMIT.IsZero() {
		about = 1.3 // a heap under GOGC=30 is always close to its goal
	}
	return p.mayBeHeldNow() && heap >= gcmodel.ThrashShare*p.mean(advice.Goal) && heap > about*p.usualMarked()
}

// mostLive returns the live heap to leave room for. It is above the estimate where GOMEMLIMIT may have
// set the goal of a single scrape, or an unknown one that of a peak too brief to show it.
func (p *program) mostLive() float64 {
	const farAbove = 1.5
	most := p.marked
	if p.mayBeHeldNow() {
		return max(most, p.mean(advice.Heap))
	}
	if p.has(advice.Live) || !p.GOMEMLIMIT.IsZero() || p.tooOldForLimit() || !p.paced {
		return most
	}
	for _, s := range p.stretches {
		if live := s.goal - s.leastPerCycle/advice.UsedHeadroom; s.isBusy() && live > farAbove*p.marked {
			most = max(most, live)
		}
	}
	return most
}

func medianOf(stretches []stretch, value func(stretch) float64) float64 {
	values := make([]float64, len(stretches))
	for i, s := range stretches {
		values[i] = value(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
