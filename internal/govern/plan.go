package govern

import (
	"strconv"
	"time"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/policy"
)

const (
	maxProcs    = "GOMAXPROCS"
	memoryLimit = "GOMEMLIMIT"
	gcPercent   = "GOGC"

	intervalVariable = "GOTUNE_INTERVAL"
)

// A Plan holds the limits and the settings that follow from them.
type Plan struct {
	cgroup.Limits
	NumCPU      int
	MaxProcs    int
	MemoryLimit int64    // 0 for none
	Mistakes    []string // what had to be ignored of the variables and options

	policy   policy.Policy // as the variables adjust it
	interval time.Duration
}

// Plan returns what c makes of the limits as they are now, and changes nothing.
func (g *Governor) Plan(c Config) Plan {
	g.mu.Lock()
	task := g.task
	g.mu.Unlock()
	return g.plan(&c, (&cgroup.Watcher{FS: g.FS}).Read(), task, g.Getenv)
}

func (g *Governor) plan(c *Config, limits cgroup.Limits, task policy.Task, getenv func(string) string) Plan {
	p, mistakes := c.Policy.WithEnv(getenv)
	limits = p.Tighten(policy.MarkedTask(getenv).Tighten(task.Tighten(limits)))
	plan := Plan{Limits: limits, NumCPU: g.Runtime.NumCPU(), Mistakes: mistakes, policy: p}

	plan.interval = c.Interval
	if text := getenv(intervalVariable); text != "" {
		if interval, err := time.ParseDuration(text); err == nil && interval >= 0 {
			plan.interval = interval
		} else {
			plan.Mistakes = append(plan.Mistakes, "ignored "+intervalVariable+"="+strconv.Quote(text)+": write a duration like 2s, or 0")
		}
	}

	if _, ok := policy.ParseMaxProcs(getenv(maxProcs)); !ok && getenv(maxProcs) != "" {
		plan.Mistakes = append(plan.Mistakes, "Go ignores GOMAXPROCS="+strconv.Quote(getenv(maxProcs))+": write a whole number, or unset it")
	}

	var ok bool
	if plan.MaxProcs, ok = tryMaxProcs(p, plan); !ok {
		plan.MaxProcs = policy.Default().MaxProcs(plan.NumCPU, plan.CPUQuota)
		plan.Mistakes = append(plan.Mistakes, "ignored the rounding function, which panicked")
	}
	if plan.MemoryLimit, ok = p.MemoryLimit(plan.Memory, plan.MemoryHigh); !ok {
		plan.Mistakes = append(plan.Mistakes, policy.ReserveTooLarge)
	}
	return plan
}

// tryMaxProcs computes GOMAXPROCS, and reports false if the caller's rounding function panics. That
// function runs on a timer's goroutine, where the program could not recover.
func tryMaxProcs(p policy.Policy, plan Plan) (procs int, ok bool) {
	defer func() { _ = recover() }()
	return p.MaxProcs(plan.NumCPU, plan.CPUQuota), true
}
