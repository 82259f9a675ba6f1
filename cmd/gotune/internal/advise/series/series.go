// Package series is the table of what Go's exporters call each quantity. A scrape is read by it,
// and a query is written from it, so that both see the same.
package series

import "github.com/gotune/gotune/cmd/gotune/internal/record/advice"

// These are read like gauges, but only their last value counts. [Set] puts them in their own fields.
const (
	GOGC       advice.Quantity = "gogc"
	GOMEMLIMIT advice.Quantity = "gomemlimit"
	GOMAXPROCS advice.Quantity = "gomaxprocs"
	// Started is the process's start, in Unix seconds.
	Started advice.Quantity = "started"
)

// Info is the series whose label VersionLabel holds the release of Go.
const (
	Info         = "go_info"
	VersionLabel = "version"
)

// A Kind says how a quantity's readings are summed up.
type Kind int

// The kinds.
const (
	Gauge   Kind = iota // by its mean and its peak
	Counter             // by the mean and the peak of its rate
	Last                // by its last value
)

// A Row says where to find one quantity. The first of its names that a process has counts.
type Row struct {
	Quantity advice.Quantity
	Kind     Kind
	Names    []Name
}

// A Name is one exporter's series for a quantity.
type Name struct {
	Metric string
	// Minus is a metric to subtract, if any.
	Minus string
	// Parts is a label that splits the quantity within one process, if any. The parts are added up,
	// unless Only names the one that counts.
	Parts, Only string
}

func names(metrics ...string) []Name {
	list := make([]Name, len(metrics))
	for i, metric := range metrics {
		list[i].Metric = metric
	}
	return list
}

// Table has the names of client_golang, old and new, of VictoriaMetrics/metrics, and of
// OpenTelemetry's runtime and host packages as its Prometheus exporter writes them.
var Table = []Row{
	{advice.Goal, Gauge, names("go_memstats_next_gc_bytes", "go_gc_heap_goal_bytes", "go_memory_gc_goal_bytes")},
	{advice.Live, Gauge, names("go_gc_heap_live_bytes")},
	{advice.Heap, Gauge, names("go_memstats_heap_alloc_bytes", "go_memory_classes_heap_objects_bytes")},
	{advice.Objects, Gauge, names("go_memstats_heap_objects", "go_gc_heap_objects_objects")},
	{advice.Scannable, Gauge, names("go_gc_scan_heap_bytes")},
	{advice.ScannedStacks, Gauge, names("go_gc_scan_stack_bytes")},
	{advice.Globals, Gauge, names("go_gc_scan_globals_bytes")},
	{advice.Stacks, Gauge, []Name{
		{Metric: "go_memstats_stack_inuse_bytes"},
		{Metric: "go_memory_classes_heap_stacks_bytes"},
		{Metric: "go_memory_used_bytes", Parts: "go_memory_type", Only: "stack"},
	}},
	{advice.GoMemory, Gauge, []Name{
		{Metric: "go_memstats_sys_bytes", Minus: "go_memstats_heap_released_bytes"},
		{Metric: "go_memory_classes_total_bytes", Minus: "go_memory_classes_heap_released_bytes"},
		{Metric: "go_memory_used_bytes", Parts: "go_memory_type"},
	}},
	{advice.RSS, Gauge, names("process_resident_memory_bytes", "process_memory_usage_bytes")},
	{advice.GCFraction, Gauge, names("go_memstats_gc_cpu_fraction")},

	{advice.CPU, Counter, []Name{
		{Metric: "process_cpu_seconds_total"},
		{Metric: "process_cpu_time_seconds_total", Parts: "cpu_mode"},
	}},
	{advice.GCCPU, Counter, names("go_cpu_classes_gc_total_cpu_seconds_total", "go_gc_cpu_seconds_total")},
	{advice.GCIdleCPU, Counter, names("go_cpu_classes_gc_mark_idle_cpu_seconds_total")},
	{advice.UserCPU, Counter, names("go_cpu_classes_user_cpu_seconds_total")},
	{advice.Pause, Counter, names("go_gc_duration_seconds_sum")},
	{advice.Cycles, Counter, names("go_gc_duration_seconds_count", "go_gc_cycles_total_gc_cycles_total")},
	{advice.ForcedCycles, Counter, names("go_gc_cycles_forced_gc_cycles_total", "go_gc_forced_count")},
	{advice.Allocated, Counter, names("go_memstats_alloc_bytes_total", "go_gc_heap_allocs_bytes_total", "go_memory_allocated_bytes_total")},
	{advice.Allocations, Counter, names("go_memstats_mallocs_total", "go_gc_heap_allocs_objects_total", "go_memory_allocations_total")},

	{GOGC, Last, names("go_gc_gogc_percent", "go_config_gogc_percent")},
	{GOMEMLIMIT, Last, names("go_gc_gomemlimit_bytes", "go_memlimit_bytes", "go_memory_limit_bytes")},
	{GOMAXPROCS, Last, names("go_sched_gomaxprocs_threads", "go_gomaxprocs", "go_processor_limit")},
	{Started, Last, names("process_start_time_seconds")},
}

// Set records a quantity in o, whose End must be set. For a row of kind [Last], Mean holds the value.
// A figure that no process can have is left unknown.
func Set(o *advice.Observed, q advice.Quantity, s advice.Stat) {
	// Exporters write "no limit" and "off" as the largest int64 or uint64, and "off" also as -1.
	const endless = 1 << 62
	setting := advice.Known(s.Mean)
	if s.Mean >= endless || q == GOGC && s.Mean == -1 {
		setting = advice.None()
	}
	switch possible := s.Mean >= 0 && s.Peak >= 0 && max(s.Mean, s.Peak) < endless; {
	case q == GOGC && setting.Or(-1) >= 0:
		o.GOGC = setting
	case q == GOMEMLIMIT && setting.Or(-1) >= 0:
		o.GOMEMLIMIT = setting
	case !possible:
	case q == advice.RSS && s.Mean < 1<<20: // as some sandboxes report it
	case q == GOMAXPROCS:
		if s.Mean >= 1 {
			o.GOMAXPROCS = setting
		}
	case q == Started:
		if end := float64(o.End.UnixMilli()) / 1e3; s.Mean > 0 && end >= s.Mean {
			o.Uptime = advice.Known(end - s.Mean)
		}
	default:
		if o.Metrics == nil {
			o.Metrics = map[advice.Quantity]advice.Stat{}
		}
		o.Metrics[q] = advice.Stat{Mean: s.Mean, Peak: max(s.Mean, s.Peak)}
	}
}
