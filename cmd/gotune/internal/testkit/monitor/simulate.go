package monitor

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// MiB is a size in bytes.
const MiB = 1 << 20

// A Program is a simulated Go program, with the default series of client_golang.
type Program struct {
	// Live returns its live heap at a time, and Load the share of its full work that it does then.
	// Load is 1 if it is nil.
	Live, Load func(time.Time) float64
	// At full load it allocates so many bytes a second, and takes so many cores beside the collector's.
	Allocates, Cores float64
	// GOGC is 100 if it is zero, and GOMEMLIMIT is then off.
	GOGC, GOMEMLIMIT float64
	// Starts holds the time of its start, and of each restart.
	Starts []time.Time
}

// Outside is the part of a [Program]'s RSS that is not its heap.
const Outside = 20 * MiB

// MarkCost is the processor seconds that a cycle takes for each byte of a [Program]'s live heap.
const MarkCost = 2e-9

// Constant returns a function of time that is always v.
func Constant(v float64) func(time.Time) float64 { return func(time.Time) float64 { return v } }

// Goal returns its heap goal at a time.
func (p Program) Goal(t time.Time) float64 {
	return math.Round(min(p.Live(t)*(1+cmp.Or(p.GOGC, 100)/100), 0.95*cmp.Or(p.GOMEMLIMIT, math.Inf(1))))
}

// RSS returns its resident memory at a time.
func (p Program) RSS(t time.Time) float64 { return p.Goal(t) + Outside }

// Series returns what scrapes at these times would find.
func (p Program) Series(labels Labels, times []time.Time) []Series {
	names := []string{
		"go_memstats_next_gc_bytes", "go_memstats_heap_alloc_bytes", "go_memstats_heap_objects", "go_memstats_stack_inuse_bytes",
		"go_memstats_sys_bytes", "go_memstats_heap_released_bytes", "process_resident_memory_bytes",
		"process_cpu_seconds_total", "go_gc_duration_seconds_count", "go_gc_duration_seconds_sum",
		"go_memstats_alloc_bytes_total", "go_memstats_mallocs_total", "go_gc_gogc_percent", "go_gc_gomemlimit_bytes",
		"go_sched_gomaxprocs_threads", "process_start_time_seconds", "go_info",
	}
	all := make([]Series, len(names))
	for i, name := range names {
		all[i] = Series{labels.With("__name__", name), times, make([]float64, len(times))}
	}
	all[len(all)-1].Labels["version"] = "go1.24.4"

	var cpu, cycles, allocated float64
	var started, last time.Time
	for n, t := range times {
		for _, start := range p.Starts {
			if !start.After(t) && start.After(started) {
				started, last, cpu, cycles, allocated = start, start, 0, 0, 0
			}
		}
		live, goal, work := p.Live(t), p.Goal(t), t.Sub(last).Seconds()
		if p.Load != nil {
			work *= p.Load(t)
		}
		more := p.Allocates * work / (goal - live)
		last, allocated, cycles, cpu = t, allocated+p.Allocates*work, cycles+more, cpu+p.Cores*work+more*live*MarkCost
		heap := math.Round(live + (goal-live)*math.Mod(float64(n)*0.618, 1))
		for i, v := range []float64{
			goal, heap, math.Round(heap / 100), MiB,
			goal + 12*MiB, 4 * MiB, p.RSS(t),
			math.Round(100*cpu) / 100, math.Floor(cycles), math.Floor(cycles) * 1e-4,
			math.Round(allocated), math.Round(allocated / 100), cmp.Or(p.GOGC, 100), cmp.Or(p.GOMEMLIMIT, math.MaxInt64),
			2, float64(started.Unix()), 1,
		} {
			all[i].Values[n] = v
		}
	}
	return all
}

// A Container is a simulated one.
type Container struct {
	// Memory and CPUs are its limits, if it has any. It requests half of each.
	Memory, CPUs float64
	WorkingSet   func(time.Time) float64
	// Throttled is the share of its periods in which it is.
	Throttled float64
	Restarts  []Restart
}

// A Restart follows an end for a reason, such as OOMKilled.
type Restart struct {
	At     time.Time
	Reason string
}

// lives returns the times before its first restart, and those after each.
func (c Container) lives(times []time.Time) (lives [][]time.Time) {
	for _, r := range c.Restarts {
		n, _ := slices.BinarySearchFunc(times, r.At, time.Time.Compare)
		lives, times = append(lives, times[:n]), times[n:]
	}
	return append(lives, times)
}

// Sampled returns a series with a function's values.
func Sampled(name string, labels Labels, times []time.Time, f func(time.Time) float64) Series {
	s := Series{Labels: labels.With("__name__", name), Times: times}
	for _, t := range times {
		s.Values = append(s.Values, f(t))
	}
	return s
}

// State returns what kube-state-metrics would tell of it.
func (c Container) State(labels Labels, times []time.Time) (all []Series) {
	for resource, limit := range map[string]float64{"memory": c.Memory, "cpu": c.CPUs} {
		if limit > 0 {
			all = append(all, Sampled("kube_pod_container_resource_limits", labels.With("resource", resource), times, Constant(limit)),
				Sampled("kube_pod_container_resource_requests", labels.With("resource", resource), times, Constant(limit/2)))
		}
	}
	for n, life := range c.lives(times) {
		all = append(all, Sampled("kube_pod_container_status_restarts_total", labels, life, Constant(float64(n))))
		if n > 0 {
			all = append(all, Sampled("kube_pod_container_status_last_terminated_reason", labels.With("reason", c.Restarts[n-1].Reason), life, Constant(1)))
		}
	}
	return all
}

// Usage returns what cAdvisor would tell of it. Each of its lives is a cgroup with another id.
func (c Container) Usage(labels Labels, times []time.Time) (all []Series) {
	for _, life := range c.lives(times) {
		if len(life) == 0 {
			continue
		}
		own := labels.With("id", "/kubepods/"+life[0].Format("02150405"))
		periods := func(share float64) func(time.Time) float64 {
			return func(t time.Time) float64 { return math.Round(share * 10 * t.Sub(life[0]).Seconds()) }
		}
		all = append(all, Sampled("container_memory_working_set_bytes", own, life, c.WorkingSet))
		if c.CPUs > 0 {
			all = append(all, Sampled("container_cpu_cfs_periods_total", own, life, periods(1)),
				Sampled("container_cpu_cfs_throttled_periods_total", own, life, periods(c.Throttled)))
		}
	}
	return all
}

// Owner returns a series such as kube_pod_owner, which says what the labelled object belongs to.
func Owner(metric string, labels Labels, kind, name string, times []time.Time) Series {
	return Sampled(metric, labels.With("owner_kind", kind, "owner_name", name, "owner_is_controller", "true"), times, Constant(1))
}
