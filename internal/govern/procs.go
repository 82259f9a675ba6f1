package govern

import (
	"cmp"

	"github.com/gotune/gotune/internal/policy"
)

// keepProcs decides whose GOMAXPROCS is, and brings it in line if it is gotune's.
func (g *Governor) keepProcs(c *Config, current int, plan Plan, profile *policy.Profile) Event {
	switch {
	case c.SkipMaxProcs:
		g.procs.release(g.Runtime)
		return Event{}
	case policy.UserSet(g.Getenv, maxProcs):
		return Event{Setting: maxProcs, Value: int64(current), Reason: byUser}
	}
	proved := false
	if profile != nil {
		if procs, ok := policy.ParseMaxProcs(profile.Settings[maxProcs]); ok {
			plan.MaxProcs, proved = procs, true
		}
	}
	e := g.procs.keep(g.Runtime, current, plan, policy.Marked(g.Getenv, maxProcs))
	if proved && e.Reason != byProgram {
		e.Reason = byProfile
	}
	return e
}

// A procsKeeper looks after GOMAXPROCS, which has two other writers. The runtime updates it from the cgroup that the
// process started in, until anyone sets it; the keeper lets it do so wherever that gives the right answer. The program
// may set it, and then wins. Neither announces itself, so a change is put down to the runtime if it is the one that
// the runtime would make.
type procsKeeper struct {
	active  bool
	home    string // the cgroup that the runtime reads
	restore int    // the value to go back to; 0 for the runtime's default
	touched bool   // whether there is anything to undo
	pinned  bool   // whether the runtime's updates are known to be off
	yielded bool   // whether the value is the program's
	last    int    // the value as the keeper left it
	choice  int    // what the runtime would have chosen then
}

// keep brings GOMAXPROCS from current to what the plan wants. A marked value came from "gotune run".
func (k *procsKeeper) keep(rt Runtime, current int, plan Plan, marked bool) Event {
	choice := policy.GoMaxProcs(plan.NumCPU, plan.LeafQuota, true)
	if !k.active {
		*k = procsKeeper{active: true, home: plan.Layout.CPU.Path, pinned: marked}
		if marked {
			k.restore = current
		}
		if marked || current == plan.NumCPU { // the latter where GODEBUG hides the quota from the runtime
			k.last = current
		}
	}
	moved := plan.Layout.CPU.Path != k.home
	// After a move the runtime may do anything, such as take every CPU because its cgroup is gone.
	runtimes := !k.pinned && (current == choice || moved && !k.yielded)
	if k.yielded = current != k.last && !runtimes; k.yielded {
		return Event{Setting: maxProcs, Value: int64(current), Reason: byProgram}
	}

	want := plan.MaxProcs
	runtimeFits := !moved && want == choice
	if runtimeFits && (current != want || k.pinned && choice != k.choice) {
		rt.SetDefaultGOMAXPROCS()
		current, k.pinned, k.touched = rt.GOMAXPROCS(0), false, true
	}
	if current != want || moved && !k.pinned {
		rt.GOMAXPROCS(want)
		k.pinned, k.touched = true, true
	}
	k.last, k.choice = want, choice

	reason := byRuntime
	if k.pinned {
		reason = cmp.Or(plan.CPUQuotaFile, noLimit)
	}
	return Event{Setting: maxProcs, Value: int64(want), Reason: reason}
}

// release puts back what was there, unless the program has set a value of its own since.
func (k *procsKeeper) release(rt Runtime) {
	if k.touched && (rt.GOMAXPROCS(0) == k.last || !k.pinned && !k.yielded) {
		if k.restore > 0 {
			rt.GOMAXPROCS(k.restore)
		} else if k.pinned {
			rt.SetDefaultGOMAXPROCS()
		}
	}
	*k = procsKeeper{}
}
