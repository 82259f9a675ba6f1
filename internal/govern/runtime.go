package govern

import (
	"runtime"
	"runtime/debug"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/goprocs"
	"github.com/gotune/gotune/internal/pace"
)

// Runtime is the part of the Go runtime that a governor drives. The methods are those of packages runtime and
// runtime/debug, except that NumCPU is up to date.
type Runtime interface {
	NumCPU() int
	GOMAXPROCS(n int) int
	SetDefaultGOMAXPROCS()
	SetMemoryLimit(bytes int64) int64
	SetGCPercent(percent int) int
	FreeOSMemory()

	// ReadHeap fills in a reading from runtime/metrics. It leaves out Time and Outside.
	ReadHeap() pace.Reading
	// InUse returns the bytes of the live heap and the stacks, for a fraction of what ReadHeap costs.
	InUse() int64
	// AfterCycles calls f after each cycle of the collector, until it returns false.
	AfterCycles(f func() bool)
}

type goRuntime struct{}

func (goRuntime) SetGCPercent(percent int) int { return debug.SetGCPercent(percent) }
func (goRuntime) FreeOSMemory()                { debug.FreeOSMemory() }

func (goRuntime) GOMAXPROCS(n int) int             { return runtime.GOMAXPROCS(n) }
func (goRuntime) SetDefaultGOMAXPROCS()            { goprocs.SetDefault() }
func (goRuntime) SetMemoryLimit(bytes int64) int64 { return debug.SetMemoryLimit(bytes) }

func (goRuntime) NumCPU() int {
	if n := cgroup.OwnCPUs(); n > 0 {
		return n
	}
	return runtime.NumCPU()
}
