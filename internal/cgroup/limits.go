package cgroup

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
)

// Limits are the tightest limits over a process's cgroup and its visible ancestors. Zero means no limit.
// Each comes with the file that decided it.
type Limits struct {
	CPUQuota     float64 // in CPUs: quota over period
	CPUPeriod    time.Duration
	CPUQuotaFile string
	LeafQuota    float64 // the quota of the process's own cgroup, which is all that the Go runtime reads

	// MisleadsGo125 says that Go 1.25 does not find LeafQuota, as under Docker or Kubernetes on
	// cgroup v1.
	MisleadsGo125 bool

	Memory         int64 // in bytes; past it the kernel kills
	MemoryFile     string
	MemoryHigh     int64 // in bytes; past it the kernel reclaims and stalls
	MemoryHighFile string

	CPUSet   CPUList // what the cpuset controller allows
	Affinity CPUList // what the scheduler allows
	Online   CPUList // what the machine has

	// These say that there may be a tighter limit than was found: no mount shows the cgroup, or a file is broken.
	CPUQuotaUnsure, MemoryUnsure bool

	Layout     Layout
	Warnings   []string
	Incomplete bool // a read failed for a reason that may pass, such as too many open files
}

// RuntimeQuota returns the quota that the runtime of Go 1.25 finds or, if later is set, that of a
// later release.
func (l Limits) RuntimeQuota(later bool) float64 {
	if l.MisleadsGo125 && !later {
		return 0
	}
	return l.LeafQuota
}

// Read returns the limits of a process. With no cgroups, or no such process, there are none.
func Read(fsys fs.FS, pid int) Limits {
	r := &reader{fsys: fsys}
	membership, _ := r.read(procDir(pid) + "/cgroup")
	v := r.resolve(pid, membership)
	l := Limits{Layout: r.layout(v), MisleadsGo125: v.misleadsGo125}
	r.cpus(&l, pid, v.cpuset)
	r.limits(&l, v)
	return l
}

// ReadQuota returns the calling process's CPU quota alone, so that no other controller's files can add a warning.
func ReadQuota(fsys fs.FS) (cpus float64, warnings []string) {
	r := &reader{fsys: fsys}
	membership, _ := r.read(procDir(Self) + "/cgroup")
	var l Limits
	r.limits(&l, views{cpu: r.resolve(Self, membership).cpu})
	return l.CPUQuota, l.Warnings
}

// A Watcher reads the calling process's CPU quota and memory limits again and again. It goes through the mounts, which
// may be thousands, only when the process has moved. It is not safe for concurrent use.
type Watcher struct {
	FS fs.FS

	membership string
	views      views
	warnings   []string // from finding the views
	resolved   bool
	decided    [3]string // the files that last had the limits
}

// Read returns the limits as they are now, without the CPU lists, and of the layout only the CPU's location.
func (w *Watcher) Read() Limits {
	r := &reader{fsys: w.FS}
	membership, ok := r.read(procDir(Self) + "/cgroup")
	if !ok && w.membership != "" {
		// A service may shut itself in after start-up, with chroot or Landlock. It is still in its cgroup.
		membership = w.membership
	}
	if !w.resolved || membership != w.membership {
		w.membership, w.views, w.decided = membership, r.resolve(Self, membership), [3]string{}
		w.warnings, w.resolved = r.warnings, !r.incomplete
	}
	for _, warning := range w.warnings {
		r.warn(warning)
	}
	l := Limits{Layout: Layout{CPU: w.views.cpu[0]}}
	r.limits(&l, w.views)
	decided := [3]string{l.CPUQuotaFile, l.MemoryFile, l.MemoryHighFile}
	for i, file := range w.decided {
		if file != "" && file != decided[i] && isHidden(w.FS, file) {
			r.warn("kept the limit in " + file + ", which can no longer be read")
			l.Warnings, l.Incomplete, decided[i] = r.warnings, true, file
		}
	}
	w.decided = decided
	return l
}

// isHidden reports whether a limit's file has become unreadable while its limit may still apply. It
// is false for a file that went away because its controller was turned off.
func isHidden(fsys fs.FS, file string) bool {
	_, err := readFile(fsys, file)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = fs.Stat(fsys, path.Join(".", path.Dir(file), "cgroup.procs"))
	}
	return err != nil
}

func (r *reader) limits(l *Limits, v views) {
	lost := r.faults > 0 // the reason for finding no cgroup may be among them
	unsure := func(views []Location, faults int) bool {
		return r.faults > faults || len(views) > 0 && views[0].Dir == "" && (views[0].Version != 0 || lost)
	}
	faults := r.faults
	for _, view := range v.cpu {
		r.cpuQuota(l, view)
	}
	l.CPUQuotaUnsure, faults = unsure(v.cpu, faults), r.faults
	for _, view := range v.memory {
		if view.Version == 1 {
			r.memoryV1(l, view)
		} else {
			r.memoryV2(l, view)
		}
	}
	l.MemoryUnsure = unsure(v.memory, faults)
	l.Warnings, l.Incomplete = r.warnings, r.incomplete
}

func (r *reader) cpuQuota(l *Limits, view Location) {
	name, read := "cpu.max", r.quotaV2
	if view.Version == 1 {
		name, read = "cpu.cfs_quota_us", r.quotaV1
	}
	for _, dir := range view.Dirs() {
		file := path.Join(dir, name)
		quota, period := read(file)
		if quota == 0 {
			continue
		}
		cpus := float64(quota) / float64(period)
		if dir == view.Dir {
			l.LeafQuota = cpus
		}
		if l.CPUQuota == 0 || cpus < l.CPUQuota {
			l.CPUQuota, l.CPUPeriod, l.CPUQuotaFile = cpus, time.Duration(period)*time.Microsecond, file
		}
	}
}

// quotaV2 returns a quota and its period in microseconds, or zeros for none.
func (r *reader) quotaV2(file string) (quota, period int64) {
	text, ok := r.value(file)
	fields := strings.Fields(text)
	if !ok || len(fields) > 0 && fields[0] == "max" {
		return 0, 0
	}
	if len(fields) == 2 {
		quota, ok = parseLimit(fields[0])
		if period, _ = parseLimit(fields[1]); ok && period > 0 {
			return quota, period
		}
	}
	r.malformed(file, text, "a quota and a period")
	return 0, 0
}

// quotaV1 is quotaV2 for a quota whose period is in the file next to it.
func (r *reader) quotaV1(file string) (quota, period int64) {
	if quota = r.limit(file, "-1", "a quota"); quota == 0 {
		return 0, 0
	}
	periodFile := path.Join(path.Dir(file), "cpu.cfs_period_us")
	text, ok := r.value(periodFile)
	if period, _ = parseLimit(text); period > 0 {
		return quota, period
	}
	if ok {
		r.malformed(periodFile, text, "a period")
	} else {
		r.warn("ignored " + file + ": it has no period")
	}
	return 0, 0
}

func (r *reader) memoryV2(l *Limits, view Location) {
	for _, dir := range view.Dirs() {
		hard, high := path.Join(dir, "memory.max"), path.Join(dir, "memory.high")
		if n := r.limit(hard, "max", "a size"); tighter(n, l.Memory) {
			l.Memory, l.MemoryFile = n, hard
		}
		if n := r.limit(high, "max", "a size"); tighter(n, l.MemoryHigh) {
			l.MemoryHigh, l.MemoryHighFile = n, high
		}
	}
}

func (r *reader) memoryV1(l *Limits, view Location) {
	dirs := view.Dirs()
	for _, dir := range dirs {
		file := path.Join(dir, "memory.limit_in_bytes")
		if n := r.limit(file, "-1", "a size"); tighter(n, l.Memory) && (dir == view.Dir || r.bindsChildren(dir)) {
			l.Memory, l.MemoryFile = n, file
		}
	}
	// The kernel's own minimum covers hidden ancestors too. It comes last so that a tie names the file to change.
	for _, dir := range dirs {
		file := path.Join(dir, "memory.stat")
		stat, _ := r.read(file)
		text, found := field(stat, "hierarchical_memory_limit")
		if !found {
			continue
		}
		n, ok := parseLimit(text)
		if !ok {
			r.malformed(file, text, "a size")
			continue
		}
		if tighter(n, l.Memory) && (dir == view.Dir || r.bindsChildren(dir)) {
			l.Memory, l.MemoryFile = n, file
		}
		return
	}
}

// bindsChildren reports whether a v1 memory limit covers the cgroups below. Before Linux 5.11 it need not.
func (r *reader) bindsChildren(dir string) bool {
	text, _ := r.value(path.Join(dir, "memory.use_hierarchy"))
	return text != "0"
}

// limit reads a file that holds a positive number, or the word for no limit.
func (r *reader) limit(file, unlimited, want string) int64 {
	text, ok := r.value(file)
	if !ok || text == unlimited {
		return 0
	}
	n, ok := parseLimit(text)
	if !ok {
		r.malformed(file, text, want)
	}
	return n
}

// parseLimit reads a positive number. From 2^62 up it returns 0: that is how v1 writes "unlimited", with digits that
// depend on the page size and the kernel's age.
func parseLimit(text string) (int64, bool) {
	if strings.Trim(text, "0123456789") != "" {
		return 0, false
	}
	n, err := strconv.ParseUint(text, 10, 62)
	if errors.Is(err, strconv.ErrRange) {
		return 0, true
	}
	return int64(n), n > 0
}

func tighter(limit, than int64) bool { return limit > 0 && (than == 0 || limit < than) }
