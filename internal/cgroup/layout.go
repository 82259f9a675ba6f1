package cgroup

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Location says where a process's cgroup is, for one controller.
type Location struct {
	Version  int    // 1 or 2; 0 if the process is in no cgroup for the controller
	Path     string // the cgroup's name, as /proc/PID/cgroup has it
	Mount    string // the mount point; empty if no mount shows the cgroup
	Dir      string // the cgroup's directory, at or below Mount; empty when Mount is
	ReadOnly bool   // whether the mount is
}

// Dirs returns the directories of the cgroup and its visible ancestors, from Dir up to Mount.
func (l Location) Dirs() []string {
	if l.Dir == "" {
		return nil
	}
	dirs := []string{l.Dir}
	for dir := l.Dir; len(dir) > len(l.Mount); dirs = append(dirs, dir) {
		dir = path.Dir(dir)
	}
	return dirs
}

// A Layout says where each controller of a process is. A controller that no v1 hierarchy has is placed in the v2 one,
// whether or not it is switched on there: cgroup.controllers tells.
type Layout struct {
	CPU, CPUAcct, CPUSet, Memory Location

	// Unified is the v2 cgroup, which holds the pressure files even where v1 has the controllers.
	Unified Location
}

// Locate finds the cgroups of a process, and returns them with any warnings.
func Locate(fsys fs.FS, pid int) (Layout, []string) {
	r := &reader{fsys: fsys}
	membership, _ := r.read(procDir(pid) + "/cgroup")
	return r.layout(r.resolve(pid, membership)), r.warnings
}

// views holds, for each controller, every place where its cgroup shows: mounts differ in the ancestors that they show.
// Each list has at least one entry.
type views struct {
	cpu, cpuacct, cpuset, memory, unified []Location

	misleadsGo125 bool
}

// resolve matches the text of /proc/PID/cgroup with the mounts.
func (r *reader) resolve(pid int, membership string) views {
	paths := r.parseMembership(procDir(pid)+"/cgroup", membership)
	var mounts []mount
	if len(paths) > 0 {
		// The kernel names cgroups as the reader's namespace sees them, so it is the reader's mounts that fit.
		mounts = r.mounts(procDir(Self) + "/mountinfo")
	}
	v := match(paths, mounts)
	if pid != Self && len(paths) > 0 && (v.cpu[0].Dir == "" || v.memory[0].Dir == "") {
		// A process in a container beside ours shows its cgroup in its own mounts alone.
		for _, m := range r.mounts(procDir(pid) + "/mountinfo") {
			m.point = path.Join(procDir(pid), "root", m.point)
			mounts = append(mounts, m)
		}
		v = match(paths, mounts)
	}
	if pid != Self && len(paths) > 0 {
		// Its runtime has its own mounts and its own names for cgroups, which the reader sees only from the same namespace.
		own := match(paths, (&reader{fsys: r.fsys}).mounts(procDir(pid)+"/mountinfo"))
		v.misleadsGo125 = own.misleadsGo125 && own.cpu[0].Dir != "" && sameNamespace(r.fsys, pid)
	}
	return v
}

// sameNamespace reports whether a process is known to have the reader's cgroup namespace.
func sameNamespace(fsys fs.FS, pid int) bool {
	links, ok := fsys.(interface{ ReadLink(string) (string, error) }) // fs.ReadLink needs Go 1.25
	if !ok {
		return false
	}
	ours, err := links.ReadLink(path.Join(".", procDir(Self), "ns/cgroup"))
	theirs, _ := links.ReadLink(path.Join(".", procDir(pid), "ns/cgroup"))
	return err == nil && ours == theirs
}

// unified stands for the v2 hierarchy among the names of controllers.
const unified = ""

// parseMembership returns the cgroup's path by controller, from lines of ID:CONTROLLERS:PATH. A path may hold colons.
func (r *reader) parseMembership(file, text string) map[string]string {
	paths := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		id, rest, _ := strings.Cut(line, ":")
		controllers, cgroup, _ := strings.Cut(rest, ":")
		if _, err := strconv.ParseUint(id, 10, 32); err != nil || !strings.HasPrefix(cgroup, "/") {
			r.malformed(file+":"+strconv.Itoa(i+1), line, "a cgroup")
			continue
		}
		for more := true; more; {
			var controller string
			controller, controllers, more = strings.Cut(controllers, ",")
			if controller != unified || id == "0" {
				paths[controller] = cgroup
			}
		}
	}
	return paths
}

func match(paths map[string]string, mounts []mount) views {
	find := func(controller string) []Location {
		version := 1
		cgroup, ok := paths[controller]
		if !ok || controller == unified {
			version = 2
			if cgroup, ok = paths[unified]; !ok {
				return []Location{{}}
			}
		}
		var found []Location
		for _, m := range mounts {
			if m.version != version || version == 1 && !slices.Contains(m.controllers, controller) {
				continue
			}
			if dir, ok := m.dir(cgroup); ok {
				found = append(found, Location{version, cgroup, m.point, dir, m.readOnly})
			}
		}
		if found == nil {
			return []Location{{Version: version, Path: cgroup}}
		}
		return found
	}
	cpu := find("cpu")
	return views{cpu, find("cpuacct"), find("cpuset"), find("memory"), find(unified), misleadsGo125(cpu, mounts)}
}

// misleadsGo125 reports whether Go 1.25 looks for the CPU cgroup where it is not. It takes the first v1 mount or the
// last v2 one, and appends the cgroup's whole path whatever the mount's root is (golang/go#76390).
func misleadsGo125(cpu []Location, mounts []mount) bool {
	dir := ""
	for _, m := range mounts {
		if m.version == cpu[0].Version && (m.version == 2 || dir == "" && slices.Contains(m.controllers, "cpu")) {
			dir = path.Join(m.point, cpu[0].Path)
		}
	}
	return !slices.ContainsFunc(cpu, func(l Location) bool { return l.Dir == dir })
}

func (r *reader) layout(v views) Layout {
	return Layout{r.best(v.cpu), r.best(v.cpuacct), r.best(v.cpuset), r.best(v.memory), r.best(v.unified)}
}

// best picks the view to work in: one that is really there, then one that can be written, then the widest.
func (r *reader) best(views []Location) Location {
	if len(views) == 1 {
		return views[0]
	}
	rank := func(l Location) int {
		n := len(l.Dirs())
		if !l.ReadOnly {
			n += 1 << 16
		}
		if _, err := fs.Stat(r.fsys, path.Join(".", l.Dir)); err == nil {
			n += 1 << 17
		}
		return n
	}
	return slices.MaxFunc(views, func(a, b Location) int { return rank(a) - rank(b) })
}
