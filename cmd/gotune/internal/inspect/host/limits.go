package host

import (
	"context"
	"os"
	"runtime"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/ecsmeta"
)

// Limits returns the limits that gotune itself runs under, and so would a program that it starts: those of its
// cgroups, and of its ECS task where they are tighter. What goes wrong is among the warnings. CPUs() is at least 1.
func Limits(ctx context.Context) cgroup.Limits {
	limits := cgroup.Read(cgroup.Host(), cgroup.Self)
	if limits.CPUs() == 0 {
		limits.Affinity.Count = runtime.NumCPU()
	}
	task, err := ecsmeta.Fetch(ctx, os.Getenv(ecsmeta.Variable))
	if err != nil {
		limits.Warnings = append(limits.Warnings, err.Error())
	}
	return task.Tighten(limits)
}
