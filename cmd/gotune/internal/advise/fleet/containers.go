package fleet

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// The metrics of kube-state-metrics, and then of cAdvisor.
const (
	limitsMetric   = "kube_pod_container_resource_limits"
	requestsMetric = "kube_pod_container_resource_requests"
	restartsMetric = "kube_pod_container_status_restarts_total"
	reasonMetric   = "kube_pod_container_status_last_terminated_reason"

	workingSetMetric = "container_memory_working_set_bytes"
	periodsMetric    = "container_cpu_cfs_periods_total"
	specMemoryMetric = "container_spec_memory_limit_bytes"
)

// A pod holds its containers by name.
type pod struct{ containers map[string]container }

// A container holds what Kubernetes tells of one in each step. It is nil if that is nothing.
type container map[figure]promapi.Values

// A figure is a row of [figures].
type figure int

const (
	memoryLimit figure = iota
	cpuLimit
	memoryRequest
	cpuRequest
	mostRestarts
	leastRestarts
	endedByOOM
	endedOtherwise

	// These are cAdvisor's.
	meanWorkingSet
	peakWorkingSet
	periods
	throttledPeriods
	cpuSeconds
	specMemory
	specQuota
	specPeriod
)

// figures says how each is read: the function over a step, and how the series of one container are
// combined. It has several across a restart, and from a duplicate scrape.
var figures = []struct {
	combine, over, metric string
	only                  promapi.Matcher
}{
	memoryLimit:    {"min", "last_over_time", limitsMetric, promapi.OneOf("resource", "memory")},
	cpuLimit:       {"min", "last_over_time", limitsMetric, promapi.OneOf("resource", "cpu")},
	memoryRequest:  {"max", "last_over_time", requestsMetric, promapi.OneOf("resource", "memory")},
	cpuRequest:     {"max", "last_over_time", requestsMetric, promapi.OneOf("resource", "cpu")},
	mostRestarts:   {combine: "max", over: "max_over_time", metric: restartsMetric},
	leastRestarts:  {combine: "max", over: "min_over_time", metric: restartsMetric},
	endedByOOM:     {"max", "max_over_time", reasonMetric, promapi.OneOf("reason", "OOMKilled")},
	endedOtherwise: {"max", "max_over_time", reasonMetric, promapi.Matcher{Label: "reason", Op: "!=", Value: "OOMKilled"}},

	meanWorkingSet:   {combine: "max", over: "avg_over_time", metric: workingSetMetric},
	peakWorkingSet:   {combine: "max", over: "max_over_time", metric: workingSetMetric},
	periods:          {combine: "sum", over: "increase", metric: periodsMetric},
	throttledPeriods: {combine: "sum", over: "increase", metric: "container_cpu_cfs_throttled_periods_total"},
	cpuSeconds:       {combine: "sum", over: "increase", metric: "container_cpu_usage_seconds_total"},
	specMemory:       {combine: "min", over: "last_over_time", metric: specMemoryMetric},
	specQuota:        {combine: "min", over: "last_over_time", metric: "container_spec_cpu_quota"},
	specPeriod:       {combine: "min", over: "last_over_time", metric: "container_spec_cpu_period"},
}

// readContainers sets the pod of each scrape that is in one that Kubernetes' series know.
func (r *reader) readContainers(ctx context.Context, scrapes []*scrape, grid promapi.Grid) error {
	scrapes = slices.DeleteFunc(slices.Clone(scrapes), func(s *scrape) bool { return !s.isPod })
	pods := directory[*pod]{}
	for f := range figure(len(figures)) {
		needing := scrapes
		switch f {
		case cpuSeconds: // only for an exporter that lacks the process's own
			needing = slices.DeleteFunc(slices.Clone(scrapes), func(s *scrape) bool { return s.values[measure{advice.CPU, typical}] != nil })
		case specMemory, specQuota, specPeriod: // only where kube-state-metrics lacks the limits
			needing = slices.DeleteFunc(slices.Clone(scrapes), func(s *scrape) bool {
				p, found := pods.get(s.place)
				return found && r.has[limitsMetric] && p.containers[valueOf(s.labels, containerLabels)][mostRestarts] != nil
			})
		}
		if err := r.readFigure(ctx, f, placesOf(needing), grid, pods); err != nil {
			return err
		}
	}
	for _, s := range scrapes {
		s.pod, _ = pods.get(s.place)
	}
	return nil
}

func (r *reader) readFigure(ctx context.Context, f figure, places []object, grid promapi.Grid, pods directory[*pod]) error {
	row, layouts := figures[f], r.kube
	if f >= meanWorkingSet {
		layouts = r.cadvisor
	}
	if !r.has[row.metric] {
		return nil
	}
	found := func(labels promapi.Labels) promapi.Values {
		// cAdvisor also has the pod as a whole, and its sandbox.
		name, place := valueOf(labels, containerLabels), objectOf(labels, podLabels)
		if name == "" || name == "POD" {
			return nil
		}
		p, isKnown := pods.exactly(place)
		if !isKnown {
			p = &pod{map[string]container{}}
			pods.put(place, p)
		}
		if p.containers[name] == nil {
			p.containers[name] = container{}
		}
		return valuesIn(p.containers[name], f, grid)
	}
	by := strings.Join(slices.Concat(clusterLabels, namespaceLabels, podLabels, containerLabels), ",")
	for _, l := range layouts {
		for _, selector := range l.selectors(places) {
			if row.only.Label != "" {
				selector = append(selector, row.only)
			}
			query := func(window string) string {
				text := row.over + "(" + selector.Of(row.metric) + window + ")"
				if row.combine == "sum" {
					// Each start of a container has an id. Duplicates of one are not added up, and nor is
					// the kubelet's other endpoint, which has no id.
					return fmt.Sprintf(`max by (%s) (sum without (id,name,image,cpu) (%s))`, by, text)
				}
				return fmt.Sprintf("%s by (%s) (%s)", row.combine, by, text)
			}
			if err := r.client.Range(ctx, grid, query, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// limits returns the container's limits in step i, in cores and bytes. One that is known not to be
// set is infinite, and one that is unknown NaN.
func (r *reader) limits(c container, i int) (cpus, memory float64) {
	cpus, memory = r.resource(c, cpuLimit, i), r.resource(c, memoryLimit, i)
	if spec := at(c[specMemory], i); math.IsNaN(memory) && spec >= 0 {
		if memory = spec; spec == 0 || spec >= 1<<62 {
			memory = math.Inf(1)
		}
	}
	if period := at(c[specPeriod], i); math.IsNaN(cpus) && period > 0 {
		if cpus = at(c[specQuota], i) / period; !(cpus > 0) && r.has[figures[specQuota].metric] {
			cpus = math.Inf(1)
		}
	}
	return cpus, memory
}

// resource returns a limit or a request. kube-state-metrics has no series for one that is not set,
// so that is only known of a container that it has other series for.
func (r *reader) resource(c container, f figure, i int) float64 {
	value := at(c[f], i)
	if math.IsNaN(value) && r.has[figures[f].metric] && at(c[mostRestarts], i) >= 0 {
		return math.Inf(1)
	}
	return value
}

// restartsIn returns how often the container was restarted in step i, and how many of those
// followed an OOM kill. The counter itself is read, since increase() would miss a restart between
// two steps, and extrapolate others into fractions.
func (c container) restartsIn(i int) (restarts, oomKills float64) {
	now, before := at(c[mostRestarts], i), at(c[leastRestarts], i)
	for j := i - 1; j >= 0; j-- {
		if earlier := at(c[mostRestarts], j); earlier >= 0 {
			before = min(before, earlier) // it falls when a pod is replaced by one of the same name
			break
		}
	}
	if !(now > before) {
		return 0, 0
	}
	// The reason stays until the next end, so a step with two reasons may only have inherited this one.
	isOOM := func(i int) bool { return at(c[endedByOOM], i) > 0 }
	switch restarts = now - before; {
	case !isOOM(i):
		return restarts, 0
	case !(at(c[endedOtherwise], i) > 0):
		return restarts, restarts
	case isOOM(i-1) && !isOOM(i+1) && restarts == 1:
		return restarts, 0
	}
	return restarts, 1
}

// everKilled reports whether the container's last end was an OOM kill in any step, or it was
// restarted with no reason given. The reason also tells of a kill before the first sample.
func (c container) everKilled() bool {
	for i := range c[mostRestarts] {
		if restarts, _ := c.restartsIn(i); restarts > 0 && !(higher(at(c[endedOtherwise], i), at(c[endedOtherwise], i+1)) > 0) {
			return true
		}
	}
	return highest(c[endedByOOM]) > 0
}
