package advice

import "time"

// Observed is what is known of one workload, whichever source told it. A workload is one process,
// or the replicas of one container. Every figure is for a single replica, sizes are in bytes and
// times in seconds.
type Observed struct {
	// Labels identify the workload at its source.
	Labels    map[string]string `json:"labels,omitempty"`
	GoVersion string            `json:"go_version,omitempty"` // as in go1.24.4; the oldest, if they differ
	// Replicas is the mean number that ran at a time.
	Replicas float64 `json:"replicas"`
	// Absent is the share of the time, since it was first seen, in which none ran. It is 1 for a
	// workload that has stopped.
	Absent float64 `json:"absent,omitempty"`

	// Seconds is the time that the rates cover, and End is when it ended, if that is known.
	Seconds float64   `json:"seconds"`
	End     time.Time `json:"end,omitzero"`
	// Snapshot says that there was one reading. The rates are then means since the process started,
	// and a size's peak is only its size at that moment.
	Snapshot bool `json:"snapshot,omitempty"`
	// Uptime is the longest that one process had run by the end.
	Uptime Value `json:"uptime,omitzero"`

	// These are the settings in force at the end.
	GOGC       Value `json:"gogc"`
	GOMEMLIMIT Value `json:"gomemlimit"`
	GOMAXPROCS Value `json:"gomaxprocs"`

	Container Container `json:"container"`

	// Metrics has no entry for what the source does not tell.
	Metrics map[Quantity]Stat `json:"metrics"`
	Profile *Profile          `json:"profile,omitempty"`

	// Earlier is the peak under the settings that were in force before these, or in another run of
	// the process. The other figures leave that time out, but its load may come again.
	Earlier *Peak `json:"earlier,omitempty"`

	// History has at most [MaxPoints] points, oldest first.
	History []Point `json:"history,omitempty"`

	// Gaps says what the source knows to be wrong with these figures, such as a partial answer or
	// replicas whose settings differ. A workload with a gap gets findings, but no settings.
	Gaps []Gap `json:"gaps,omitempty"`
}

// A Peak is the most memory that any replica had in some time. Zero is unknown.
type Peak struct {
	Live float64 `json:"live,omitempty"`
	// Memory is the RSS or the container's working set, whichever is higher.
	Memory float64 `json:"memory,omitempty"`
	// Foreign is the part of the RSS that is not Go's.
	Foreign float64 `json:"foreign,omitempty"`
}

// A Container is what the workload runs in.
type Container struct {
	CPULimit      Value `json:"cpu_limit"` // in cores
	CPURequest    Value `json:"cpu_request,omitzero"`
	MemoryLimit   Value `json:"memory_limit"`
	MemoryRequest Value `json:"memory_request,omitzero"`
	// Throttled is the share of the quota's periods in which it was throttled.
	Throttled Value `json:"throttled,omitzero"`
	// Restarts and OOMKills are counts for all replicas together.
	Restarts Value `json:"restarts,omitzero"`
	OOMKills Value `json:"oom_kills,omitzero"`
	// EverKilled says that an OOM kill cannot be ruled out under some limit and settings that were
	// seen. Unlike the counts, it takes in lower limits and other settings.
	EverKilled bool `json:"ever_killed,omitempty"`
}

// A Profile sums up a CPU profile.
type Profile struct {
	Seconds float64 `json:"seconds"`
	Samples int64   `json:"samples"`
	// CPU is the processor seconds of all samples, and Collector those that fewer cycles would save
	// a part of.
	CPU       float64 `json:"cpu"`
	Collector float64 `json:"collector"`
}

// A Stat sums up a quantity over time and replicas. For a counter it holds rates, per second. Peak
// is the highest value, or rate, that any one replica had.
type Stat struct {
	Mean float64 `json:"mean"`
	Peak float64 `json:"peak"`
}

// A Quantity is something that a process measures of itself.
type Quantity string

// The counters.
const (
	CPU          Quantity = "cpu"           // the process's processor seconds
	GCCPU        Quantity = "gc_cpu"        // the collector's, with idle marking and pauses
	GCIdleCPU    Quantity = "gc_idle_cpu"   // the part of GCCPU on otherwise idle processors
	UserCPU      Quantity = "user_cpu"      // the rest of the program, counted as GCCPU is
	Pause        Quantity = "pause"         // real time with the world stopped
	Cycles       Quantity = "cycles"        // collections
	ForcedCycles Quantity = "forced_cycles" // those of them that the program asked for
	Allocated    Quantity = "allocated"     // bytes
	Allocations  Quantity = "allocations"   // objects
)

// The gauges.
const (
	Goal          Quantity = "goal"           // the heap size at which the next cycle should end
	Live          Quantity = "live"           // what the last cycle marked
	Heap          Quantity = "heap"           // objects, live or not
	Objects       Quantity = "objects"        // their number
	Scannable     Quantity = "scannable"      // the part of the heap that may hold pointers
	Stacks        Quantity = "stacks"         // the memory of goroutines' stacks
	ScannedStacks Quantity = "scanned_stacks" // the part of it that is in use
	Globals       Quantity = "globals"        // the globals that the collector scans
	GoMemory      Quantity = "go_memory"      // all that GOMEMLIMIT counts
	RSS           Quantity = "rss"            // the process's resident memory, with mapped files
	WorkingSet    Quantity = "working_set"    // the container's memory, without inactive page cache
	PerCycle      Quantity = "per_cycle"      // Allocated over Cycles, from a source that has no clock for their rates
	GCFraction    Quantity = "gc_fraction"    // GCCPU without idle marking, over GOMAXPROCS times real time
)

// UsedHeadroom is the share of the room between the live heap and the goal that is allocated from one
// cycle to the next. The pacer starts a cycle early, and most end short of the goal.
const UsedHeadroom = 0.9

// MaxPoints bounds a history: a week by the hour.
const MaxPoints = 168

// A Point is one step of a history. Sizes are the highest of any replica during the step, and rates
// the mean. Zero is unknown.
type Point struct {
	// At is the step's end in Unix seconds, or in seconds since the process started where
	// [Observed.End] is not known.
	At   float64 `json:"t"`
	Live float64 `json:"live,omitempty"`
	Goal float64 `json:"goal,omitempty"`
	RSS  float64 `json:"rss,omitempty"`
	// Limit is the container's memory limit.
	Limit float64 `json:"limit,omitempty"`
	// CPU, Cycles and Allocated are rates.
	CPU       float64 `json:"cpu,omitempty"`
	Cycles    float64 `json:"cycles,omitempty"`
	Allocated float64 `json:"allocated,omitempty"`
	// Uptime is the age of the oldest replica. It falls where all of them have restarted.
	Uptime float64 `json:"uptime,omitempty"`

	// The rest tells of a GOMEMLIMIT that held the heap down for a part of the step, and is not stored.
	// Heap is its peak. PerCycle is the bytes allocated between two cycles when those came fastest,
	// and LeastGoal the lowest goal. Both are of the replica whose PerCycle was least for its goal.
	Heap, PerCycle, LeastGoal float64 `json:"-"`
}
