package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// partLabel tells apart, in a workload's labels, processes that share a container or an instance.
const partLabel = "process"

// A workload is the processes that one container has had, in all its replicas.
type workload struct {
	name      string
	labels    promapi.Labels
	processes []*process
	// gaps says why it should get no settings.
	gaps []advice.Gap
}

// workloadsOf returns the workloads of a group that has been read.
func (r *reader) workloadsOf(g group, grid promapi.Grid) (workloads []*workload) {
	byPlace, places := map[object][]*scrape{}, []object{}
	for _, s := range g {
		if s.extent().isEmpty() {
			continue
		}
		if byPlace[s.place] == nil {
			places = append(places, s.place)
		}
		byPlace[s.place] = append(byPlace[s.place], s)
	}
	var processes []*process
	for _, place := range places {
		processes = append(processes, processesAt(byPlace[place], grid)...)
	}
	adoptStrays(processes)

	byKey := map[string]*workload{}
	for _, p := range processes {
		labels := labelsOf(p)
		w := byKey[labels.Key()]
		if w == nil {
			w = &workload{labels: labels}
			byKey[labels.Key()], workloads = w, append(workloads, w)
		}
		w.processes = append(w.processes, p)
	}
	for _, w := range workloads {
		w.name = r.nameOf(w.labels, len(workloads) > 1)
		w.gaps = placementGaps(w)
	}
	return workloads
}

// adoptStrays gives a process whose container is not known the one that the same job's processes
// have in the other pods, if they all have the same. A pod that ran briefly may lack the series.
func adoptStrays(processes []*process) {
	found := map[string]map[string]bool{}
	keyOf := func(p *process) string {
		address := valueOf(p.labels, instanceLabels)
		return p.labels["job"] + " " + address[max(strings.LastIndexByte(address, ':'), 0):]
	}
	for _, p := range processes {
		if key := keyOf(p); p.containerName != "" {
			if found[key] == nil {
				found[key] = map[string]bool{}
			}
			found[key][p.containerName] = true
		}
	}
	for _, p := range processes {
		if names := found[keyOf(p)]; p.containerName == "" && p.part == "" && len(names) == 1 {
			for p.containerName = range names {
				break
			}
		}
	}
}

// jobOf returns the job, with the service if one job scrapes several.
func jobOf(s *scrape) string {
	job, service := valueOf(s.labels, jobLabels), valueOf(s.labels, serviceLabels)
	if service == "" || job == "" || strings.HasSuffix("/"+job, "/"+service) {
		return cmp.Or(job, service, s.place.name, "unnamed")
	}
	return job + "/" + service
}

// labelsOf returns those that identify a process's workload.
func labelsOf(p *process) promapi.Labels {
	all := promapi.Labels{advice.ClusterLabel: p.place.cluster, advice.NamespaceLabel: p.place.namespace, partLabel: p.part}
	if p.isPod {
		all[advice.KindLabel], all[advice.WorkloadLabel], all[advice.ContainerLabel] = p.owner.kind, p.owner.name, p.containerName
	} else {
		all[advice.JobLabel] = jobOf(p.scrape)
	}
	for name, value := range all {
		if value == "" {
			delete(all, name)
		}
	}
	return all
}

// nameOf returns a name such as "shop/api", which has the container too if it has siblings.
func (r *reader) nameOf(labels promapi.Labels, hasSiblings bool) string {
	parts := []string{"", labels[advice.NamespaceLabel], labels[advice.WorkloadLabel], labels[advice.JobLabel], "", labels[partLabel]}
	if r.hasClusters {
		parts[0] = labels[advice.ClusterLabel]
	}
	if hasSiblings {
		parts[4] = labels[advice.ContainerLabel]
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

// placementGaps says what keeps a workload's processes from being given their container's limits.
func placementGaps(w *workload) []advice.Gap {
	isKnownPod := slices.ContainsFunc(w.processes, func(p *process) bool { return p.pod != nil })
	switch {
	case isKnownPod && w.labels[advice.ContainerLabel] == "":
		return []advice.Gap{{
			Text:    "Its series do not say which of the pod's containers it runs in, so its limits are not known.",
			Collect: `Have the scrape copy __meta_kubernetes_pod_container_name to the label "container".`,
		}}
	case isKnownPod && w.labels[partLabel] != "":
		return []advice.Gap{{
			Text:    "It shares its container with another Go process, so its part of the limits is not known.",
			Collect: "Advise on its own endpoint, and give its part with --cpus and --memory.",
		}}
	}
	return nil
}

// makeNamesDistinct sorts the workloads by name, and adds to the names that several have.
func makeNamesDistinct(workloads []Workload) {
	count := map[string]int{}
	for _, w := range workloads {
		count[w.Name]++
	}
	seen := map[string]int{}
	for i := range workloads {
		w := &workloads[i]
		if count[w.Name] > 1 {
			w.Name += " (" + cmp.Or(w.Labels[advice.KindLabel], "job") + ")"
		}
		if seen[w.Name]++; seen[w.Name] > 1 {
			w.Name += fmt.Sprint(" ", seen[w.Name])
		}
	}
	slices.SortFunc(workloads, func(a, b Workload) int { return cmp.Compare(a.Name, b.Name) })
}
