// Package govern keeps the running program's GOMAXPROCS, memory limit and GOGC in line with its
// container's limits, its profile and its heap.
//
// The root package and the blank imports are thin layers over the one [Governor] in [Process]:
//
//	undo := govern.Process.Apply(govern.DefaultConfig())
//
// So they share their state, and the blank imports need not link log/slog.
//
// A governor works at two rates. Every few seconds, reconcile reads the cgroup's limits, sets
// GOMAXPROCS and makes a gcPlan. Then applyGC sets GOGC and the memory limit from that plan. With
// the adaptive collector, a pressure callback or a profile, applyGC also runs after GC cycles, and
// asks package pace what to set.
//
// A value from the user's environment, or one that the program sets itself, is never changed.
package govern

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/policy"
)

// DefaultInterval is the time between two readings of the limits. A shorter one follows a resize sooner, and costs an
// idle process more, since it must wake with cold caches. This one keeps that under 0.01% of a core in a virtual machine.
const DefaultInterval = 8 * time.Second

// A Config is what one caller asks for.
type Config struct {
	Policy          policy.Policy
	SkipMaxProcs    bool
	SkipMemoryLimit bool
	Interval        time.Duration // 0 reads the limits once
	Log             func(Event)   // may be nil
	Pressure        func(bool)    // may be nil

	notifier *pressureNotifier
}

// DefaultConfig returns what the blank import asks for.
func DefaultConfig() Config { return Config{Policy: policy.Default(), Interval: DefaultInterval} }

// A Governor owns the settings of one runtime. Of the configurations applied and not undone, the last is in force.
type Governor struct {
	Runtime Runtime
	FS      fs.FS
	Getenv  func(string) string
	// Meter lets a benchmark time the adaptive collector. If set, it is called before each piece of
	// that work, and stop after it. Pieces may overlap.
	Meter func() (stop func())

	mu       sync.Mutex
	configs  []*Config
	task     policy.Task
	watcher  cgroup.Watcher
	timer    *time.Timer
	procs    managedProcs
	limit    managedSetting
	percent  managedSetting
	profiles profiles
	heap     heapWatch
	events   eventLog

	// The results of the last calls of reconcile and applyGC.
	limits   cgroup.Limits
	quota    float64
	memory   int64
	gcPlan   gcPlan
	adapting bool   // the adaptive collector sets GOGC
	pressure string // the warning, while memory is short
}

// Process is the governor of the running program.
var Process = &Governor{Runtime: goRuntime{}, FS: cgroup.Host(), Getenv: os.Getenv}

// Apply puts c in force until undo is called, which may be done more than once and in any order.
func (g *Governor) Apply(c Config) (undo func()) {
	if c.Pressure != nil {
		c.notifier = &pressureNotifier{call: c.Pressure}
	}
	g.change(func() {
		g.configs = append(g.configs, &c)
		g.events.reset()
	})
	return g.undo(&c)
}

// ApplyFallback puts c in force whenever no other configuration is. It is for the blank import,
// which may be initialised after a package that has called Apply.
func (g *Governor) ApplyFallback(c Config) (undo func()) {
	g.change(func() { g.configs = append([]*Config{&c}, g.configs...) })
	return g.undo(&c)
}

func (g *Governor) undo(c *Config) func() {
	return func() {
		g.change(func() { g.configs = slices.DeleteFunc(g.configs, func(other *Config) bool { return other == c }) })
	}
}

// SetTask adds limits that the cgroups do not show.
func (g *Governor) SetTask(task policy.Task) { g.change(func() { g.task = task }) }

// Refresh reads the limits now and acts on them.
func (g *Governor) Refresh() { g.change(func() {}) }

// change edits the governor's state and brings the runtime in line with it.
func (g *Governor) change(edit func()) {
	defer g.events.flush()
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	if g.timer != nil {
		g.timer.Stop()
	}
	var c *Config
	if len(g.configs) > 0 {
		c = g.configs[len(g.configs)-1]
	}
	if before := g.events.config; before != nil && before != c {
		before.notifier.set(false) // its callback gets no more readings
	}
	g.events.config = c
	if c == nil {
		g.stop()
		return
	}
	if interval := g.reconcile(c); interval > 0 && runtime.GOOS == "linux" {
		// A timer rather than a goroutine, which tests for leaks would report.
		g.timer = time.AfterFunc(interval, g.Refresh)
	}
}

func (g *Governor) stop() {
	g.gcPlan, g.adapting, g.events.settings = gcPlan{}, false, [slots]Event{}
	g.events.reset()
	g.watchHeap()
	g.procs.release(g.Runtime)
	g.releasePercent() // before the limit that makes it safe
	g.releaseLimit()
}

// reconcile reads the limits, sets the runtime to match, and returns how long to wait before the
// next reading.
func (g *Governor) reconcile(c *Config) time.Duration {
	// Read GOMAXPROCS first. If the runtime has just reacted to a new quota, the limits that are
	// read next include that quota.
	procs := g.Runtime.GOMAXPROCS(0)
	g.watcher.FS = g.FS
	limits := g.watcher.Read()
	if limits.Incomplete && g.gcPlan.config != nil {
		limits = keepUnreadLimits(limits, g.limits)
	}
	g.limits = limits

	for {
		plan := g.plan(c, limits, g.task, g.Getenv)
		profile, note := g.profiles.inForce(plan, g.Getenv)
		if profile != nil {
			plan = g.plan(c, limits, g.task, profile.Over(g.Getenv))
		}
		g.warn(plan, note)
		g.events.setting(procsSlot, g.applyProcs(c, procs, plan, profile), false)

		g.quota, g.memory = plan.CPUQuota, policy.Tightest(plan.Memory, plan.MemoryHigh)
		g.gcPlan = g.planGC(c, plan, profile)
		g.watchHeap()
		if g.applyGC() {
			return plan.interval
		}
		procs = g.Runtime.GOMAXPROCS(0) // the profile was dropped, so plan again without it
	}
}

// warn logs a plan's warnings and mistakes, and the note about the profile if there is one.
func (g *Governor) warn(plan Plan, note string) {
	var warnings []Event
	for _, warning := range plan.Warnings {
		warnings = append(warnings, Event{Warning: warning})
	}
	for _, mistake := range plan.Mistakes {
		warnings = append(warnings, Event{Warning: mistake, Mistake: true})
	}
	if note != "" {
		warnings = append(warnings, Event{Warning: note, Mistake: !policy.AlreadyWarned(g.Getenv, note)})
	}
	g.events.warn(warnings)
}

// keepUnreadLimits merges an incomplete reading with the one before, taking the tighter of each
// limit. A file that cannot be read does not lift its limit, and does not hide a lower limit in
// another file.
func keepUnreadLimits(now, before cgroup.Limits) cgroup.Limits {
	l := before
	l.Warnings = now.Warnings
	if policy.Tightest(now.CPUQuota, l.CPUQuota) != l.CPUQuota {
		l.CPUQuota, l.CPUQuotaFile, l.LeafQuota, l.Layout = now.CPUQuota, now.CPUQuotaFile, now.LeafQuota, now.Layout
	}
	if policy.Tightest(now.Memory, l.Memory) != l.Memory {
		l.Memory, l.MemoryFile = now.Memory, now.MemoryFile
	}
	if policy.Tightest(now.MemoryHigh, l.MemoryHigh) != l.MemoryHigh {
		l.MemoryHigh, l.MemoryHighFile = now.MemoryHigh, now.MemoryHighFile
	}
	return l
}
