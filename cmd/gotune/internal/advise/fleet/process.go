package fleet

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// A process is a program in one place, across its restarts there. It has the readings of all the
// scrapes that saw it.
type process struct {
	*scrape
	// containerName is empty if it is not known.
	containerName string
	// part tells it from other processes that run beside it under the same name.
	part string
}

func (p *process) container() container {
	if p.pod == nil {
		return nil
	}
	return p.pod.containers[p.containerName]
}

// processesAt returns the processes that the scrapes of one place saw.
func processesAt(scrapes []*scrape, grid promapi.Grid) (processes []*process) {
	for _, s := range scrapes {
		name := valueOf(s.labels, containerLabels)
		if !s.isPod {
			name = ""
		}
		i := slices.IndexFunc(processes, func(p *process) bool {
			return (name == "" || p.containerName == "" || name == p.containerName) && p.isSeenBy(s)
		})
		if i < 0 {
			processes = append(processes, &process{scrape: s, containerName: name})
			continue
		}
		processes[i].merge(&s.readings)
		processes[i].containerName = cmp.Or(processes[i].containerName, name)
	}
	findContainers(processes)
	for _, p := range processes {
		p.part = partOf(p, processes, grid)
	}
	return processes
}

// isSeenBy reports whether another scrape of the same place is of this process: it started at the
// same moment and has a like heap. Without a time of start, it must have been scraped at the same address.
func (p *process) isSeenBy(s *scrape) bool {
	if keyOf(p.labels, replicaLabels...) == keyOf(s.labels, replicaLabels...) {
		return true
	}
	var likeness mean
	for i := range p.samples {
		ours, theirs := p.at(series.Started, typical, i), s.at(series.Started, typical, i)
		isSameAddress := valueOf(p.labels, instanceLabels) == valueOf(s.labels, instanceLabels) && p.labels["job"] != s.labels["job"]
		if ours == theirs || math.IsNaN(ours) && math.IsNaN(theirs) && isSameAddress {
			likeness.add(p.at(advice.Goal, typical, i)/s.at(advice.Goal, typical, i), min(p.seconds[i], s.seconds[i]))
		}
	}
	ratio, known := likeness.get()
	return known && isNear(ratio, 1, 1.25)
}

// merge adds another scrape of the same process. Each step has the higher peak of the two, and
// otherwise comes from the one that saw more of it.
func (r *readings) merge(other *readings) {
	for m, theirs := range other.values {
		if r.values[m] == nil {
			r.values[m] = promapi.NewValues(len(theirs))
		}
		for i, ours := range r.values[m] {
			switch {
			case m.how == peak:
				r.values[m][i] = higher(ours, theirs[i])
			case !math.IsNaN(theirs[i]) && (other.seconds[i] > r.seconds[i] || math.IsNaN(ours) && other.seconds[i] == r.seconds[i]):
				r.values[m][i] = theirs[i]
			}
		}
	}
	for i := range r.seconds {
		r.samples[i], r.seconds[i] = higher(r.samples[i], other.samples[i]), max(r.seconds[i], other.seconds[i])
	}
	r.isTimed = r.isTimed || other.isTimed
	for version, theirs := range other.versions {
		for i, ours := range r.versions[version] {
			theirs[i] = higher(ours, theirs[i])
		}
		r.versions[version] = theirs
	}
}

// findContainers settles which container each process of a pod runs in. A label is believed unless
// that container is too small to hold the process, as when a proxy serves its metrics. Otherwise
// it is the only one that is left, or the only one of those whose memory is like the process's.
func findContainers(processes []*process) {
	isTaken := map[string]bool{}
	for _, p := range processes {
		if p.sizeRatio(p.container(), advice.GoMemory) < 0.5 && p.sizeRatio(p.container(), advice.RSS) < 0.5 {
			p.containerName = ""
		}
		isTaken[p.containerName] = true
	}
	for _, p := range processes {
		if p.containerName != "" || p.pod == nil {
			continue
		}
		names := slices.Collect(maps.Keys(p.pod.containers))
		if len(names) > 1 {
			names = slices.DeleteFunc(names, func(name string) bool { return isTaken[name] })
		}
		if len(names) > 1 {
			names = slices.DeleteFunc(names, func(name string) bool {
				c := p.pod.containers[name]
				return !isNear(p.sizeRatio(c, advice.RSS), 1, 1.5) && !isNear(p.sizeRatio(c, advice.GoMemory), 1, 1.5)
			})
		}
		if len(names) == 1 {
			p.containerName = names[0]
		}
	}
}

// sizeRatio returns a container's working set over one of the process's sizes, or NaN.
func (p *process) sizeRatio(c container, q advice.Quantity) float64 {
	var ratio mean
	for i, seconds := range p.seconds {
		ratio.add(at(c[meanWorkingSet], i)/p.at(q, typical, i), seconds)
	}
	return ratio.total / ratio.weight
}

// partOf returns the values of the labels in which p differs from the processes that would have its
// name and ran beside it. One that merely followed it is the same workload.
func partOf(p *process, all []*process, grid promapi.Grid) string {
	differing := map[string]bool{}
	for _, other := range all {
		isBeside := false
		for i := range p.seconds {
			isBeside = isBeside || p.seconds[i]+other.seconds[i] > 1.5*float64(grid.Step)
		}
		if other == p || !isBeside || other.containerName != p.containerName || !p.isPod && jobOf(other.scrape) != jobOf(p.scrape) {
			continue
		}
		for name, value := range p.labels {
			differing[name] = differing[name] || value != other.labels[name] && name != promapi.NameLabel && !slices.Contains(replicaLabels, name)
		}
	}
	var values []string
	for _, name := range slices.Sorted(maps.Keys(differing)) {
		if value := p.labels[name]; differing[name] {
			if name == "instance" { // only the port is the same in every pod
				value = value[strings.LastIndexByte(value, ':')+1:]
			}
			values = append(values, value)
		}
	}
	return strings.Join(values, ",")
}
