package local

import (
	"context"
	"runtime"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// A Loader makes a service's load, outside the service's limits.
type Loader interface {
	// Generate is [load.Start].
	Generate(context.Context, load.Options) (Generator, error)
	// Run runs a load command, as [sandbox.Sandbox.Run] does.
	Run(context.Context, sandbox.Config) (sandbox.Exit, error)
	// Usage returns the processor time that generators have used, and how many processors they can keep busy.
	Usage() (cpu time.Duration, processors float64)
}

// A Generator is load under way, as a [load.Generator] is.
type Generator interface {
	Counts() load.Counts
	Reset()
	Stop() *load.Tally
}

// NewLoader returns the loader that works in this process, and runs commands in box.
func NewLoader(box *sandbox.Sandbox) Loader { return ownLoader{box} }

type ownLoader struct{ *sandbox.Sandbox }

func (ownLoader) Generate(ctx context.Context, o load.Options) (Generator, error) {
	ownCollector()
	return load.Start(ctx, o)
}

func (ownLoader) Usage() (time.Duration, float64) { return ownCPU(), float64(runtime.GOMAXPROCS(0)) }

// Contained returns a runner for a container that has the trials' limits already, so that it enforces none itself.
// A service's load comes from loader.
func Contained(loader Loader) (*Runner, error) {
	r, err := Open(trial.Limits{})
	if err == nil {
		r.contained, r.loader = true, loader
	}
	return r, err
}

// confinement returns the limits that the run's own cgroup must have.
func (r *run) confinement() sandbox.Limits {
	if r.contained {
		return sandbox.Limits{}
	}
	return r.kernel
}
