//go:build linux && !portable

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/internal/cgroup"
)

// The cgroups themselves are tested in test/guest. Nothing here makes one.

func TestPeakRSSIsTheChildsOwn(t *testing.T) {
	occupy(60)
	defer occupy(0)
	// The shell reports its own peak, and starts no other process.
	exit, out := run(t, open(t), sh(`while read key value unit; do [ $key != VmHWM: ] || echo $value; done </proc/$$/status`))
	var kib int64
	if _, err := fmt.Sscan(out, &kib); err != nil {
		t.Fatal(out, err)
	}
	// The kernel counts pages in batches, so its two figures differ a little.
	if difference := exit.RSS - kib<<10; difference < -mib || difference > mib {
		t.Errorf("got %d KiB, and the child saw %d", exit.RSS>>10, kib)
	}
}

// Until its exec, a child of os/exec shows all of its parent's memory as its own.
func TestSharedMemoryCountsOnce(t *testing.T) {
	s := open(t)
	alone, _ := run(t, s, sh(`exec "$SELF" hog 100`))
	for _, text := range []string{
		`exec "$SELF" spawner`,
		`big=$(head -c 30000000 /dev/zero | tr '\0' x); for i in 1 2 3 4 5 6 7 8 9 10; do (sleep 0.2; true) & done; wait`,
	} {
		c := sh(text)
		c.MaxRSS = alone.RSS + 80*mib
		if exit, out := run(t, s, c); !exit.Success() {
			t.Errorf("%s: got %+v and %q", text, exit, out)
		}
	}
}

func TestScopeCarriesTheCallersLimits(t *testing.T) {
	mount := t.TempDir()
	leaf := filepath.Join(mount, "leaf")
	if err := os.Mkdir(leaf, 0o755); err != nil {
		t.Fatal(err)
	}
	for dir, tasks := range map[string]string{mount: "300\n", leaf: "max\n"} {
		if err := os.WriteFile(filepath.Join(dir, "pids.max"), []byte(tasks), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	command := scopeCommand(cgroup.Limits{
		CPUQuota: 0.29, Memory: 1000, MemoryHigh: 900, CPUSet: cgroup.CPUList{List: "0,2", Count: 2}, Online: cgroup.CPUList{Count: 4},
		Layout: cgroup.Layout{Unified: cgroup.Location{Mount: mount, Dir: leaf}},
	})
	for _, want := range []string{"Delegate=yes", "CPUQuota=29%", "MemoryMax=1000", "MemoryHigh=900", "AllowedCPUs=0,2", "TasksMax=300"} {
		if !slices.Contains(command, "--property="+want) {
			t.Errorf("%q lacks %s", command, want)
		}
	}
	if got := strings.Join(scopeCommand(cgroup.Limits{}), " "); strings.Count(got, "--property") != 1 {
		t.Errorf("with no limits: %s", got)
	}
}

// Plain folders stand in for cgroups.
func TestOnlyAbandonedCgroupsAreRemoved(t *testing.T) {
	parent := t.TempDir()
	live := newPrefix() + "-1"
	lock, err := makeCgroup(filepath.Join(parent, live))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	for _, name := range []string{newPrefix() + "-7", newPrefix() + "-self", "gotune-mine", "other"} {
		if err := os.Mkdir(filepath.Join(parent, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	newParentCgroup(cgroup.Layout{CPU: cgroup.Location{Version: 1, Dir: parent}}, 0).removeAbandoned()
	if got, want := children(parent), []string{live, "gotune-mine", "other"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

const statLine = "42 (a) b\n(c) S 7 42 7 0 -1 4194368 1 0 0 0 1 2 30 40 20 0 1 0 100 8192 2 1844"

func TestParseStat(t *testing.T) {
	want := stat{state: 'S', threads: 1, parent: 7, onlyForked: true, childrenCPU: 700 * time.Millisecond, virtual: 8192}
	if got, ok := parseStat([]byte(statLine)); !ok || got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// A process chooses its own name, and must not be able to pass for a stranger by it.
func FuzzParseStat(f *testing.F) {
	f.Add(") S 1 1 1")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat([]byte(name))
		if got, ok := parseStat([]byte("42 (" + name + statLine[len("42 ("):])); !ok || got.parent != 7 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestGoProcessesThatLiveAtOnceAreCounted(t *testing.T) {
	// The hogs get no stderr, and stand beside a shell and a sleep, which are not Go. Each says when it is full.
	c := sh(`for n in 40 20 20; do mkfifo $n.$((i += 1)); "$SELF" hog $n hang >$n.$i 2>/dev/null & read -r line <$n.$i; done; sleep 1`)
	c.Dir = t.TempDir()
	exit, _ := run(t, open(t), c)
	if sizes := exit.Go.Sizes; len(sizes) != 3 || sizes[0] < 40*mib || sizes[2] < 20*mib || sizes[1] >= sizes[0] || !strings.HasPrefix(runtime.Version(), exit.Go.Oldest) || exit.Go.Oldest == "" {
		t.Errorf("%+v", exit.Go)
	}
	if exit, _ := run(t, open(t), sh(`for n in 1 2 3; do "$SELF" hog 20; done`)); len(exit.Go.Sizes) > 1 {
		t.Errorf("one after another: %+v", exit.Go)
	}
}

func TestWhatDescendantsWriteIsCounted(t *testing.T) {
	if _, err := os.Stat("/proc/self/io"); err != nil {
		t.Skip("this kernel does not count writes")
	}
	s := open(t)
	for range 2 {
		if exit, _ := run(t, s, sh("head -c 100000 /dev/zero >/dev/null; true")); exit.Written.All < 100000 || exit.Written.All > 101000 || exit.Written.Disk >= 100000 {
			t.Errorf("%+v", exit.Written)
		}
	}
}

func TestABackgroundWriterMayFinishItsFile(t *testing.T) {
	s := open(t)
	c := sh(`exec 3>data; (for i in 1 2 3 4 5; do sleep 0.02; echo $i >&3; done) &`)
	c.Dir = t.TempDir()
	exit, _ := run(t, s, c)
	if data, err := os.ReadFile(filepath.Join(c.Dir, "data")); string(data) != "1\n2\n3\n4\n5\n" || exit.Leftovers != 0 {
		t.Errorf("got %q, %v and %+v", data, err, exit)
	}

	c.Args = sh(`exec 3>log; sleep 1000 & echo $!`).Args
	if exit, pid := run(t, s, c); !exit.Outlived || exit.Leftovers != 1 || living(pid) != nil {
		t.Errorf("an idle one: got %+v, and %v live", exit, living(pid))
	}
}
