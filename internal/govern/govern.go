// Package govern keeps the running program's GOMAXPROCS, memory limit and GOGC in line with its container's limits,
// its profile and its heap.
//
// It is the engine of the root package and of the blank imports, apart from them so that they share one state and the
// blank imports need not link log/slog.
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

	alarm *alarm
}

// DefaultConfig returns what the blank import asks for.
func DefaultConfig() Config { return Config{Policy: policy.Default(), Interval: DefaultInterval} }

// A Governor owns the settings of one runtime. Of the configurations applied and not undone, the last is in force.
type Governor struct {
	Runtime Runtime
	FS      fs.FS
	Getenv  func(string) string
	// Meter, if set, is called around each piece of the controller's work, whose cost a benchmark cannot tell from
	// outside. Pieces may overlap.
	Meter func() (stop func())

	mu       sync.Mutex
	configs  []*Config
	task     policy.Task
	watcher  cgroup.Watcher
	timer    *time.Timer
	procs    procsKeeper
	limit    keeper
	percent  keeper
	profiles profiles
	heap     heapWatch
	news     newsroom

	// What the last reading of the limits, and the last step, left behind.
	limits   cgroup.Limits
	quota    float64
	memory   int64
	orders   orders
	steered  bool   // GOGC is the controller's
	pressure string // the warning, while memory is short
}

// Process is the governor of the running program.
var Process = &Governor{Runtime: goRuntime{}, FS: cgroup.Host(), Getenv: os.Getenv}

// Apply puts c in force until undo is called, which may be done more than once and in any order.
func (g *Governor) Apply(c Config) (undo func()) {
	if c.Pressure != nil {
		c.alarm = &alarm{call: c.Pressure}
	}
	g.change(func() {
		g.configs = append(g.configs, &c)
		g.news.forget()
	})
	return g.undo(&c)
}

// ApplyBeneath puts c in force whenever nothing else is. It is for the blank import, which may be initialised after a
// package that has called Apply.
func (g *Governor) ApplyBeneath(c Config) (undo func()) {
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
	defer g.news.deliver()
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
	if before := g.news.config; before != nil && before != c {
		before.alarm.set(false) // nobody would tell it that the pressure is over
	}
	if g.news.config = c; c == nil {
		g.stop()
		return
	}
	if interval := g.pass(c); interval > 0 && runtime.GOOS == "linux" {
		// A timer rather than a goroutine, which tests for leaks would report.
		g.timer = time.AfterFunc(interval, g.Refresh)
	}
}

func (g *Governor) stop() {
	g.orders, g.steered, g.news.settings = orders{}, false, [slots]Event{}
	g.news.forget()
	g.watchHeap()
	g.procs.release(g.Runtime)
	g.releasePercent() // before the limit that makes it safe
	g.releaseLimit()
}

// pass reads the limits, acts on them, and returns when to look again.
func (g *Governor) pass(c *Config) time.Duration {
	// Before the limits: then whatever the runtime has already reacted to is in them.
	procs := g.Runtime.GOMAXPROCS(0)
	g.watcher.FS = g.FS
	limits := g.watcher.Read()
	if limits.Incomplete && g.orders.config != nil {
		limits = unlifted(limits, g.limits)
	}
	g.limits = limits

	for {
		plan := g.plan(c, limits, g.task, g.Getenv)
		profile, note := g.profiles.inForce(plan, g.Getenv)
		if profile != nil {
			plan = g.plan(c, limits, g.task, profile.Over(g.Getenv))
		}
		g.warn(plan, note)
		g.news.setting(procsSlot, g.keepProcs(c, procs, plan, profile), false)

		g.quota, g.memory = plan.CPUQuota, policy.Tightest(plan.Memory, plan.MemoryHigh)
		g.orders = g.order(c, plan, profile)
		if g.watchHeap(); g.steer() {
			return plan.interval
		}
		procs = g.Runtime.GOMAXPROCS(0) // the profile has ended, so once more without it
	}
}

// warn passes on what is wrong with a plan, and the note about the profile if there is one.
func (g *Governor) warn(plan Plan, note string) {
	var warnings []Event
	for _, warning := range plan.Warnings {
		warnings = append(warnings, Event{Warning: warning})
	}
	for _, mistake := range plan.Mistakes {
		warnings = append(warnings, Event{Warning: mistake, Mistake: true})
	}
	if note != "" {
		warnings = append(warnings, Event{Warning: note, Mistake: !policy.Told(g.Getenv, note)})
	}
	g.news.warn(warnings)
}

// unlifted returns an incomplete reading with the limits from before, except where it has found tighter ones. A limit
// that cannot be read has not been lifted, and one file that stays unreadable must not hide a cut in another.
func unlifted(now, before cgroup.Limits) cgroup.Limits {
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
