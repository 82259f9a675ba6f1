package policy

import (
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/gotune/gotune/internal/cgroup"
)

// Marker is the variable in which "gotune run" lists what it set, as in GOMAXPROCS=2,GOMEMLIMIT=460MiB.
// It holds the values too, so that a variable which someone has changed since counts as theirs.
const Marker = "GOTUNE_SET"

// Marked reports whether the variable's value is one that "gotune run" set.
func Marked(getenv func(string) string, name string) bool {
	value := getenv(name)
	return value != "" && value == entry(getenv, name)
}

// UserSet reports whether the user chose the value of a variable. An empty one is unset, as it is to the runtime.
func UserSet(getenv func(string) string, name string) bool {
	return getenv(name) != "" && !Marked(getenv, name)
}

// Task holds limits that no visible cgroup shows, as an ECS task's may be. They travel in the marker: a program that
// takes over from "gotune run" would otherwise find no limit, and lift the settings.
type Task struct {
	CPUQuota float64 // in CPUs
	Memory   int64   // in bytes
}

// TaskSource is given in place of a file's name where a limit is the task's.
const TaskSource = "ECS task metadata"

// Tighten returns limits with the task's in place of those that are looser.
func (t Task) Tighten(limits cgroup.Limits) cgroup.Limits {
	if quota := Tightest(limits.CPUQuota, t.CPUQuota); quota != limits.CPUQuota {
		limits.CPUQuota, limits.CPUPeriod, limits.CPUQuotaFile = quota, 0, TaskSource
	}
	if memory := Tightest(limits.Memory, t.Memory); memory != limits.Memory {
		limits.Memory, limits.MemoryFile = memory, TaskSource
	}
	return limits
}

// TaskIn returns those of the limits that are the task's.
func TaskIn(limits cgroup.Limits) Task {
	var task Task
	if limits.CPUQuotaFile == TaskSource {
		task.CPUQuota = limits.CPUQuota
	}
	if limits.MemoryFile == TaskSource {
		task.Memory = limits.Memory
	}
	return task
}

// Mark returns the marker's value for the NAME=value entries that were set.
func Mark(set []string, task Task) string {
	set = set[:len(set):len(set)]
	if task.CPUQuota > 0 {
		set = append(set, "task-cpus="+strconv.FormatFloat(task.CPUQuota, 'f', -1, 64))
	}
	if task.Memory > 0 {
		set = append(set, "task-memory="+strconv.FormatInt(task.Memory, 10))
	}
	return strings.Join(set, ",")
}

// MergeMarks returns the environment's marker with the entries of mark added. They replace entries
// of the same name.
func MergeMarks(getenv func(string) string, mark string) string {
	entries := strings.FieldsFunc(mark, func(c rune) bool { return c == ',' })
	for _, e := range strings.Split(getenv(Marker), ",") {
		if name, _, ok := strings.Cut(e, "="); ok && !strings.Contains(","+mark, ","+name+"=") {
			entries = append(entries, e)
		}
	}
	return strings.Join(entries, ",")
}

// MarkTold returns the marker's entry which says that "gotune run" has printed a warning, so that
// the library does not repeat it.
func MarkTold(warning string) string {
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(warning)) // a hash takes anything
	return "told=" + strconv.FormatUint(uint64(sum.Sum32()), 16)
}

// AlreadyWarned reports whether "gotune run" has printed the warning.
func AlreadyWarned(getenv func(string) string, warning string) bool {
	return "told="+entry(getenv, "told") == MarkTold(warning)
}

// ProfileHandled reports whether "gotune run" has dealt with the profile: it has applied one, or said why not.
func ProfileHandled(getenv func(string) string) bool {
	return entry(getenv, "told") != "" || MarkedProfile(getenv) != nil
}

// MarkedTask returns the task's limits from the marker.
func MarkedTask(getenv func(string) string) Task {
	var task Task
	if cpus, err := strconv.ParseFloat(entry(getenv, "task-cpus"), 64); err == nil && cpus > 0 && cpus < 1<<20 {
		task.CPUQuota = cpus
	}
	if bytes, err := strconv.ParseUint(entry(getenv, "task-memory"), 10, 62); err == nil {
		task.Memory = int64(bytes)
	}
	return task
}

// entry returns the value of the marker's entry with that name, or "".
func entry(getenv func(string) string, name string) string {
	for rest := getenv(Marker); rest != ""; {
		var e string
		e, rest, _ = strings.Cut(rest, ",")
		if value, ok := strings.CutPrefix(e, name+"="); ok {
			return value
		}
	}
	return ""
}
