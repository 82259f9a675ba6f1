//go:build !portable

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/internal/cgroup"
)

// cgroups decides where a sandbox makes its cgroups. In order, it tries:
//
//  1. Below the caller's own cgroup, where the kernel sees to it that a process gets no more than the caller had.
//  2. In a systemd scope that carries the caller's limits, where v2 forbids the first or the user lacks the right.
//  3. For a CPU quota alone, in a threaded cgroup below the caller's, which v2 allows beside other processes.
type cgroups struct {
	// caller is as it was at the start, before gotune may have had to move itself to a leaf cgroup.
	caller cgroup.Limits
	own    *parentCgroup
	// inScopes remembers that the first way has failed and the second worked.
	inScopes bool
}

func (c *cgroups) findOwnCgroup() {
	c.caller = cgroup.Read(cgroup.Host(), cgroup.Self)
	c.own = newParentCgroup(c.caller.Layout, os.Getpid())
	c.own.removeAbandoned()
}

func (c *cgroups) restoreOwnCgroup() error { return c.own.release() }

// Granted returns limits, cut down to what the caller has at this moment.
func (*Sandbox) Granted(limits Limits) Limits {
	if limits == (Limits{}) {
		return limits
	}
	own := cgroup.Read(cgroup.Host(), cgroup.Self)
	limits.CPUs = min(limits.CPUs, float64(runtime.NumCPU()))
	if own.CPUQuota > 0 {
		limits.CPUs = min(limits.CPUs, own.CPUQuota)
	}
	if own.Memory > 0 {
		limits.Memory = min(limits.Memory, own.Memory)
	}
	return limits
}

// confine returns an idle supervisor, and a group with those limits that its child can enter.
func (s *Sandbox) confine(asked Limits) (k *supervisor, g *group, err error) {
	limits := asked
	// The Go runtime reads the quota of its own cgroup alone. In a new one it must find what it
	// would have found in the caller's, or the baseline's GOMAXPROCS is not the user's.
	moved := s.own.Leaf != "" || asked.Memory > 0 && s.caller.Layout.Memory.Dir == s.caller.Layout.CPU.Dir
	if moved && asked.CPUs == 0 {
		limits.CPUs = s.caller.LeafQuota
	}
	if limits == (Limits{}) {
		g = &group{}
		k, err = s.idleSupervisor()
	} else if k, g, err = s.place(s.Granted(limits)); err != nil {
		err = advise(err, cmp.Or(asked, limits))
	}
	if err != nil {
		return nil, nil, err
	}
	// A scope carries a copy of the caller's quota, and keeps counts of its own.
	if k.scope == nil {
		g.inheritQuota(s.caller)
	}
	return k, g, nil
}

func (s *Sandbox) place(limits Limits) (*supervisor, *group, error) {
	if s.inScopes {
		return s.inScope(limits)
	}
	k, g, err := s.inOwnCgroup(limits)
	if layout := s.caller.Layout; err == nil || layout.CPU.Version != 2 || layout.Memory.Version != 2 {
		return k, g, err
	}
	k, g, scopeErr := s.inScope(limits)
	if scopeErr == nil {
		s.inScopes = true
		return k, g, nil
	}
	if errors.Is(err, errShared) && limits.Memory == 0 {
		s.own.threaded = true
		if k, g, err := s.inOwnCgroup(limits); err == nil {
			return k, g, nil
		}
		s.own.threaded = false
	}
	both := fmt.Errorf("%w; and no systemd scope: %s", err, scopeErr.Error())
	if errors.Is(scopeErr, errNoController) && os.Geteuid() != 0 {
		both = hint.With(both, "have systemd hand both controllers to users: 'sudo systemctl edit user@.service', "+
			"add Delegate=cpu memory pids under [Service], and log in again")
	}
	return nil, nil, both
}

func (s *Sandbox) inOwnCgroup(limits Limits) (*supervisor, *group, error) {
	k, err := s.idleSupervisor()
	if err != nil {
		return nil, nil, err
	}
	g, err := s.own.newGroup(limits, k)
	return k, g, err
}

// advise adds what would work to an error about limits.
func advise(err error, limits Limits) error {
	cause := err
	err = refusal(err, limits)
	switch {
	case errors.Is(cause, errShared):
		err = hint.With(err, "start gotune as the only process in its cgroup, for instance as the command of its container")
	case errors.Is(cause, fs.ErrPermission) && os.Geteuid() != 0:
		err = hint.With(err, "run gotune with sudo, or on cgroup v2 from a login session, where 'systemd-run --user --scope true' works")
	case errors.Is(cause, unix.EROFS):
		err = hint.With(err, "this container may not make cgroups; one that is privileged may")
	}
	if limits.CPUs == 0 {
		err = hint.With(err, "--enforce watch polices --memory by sampling RSS, and needs no cgroup")
	} else {
		list := "0"
		if limits.CPUs > 1 {
			list = fmt.Sprintf("0-%.0f", math.Ceil(limits.CPUs)-1)
		}
		err = hint.With(err, "--enforce watch polices --memory with no cgroup, but --cpus needs one; in its place, "+
			"pin gotune to whole CPUs: taskset -c %s gotune ...", list)
	}
	return hint.With(err, "or leave the flags out and run gotune in a container with those limits, which then count as known")
}
