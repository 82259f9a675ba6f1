package growth

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// By default a setting may take max(guardFactor·b, b + guardExtra), where b is the baseline's
	// RSS. The second term is for small programs, which can grow many times over before anyone
	// minds.
	guardFactor = 2
	guardExtra  = 256 * space.MiB

	// workSlack is the factor by which a GOMEMLIMIT may add to the collector's work. It adds 5% to
	// the time of a program that spends half of it collecting.
	workSlack = 1.1
	// safeLimitSlack replaces workSlack for [Rule.SafeLimit]. That limit keeps a margin which the
	// baseline does not, so it takes effect a little before the baseline would run out of memory.
	safeLimitSlack = 1.6

	// sameProgramSlack is how far two fits of one program can differ. It keeps that noise from
	// rejecting a candidate that changes neither the collector's settings nor the live heap.
	sameProgramSlack = 1.2

	// peakShortfall is the share by which a baseline's measured peak is often below its
	// steady-state one, since a cycle seldom ends just as the live heap is largest. The guard uses
	// the lower figure.
	peakShortfall = 0.05

	// lastingExcess is the most by which a baseline is trusted to stay above the model as it grows.
	// More than that is usually a small heap that one late cycle has overshot, which a large one does
	// not repeat. A higher figure would widen the guard for such a program.
	lastingExcess = 1.5

	// step is the ratio between two sizes of input at which a rule is checked. A smaller one misses
	// less between them, and takes longer.
	step = 1.1
)

// Guard returns the most RSS that a setting may take by default, given the baseline's RSS.
func Guard(baseline float64) float64 { return max(guardFactor*baseline, baseline+guardExtra) }

// LimitMargin is the part of a known limit between GOMEMLIMIT and the guard. GOMEMLIMIT is soft, and
// leaves out the program's own code.
const LimitMargin = 0.05

// SafeLimit returns the highest GOMEMLIMIT that keeps a process inside the guard under a memory
// limit, with so many bytes outside its heap.
func SafeLimit(memory, outside float64) float64 {
	return max(record.GuardShare*memory-max(outside, LimitMargin*memory), memory/10)
}

// A Rule says what a setting must keep to, on every input from the measured one up to Factor times
// that.
type Rule struct {
	Factor   float64
	Baseline Scenario
	// Bytes and Times, if either is set, are the user's own bound on RSS: a size, or a multiple of
	// the baseline's.
	Bytes, Times float64
	// Priced says that the container's size is a knob. Memory then has its price, and only the
	// container bounds it.
	Priced bool
	// SafeLimit is the highest GOMEMLIMIT that is safe in the baseline's container, or zero if
	// there is none.
	SafeLimit float64
	// BaselineFails says that the baseline already fails, so taking no more than it does is not
	// enough.
	BaselineFails bool
}

// A Cause is the way in which a setting comes closest to breaking a rule.
type Cause int

// The causes.
const (
	// TooLarge is a peak above the memory guard, or above the user's bound.
	TooLarge Cause = iota
	// RunsOut is a peak too close to the memory limit, on an input that the baseline lives through.
	RunsOut
	// Slower is a GOMEMLIMIT that makes the collector work harder than the baseline's does.
	Slower
)

// A Finding is where a setting comes closest to breaking a rule, or breaks it by most.
type Finding struct {
	// Violation is the logarithm of what the setting needs over what it is allowed. The rule is
	// kept at zero or less.
	Violation float64
	Cause     Cause
	// Growth is the multiple of the live heap at which that happens. Peak and Allowed are the RSS
	// there.
	Growth, Peak, Allowed float64
}

// A Checker checks candidates against a rule.
type Checker struct {
	Rule
	points []point
	// fixedOutside checks the case that memory outside Go does not grow. It is nil if there is no
	// such memory. Both cases are needed: fixed memory makes the guard lower, and growing memory
	// leaves less room under a limit.
	fixedOutside *Checker
}

// A point is the baseline on one size of input.
type point struct {
	growth, peak, work float64
	// allowed is the most RSS that the guard or the user's bound allows there. allowedAsIs is that for
	// the baseline's own settings of the collector, whose prediction errs as the baseline's does.
	allowed, allowedAsIs float64
}

// NewChecker computes the baseline's part of r, once for all candidates.
func NewChecker(r Rule) *Checker {
	ch := &Checker{Rule: r}
	base := r.Baseline
	if base.Other > 0 {
		fixed := r
		fixed.Baseline = base.withFixedOutside()
		ch.fixedOutside = NewChecker(fixed)
	}
	growths := []float64{r.Factor}
	for g := 1.0; g < r.Factor; g *= step {
		growths = append(growths, g)
	}
	for _, edge := range []float64{record.GuardShare * base.Memory, base.Memory} {
		if g := base.GrowthWithin(edge); g > 1 && g < r.Factor {
			growths = append(growths, g)
		}
	}
	// A baseline that thrashes is small for a bad reason, so the guard goes by the room that it
	// needs.
	reference := base
	if base.LimitTooTight() && !math.IsInf(base.Settings.Percent, 1) {
		reference = base.unlimited()
	}
	modest := reference
	modest.excess = min(reference.excess, lastingExcess)
	for _, g := range growths {
		ch.points = append(ch.points, point{g, base.Peak(g), base.work(g), r.allowed(modest, g), r.allowed(reference, g)})
	}
	return ch
}

// allowed returns the most RSS that the guard or the user's bound allows at that growth.
func (r Rule) allowed(base Scenario, growth float64) float64 {
	switch {
	case r.Times > 0:
		return r.Times * base.Peak(growth)
	case r.Bytes > 0 && (growth == 1 || base.Peak(r.Factor) <= r.Bytes):
		return r.Bytes
	case r.Priced && r.Bytes == 0:
		return math.Inf(1)
	}
	// If the baseline breaks the user's bound on the larger input, no setting can be asked to keep
	// it on the way there.
	return max(r.Bytes, Guard((1-peakShortfall)*base.Peak(growth)))
}

// room returns the most RSS that a candidate's memory limit allows at a point.
func (ch *Checker) room(at point, memory float64) float64 {
	guarded, limit := record.GuardShare*memory, ch.Baseline.Memory
	if ch.Bytes+ch.Times > 0 && !ch.Priced { // the user's bound replaces the guard, but not the limit
		guarded = memory
	}
	switch {
	case memory == 0:
		return math.Inf(1)
	case limit == 0 || at.peak <= record.GuardShare*limit || memory < limit && at.peak <= limit:
		return guarded
	case at.growth == 1 && (ch.BaselineFails || memory < limit):
		return guarded
	case at.growth == 1: // no more than the baseline, which is close to its limit already
		return max(guarded, at.peak)
	case at.peak <= limit:
		return memory
	}
	return math.Inf(1) // the baseline would be killed here
}

// Check returns where c comes closest to breaking the rule.
func (ch *Checker) Check(c Scenario) Finding {
	slack := workSlack
	if ch.SafeLimit > 0 && c.Memory >= ch.Baseline.Memory && c.Settings.Limit >= ch.SafeLimit {
		slack = safeLimitSlack
	}
	// What the setting costs today has been measured. Only a GOMEMLIMIT can make that worse as the
	// live heap grows.
	today := max(c.work(1)/ch.Baseline.work(1), 1)
	if math.IsNaN(today) {
		today = 1
	}
	alike := c.Settings == ch.Baseline.Settings && c.Memory == ch.Baseline.Memory &&
		c.Resembles(ch.Baseline.Program)
	worst := Finding{Violation: math.Inf(-1)}
	if ch.fixedOutside != nil {
		worst = ch.fixedOutside.Check(c.withFixedOutside())
	}
	for _, at := range ch.points {
		if ch.Baseline.Memory > 0 && at.peak > ch.Baseline.Memory && at.growth > 1 {
			continue // the baseline does not survive this input either
		}
		peak := c.Peak(at.growth)
		if c.Settings == ch.Baseline.Settings {
			at.allowed = at.allowedAsIs
		}
		note := func(cause Cause, taken, most, allowed float64) {
			if violation := math.Log(taken / most); violation > worst.Violation {
				worst = Finding{violation, cause, at.growth, peak, allowed}
			}
		}
		room := ch.room(at, c.Memory)
		if alike && at.growth > 1 {
			room *= sameProgramSlack
		}
		note(TooLarge, peak, at.allowed, at.allowed)
		note(RunsOut, peak, room, room)
		roomy := ch.Baseline.Memory == 0 || at.peak <= record.GuardShare*ch.Baseline.Memory
		if roomy && !math.IsInf(c.Settings.Limit, 1) && at.work > 0 {
			maxWork := slack * max(today*at.work, c.unlimited().work(at.growth))
			note(Slower, c.work(at.growth), maxWork, at.allowed)
		}
	}
	return worst
}
