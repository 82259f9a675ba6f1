package gotune

import (
	"math"
	"os"
	"strconv"

	"github.com/gotune/gotune/internal/govern"
	"github.com/gotune/gotune/internal/policy"
)

// Apply sets GOMAXPROCS and the memory limit from the container's limits, and keeps them in line through a resize or a
// move to another cgroup. It takes over from the blank import, or from an earlier call.
//
// undo stops that and puts back what was in force before. It is never nil, and may be called more than once.
//
// The only error is an option that is out of range, and then nothing is changed. Having no limits is not an error,
// and a cgroup file that cannot be read is a warning in the log.
func Apply(options ...Option) (undo func(), err error) {
	c, err := configure(options)
	if err != nil {
		return func() {}, err
	}
	return govern.Process.Apply(c), nil
}

// A Reading holds the limits at one moment, and the settings that they call for.
type Reading struct {
	CPUs int // how many the process may run on, by its cpuset and affinity

	CPUQuota       float64 // in CPUs; 0 for none
	CPUQuotaSource string  // the file that decided

	Memory       int64 // the hard limit in bytes; 0 for none
	MemorySource string

	MemoryHigh       int64 // in bytes, past which the kernel slows the process down; 0 for none
	MemoryHighSource string

	// MaxProcs and MemoryLimit are what the limits call for, whatever GOMAXPROCS and GOMEMLIMIT are set to.
	// As in [runtime/debug.SetMemoryLimit], no limit is [math.MaxInt64].
	MaxProcs    int
	MemoryLimit int64

	Warnings []string // files and variables that had to be ignored

	_ struct{} // fields may be added
}

// Read returns the limits as they are now, and changes nothing. It fails only as [Apply] does.
func Read(options ...Option) (Reading, error) {
	c, err := configure(options)
	if err != nil {
		return Reading{}, err
	}
	plan := govern.Process.Plan(c)
	return Reading{
		CPUs:     plan.NumCPU,
		CPUQuota: plan.CPUQuota, CPUQuotaSource: plan.CPUQuotaFile,
		Memory: plan.Memory, MemorySource: plan.MemoryFile,
		MemoryHigh: plan.MemoryHigh, MemoryHighSource: plan.MemoryHighFile,
		MaxProcs:    plan.MaxProcs,
		MemoryLimit: policy.Tightest(plan.MemoryLimit, math.MaxInt64),
		Warnings:    append(plan.Warnings, plan.Mistakes...),
	}, nil
}

// Environ returns NAME=value entries that pass the settings to a child process, to be appended to [os.Environ].
// It leaves out a setting that has no limit behind it, or that the user's environment already has.
//
// A child shares the container. One that runs beside a parent of any size needs a smaller [WithMemoryRatio].
//
// A value that the child would also reach without options is listed in GOTUNE_SET, as "gotune run" does, so that a
// child with this library takes it over and follows a resize. Any other value stays as it is given.
func (r Reading) Environ() []string {
	usual := govern.Process.Plan(govern.DefaultConfig())
	var env, marked []string
	add := func(name string, value, usual int64) {
		if policy.UserSet(os.Getenv, name) {
			return
		}
		entry := name + "=" + strconv.FormatInt(value, 10)
		env = append(env, entry)
		if value == usual {
			marked = append(marked, entry)
		}
	}
	if r.CPUQuota > 0 {
		add("GOMAXPROCS", int64(r.MaxProcs), int64(usual.MaxProcs))
	}
	if r.Memory > 0 || r.MemoryHigh > 0 {
		add("GOMEMLIMIT", r.MemoryLimit, usual.MemoryLimit)
	}
	if len(marked) > 0 {
		env = append(env, policy.Marker+"="+policy.MergeMarks(os.Getenv, policy.Mark(marked, policy.TaskIn(usual.Limits))))
	}
	return env
}
