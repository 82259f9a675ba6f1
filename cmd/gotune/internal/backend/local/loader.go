package local

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// NewLoader returns the loader that works in this process, and runs commands in box.
func NewLoader(box *sandbox.Sandbox) target.Loader { return ownLoader{box} }

type ownLoader struct{ *sandbox.Sandbox }

func (ownLoader) Generate(ctx context.Context, o load.Options) (target.Generator, error) {
	resetGCPercent()
	return load.Start(ctx, o)
}

func (ownLoader) Usage() (time.Duration, float64) { return ownCPU(), float64(runtime.GOMAXPROCS(0)) }

// Contained returns a runner for a container that has the trials' limits already, so that it
// enforces none itself. A service's load comes from loader.
func Contained(loader target.Loader) (*Runner, error) {
	r, err := Open(trial.Limits{})
	if err == nil {
		r.contained, r.loader = true, loader
	}
	return r, err
}

// resetGCPercent frees gotune's own collector from the baseline's GOGC, which is in its environment
// too. With GOGC=off the generator would grow without end, and a low value would add to latencies.
var resetGCPercent = sync.OnceFunc(func() {
	if os.Getenv(space.GOGC) != "" {
		debug.SetGCPercent(100)
	}
})
