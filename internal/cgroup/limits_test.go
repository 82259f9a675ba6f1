package cgroup

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

// files makes a file system from names and contents in turn.
func files(pairs ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		fsys[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1] + "\n")}
	}
	return fsys
}

// machine is files with the process's cgroups and mounts.
func machine(membership, mountinfo string, pairs ...string) fstest.MapFS {
	return files(append(pairs, "proc/self/cgroup", membership, "proc/self/mountinfo", mountinfo)...)
}

const (
	v2Mount = "30 1 0:1 / /cg rw - cgroup2 cgroup2 rw"
	v1Mount = "30 1 0:1 / /cg rw - cgroup cgroup rw,cpu,memory"
)

func summary(l Limits) string {
	quota, memory, warns := "none", "none", "no"
	if l.CPUQuota != 0 {
		quota = fmt.Sprint(l.CPUQuota)
	}
	if l.Memory != 0 {
		memory = fmt.Sprint(l.Memory)
	}
	if len(l.Warnings) > 0 {
		warns = "yes"
	}
	return fmt.Sprintf("cpu_quota: %s\nmemory_limit: %s\nwarns: %s\n", quota, memory, warns)
}

// readLayout reads a txtar archive: a header, and then files that each begin with a line "-- NAME --".
func readLayout(t *testing.T, name string) (header string, fsys fstest.MapFS) {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	marker := regexp.MustCompile(`(?m)^-- (.+) --\n`)
	parts := marker.Split(string(data), -1)
	fsys = fstest.MapFS{}
	for i, match := range marker.FindAllStringSubmatch(string(data), -1) {
		fsys[match[1]] = &fstest.MapFile{Data: []byte(parts[i+1])}
	}
	return parts[0], fsys
}

// linkFS reads each file's content as the target of a link. A MapFS has links only from Go 1.25.
type linkFS struct{ fstest.MapFS }

func (l linkFS) ReadLink(name string) (string, error) { return readFile(l, name) }

// Each layout's header ends with its right answer.
func TestLayouts(t *testing.T) {
	names, _ := filepath.Glob("testdata/layouts/*.txtar")
	if len(names) == 0 {
		t.Fatal("no layouts")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			header, fsys := readLayout(t, name)
			w := Watcher{FS: fsys}
			for _, l := range []Limits{Read(fsys, Self), w.Read(), w.Read()} {
				if got := summary(l); !strings.HasSuffix(header, got) {
					t.Errorf("got\n%s%q\nwant\n%s", got, l.Warnings, header)
				}
			}
		})
	}
}

func TestRules(t *testing.T) {
	const one, two = "100000 100000", "200000 100000"
	for name, test := range map[string]struct {
		fsys     fs.FS
		quota    float64
		memory   int64
		warnings int
	}{
		"tightest by ratio, not by quota": {machine("0::/a/b", v2Mount, "cg/a/cpu.max", "400000 1000000", "cg/a/b/cpu.max", "10000 10000"), 0.4, 0, 0},
		"nothing above the mount point":   {machine("0::/", "30 1 0:1 / /a/cg rw - cgroup2 x rw", "a/cpu.max", one, "a/cg/cpu.max", two), 2, 0, 0},
		"children do not count":           {machine("0::/a", v2Mount, "cg/a/b/cpu.max", one), 0, 0, 0},
		"root is cut at a boundary":       {machine("0::/abc", "30 1 0:1 /ab /cg rw - cgroup2 x rw", "cg/cpu.max", one, "cg/c/cpu.max", one), 0, 0, 0},
		"below the mount's root":          {machine("0::/a/b", "30 1 0:1 /a /cg rw - cgroup2 x rw", "cg/b/cpu.max", two, "cg/a/b/cpu.max", one), 2, 0, 0},
		"dots that a mount reaches":       {machine("0::/../a", v2Mount+"\n31 1 0:1 /.. /up rw - cgroup2 x rw", "cg/a/cpu.max", one, "up/a/cpu.max", two), 2, 0, 0},
		"more dots than the mount has":    {machine("0::/../../a", "31 1 0:1 /.. /x/up rw - cgroup2 x rw", "x/a/cpu.max", one, "x/up/cpu.max", one), 0, 0, 0},
		"dots in a name":                  {machine("0::/..a", v2Mount, "cg/..a/cpu.max", two), 2, 0, 0},
		"a wider mount shows the parent": {machine("0::/a/b", "30 1 0:1 /a/b /cg rw - cgroup2 x rw\n31 1 0:1 / /host ro - cgroup2 x rw",
			"cg/cpu.max", two, "host/a/b/cpu.max", two, "host/a/cpu.max", one), 1, 0, 0},
		"a covered mount": {machine("0::/a", v2Mount+"\n31 30 0:1 /a /cg rw - cgroup2 x rw", "cg/cpu.max", two, "cg/a/cpu.max", one), 2, 0, 0},
		"a covering mount listed first": {machine("0::/a", "31 30 0:1 /a /cg rw - cgroup2 x rw\n"+v2Mount,
			"cg/cpu.max", two, "cg/a/cpu.max", one), 2, 0, 0},
		"mounted on /":                  {machine("0::/a", "30 1 0:1 / / rw - cgroup2 x rw", "cpu.max", two), 2, 0, 0},
		"a removed cgroup":              {machine("0::/a/b (deleted)", v2Mount, "cg/a/cpu.max", two), 2, 0, 0},
		"systemd's escapes":             {machine(`0::/a\x2db`, `30 1 0:1 /a\134x2db /cg rw - cgroup2 x rw`, "cg/cpu.max", two), 2, 0, 0},
		"raw spaces in other mounts":    {machine("0::/", "9 1 0:9 / /mnt/a - b rw - 9p C:\\ rw,path=C:\\Program Files - x\n"+v2Mount, "cg/cpu.max", two), 2, 0, 0},
		"raw spaces in ours":            {machine("0::/a b", "30 1 0:1 /a b /c g rw shared:1 - cgroup2 my source rw", "c g/cpu.max", two), 2, 0, 0},
		"an empty source on v1":         {machine("1:memory:/", "30 1 0:1 / /cg rw - cgroup  rw,memory", "cg/memory.limit_in_bytes", "4096"), 0, 4096, 0},
		"a source named like an option": {machine("1:memory:/", "30 1 0:1 / /cg rw - cgroup memory rw,pids", "cg/memory.limit_in_bytes", "4096"), 0, 0, 0},
		"v1 has it, but is not mounted": {machine("1:cpu:/\n0::/", v2Mount, "cg/cpu.max", one, "cg/memory.max", "4096"), 0, 4096, 0},
		"a bad cgroup line":             {machine("junk\n0::/", v2Mount, "cg/cpu.max", two), 2, 0, 1},
		"no mountinfo":                  {files("proc/self/cgroup", "0::/"), 0, 0, 0},
		"v2 period of 0":                {machine("0::/", v2Mount, "cg/cpu.max", "100000 0"), 0, 0, 1},
		"v2 without a period":           {machine("0::/", v2Mount, "cg/cpu.max", "100000"), 0, 0, 1},
		"v2 negative":                   {machine("0::/", v2Mount, "cg/cpu.max", "-1 100000", "cg/memory.max", "-1"), 0, 0, 2},
		"v1 period of 0":                {machine("1:cpu:/", v1Mount, "cg/cpu.cfs_quota_us", "5000", "cg/cpu.cfs_period_us", "0"), 0, 0, 1},
		"v1 period of 0, no quota":      {machine("1:cpu:/", v1Mount, "cg/cpu.cfs_quota_us", "-1", "cg/cpu.cfs_period_us", "0"), 0, 0, 0},
		"v1 without a period":           {machine("1:cpu:/", v1Mount, "cg/cpu.cfs_quota_us", "5000"), 0, 0, 1},
		"v1 at 2^62":                    {machine("1:memory:/", v1Mount, "cg/memory.limit_in_bytes", "4611686018427387904"), 0, 0, 0},
		"v1 just below 2^62":            {machine("1:memory:/", v1Mount, "cg/memory.limit_in_bytes", "4611686018427387903"), 0, 1<<62 - 1, 0},
		"v1 junk after many digits":     {machine("1:memory:/", v1Mount, "cg/memory.limit_in_bytes", "99999999999999999999999x"), 0, 0, 1},
		"v1 swap is not memory":         {machine("1:memory:/", v1Mount, "cg/memory.stat", "hierarchical_memsw_limit 4096\nhierarchical_memory_limit 8192"), 0, 8192, 0},
		"v1 without hierarchy":          {machine("1:memory:/a", v1Mount, "cg/memory.limit_in_bytes", "4096", "cg/memory.use_hierarchy", "0"), 0, 0, 0},
		"a folder for a file":           {machine("0::/", v2Mount, "cg/cpu.max/x", "", "cg/memory.max", "4096"), 0, 4096, 1},
	} {
		l := Read(test.fsys, Self)
		if l.CPUQuota != test.quota || l.Memory != test.memory || len(l.Warnings) != test.warnings {
			t.Errorf("%s: got %v CPUs, %d bytes, warnings %q; want %v, %d, %d warnings",
				name, l.CPUQuota, l.Memory, l.Warnings, test.quota, test.memory, test.warnings)
		}
	}
}

func TestNamesTheFileThatDecided(t *testing.T) {
	l := Read(machine("0::/a/b", v2Mount,
		"cg/a/cpu.max", "75000 50000", "cg/a/b/cpu.max", "400000 100000",
		"cg/memory.max", "8192", "cg/a/b/memory.max", "16384", "cg/a/memory.high", "4096"), Self)
	got := fmt.Sprint(l.CPUQuotaFile, " ", l.CPUPeriod, " ", l.LeafQuota, " ", l.MemoryFile, " ", l.MemoryHighFile, " ", l.MemoryHigh)
	if want := "/cg/a/cpu.max 50ms 4 /cg/memory.max /cg/a/memory.high 4096"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	l = Read(machine("1:memory:/a", v1Mount, "cg/a/memory.stat", "hierarchical_memory_limit 4096", "cg/memory.limit_in_bytes", "4096"), Self)
	if l.MemoryFile != "/cg/memory.limit_in_bytes" {
		t.Errorf("got %s, want the file that can be changed", l.MemoryFile)
	}
}

func TestCPUs(t *testing.T) {
	const online, status = "sys/devices/system/cpu/online", "proc/self/status"
	for name, test := range map[string]struct {
		fsys fs.FS
		want int
	}{
		"unknown":                  {files(), 0},
		"effective wins":           {machine("0::/", v2Mount, "cg/cpuset.cpus", "0", "cg/cpuset.cpus.effective", "2-3,18-19"), 4},
		"empty takes the parent's": {machine("0::/a", v2Mount, "cg/a/cpuset.cpus", "", "cg/cpuset.cpus.effective", "0-2"), 3},
		"affinity within a cpuset": {machine("0::/", v2Mount, "cg/cpuset.cpus", "0-7", status, "Cpus_allowed:\t3\nCpus_allowed_list:\t0-1"), 2},
		"CPUs not plugged in":      {files(online, "0-3", status, "Cpus_allowed_list:\t2-127"), 2},
		"renumbered":               {files(online, "0-1", status, "Cpus_allowed_list:\t6-7"), 2},
	} {
		if l := Read(test.fsys, Self); l.CPUs() != test.want || l.Warnings != nil {
			t.Errorf("%s: got %d and %q, want %d", name, l.CPUs(), l.Warnings, test.want)
		}
	}
}

func TestAnotherProcess(t *testing.T) {
	fsys := machine("0::/", v2Mount, "cg/cpu.max", "800000 100000",
		"proc/7/cgroup", "0::/a", "cg/a/cpu.max", "100000 100000",
		"proc/8/cgroup", "0::/../b", "proc/8/mountinfo", "5 1 0:1 /../b /cg ro - cgroup2 x rw", "proc/8/root/cg/cpu.max", "200000 100000")
	for pid, want := range map[int]float64{7: 1, 8: 2, 9: 0} {
		if got := Read(fsys, pid).CPUQuota; got != want {
			t.Errorf("process %d: got %v, want %v", pid, got, want)
		}
	}
}

func TestALimitThatCannotBeSeenIsNotAbsent(t *testing.T) {
	for name, test := range map[string]struct {
		fsys        fstest.MapFS
		cpu, memory bool
	}{
		"no cgroups":           {fsys: files()},
		"no limits":            {fsys: machine("0::/a", v2Mount)},
		"a bad line of mounts": {fsys: machine("0::/a", "junk\n"+v2Mount)},
		"a bad quota":          {machine("0::/a", v2Mount, "cg/cpu.max", "junk"), true, false},
		"an unreadable file":   {machine("0::/a", v2Mount, "cg/a/memory.max/is-a-folder", ""), false, true},
		"no mount":             {machine("0::/a", ""), true, true},
		"a bad cgroup":         {machine("junk", v2Mount), true, true},
	} {
		if l := Read(test.fsys, Self); l.CPUQuotaUnsure != test.cpu || l.MemoryUnsure != test.memory {
			t.Errorf("%s: got %+v", name, l)
		}
	}
}

func TestLocatePrefersAMountToWorkIn(t *testing.T) {
	layout, _ := Locate(machine("1:cpu:/a\n0::/b",
		"29 1 0:1 / /gone rw - cgroup x rw,cpu\n28 1 0:1 / /ro ro - cgroup x rw,cpu\n27 1 0:1 /a /rw rw - cgroup x rw,cpu\n"+v2Mount,
		"ro/a/tasks", "", "rw/tasks", ""), Self)
	v2 := Location{2, "/b", "/cg", "/cg/b", false}
	if want := (Layout{Location{1, "/a", "/rw", "/rw", false}, v2, v2, v2, v2}); layout != want {
		t.Errorf("got %+v, want %+v", layout, want)
	}
}

// failing fails to open one file.
type failing struct {
	fs.FS
	name string
	err  error
}

func (f *failing) Open(name string) (fs.File, error) {
	if name == f.name {
		return nil, &fs.PathError{Op: "open", Path: name, Err: f.err}
	}
	return f.FS.Open(name)
}

func TestWatcher(t *testing.T) {
	m := machine("0::/a", v2Mount, "cg/a/memory.max", "1", "cg/b/memory.max", "3")
	fsys := &failing{m, "proc/self/mountinfo", syscall.EMFILE}
	w := Watcher{FS: fsys}
	check := func(when string, memory int64, incomplete bool) {
		t.Helper()
		if l := w.Read(); l.Memory != memory || l.Incomplete != incomplete {
			t.Errorf("%s: got %d, incomplete %v", when, l.Memory, l.Incomplete)
		}
	}
	check("out of descriptors", 0, true)
	fsys.name = ""
	check("recovered", 1, false)
	fsys.name, m["cg/a/memory.max"].Data = "proc/self/mountinfo", []byte("2")
	check("resized, without the mounts", 2, false)
	fsys.name, fsys.err, m["proc/self/cgroup"].Data = "cg/memory.max", fs.ErrPermission, []byte("0::/b")
	check("moved, under a parent that will never be readable", 3, false)
	fsys.name = "cg/b/memory.max"
	check("shut out of the file that decided", 0, true)
	check("still shut out", 0, true)
	fsys.name = "proc/self/cgroup"
	check("shut out of /proc", 3, false)
	fsys.name, m["cg/b/cgroup.procs"] = "", &fstest.MapFile{}
	delete(m, "cg/b/memory.max")
	check("the controller is switched off", 0, false)
}

func TestMisleadsGo125(t *testing.T) {
	const docker = "30 1 0:1 /docker/a /cg rw - cgroup cgroup rw,cpu"
	for _, test := range []struct {
		membership, mountinfo string
		want                  bool
	}{
		{"0::/a", v2Mount, false},
		{"1:cpu:/a\n0::/b", v1Mount + "\n31 1 0:2 /b /unified rw - cgroup2 x rw", false},
		{"1:cpu:/docker/a", docker, true},
		{"1:cpu:/docker/a", "29 1 0:1 / /host ro - cgroup x rw,cpu\n" + docker, false},
		{"0::/", "29 1 0:1 /.. /host ro - cgroup2 x rw\n" + v2Mount, false},
		{"0::/", v2Mount + "\n31 1 0:1 /.. /host ro - cgroup2 x rw", true},
	} {
		if got := Read(machine(test.membership, test.mountinfo), Self).MisleadsGo125; got != test.want {
			t.Errorf("%q: got %v", test.mountinfo, got)
		}
	}
	// From the host, a container with a namespace of its own has the same files as one without.
	for namespace, want := range map[string]bool{"cgroup:[1]": true, "cgroup:[2]": false} {
		fsys := machine("1:cpu:/", v1Mount, "proc/7/cgroup", "1:cpu:/docker/a", "proc/7/mountinfo", docker)
		fsys["proc/self/ns/cgroup"] = &fstest.MapFile{Data: []byte("cgroup:[1]")}
		fsys["proc/7/ns/cgroup"] = &fstest.MapFile{Data: []byte(namespace)}
		if got := Read(linkFS{fsys}, 7).MisleadsGo125; got != want {
			t.Errorf("%s: got %v", namespace, got)
		}
	}
}

func TestStats(t *testing.T) {
	fsys := files(
		"v2/cpu.stat", "usage_usec 9\nnr_periods 40\nnr_throttled 10\nthrottled_usec 2000",
		"v2/memory.events", "oom 7\noom_kill 2\noom_group_kill 0",
		"v2/cpu.pressure", "some avg10=1.00 avg60=25.00 avg300=3.00 total=5\nfull avg10=0.00 avg60=9.00 avg300=0.00 total=0",
		"v1/cpu.stat", "nr_periods 40\nnr_throttled 10\nthrottled_time 2000000",
		"v1/memory.oom_control", "oom_kill_disable 1\nunder_oom 0\noom_kill 2",
		"off/cpu.stat", "usage_usec 9")
	for _, dir := range []string{"/v1", "/v2"} {
		if got, err := ReadThrottling(fsys, dir); err != nil || got != (Throttling{40, 10, 2 * time.Millisecond}) || got.Share() != 0.25 {
			t.Errorf("%s: throttling %v, %v", dir, got, err)
		}
		if got, err := ReadOOMKills(fsys, dir); err != nil || got != 2 {
			t.Errorf("%s: OOM kills %v, %v", dir, got, err)
		}
	}
	if got, err := ReadPressure(fsys, "/v2", "cpu"); err != nil || got != 0.25 {
		t.Errorf("pressure %v, %v", got, err)
	}
	if _, err := ReadThrottling(fsys, "/off"); err == nil {
		t.Error("a cgroup without the controller was reported as never throttled")
	}
}

func TestHost(t *testing.T) {
	if runtime.GOOS != "linux" {
		if l := Read(Host(), Self); summary(l) != summary(Limits{}) {
			t.Errorf("found limits off Linux: %+v", l)
		}
		return
	}
	if got := OwnCPUs(); got != runtime.NumCPU() {
		t.Errorf("OwnCPUs() = %d, and the runtime says %d", got, runtime.NumCPU())
	}
	file, want := filepath.Join(t.TempDir(), "not \xff UTF-8"), strings.Repeat("0123456789", 10_000)
	if err := os.WriteFile(file, []byte(want), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := readFile(Host(), file); err != nil || got != want {
		t.Errorf("read %d of %d bytes: %v", len(got), len(want), err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("0::/a", v2Mount, "150000 100000")
	f.Add("3:cpu,memory,cpuset:/a", v1Mount+",cpuset", "4096")
	f.Add("0::/../a", `1 2 0:3 /.. /c\040g ro a:1 - cgroup2  rw`, "0-3,7")
	f.Fuzz(func(t *testing.T, membership, mountinfo, value string) {
		pairs := []string{"proc/self/status", "Cpus_allowed_list: " + value, "cg/a/memory.stat", "hierarchical_memory_limit " + value}
		for _, name := range []string{"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us", "memory.max", "memory.high", "memory.limit_in_bytes", "cpuset.cpus"} {
			pairs = append(pairs, "cg/a/"+name, value)
		}
		l := Read(machine(membership, mountinfo, pairs...), Self)
		if !(l.CPUQuota >= 0 && l.CPUQuota <= 1<<62) || l.Memory < 0 || l.Memory >= 1<<62 || l.CPUs() < 0 {
			t.Errorf("impossible limits: %+v", l)
		}
		if (l.CPUQuota == 0) != (l.CPUQuotaFile == "") || (l.Memory == 0) != (l.MemoryFile == "") {
			t.Errorf("a limit and its file disagree: %+v", l)
		}
		if dirs := l.Layout.CPU.Dirs(); dirs != nil && dirs[len(dirs)-1] != l.Layout.CPU.Mount {
			t.Errorf("%q does not end at the mount point %q", dirs, l.Layout.CPU.Mount)
		}
	})
}

func FuzzUnescape(f *testing.F) {
	f.Add("a b\\040\tc\n")
	kernel := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
	f.Fuzz(func(t *testing.T, name string) {
		if got := unescape(kernel.Replace(name)); got != name {
			t.Errorf("got %s", strconv.Quote(got))
		}
	})
}

func FuzzStats(f *testing.F) {
	f.Add("nr_periods 4\nnr_throttled 1\noom_kill 1\nsome avg60=2.5 total=1")
	f.Fuzz(func(t *testing.T, text string) {
		fsys := files("d/cpu.stat", text, "d/memory.events", text, "d/cpu.pressure", text)
		throttling, _ := ReadThrottling(fsys, "/d")
		kills, _ := ReadOOMKills(fsys, "/d")
		pressure, _ := ReadPressure(fsys, "/d", "cpu")
		if throttling.Share() < 0 || kills < 0 || !(pressure >= 0 && pressure <= 1) {
			t.Error(throttling, kills, pressure)
		}
	})
}
