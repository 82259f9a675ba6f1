package govern

import (
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/gotune/gotune/internal/policy"
)

// A world is a machine with 8 CPUs, and a runtime that started in /pod/app and behaves as Go's does.
type world struct {
	*testing.T
	*Governor
	files  fstest.MapFS
	env    map[string]string
	log    []string
	broken bool // no file can be opened

	cpus, procs int
	custom      bool // GOMAXPROCS was set, so the runtime does not update it
	blind       bool // GODEBUG=containermaxprocs=0
	homeQuota   float64
	memory      int64

	heapState
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, files: fstest.MapFS{}, env: map[string]string{}, cpus: 8, procs: 8, memory: math.MaxInt64}
	w.gogc = 100
	w.Governor = &Governor{Runtime: w, FS: w, Getenv: func(name string) string { return w.env[name] }}
	w.write("proc/self/mountinfo", "30 1 0:1 / /cg rw - cgroup2 cgroup2 rw")
	w.write("proc/self/cgroup", "0::/pod/app")
	return w
}

func (w *world) Open(name string) (fs.File, error) {
	if w.broken {
		return nil, syscall.EMFILE
	}
	return w.files.Open(name)
}

func (w *world) NumCPU() int { return w.cpus }

func (w *world) GOMAXPROCS(n int) int {
	before := w.procs
	if n > 0 {
		w.procs, w.custom = n, true
	}
	return before
}

func (w *world) SetDefaultGOMAXPROCS() {
	w.procs, w.custom = policy.GoMaxProcs(w.cpus, w.homeQuota, !w.blind), false
}

func (w *world) SetMemoryLimit(bytes int64) int64 {
	before := w.memory
	if bytes >= 0 {
		w.memory = bytes
	}
	return before
}

func (w *world) write(name, text string) { w.files[name] = &fstest.MapFile{Data: []byte(text)} }

// resize sets a cgroup's limits, 0 for none, and lets the runtime react.
func (w *world) resize(cgroup string, cpus float64, mebibytes int64) {
	w.write("cg/"+cgroup+"/cpu.max", "max 100000")
	w.write("cg/"+cgroup+"/memory.max", "max")
	if cpus > 0 {
		w.write("cg/"+cgroup+"/cpu.max", fmt.Sprint(int(cpus*100000), " 100000"))
	}
	if mebibytes > 0 {
		w.write("cg/"+cgroup+"/memory.max", fmt.Sprint(mebibytes<<20))
	}
	if cgroup == "pod/app" {
		w.homeQuota = cpus
	}
	if !w.custom {
		w.SetDefaultGOMAXPROCS()
	}
}

func (w *world) apply(edits ...func(*Config)) func() {
	c := Config{Policy: policy.Default(), Log: func(e Event) { w.log = append(w.log, e.String()) }}
	for _, edit := range edits {
		edit(&c)
	}
	return w.Apply(c)
}

// want lets the governor look, and checks the outcome, written like "4 pinned, 900".
func (w *world) want(state string) {
	w.Helper()
	w.Refresh()
	w.is(state)
}

func (w *world) is(state string) {
	w.Helper()
	mode, memory := "auto", "off"
	if w.custom {
		mode = "pinned"
	}
	if w.memory != math.MaxInt64 {
		memory = fmt.Sprint(w.memory >> 20)
	}
	if got := fmt.Sprintf("%d %s, %s", w.procs, mode, memory); got != state {
		w.Fatalf("got %s, want %s; log:\n%s", got, state, strings.Join(w.log, "\n"))
	}
}

func TestLeavesTheRuntimeInChargeWhereItIsRight(t *testing.T) {
	w := newWorld(t)
	undo := w.apply()
	w.is("8 auto, off")
	w.resize("pod/app", 2.5, 1000)
	w.want("3 auto, 900")
	w.resize("pod", 2, 500)
	w.want("2 pinned, 450")
	w.resize("pod", 0, 0)
	w.want("3 auto, 900")
	w.resize("pod/app", 0, 0)
	w.want("8 auto, off")
	w.resize("pod", 4, 500)
	w.want("4 pinned, 450")
	undo()
	w.want("8 auto, off")
}

func TestCatchesTheRuntimeOutgrowingTheParent(t *testing.T) {
	w := newWorld(t)
	w.resize("pod", 4, 0)
	w.resize("pod/app", 4, 0)
	w.apply()
	w.is("4 auto, off")
	w.resize("pod/app", 6, 0)
	w.want("4 pinned, off")
	w.cpus = 3
	w.want("3 auto, off")
}

func TestFollowsAMove(t *testing.T) {
	w := newWorld(t)
	w.resize("pod/app", 3, 1000)
	w.resize("other", 5, 500)
	w.apply()
	w.write("proc/self/cgroup", "0::/other")
	w.resize("pod/app", 0, 0) // the old cgroup is removed, and the runtime takes every CPU
	w.want("5 pinned, 450")
	w.resize("other", 0, 0)
	w.want("8 pinned, off")
	w.resize("pod/app", 3, 1000)
	w.write("proc/self/cgroup", "0::/pod/app")
	w.want("3 auto, 900")
}

func TestRuntimeThatIgnoresTheQuota(t *testing.T) {
	w := newWorld(t)
	w.blind = true
	w.resize("pod/app", 3, 0)
	undo := w.apply()
	w.want("3 pinned, off")
	w.resize("pod/app", 4, 0)
	w.want("4 pinned, off")
	undo()
	w.is("8 auto, off")
}

func TestUsersVariablesWin(t *testing.T) {
	w := newWorld(t)
	w.env = map[string]string{"GOMAXPROCS": "8", "GOMEMLIMIT": "off", policy.Marker: "GOMAXPROCS=2"}
	w.GOMAXPROCS(8)
	w.resize("pod/app", 2, 1000)
	w.apply()
	w.want("8 pinned, off")
}

func TestWarnsOfAVariableThatGoIgnores(t *testing.T) {
	w := newWorld(t)
	w.env[maxProcs] = "500m"
	w.resize("pod", 0.5, 0)
	w.apply()
	if w.is("8 auto, off"); !strings.Contains(w.log[0], `Go ignores GOMAXPROCS="500m"`) {
		t.Errorf("got %q", w.log)
	}
}

func TestTakesOverFromGotuneRun(t *testing.T) {
	w := newWorld(t)
	w.env = map[string]string{"GOMAXPROCS": "3", "GOMEMLIMIT": "900MiB", policy.Marker: "GOMAXPROCS=3,GOMEMLIMIT=900MiB,task-memory=2097152000"}
	w.GOMAXPROCS(3)
	w.SetMemoryLimit(900 << 20)
	w.resize("pod/app", 3, 1000)
	undo := w.apply()
	w.is("3 auto, 900")
	w.resize("pod/app", 5, 0)
	w.want("5 auto, 1800") // the task's limit, which only "gotune run" could see, still holds
	undo()
	w.is("3 pinned, 900")
}

func TestProgramsOwnValuesWin(t *testing.T) {
	for _, early := range []bool{true, false} {
		w := newWorld(t)
		w.resize("pod", 2, 1000)
		undo := func() {}
		if !early {
			undo = w.apply()
		}
		w.GOMAXPROCS(7)
		w.SetMemoryLimit(123 << 20)
		if early {
			undo = w.apply()
		}
		w.resize("pod", 4, 2000)
		w.want("7 pinned, 123")
		w.write("proc/self/cgroup", "0::/pod/other")
		w.want("7 pinned, 123")
		undo()
		w.is("7 pinned, 123")
	}
}

func TestUndoInAnyOrder(t *testing.T) {
	w := newWorld(t)
	w.resize("pod/app", 1.5, 1000)
	first := w.apply(func(c *Config) { c.Policy.Ratio = 0.5 })
	w.ApplyBeneath(Config{Policy: policy.Default()})
	w.is("2 auto, 500")
	second := w.apply(func(c *Config) { c.Policy.Round, c.SkipMemoryLimit = policy.RoundDown, true })
	w.is("1 pinned, off")
	first()
	first()
	w.is("1 pinned, off")
	second()
	w.is("2 auto, 900")
}

func TestAFailedReadingLiftsNothing(t *testing.T) {
	w := newWorld(t)
	w.resize("pod", 2, 1000)
	w.apply()
	w.broken = true
	w.want("2 pinned, 900")
	w.broken = false
	w.resize("pod", 3, 500)
	w.want("3 pinned, 450")
}

func TestAChrootLiftsNothing(t *testing.T) {
	w := newWorld(t)
	w.resize("pod", 2, 1000)
	w.apply()
	clear(w.files)
	w.want("2 pinned, 900")
	w.want("2 pinned, 900")
	if got := w.Status().Warnings; len(got) != 2 || !strings.Contains(got[1], "kept the limit in /cg/pod/memory.max") {
		t.Errorf("got %q", got)
	}
}

func TestAFileThatStaysBrokenHidesNoCut(t *testing.T) {
	w := newWorld(t)
	w.resize("pod", 4, 1000)
	w.write("cg/pod/memory.high/a folder", "")
	w.apply()
	w.resize("pod", 2, 500)
	w.want("2 pinned, 450")
}

func TestTaskLimits(t *testing.T) {
	w := newWorld(t)
	w.resize("pod/app", 0, 500)
	w.apply()
	w.SetTask(policy.Task{CPUQuota: 4, Memory: 1000 << 20})
	w.is("4 pinned, 450")
}

func TestLogsOnlyNews(t *testing.T) {
	w := newWorld(t)
	w.env[policy.RatioVariable] = "90"
	w.resize("pod", 2, 0)
	w.apply()
	w.Refresh()
	w.write("cg/pod/memory.high", fmt.Sprint(1000<<20))
	w.Refresh()
	w.Refresh()
	want := []string{
		`warning: ignored GOTUNE_MEMORY_RATIO="90": write a number above 0 and up to 1, like 0.8`,
		"GOMAXPROCS=2: /cg/pod/cpu.max",
		"GOMEMLIMIT=off: no limit",
		"GOMEMLIMIT=943718400: /cg/pod/memory.high",
	}
	if !slices.Equal(w.log, want) {
		t.Errorf("got %q\nwant %q", w.log, want)
	}
}

func TestSurvivesTheCallersFunctions(t *testing.T) {
	w := newWorld(t)
	w.resize("pod", 2.5, 0)
	w.apply(func(c *Config) {
		c.Policy.Round = func(float64) int { panic("round") }
		c.Log = func(Event) { w.Refresh(); panic("log") }
	})
	w.is("3 pinned, off")
}

func TestSurvivesAFunctionThatEndsItsGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		exit := func() { calls++; runtime.Goexit() }
		a := &alarm{call: func(bool) { exit() }}
		n := &newsroom{config: &Config{Log: func(Event) { exit() }}}
		for _, on := range []bool{true, false} {
			a.set(on)
			synctest.Wait()
			n.post(Event{})
			go n.deliver()
			synctest.Wait()
		}
		if calls != 4 {
			t.Errorf("got %d calls, want 4", calls)
		}
	})
}

func TestTimer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("there is nothing to follow")
	}
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		after := func(d time.Duration, cpus float64, state string) {
			t.Helper()
			w.mu.Lock()
			w.resize("pod", cpus, 0)
			w.mu.Unlock()
			time.Sleep(d)
			synctest.Wait()
			w.is(state)
		}
		undo := w.apply(func(c *Config) { c.Interval = DefaultInterval })
		after(DefaultInterval, 3, "3 pinned, off")
		after(DefaultInterval, 4, "4 pinned, off")
		undo()
		after(time.Hour, 5, "8 auto, off")

		undo = w.apply()
		after(time.Hour, 6, "5 pinned, off")
		undo()
		w.env[intervalVariable] = "1s"
		defer w.apply()()
		after(time.Second, 7, "7 pinned, off")
	})
}
