// Package ecs is the blank import for programs on Amazon ECS and Fargate:
//
//	import _ "github.com/gotune/gotune/ecs"
//
// It does all that [github.com/gotune/gotune/auto] does, and adds the task's limits, which ECS often hides from
// the container. From then on they also count in [github.com/gotune/gotune.Apply] and
// [github.com/gotune/gotune.Read].
//
// The limits come from the address in ECS_CONTAINER_METADATA_URI_V4; without that variable no connection is opened.
// Start-up waits for the answer for at most a second. If there is none, the program starts on what its cgroups show, and
// the request is repeated three times in the background. The last failure goes to standard error.
//
// A container's own CPU figure is a share, not a cap, and is not used. A task's limits are for all its containers
// together: with a large sidecar, set GOTUNE_MEMORY_RESERVE or give the container a memory limit of its own.
package ecs

import (
	"context"
	"os"
	"time"

	_ "github.com/gotune/gotune/auto" // one import is enough
	"github.com/gotune/gotune/internal/ecsmeta"
	"github.com/gotune/gotune/internal/govern"
	"github.com/gotune/gotune/internal/policy"
)

func init() {
	if address := os.Getenv(ecsmeta.Variable); address != "" {
		fetchTask(address, govern.Process.SetTask, 2*time.Second, 10*time.Second, time.Minute)
	}
}

// fetchTask passes the task's limits to set. After a failure it tries again in the background, once
// for each of the pauses, since the agent may not know a container in its first moments.
func fetchTask(address string, set func(policy.Task), pauses ...time.Duration) {
	task, err := ecsmeta.Fetch(context.Background(), address)
	if task != (policy.Task{}) {
		set(task)
	}
	if err == nil {
		return
	}
	govern.LogToStderr(govern.Event{Warning: err.Error(), Mistake: len(pauses) == 0})
	if len(pauses) > 0 {
		time.AfterFunc(pauses[0], func() { fetchTask(address, set, pauses[1:]...) })
	}
}
