package doctor

import (
	"io/fs"
	"path"

	"github.com/gotune/gotune/internal/cgroup"
)

// readHealth returns a Process with only the kernel's counters in it. Kernels differ in which they
// keep, so one that cannot be read is just not known.
func readHealth(fsys fs.FS, l cgroup.Limits) Process {
	var p Process
	if l.CPUQuota > 0 {
		if t, err := cgroup.ReadThrottling(fsys, path.Dir(l.CPUQuotaFile)); err == nil {
			share := t.Share()
			p.ThrottledShare = &share
		}
	}
	// v1 counts a kill in the victim's cgroup, and v2 also in all above it. A restarted container
	// has a new cgroup, so its earlier kills show only in the one that has the limit, if that is a
	// parent.
	dirs := []string{l.Layout.Memory.Dir}
	if l.Memory > 0 {
		dirs = append(dirs, path.Dir(l.MemoryFile))
	}
	for _, dir := range dirs {
		kills, err := cgroup.ReadOOMKills(fsys, dir)
		if dir != "" && err == nil && (p.OOMKills == nil || kills > *p.OOMKills) {
			p.OOMKills = &kills
		}
	}
	pressure := func(resource string) *float64 {
		u := l.Layout.Unified
		// Where v1 has the controllers, the v2 cgroup is often the whole machine, which says
		// nothing of this process.
		if u.Dir == "" || u.Path == "/" && l.Layout.Memory.Version == 1 {
			return nil
		}
		share, err := cgroup.ReadPressure(fsys, u.Dir, resource)
		if err != nil {
			return nil
		}
		return &share
	}
	p.CPUPressure, p.MemoryPressure = pressure("cpu"), pressure("memory")
	return p
}
