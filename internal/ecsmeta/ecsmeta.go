// Package ecsmeta asks the Amazon ECS agent for the limits of the task that the process runs in:
//
//	task, err := ecsmeta.Fetch(ctx, os.Getenv(ecsmeta.Variable))
//
// ECS puts them on a cgroup above the container's, where the container often cannot see them.
package ecsmeta

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gotune/gotune/internal/policy"
)

const (
	// Variable is where ECS puts the address of the metadata.
	Variable = "ECS_CONTAINER_METADATA_URI_V4"

	// Timeout bounds the whole exchange. The agent is on the same host and answers in milliseconds; a longer wait
	// would ride out a busy agent, and hold up the start of every program where the address is dead.
	Timeout = time.Second

	maxBody  = 4 << 20 // bytes; a task has at most ten containers of a few kilobytes each
	mebibyte = 1 << 20
)

// A document describes a task or a container.
type document struct {
	Limits struct {
		CPU    float64 // for a task, CPUs; for a container, a share, which is no cap
		Memory float64 // in MiB
	}
}

// Fetch reads the limits from the metadata at address. With an empty address it opens no connection and finds none.
// If only the container's own document fails, the task's limits come with the error.
func Fetch(ctx context.Context, address string) (policy.Task, error) {
	if address == "" {
		return policy.Task{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	address = strings.TrimSuffix(address, "/")
	task, err := get(ctx, address+"/task")
	if err != nil {
		return policy.Task{}, err
	}
	container, err := get(ctx, address)
	task.Memory = policy.Tightest(task.Memory, container.Memory)
	return task, err
}

func get(ctx context.Context, url string) (policy.Task, error) {
	// The address is local to the host: no proxy can reach it, and no redirect should lead away from it.
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return policy.Task{}, fmt.Errorf("ECS metadata: %w", err)
	}
	response, err := client.Do(request)
	if err != nil {
		return policy.Task{}, fmt.Errorf("ECS metadata: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return policy.Task{}, fmt.Errorf("ECS metadata: %s answered with status %d", url, response.StatusCode)
	}
	limits, err := parse(io.LimitReader(response.Body, maxBody))
	if err != nil {
		return policy.Task{}, fmt.Errorf("ECS metadata: %s: %w", url, err)
	}
	return limits, nil
}

func parse(body io.Reader) (policy.Task, error) {
	var doc document
	if err := json.NewDecoder(body).Decode(&doc); err != nil {
		return policy.Task{}, err
	}
	cpu, memory := doc.Limits.CPU, doc.Limits.Memory*mebibyte
	if cpu < 0 || memory < 0 || memory >= 1<<62 {
		return policy.Task{}, fmt.Errorf("%v CPUs and %v MiB are not limits", cpu, doc.Limits.Memory)
	}
	return policy.Task{CPUQuota: cpu, Memory: int64(memory)}, nil
}
