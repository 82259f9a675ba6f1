//go:build !portable

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/internal/cgroup"
)

// inScope makes a group in the systemd scope of an idle supervisor. It is the supervisor that lives
// in the scope, because a user may not move a process there from a login session. The scope goes
// when the supervisor does.
func (s *Sandbox) inScope(limits Limits) (*supervisor, *group, error) {
	if s.caller.Layout.Unified.Dir == "" {
		return nil, nil, errors.New("no cgroup is mounted")
	}
	k, err := s.idleSupervisor(scopeCommand(s.caller)...)
	if err != nil {
		return nil, nil, err
	}
	var g *group
	if k.scope == nil {
		k.scope, err = scopeCgroup(k.cmd.Process.Pid, s.caller)
	}
	if err == nil {
		g, err = k.scope.newGroup(limits, k)
	}
	if err != nil {
		s.discard(k)
		return nil, nil, err
	}
	return k, g, nil
}

// scopeCommand returns the command that runs its arguments in a new scope, which gotune may divide
// up. The scope is not below the caller's cgroup, so it is given the caller's limits.
func scopeCommand(caller cgroup.Limits) []string {
	command := []string{"systemd-run", "--scope", "--quiet", "--collect", "--no-ask-password", "--unit=" + newPrefix(),
		"--description=gotune trials", "--property=Delegate=yes"}
	if os.Geteuid() != 0 {
		command = append(command, "--user")
	}
	set := func(name string, value int64, unit string) {
		if value > 0 {
			command = append(command, fmt.Sprintf("--property=%s=%d%s", name, value, unit))
		}
	}
	if caller.CPUQuota > 0 {
		set("CPUQuota", max(int64(caller.CPUQuota*100+1e-6), 1), "%")
	}
	set("MemoryMax", caller.Memory, "")
	set("MemoryHigh", caller.MemoryHigh, "")
	set("TasksMax", mostTasks(caller.Layout.Unified), "")
	if caller.CPUSet.Count > 0 && caller.CPUSet.Count < caller.Online.Count {
		command = append(command, "--property=AllowedCPUs="+caller.CPUSet.List)
	}
	return append(command, "--")
}

// mostTasks returns the tightest pids.max, or 0 if there is none.
func mostTasks(at cgroup.Location) int64 {
	var limits []int64
	for _, dir := range at.Dirs() {
		if n, err := strconv.ParseInt(strings.Join(readWords(dir, "pids.max"), ""), 10, 64); err == nil {
			limits = append(limits, n)
		}
	}
	if limits == nil {
		return 0
	}
	return slices.Min(limits)
}

// scopeCgroup returns the scope of a new supervisor as a parentCgroup. systemd drops in silence a
// limit whose controller it lacks, so this reads the limits back.
func scopeCgroup(supervisor int, caller cgroup.Limits) (*parentCgroup, error) {
	got := cgroup.Read(cgroup.Host(), supervisor)
	if dir := got.Layout.Unified.Dir; !strings.HasSuffix(dir, ".scope") ||
		dir == caller.Layout.Unified.Dir {
		return nil, errors.New("systemd-run made no scope that gotune can see")
	}
	looser := func(got, had float64) bool { return had > 0 && (got == 0 || got > had) }
	if looser(got.CPUQuota, caller.CPUQuota) || looser(float64(got.Memory), float64(caller.Memory)) ||
		looser(float64(got.MemoryHigh), float64(caller.MemoryHigh)) {
		return nil, fmt.Errorf("it would lack gotune's own limits: %w", errNoController)
	}
	return newParentCgroup(got.Layout, supervisor), nil
}
