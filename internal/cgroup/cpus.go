package cgroup

import (
	"path"
	"strconv"
	"strings"
)

// A CPUList is a set of CPUs. Its Count is 0 if it is not known.
type CPUList struct {
	List  string // such as 0-3,8
	Count int
	File  string
}

// CPUs returns how many CPUs the process may run on, or 0 if no file tells.
func (l Limits) CPUs() int {
	// An affinity mask may name CPUs that are offline or not plugged in, so the lists are intersected.
	var common []span
	known := false
	for _, list := range []CPUList{l.Online, l.CPUSet, l.Affinity} {
		switch spans, ok := parseCPUList(list.List); {
		case ok && known:
			common = intersect(common, spans)
		case ok:
			common, known = spans, true
		}
	}
	if n := count(common); n > 0 {
		return n
	}
	return l.Affinity.Count // lxcfs renumbers the online CPUs, so the lists need not meet
}

func (r *reader) cpus(l *Limits, pid int, cpuset []Location) {
	const online = "/sys/devices/system/cpu/online"
	text, _ := r.value(online)
	l.Online = r.cpuList(online, text)

	status := procDir(pid) + "/status"
	text, _ = r.read(status)
	text, _ = field(text, "Cpus_allowed_list:")
	l.Affinity = r.cpuList(status, text)

	for _, view := range cpuset {
		names := []string{"cpuset.cpus.effective", "cpuset.cpus"}
		if view.Version == 1 {
			names[0] = "cpuset.effective_cpus"
		}
		for _, dir := range view.Dirs() {
			for _, name := range names {
				file := path.Join(dir, name)
				text, _ = r.value(file)
				list := r.cpuList(file, text)
				if tighter(int64(list.Count), int64(l.CPUSet.Count)) {
					l.CPUSet = list
				}
				if list.Count > 0 && name == names[0] {
					return // the kernel has taken the ancestors into account
				}
			}
		}
	}
}

// cpuList reads text that came from file. An empty list is sound: a cpuset then takes its parent's.
func (r *reader) cpuList(file, text string) CPUList {
	spans, ok := parseCPUList(text)
	if ok {
		return CPUList{text, count(spans), file}
	}
	if text != "" {
		r.malformed(file, text, "a list of CPUs")
	}
	return CPUList{}
}

// A span is the CPUs from first to last, both included.
type span struct{ first, last int }

// parseCPUList reads a list as the kernel writes it, in rising order and without overlaps.
func parseCPUList(text string) ([]span, bool) {
	var spans []span
	for _, part := range strings.Split(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 20)
		last, err2 := strconv.ParseUint(to, 10, 20)
		if err1 != nil || err2 != nil || last < first || spans != nil && int(first) <= spans[len(spans)-1].last {
			return nil, false
		}
		spans = append(spans, span{int(first), int(last)})
	}
	return spans, true
}

func intersect(a, b []span) []span {
	var common []span
	for _, x := range a {
		for _, y := range b {
			if s := (span{max(x.first, y.first), min(x.last, y.last)}); s.first <= s.last {
				common = append(common, s)
			}
		}
	}
	return common
}

func count(spans []span) int {
	n := 0
	for _, s := range spans {
		n += s.last - s.first + 1
	}
	return n
}
