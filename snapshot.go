package gotune

import "github.com/gotune/gotune/internal/govern"

// A Setting is one of the runtime's, and why it has its value.
type Setting struct {
	Value  int64  `json:"value"`
	Reason string `json:"reason"` // for people; the wording may change

	_ struct{} // fields may be added
}

// A Snapshot holds the settings in force at one moment, and what lies behind them. Sizes are in bytes.
type Snapshot struct {
	MaxProcs    Setting `json:"gomaxprocs"`
	GCPercent   Setting `json:"gogc"`       // negative for off
	MemoryLimit Setting `json:"gomemlimit"` // math.MaxInt64 for none
	Changes     uint64  `json:"changes"`    // how often one of the three has moved

	CPUQuota float64 `json:"cpu_quota"` // in CPUs; 0 for none
	Memory   int64   `json:"memory"`    // the lowest of the container's limit, memory.high and the budget; 0 for none
	LiveHeap int64   `json:"live_heap"` // as of the last cycle

	Adaptive bool    `json:"adaptive"`  // whether GOGC is the adaptive collector's
	GCTarget float64 `json:"gc_target"` // its target, if so

	// Measured says that the next four fields are valid. They are measured only for the adaptive
	// collector, [WithPressureFunc] or a profile.
	Measured  bool    `json:"measured"`
	GCShare   float64 `json:"gc_share"`   // the collector's recent share of CPU, counted as the target is
	OutsideGo int64   `json:"outside_go"` // the memory outside Go that is allowed for; 0 with no limit
	Ceiling   int64   `json:"ceiling"`    // the most that Go may take; 0 with no limit
	Pressure  bool    `json:"pressure"`   // whether the live heap is near the ceiling

	Profile        string `json:"profile"`          // where the profile came from; "" for none
	ProfileInForce bool   `json:"profile_in_force"` // if not, a warning says why

	Warnings []string `json:"warnings,omitempty"` // those that still apply

	_ struct{} // fields may be added
}

// Current returns the settings as they are now, whoever made them, and changes nothing. It reads no file and does not
// stop the world, so it suits a health page or a collector of metrics.
func Current() Snapshot {
	s := govern.Process.Status()
	setting := func(e govern.Event) Setting { return Setting{Value: e.Value, Reason: e.Reason} }
	return Snapshot{
		MaxProcs: setting(s.Procs), GCPercent: setting(s.Percent), MemoryLimit: setting(s.Limit), Changes: s.Changes,
		CPUQuota: s.CPUQuota, Memory: s.Memory, LiveHeap: int64(s.Live),
		Adaptive: s.Adaptive, GCTarget: s.Target,
		Measured: s.Watching, GCShare: s.Decision.Share, OutsideGo: int64(s.Decision.Outside),
		Ceiling: int64(s.Decision.Ceiling), Pressure: s.Decision.Pressure,
		Profile: s.Profile, ProfileInForce: s.ProfileInForce, Warnings: s.Warnings,
	}
}
