package govern

import (
	"math"

	"github.com/gotune/gotune/internal/pace"
	"github.com/gotune/gotune/internal/policy"
)

// orders are what a reading of the limits means for GOGC and the memory limit, until the next one. They are worked out
// ahead, so that a step after a cycle has nothing to parse or allocate.
type orders struct {
	config *Config

	// percent and limit are the values without the controller. Of a setting that is not gotune's, they have the reason.
	percent, limit Event

	watch    bool // whether the heap is read after each cycle
	adaptive bool
	goals    pace.Goals
	source   string // of the container's memory limit
	ceiling  string // the reason for a memory limit at the ceiling

	profile  *policy.Profile // the one in force, if any
	mostLive int64
}

// order decides whose the two settings are, and what they should be.
func (g *Governor) order(c *Config, plan Plan, profile *policy.Profile) orders {
	p := plan.policy
	o := orders{config: c, adaptive: p.Adaptive, profile: profile, source: plan.MemoryFile}
	container := policy.Tightest(plan.Memory, plan.MemoryHigh)
	if container != plan.Memory {
		o.source = plan.MemoryHighFile
	}
	o.ceiling = "the ceiling: " + o.source + ", less the memory outside Go"
	o.percent = Event{Setting: gcPercent, Value: 100, Reason: byRuntime}
	o.limit = Event{Setting: memoryLimit, Value: plan.MemoryLimit, Reason: o.source}
	if container == 0 {
		o.limit.Value, o.limit.Reason = math.MaxInt64, noLimit
	}
	if profile != nil {
		o.mostLive = profile.MostLive()
		if percent, ok := policy.ParseGCPercent(profile.Settings[gcPercent]); ok {
			o.percent.Value, o.percent.Reason = int64(max(percent, -1)), byProfile
		}
		if limit := profile.MemoryLimit(); limit < o.limit.Value {
			o.limit.Value, o.limit.Reason = limit, byProfile
		}
	}
	o.watch = o.adaptive || c.Pressure != nil || o.mostLive > 0

	// A reserve is a guess at the memory outside Go, so it is not added to what is measured.
	shared, _ := policy.Policy{Ratio: max(p.Ratio, policy.DefaultRatio), Reserve: policy.AutoReserve}.MemoryLimit(container, 0)
	o.goals = pace.Goals{
		Target: p.Target, FailFast: p.FailFast, CPUQuota: min(plan.CPUQuota, float64(plan.NumCPU)),
		Container: float64(container), Shared: float64(shared), Own: float64(o.limit.Value),
	}
	if container == 0 && o.limit.Reason == byProfile {
		o.goals.Container, o.goals.Shared = o.goals.Own, math.MaxInt64
	}

	switch {
	case policy.UserSet(g.Getenv, gcPercent):
		o.percent.Reason = byUser
	case o.adaptive || o.percent.Reason == byProfile || policy.Marked(g.Getenv, gcPercent):
		initial, _ := policy.ParseGCPercent(g.Getenv(gcPercent))
		g.percent.take(int64(max(initial, -1)))
	case g.percent.active && !g.percent.owns(int64(g.Runtime.ReadHeap().Percent)):
		// The program has its own value in force, and may yet put back that of a profile which has ended.
	default:
		g.releasePercent()
		o.percent = Event{}
	}
	switch {
	case c.SkipMemoryLimit:
		g.releaseLimit()
		o.limit.Reason = ""
	case policy.UserSet(g.Getenv, memoryLimit):
		o.limit.Reason = byUser
	default:
		initial, _ := policy.ParseMemoryLimit(g.Getenv(memoryLimit))
		g.limit.take(initial)
	}
	return o
}
