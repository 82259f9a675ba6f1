package govern

import (
	"math"

	"github.com/gotune/gotune/internal/pace"
	"github.com/gotune/gotune/internal/policy"
)

// A Status holds the settings in force and the measurements behind them. The root package publishes
// it as a Snapshot, where the fields are described.
type Status struct {
	Procs, Percent, Limit Event
	Changes               uint64

	CPUQuota float64
	Memory   int64

	Adaptive bool
	Target   float64
	Live     float64
	Watching bool
	Decision pace.Decision

	Profile        string
	ProfileInForce bool
	Warnings       []string
}

// Status returns the runtime's settings as they are now, with what the governor last knew.
func (g *Governor) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.Runtime.ReadHeap()
	s := Status{
		Procs:   g.explain(procsSlot, maxProcs, int64(g.Runtime.GOMAXPROCS(0)), true),
		Percent: g.explain(percentSlot, gcPercent, int64(r.Percent), r.Percent == 100),
		Limit:   g.explain(limitSlot, memoryLimit, r.Limit, r.Limit == math.MaxInt64),
		Changes: g.events.changes, Live: r.Live,
	}
	if len(g.configs) == 0 {
		return s
	}
	s.CPUQuota, s.Memory, s.Watching = g.quota, g.memory, g.heap.running()
	s.Adaptive, s.Decision = g.adapting, g.heap.decision
	if s.Adaptive {
		s.Target = g.gcPlan.goals.Target
	}
	if request := g.profiles.chosen; request != nil {
		s.Profile, s.ProfileInForce = request.Source, g.gcPlan.profile != nil
	}
	for _, w := range g.events.warnings {
		s.Warnings = append(s.Warnings, w.Warning)
	}
	if g.pressure != "" {
		s.Warnings = append(s.Warnings, g.pressure)
	}
	return s
}

// explain finds the reason for a setting's current value. usual says that the runtime could have chosen it.
func (g *Governor) explain(slot int, name string, value int64, usual bool) Event {
	known := g.events.settings[slot]
	e := Event{Setting: name, Value: value, Reason: byProgram}
	switch {
	case known.Reason != "" && known.Value == value:
		return known
	case known.Reason == "" && g.Getenv(name) != "" && value == fromEnvironment(name, g.Getenv(name)):
		e.Reason = byUser
	case usual && (known.Reason == "" || known.Reason == byRuntime):
		e.Reason = byRuntime
	}
	return e
}

func fromEnvironment(name, text string) int64 {
	switch name {
	case maxProcs:
		procs, _ := policy.ParseMaxProcs(text)
		return int64(procs)
	case gcPercent:
		percent, _ := policy.ParseGCPercent(text)
		return int64(max(percent, -1))
	}
	limit, _ := policy.ParseMemoryLimit(text)
	return limit
}
