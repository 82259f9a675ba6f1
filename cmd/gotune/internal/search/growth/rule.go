package growth

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// The memory guard lets a setting take guardFactor times the baseline's RSS, or guardExtra more than it if
	// that is larger: a small program can grow many times over before anyone minds.
	guardFactor = 2
	guardExtra  = 256 * space.MiB

	// workSlack is the factor by which a GOMEMLIMIT may add to the collector's work. Where that is half of a program's
	// time, it adds 5%.
	workSlack = 1.1
	// edgeSlack replaces it for the highest GOMEMLIMIT that is safe in the baseline's own container. That keeps a
	// margin which the baseline does without, and so binds a little before the baseline would run out.
	edgeSlack = 1.6

	// alikeSlack is how far two fits of one program lie apart. A candidate that changes neither the collector nor the live
	// heap must not be found to run out first for that.
	alikeSlack = 1.2

	// luck is the share by which a baseline's real peak often lies below its settled one, since a run seldom has a cycle
	// end just as its live heap is largest. The guard is taken against the lower figure.
	luck = 0.05

	// step is the factor between two sizes of input at which a rule is checked.
	step = 1.1
)

// Guard returns the most RSS that a setting may take by default, where the baseline takes so much.
func Guard(baseline float64) float64 { return max(guardFactor*baseline, baseline+guardExtra) }

// A Rule says what a setting must keep to, on every input from the measured one up to Factor times that.
type Rule struct {
	Factor   float64
	Baseline Scenario
	// Bytes and Times, if either is set, are the user's own bound on RSS: a size, or a multiple of the baseline's.
	Bytes, Times float64
	// Priced says that the container's size is a knob. Memory then has its price, and only the container bounds it.
	Priced bool
	// SafeLimit is the highest GOMEMLIMIT that is safe in the baseline's container, or zero if there is none.
	SafeLimit float64
	// BaselineFails says that the baseline does not hold today, so that taking no more than it does is not enough.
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
	// Violation is the logarithm of what the setting takes over what it may. It holds if that is zero or less.
	Violation float64
	Cause     Cause
	// Growth is the multiple of the live heap at which that happens. Peak and Allowed are the RSS there.
	Growth, Peak, Allowed float64
}

// A Checker holds candidates to a rule.
type Checker struct {
	Rule
	points []point
	// settled judges the case that memory outside Go does not grow, if there is any to speak of. That leaves the guard
	// lower, where growing would leave less room under a limit.
	settled *Checker
}

// A point is the baseline on one size of input.
type point struct{ growth, peak, work, allowed float64 }

// NewChecker works out the baseline's side of r, once for all candidates.
func NewChecker(r Rule) *Checker {
	j, base := &Checker{Rule: r}, r.Baseline
	if base.Other > 0 {
		still := r
		still.Baseline = base.settledOutside()
		j.settled = NewChecker(still)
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
	// A baseline that thrashes is small for a bad reason, so the guard goes by the room that it needs.
	yardstick := base
	if base.LimitTooTight() && !math.IsInf(base.Settings.Percent, 1) {
		yardstick = base.unlimited()
	}
	for _, g := range growths {
		j.points = append(j.points, point{g, base.Peak(g), base.work(g), r.allowed(yardstick, g)})
	}
	return j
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
	// If the baseline breaks the user's bound on the larger input, no setting can be asked to keep it on the way there.
	return max(r.Bytes, Guard((1-luck)*base.Peak(growth)))
}

// room returns the most RSS that a candidate's memory limit allows at a point.
func (j *Checker) room(at point, memory float64) float64 {
	guarded, limit := record.GuardShare*memory, j.Baseline.Memory
	if j.Bytes+j.Times > 0 && !j.Priced { // the user's bound replaces the guard, but not the limit
		guarded = memory
	}
	switch {
	case memory == 0:
		return math.Inf(1)
	case limit == 0 || at.peak <= record.GuardShare*limit || memory < limit && at.peak <= limit:
		return guarded
	case at.growth == 1 && (j.BaselineFails || memory < limit):
		return guarded
	case at.growth == 1: // no more than the baseline, which is close to its limit already
		return max(guarded, at.peak)
	case at.peak <= limit:
		return memory
	}
	return math.Inf(1) // the baseline would be dead
}

// Check returns where c comes closest to breaking the rule.
func (j *Checker) Check(c Scenario) Finding {
	slack := workSlack
	if j.SafeLimit > 0 && c.Memory >= j.Baseline.Memory && c.Settings.Limit >= j.SafeLimit {
		slack = edgeSlack
	}
	// What the setting costs today has been measured. Only a GOMEMLIMIT can make that worse as the live heap grows.
	today := max(c.work(1)/j.Baseline.work(1), 1)
	if math.IsNaN(today) {
		today = 1
	}
	alike := c.Settings == j.Baseline.Settings && c.Memory == j.Baseline.Memory && c.Resembles(j.Baseline.Program)
	worst := Finding{Violation: math.Inf(-1)}
	if j.settled != nil {
		worst = j.settled.Check(c.settledOutside())
	}
	for _, at := range j.points {
		if j.Baseline.Memory > 0 && at.peak > j.Baseline.Memory && at.growth > 1 {
			continue
		}
		peak := c.Peak(at.growth)
		note := func(cause Cause, taken, most, allowed float64) {
			if strain := math.Log(taken / most); strain > worst.Violation {
				worst = Finding{strain, cause, at.growth, peak, allowed}
			}
		}
		room := j.room(at, c.Memory)
		if alike && at.growth > 1 {
			room *= alikeSlack
		}
		note(TooLarge, peak, at.allowed, at.allowed)
		note(RunsOut, peak, room, room)
		roomy := j.Baseline.Memory == 0 || at.peak <= record.GuardShare*j.Baseline.Memory
		if roomy && !math.IsInf(c.Settings.Limit, 1) && at.work > 0 {
			note(Slower, c.work(at.growth), slack*max(today*at.work, c.unlimited().work(at.growth)), at.allowed)
		}
	}
	return worst
}
