//go:build !portable

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gotune/gotune/internal/cgroup"
)

// period is that of a CPU quota, in microseconds. Docker, Kubernetes and systemd all use this one.
const period = 100_000

// A group is the cgroups of one process: one on v2, and one for each controller on v1. Each process
// gets a new one, so its counters start from zero. With no limits it has no cgroups.
type group struct {
	// cpu and memory are the directories with those limits, if any.
	cpu, memory string
	// dirs are the distinct directories, each held locked.
	dirs  []string
	locks []*os.File
	// before is what cpu had counted at the start, where that is the caller's cgroup.
	before cgroup.Throttling
}

// inheritQuota has a group with no quota of its own count the periods of the caller's, if that has
// one.
func (g *group) inheritQuota(caller cgroup.Limits) {
	if g.cpu == "" && caller.CPUQuota > 0 {
		g.cpu = filepath.Dir(caller.CPUQuotaFile)
		g.before, _ = cgroup.ReadThrottling(cgroup.Host(), g.cpu) // if this fails, so does the reading at the end
	}
}

// newGroup makes a group with those limits, and tells k what to undo if gotune is killed.
func (s *parentCgroup) newGroup(limits Limits, k *supervisor) (_ *group, err error) {
	g := &group{}
	defer func() {
		if err != nil {
			g.remove()
		}
	}()
	s.made++
	var unified []string // the controllers that are on v2
	for _, c := range []struct {
		name   string
		wanted bool
		at     cgroup.Location
		dir    *string
	}{{"cpu", limits.CPUs > 0, s.layout.CPU, &g.cpu}, {"memory", limits.Memory > 0, s.layout.Memory, &g.memory}} {
		if !c.wanted {
			continue
		}
		if c.at.Dir == "" {
			return nil, fmt.Errorf("no %s cgroup is mounted", c.name)
		}
		if c.at.Version == 2 {
			unified = append(unified, c.name)
		}
		*c.dir = filepath.Join(c.at.Dir, s.Prefix+"-"+strconv.Itoa(s.made))
		if err := g.make(*c.dir); err != nil {
			return nil, err
		}
	}
	// The group comes first: while it exists, no other gotune switches the controllers off.
	if err := s.enable(unified); err != nil {
		return nil, err
	}
	if err := k.link.send(request{Parent: s}); err != nil {
		return nil, k.lost(err)
	}
	if g.cpu != "" {
		if err := limitCPU(g.cpu, s.layout.CPU.Version, limits.CPUs); err != nil {
			return nil, err
		}
	}
	if g.memory != "" {
		if err := limitMemory(g.memory, s.layout.Memory.Version, limits.Memory); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *group) make(dir string) error {
	if slices.Contains(g.dirs, dir) {
		return nil
	}
	lock, err := makeCgroup(dir)
	if err == nil {
		g.dirs = append(g.dirs, dir)
		g.locks = append(g.locks, lock)
	}
	return err
}

func limitCPU(dir string, version int, cpus float64) error {
	// Rounded down, because v1 refuses a quota above an ancestor's. The kernel's least is a
	// millisecond.
	quota := strconv.Itoa(max(int(cpus*period+1e-6), 1000))
	if version == 2 {
		// This is what a new cgroup is called below one that has both processes and the controller
		// on.
		if slices.Contains(readWords(dir, "cgroup.type"), "invalid") {
			if err := writeFile(dir, "cgroup.type", "threaded"); err != nil {
				return err
			}
		}
		return writeFile(dir, "cpu.max", quota+" "+strconv.Itoa(period))
	}
	if err := writeFile(dir, "cpu.cfs_period_us", strconv.Itoa(period)); err != nil {
		return err
	}
	err := writeFile(dir, "cpu.cfs_quota_us", quota)
	if errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("a cgroup above, which is out of sight, allows fewer CPUs: %w", err)
	}
	return err
}

// limitMemory also forbids swap, as Kubernetes does: a run that swapped would be slow here and
// killed there.
func limitMemory(dir string, version int, bytes int64) error {
	limit := strconv.FormatInt(bytes, 10)
	required, optional := "memory.max", [][2]string{{"memory.swap.max", "0"}, {"memory.oom.group", "1"}}
	if version == 1 {
		// An inherited oom_kill_disable would freeze the run in place of killing it.
		required = "memory.limit_in_bytes"
		optional = [][2]string{{"memory.memsw.limit_in_bytes", limit}, {"memory.swappiness", "0"}, {"memory.oom_control", "0"}}
	}
	if err := writeFile(dir, required, limit); err != nil {
		return err
	}
	for _, setting := range optional {
		if err := writeFile(dir, setting[0], setting[1]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// admit has the job enter the group, and keep the caller's CPUs. Kernels before 6.2 undo taskset
// when a process enters a cgroup with another cpuset, and a systemd scope does not have the
// caller's.
func (g *group) admit(j *job) {
	if len(g.dirs) == 0 {
		return
	}
	for _, dir := range g.dirs {
		j.Join = append(j.Join, filepath.Join(dir, "cgroup.procs"))
	}
	var cpus unix.CPUSet
	if unix.SchedGetaffinity(0, &cpus) == nil {
		j.Affinity = unsafe.Slice((*byte)(unsafe.Pointer(&cpus)), unsafe.Sizeof(cpus))
	}
}

// count fills in the group's counters. Where an old kernel lacks one, u keeps what it has.
func (g *group) count(u *Usage) {
	if g.cpu != "" {
		if t, err := cgroup.ReadThrottling(cgroup.Host(), g.cpu); err == nil {
			u.Periods, u.Throttled = t.Periods-g.before.Periods, t.Throttled-g.before.Throttled
		}
	}
	if g.memory != "" {
		if kills, err := cgroup.ReadOOMKills(cgroup.Host(), g.memory); err == nil {
			u.OOMKills = max(u.OOMKills, kills)
		}
	}
}

func (g *group) remove() {
	for i, dir := range g.dirs {
		_ = removeCgroup(dir) // releasing the parentCgroup tries again, and reports it
		g.locks[i].Close()
	}
}
