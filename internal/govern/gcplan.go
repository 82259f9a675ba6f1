package govern

import (
	"math"

	"github.com/gotune/gotune/internal/pace"
	"github.com/gotune/gotune/internal/policy"
)

// A gcPlan says what GOGC and the memory limit should be under the last reading of the limits. It
// is worked out ahead, so that a step after a GC cycle has nothing to parse or allocate.
type gcPlan struct {
	config *Config

	// percent and limit are the values to set, unless the adaptive collector chooses others. For a
	// setting that gotune does not manage, only the reason counts.
	percent, limit Event

	watch    bool // whether the heap is read after each cycle
	adaptive bool
	goals    pace.Goals
	source   string // the file that holds the container's memory limit
	ceiling  string // the reason for a memory limit at the ceiling

	profile *policy.Profile // the one in force, if any
	maxLive int64           // the largest live heap that the profile is good for; 0 if unknown
}

// planGC makes the gcPlan, and starts or stops managing GOGC and the memory limit to match.
func (g *Governor) planGC(c *Config, plan Plan, profile *policy.Profile) gcPlan {
	p := plan.policy
	gc := gcPlan{config: c, adaptive: p.Adaptive, profile: profile, source: plan.MemoryFile}
	container := policy.Tightest(plan.Memory, plan.MemoryHigh)
	if container != plan.Memory {
		gc.source = plan.MemoryHighFile
	}
	gc.ceiling = "the ceiling: " + gc.source + ", less the memory outside Go"
	gc.percent = Event{Setting: gcPercent, Value: 100, Reason: byRuntime}
	gc.limit = Event{Setting: memoryLimit, Value: plan.MemoryLimit, Reason: gc.source}
	if container == 0 {
		gc.limit.Value, gc.limit.Reason = math.MaxInt64, noLimit
	}
	if profile != nil {
		gc.maxLive = profile.MostLive()
		if percent, ok := policy.ParseGCPercent(profile.Settings[gcPercent]); ok {
			gc.percent.Value, gc.percent.Reason = int64(max(percent, -1)), byProfile
		}
		if limit := profile.MemoryLimit(); limit < gc.limit.Value {
			gc.limit.Value, gc.limit.Reason = limit, byProfile
		}
	}
	gc.watch = gc.adaptive || c.Pressure != nil || gc.maxLive > 0

	// A reserve is a guess at the memory outside Go, so it is not added to what is measured.
	shared, _ := policy.Policy{Ratio: max(p.Ratio, policy.DefaultRatio), Reserve: policy.AutoReserve}.MemoryLimit(container, 0)
	gc.goals = pace.Goals{
		Target: p.Target, FailFast: p.FailFast, CPUQuota: min(plan.CPUQuota, float64(plan.NumCPU)),
		Container: float64(container), Shared: float64(shared), Own: float64(gc.limit.Value),
	}
	if container == 0 && gc.limit.Reason == byProfile {
		gc.goals.Container, gc.goals.Shared = gc.goals.Own, math.MaxInt64
	}

	switch {
	case policy.UserSet(g.Getenv, gcPercent):
		gc.percent.Reason = byUser
	case gc.adaptive || gc.percent.Reason == byProfile || policy.Marked(g.Getenv, gcPercent):
		initial, _ := policy.ParseGCPercent(g.Getenv(gcPercent))
		g.percent.manage(int64(max(initial, -1)))
	case g.percent.active && !g.percent.owns(int64(g.Runtime.ReadHeap().Percent)):
		// The program has its own value in force, and may yet put back that of a profile which has ended.
	default:
		g.releasePercent()
		gc.percent = Event{}
	}
	switch {
	case c.SkipMemoryLimit:
		g.releaseLimit()
		gc.limit.Reason = ""
	case policy.UserSet(g.Getenv, memoryLimit):
		gc.limit.Reason = byUser
	default:
		initial, _ := policy.ParseMemoryLimit(g.Getenv(memoryLimit))
		g.limit.manage(initial)
	}
	return gc
}
