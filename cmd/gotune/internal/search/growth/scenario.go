package growth

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/gcmodel"
)

// MaxGrowth is the growth that stands for no end. It takes a MiB to a TiB.
const MaxGrowth = 1e6

// A busy kernel may deschedule a marking thread for markStall seconds, while the program goes on
// allocating, up to about maxStallAllocation. A long run is likely to meet that, and on a small
// heap with a high GOGC it decides the peak.
const markStall, maxStallAllocation = 0.01, gcmodel.MinHeap

// A Scenario is a program under one setting.
type Scenario struct {
	Program
	Settings gcmodel.Settings
	// Memory is the limit that it runs under, or zero for none.
	Memory float64
	// AdaptiveExtra is the most that a controller in the program adds to the heap of these
	// settings, or zero for no such bound.
	AdaptiveExtra float64

	measured float64 // the highest peak of the runs with these settings
	excess   float64 // the largest ratio of a run's heap to the model's, or zero
}

// Under returns the scenario of p with those settings and that memory limit. The runs must have the
// GOMAXPROCS that the scenario is for.
//
// A run that took more memory than the model predicts corrects it: it has heap that the trace does
// not show, or a fragmented one. A higher GOGC is assumed to have the same excess as a lower one.
func (p Program) Under(s gcmodel.Settings, memory float64, runs []Run) Scenario {
	// A program may allocate more during a cycle at a higher GOGC. Such runs must not inflate the
	// baseline's size, which sets the guard, so only runs up to this GOGC count.
	lowest := min(s.Percent, gcmodel.Defaults().Percent)
	below := traces(runs, func(r Run) bool {
		return lowest <= r.Settings.Percent && r.Settings.Percent <= s.Percent
	})
	if p.Traced && len(below) > 0 {
		same := traces(runs, func(r Run) bool { return r.Settings == s })
		p.Floating = max(p.floating(below), p.floating(same))
	}
	scenario := Scenario{Program: p, Settings: s, Memory: memory}
	for _, r := range runs {
		if r.Result.Status != trial.OK || r.Settings.Percent > s.Percent {
			continue
		}
		rss := r.Result.MeasuredRSS()
		if r.Settings == s {
			scenario.measured = max(scenario.measured, rss)
		}
		// The runtime overshoots a heap that has next to no room, which says nothing of one that
		// has more.
		if r.Settings == s || r.Settings.Percent >= gcmodel.Defaults().Percent {
			free := Scenario{Program: p, Settings: r.Settings.Unlimited()}
			scenario.excess = max(scenario.excess, (rss-p.Outside)/max(free.Peak(1)-p.Outside, 1))
		}
	}
	return scenario
}

// Peak returns the RSS that all processes settle at together, once the live heap has grown by a
// factor.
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
	// At a lower GOGC, assists stop the program before a stalled marker matters.
	if s.Settings.Percent > gcmodel.Defaults().Percent {
		p.Floating = max(p.Floating, min(markStall*s.rate, maxStallAllocation))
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

// AtMostDefault returns s with a GOGC of at most 100. It is a lower bound for a program that sets
// its own GOGC, since that may raise it only while its heap is small, as the Go compiler does.
func (s Scenario) AtMostDefault() Scenario {
	s.Settings.Percent = min(s.Settings.Percent, gcmodel.Defaults().Percent)
	s.excess = 0
	return s
}

// withFixedOutside returns s for a program whose memory outside Go stays as it is.
func (s Scenario) withFixedOutside() Scenario {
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

// GrowthWithin returns the growth up to which the peak stays within so many bytes: zero if it is
// above them today, and [MaxGrowth] if it never gets there.
func (s Scenario) GrowthWithin(bytes float64) float64 {
	if s.Peak(1) > bytes {
		return 0
	}
	return bisect(1, MaxGrowth, func(growth float64) bool { return s.Peak(growth) <= bytes })
}

// LimitTooTight reports whether GOMEMLIMIT makes the collector work much harder than Go's defaults
// would.
func (s Scenario) LimitTooTight() bool {
	const muchHarder = 2
	free := s.unlimited()
	free.Settings.Percent = min(free.Settings.Percent, gcmodel.Defaults().Percent)
	return s.Traced && (s.Thrashes(s.Settings) || s.work(1) > muchHarder*free.work(1))
}

// LimitFor returns the lowest GOMEMLIMIT that leaves the collector of the largest process its room
// at that GOGC.
func (p Program) LimitFor(percent, growth float64) float64 {
	return p.process(1, growth).LimitFor(percent)
}

// SharedLimit returns the GOMEMLIMIT that keeps all processes within a budget together, since each
// of them inherits it. Equal processes get equal parts. One that stays small leaves the rest of its
// part to the others.
func (p Program) SharedLimit(budget float64) float64 {
	if len(p.Shares) <= 1 {
		return budget
	}
	// The processes are at their largest where Go's defaults would run out, and are given a GOGC
	// that gains most of what there is to gain.
	const percent = 400
	defaults := Scenario{Program: p, Settings: gcmodel.Defaults()}
	growth := max(defaults.GrowthWithin(p.Outside+budget), 1)
	return bisect(budget/float64(len(p.Shares)), budget, func(limit float64) bool {
		total := limit
		for _, share := range p.Shares[1:] {
			total += min(limit, p.process(share, growth).LimitFor(percent))
		}
		return total <= budget
	})
}

// bisect returns, to within 0.1%, the highest value from low to high that passes a monotonic test.
func bisect(low, high float64, passes func(float64) bool) float64 {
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
