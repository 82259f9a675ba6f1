// Package host describes the machine that gotune runs on: [This] for an experiment's record, and [Limits] for the
// limits of its container.
package host

import (
	"context"
	"os"
	"runtime"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/policy"
)

const (
	// freeShare is the part of the machine's available memory that a trial may take. The rest covers what it
	// allocates between two looks at its size, and what other programs want meanwhile.
	freeShare = 0.8
	// ownShare is the same for a container that gotune shares with the trial. It is above the guard's share, so
	// that a setting within the guard is not ended.
	ownShare = 0.95
)

// This describes this machine as it is now.
func This(ctx context.Context) record.Host {
	limits := Limits(ctx)
	name, _ := os.Hostname() // only a label
	h := record.Host{
		Name: name, OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(),
		CPUQuota: limits.CPUQuota, MemoryLimit: limits.Memory, Runtime: space.Settings{},
		FreeMemory: policy.Tightest(int64(freeShare*float64(availableMemory())), int64(ownShare*float64(limits.Memory))),
	}
	for _, name := range record.RuntimeKnobs {
		if value := os.Getenv(name); value != "" {
			h.Runtime[name] = value
		}
	}
	return h
}
