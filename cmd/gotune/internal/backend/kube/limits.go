package kube

import (
	"fmt"
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A limit that a container gets differs from the one that it asked for by less than these. systemd
// rounds a quota up to whole percent, and the kernel rounds memory down to whole pages.
const (
	cpuRounding    = 0.01
	memoryRounding = 64 * space.KiB
)

// checkLimits fails if a container had other limits than its trials are recorded with. Admission
// can change them in the pod, and the node in the cgroup, which is what the agent reports.
func (l containerLog) checkLimits(ordered trial.Limits) error {
	admitted, err := parseAmounts(l.spec.Resources.Limits)
	if err != nil {
		return fmt.Errorf("the limits of the pod: %w", err)
	}
	if !sameLimits(admitted, ordered) {
		return hint.With(limitsError("the cluster gave its container", admitted, ordered),
			"give --cpus and --memory that the cluster leaves alone, "+
				"or exempt pods with the label %s=gotune from the policy or autoscaler that sets them", managerLabel)
	}
	for _, e := range l.events {
		if e.Limits == nil {
			continue
		}
		if got := enforced(*e.Limits, ordered); !sameLimits(got, ordered) {
			return hint.With(limitsError("its node held it to", got, ordered),
				"choose nodes that enforce a container's limits as they are, with a node selector in a --pod-template")
		}
	}
	return nil
}

// enforced returns the limits that an agent found. For one that it cannot see, it returns the
// ordered one: a sandbox such as gVisor applies both from outside.
func enforced(found agent.Limits, ordered trial.Limits) trial.Limits {
	got := trial.Limits{CPUs: found.Quota, Memory: found.Memory}
	if got.Memory == 0 {
		got.Memory = ordered.Memory
	}
	switch {
	case found.Quota > 0:
	case found.QuotaUnsure || found.Memory == 0:
		got.CPUs = ordered.CPUs
	default: // the static CPU manager gives whole CPUs in place of a quota
		got.CPUs = float64(found.CPUs)
	}
	return got
}

func sameLimits(a, b trial.Limits) bool {
	return math.Round(1000*math.Abs(a.CPUs-b.CPUs)) < 1000*cpuRounding &&
		max(a.Memory-b.Memory, b.Memory-a.Memory) < memoryRounding
}

func limitsError(what string, got, ordered trial.Limits) error {
	return fmt.Errorf("a trial was to have %s, but %s %s", describeLimits(ordered), what, describeLimits(got))
}

// describeLimits writes limits as a manifest has them.
func describeLimits(l trial.Limits) string {
	amounts := resources(l).child("limits")
	if l.CPUs == 0 {
		amounts["cpu"] = "none"
	}
	if l.Memory == 0 {
		amounts["memory"] = "none"
	}
	return fmt.Sprintf("cpu=%s memory=%s", amounts["cpu"], amounts["memory"])
}

// parseAmounts reads the CPUs and the memory of a container's limits or requests.
func parseAmounts(amounts object) (trial.Limits, error) {
	millis, err := space.ParseKubernetes(amounts["cpu"], 1000)
	if err != nil {
		return trial.Limits{}, err
	}
	memory, err := space.ParseKubernetes(amounts["memory"], 1)
	return trial.Limits{CPUs: float64(millis) / 1000, Memory: memory}, err
}
