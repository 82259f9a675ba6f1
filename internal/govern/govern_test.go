package govern

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/internal/policy"
)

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
	w.ApplyFallback(Config{Policy: policy.Default()})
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

func TestLogsOnlyChanges(t *testing.T) {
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

// The hook runs among the program's finalizers, and the lock is held while the cgroup's files are read.
func TestTheHookDoesNotWaitForTheLock(t *testing.T) {
	w := newWorld(t)
	defer w.apply(adaptive)()
	returned := make(chan bool, 1)
	w.edit(func() {
		w.reading.Cycles, w.reading.Live = 1, 100*mib
		go func() { returned <- w.hooks[0]() }()
		select {
		case <-returned:
		case <-time.After(time.Minute):
			t.Error("it waits")
		}
	})
}
