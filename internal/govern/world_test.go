package govern

import (
	"fmt"
	"io/fs"
	"math"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/gotune/gotune/internal/pace"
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

const mib = 1 << 20

// heapState is the collector's part of a world.
type heapState struct {
	gogc     int
	reading  pace.Reading
	hooks    []func() bool
	freed    int
	readings int
	outside  float64         // in bytes
	stat     *fstest.MapFile // the cgroup's memory.stat, if it has one
}

func (w *world) SetGCPercent(percent int) (before int) {
	before, w.gogc = w.gogc, percent
	return before
}

func (w *world) FreeOSMemory() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.freed, w.reading.Total = w.freed+1, w.reading.Live
}

func (w *world) ReadHeap() pace.Reading {
	r := w.reading
	if w.readings++; w.stat != nil {
		w.stat.Data = fmt.Appendf(nil, "anon %.0f\nfile 999999999\n", r.Total+w.outside)
	}
	r.Percent, r.Limit = w.gogc, w.memory
	return r
}

func (w *world) InUse() int64 { return int64(w.reading.Live) }

func (w *world) AfterCycles(f func() bool) { w.hooks = append(w.hooks, f) }

// edit changes the world while the governor's timers may run.
func (w *world) edit(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func adaptive(c *Config) { c.Policy.Adaptive = true }
