package growth

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/gcmodel"
)

// MaxGrowth is the growth that stands for no end. It takes a MiB to a TiB.
const MaxGrowth = 1e6

// A busy kernel may set a marking thread aside for heldUp seconds, while the program goes on allocating, up to about
// mostHeldUp. A long run is likely to meet that, and on a small heap with a high GOGC it decides the peak.
const heldUp, mostHeldUp = 0.01, gcmodel.MinHeap

// A Scenario is a program under one setting.
type Scenario struct {
	Program
	Settings gcmodel.Settings
	// Memory is the limit that it runs under, or zero for none.
	Memory float64
	// AdaptiveExtra is the most that a controller in the program adds to the heap of these settings, or zero for no such bound.
	AdaptiveExtra float64

	// measured is the highest peak of its own runs. Excess is the factor by which runs have shown the heap to be larger
	// than the model's, or zero.
	measured, excess float64
}

// Under returns the side of p with those settings, given the runs that had as many processors as it will.
//
// Runs that took more than the model gives them correct it: they have a heap that the trace does not show, or one that
// is spread thinly over its pages. A higher GOGC is taken to have the same excess as a lower one.
func (p Program) Under(s gcmodel.Settings, memory float64, runs []Run) Scenario {
	// How far the program gets during a cycle depends on its processors, and may be further at a higher GOGC. That must
	// not be held in favour of the baseline, whose size sets the guard.
	lowest := min(s.Percent, gcmodel.Defaults().Percent)
	if below := traces(runs, func(r Run) bool { return lowest <= r.Settings.Percent && r.Settings.Percent <= s.Percent }); p.Traced && len(below) > 0 {
		p.Floating = max(p.floating(below), p.floating(traces(runs, func(r Run) bool { return r.Settings == s })))
	}
	side := Scenario{Program: p, Settings: s, Memory: memory}
	for _, r := range runs {
		if r.Result.Status != trial.OK || r.Settings.Percent > s.Percent {
			continue
		}
		rss := r.Result.MeasuredRSS()
		if r.Settings == s {
			side.measured = max(side.measured, rss)
		}
		// The runtime overshoots a heap that has next to no room, which says nothing of one that has more.
		if r.Settings == s || r.Settings.Percent >= gcmodel.Defaults().Percent {
			free := Scenario{Program: p, Settings: r.Settings.Unlimited()}
			side.excess = max(side.excess, (rss-p.Outside)/max(free.Peak(1)-p.Outside, 1))
		}
	}
	return side
}

// Peak returns the RSS that all processes settle at together, once the live heap has grown by a factor.
func (s Scenario) Peak(growth float64) float64 {
	var each float64
	total := s.Outside + (growth-1)*s.Other
	for i, share := range s.Shares {
		if i == 0 || share != s.Shares[i-1] {
			each = s.heap(s.process(share, growth))
		}
		total += each
	}
	return max(total, s.measured)
}

// heap returns what one process adds to the RSS.
func (s Scenario) heap(p gcmodel.Process) float64 {
	usual := p.Peak(s.Settings) - s.Outside
	heap := usual
	if s.Settings.Percent > gcmodel.Defaults().Percent { // with less headroom, the pacer stops the program sooner
		p.Floating = max(p.Floating, min(heldUp*s.rate, mostHeldUp))
		heap = p.Peak(s.Settings) - s.Outside
	}
	if s.excess <= 1 {
		return heap
	}
	most := p.Peak(gcmodel.Settings{Percent: math.Inf(1), Limit: s.Settings.Limit}) - s.Outside
	if s.AdaptiveExtra > 0 {
		most = min(most, heap+s.AdaptiveExtra)
	}
	return max(heap, min(s.excess*usual, most))
}

// AtMostDefault returns s with no more than Go's own GOGC. It is the least that a program can be expected to take which
// chooses its own, since it may do so only while its heap is small, as the Go compiler does.
func (s Scenario) AtMostDefault() Scenario {
	s.Settings.Percent, s.excess = min(s.Settings.Percent, gcmodel.Defaults().Percent), 0
	return s
}

// settledOutside returns s for a program whose memory outside Go stays as it is.
func (s Scenario) settledOutside() Scenario {
	s.Other = 0
	return s
}

// Measured returns the highest peak of the runs with these settings, or zero if there was none.
func (s Scenario) Measured() float64 { return s.measured }

// work returns what the collector of the largest process marks for each byte that is allocated.
func (s Scenario) work(growth float64) float64 { return s.process(1, growth).Work(s.Settings) }

// unlimited returns s without its GOMEMLIMIT.
func (s Scenario) unlimited() Scenario {
	s.Settings = s.Settings.Unlimited()
	return s
}

// GrowthWithin returns the growth up to which the peak stays within so many bytes: zero if it is above them today, and
// [MaxGrowth] if it never gets there.
func (s Scenario) GrowthWithin(bytes float64) float64 {
	if s.Peak(1) > bytes {
		return 0
	}
	return lastWhere(1, MaxGrowth, func(growth float64) bool { return s.Peak(growth) <= bytes })
}

// LimitTooTight reports whether GOMEMLIMIT makes the collector work much harder than Go's defaults would.
func (s Scenario) LimitTooTight() bool {
	const muchHarder = 2
	free := s.unlimited()
	free.Settings.Percent = min(free.Settings.Percent, gcmodel.Defaults().Percent)
	return s.Traced && (s.Thrashes(s.Settings) || s.work(1) > muchHarder*free.work(1))
}

// LimitFor returns the lowest GOMEMLIMIT that leaves the collector of the largest process its room at that GOGC.
func (p Program) LimitFor(percent, growth float64) float64 {
	return p.process(1, growth).LimitFor(percent)
}

// SharedLimit returns the GOMEMLIMIT that keeps all processes within a budget together, since each of them inherits
// it. Equal processes get equal parts. One that stays small leaves the rest of its part to the others.
func (p Program) SharedLimit(budget float64) float64 {
	if len(p.Shares) <= 1 {
		return budget
	}
	// The processes are at their largest where Go's defaults would run out, and are given a GOGC that gains most of
	// what there is to gain.
	const percent = 400
	defaults := Scenario{Program: p, Settings: gcmodel.Defaults()}
	growth := max(defaults.GrowthWithin(p.Outside+budget), 1)
	return lastWhere(budget/float64(len(p.Shares)), budget, func(limit float64) bool {
		total := limit
		for _, share := range p.Shares[1:] {
			total += min(limit, p.process(share, growth).LimitFor(percent))
		}
		return total <= budget
	})
}

// lastWhere returns the highest value from low to high that passes a test which all lower ones pass.
func lastWhere(low, high float64, passes func(float64) bool) float64 {
	if passes(high) {
		return high
	}
	for high > 1.001*low {
		if middle := math.Sqrt(low * high); passes(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}
