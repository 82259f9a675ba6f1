package govern

import (
	"cmp"

	"github.com/gotune/gotune/internal/policy"
)

// applyProcs sets GOMAXPROCS, unless the configuration, the user or the program has taken it over.
// It returns the value and the reason for it.
func (g *Governor) applyProcs(c *Config, current int, plan Plan, profile *policy.Profile) Event {
	switch {
	case c.SkipMaxProcs:
		g.procs.release(g.Runtime)
		return Event{}
	case policy.UserSet(g.Getenv, maxProcs):
		return Event{Setting: maxProcs, Value: int64(current), Reason: byUser}
	}
	fromProfile := false
	if profile != nil {
		if procs, ok := policy.ParseMaxProcs(profile.Settings[maxProcs]); ok {
			plan.MaxProcs, fromProfile = procs, true
		}
	}
	e := g.procs.apply(g.Runtime, current, plan, policy.Marked(g.Getenv, maxProcs))
	if fromProfile && e.Reason != byProgram {
		e.Reason = byProfile
	}
	return e
}

// managedProcs manages GOMAXPROCS, which has two other writers.
//
// From Go 1.25 the runtime updates it from the cgroup that the process started in, until anyone
// sets it. gotune leaves it to the runtime wherever that gives the right value. The program may
// also set it, and then wins.
//
// Neither announces a change. So a new value counts as the runtime's if it is the one that the
// runtime would choose, and otherwise as the program's.
type managedProcs struct {
	active        bool
	startCgroup   string // the cgroup that the runtime reads
	restore       int    // the value to go back to; 0 for the runtime's default
	changed       bool   // whether there is anything to undo
	pinned        bool   // whether the runtime's updates are known to be off
	overridden    bool   // whether the value is the program's
	last          int    // the value after the last call of apply
	runtimeChoice int    // what the runtime would have chosen then
}

// apply changes GOMAXPROCS from current to plan.MaxProcs. marked says that "gotune run" set the
// variable GOMAXPROCS.
func (m *managedProcs) apply(rt Runtime, current int, plan Plan, marked bool) Event {
	runtimeChoice := policy.GoMaxProcs(plan.NumCPU, plan.LeafQuota, true)
	if !m.active {
		*m = managedProcs{active: true, startCgroup: plan.Layout.CPU.Path, pinned: marked}
		if marked {
			m.restore = current
		}
		// The runtime takes every CPU before Go 1.25, and where the go line or GODEBUG says so.
		if marked || current == plan.NumCPU {
			m.last = current
		}
	}
	moved := plan.Layout.CPU.Path != m.startCgroup
	// After a move the runtime may do anything, such as take every CPU because its cgroup is gone.
	setByRuntime := !m.pinned && (current == runtimeChoice || moved && !m.overridden)
	m.overridden = current != m.last && !setByRuntime
	if m.overridden {
		return Event{Setting: maxProcs, Value: int64(current), Reason: byProgram}
	}

	want := plan.MaxProcs
	runtimeFits := !moved && want == runtimeChoice
	if runtimeFits && (current != want || m.pinned && runtimeChoice != m.runtimeChoice) {
		rt.SetDefaultGOMAXPROCS()
		current, m.pinned, m.changed = rt.GOMAXPROCS(0), false, true
	}
	if current != want || moved && !m.pinned {
		rt.GOMAXPROCS(want)
		m.pinned, m.changed = true, true
	}
	m.last, m.runtimeChoice = want, runtimeChoice

	reason := byRuntime
	if m.pinned {
		reason = cmp.Or(plan.CPUQuotaFile, noLimit)
	}
	return Event{Setting: maxProcs, Value: int64(want), Reason: reason}
}

// release stops managing GOMAXPROCS, and restores its first value unless the program has set one.
func (m *managedProcs) release(rt Runtime) {
	if m.changed && (rt.GOMAXPROCS(0) == m.last || !m.pinned && !m.overridden) {
		if m.restore > 0 {
			rt.GOMAXPROCS(m.restore)
		} else if m.pinned {
			rt.SetDefaultGOMAXPROCS()
		}
	}
	*m = managedProcs{}
}
