package kube

import (
	"slices"
	"strconv"
	"time"
)

// The types here hold the fields that gotune reads from the API's Jobs, pods and events.

type metadata struct {
	Name, Namespace, UID string
	Labels               map[string]string
	DeletionTimestamp    *time.Time
	OwnerReferences      []struct{ UID string }
}

type condition struct{ Type, Status, Reason, Message string }

type conditions []condition

func (cs conditions) find(kind, status string) (condition, bool) {
	i := slices.IndexFunc(cs, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i < 0 {
		return condition{}, false
	}
	return cs[i], true
}

// An item is a Job or a pod.
type item struct {
	Kind     string
	Metadata metadata
	Spec     struct {
		NodeName       string
		InitContainers []containerSpec
		Containers     []containerSpec
	}
	Status struct {
		Conditions conditions
		// Failed counts a Job's failed pods. The rest is a pod's.
		Failed                 int
		Phase, Reason, Message string
		InitContainerStatuses  []containerStatus
		ContainerStatuses      []containerStatus
	}
}

type containerSpec struct {
	Name, Image, RestartPolicy string
	Resources                  struct{ Limits object }
}

type containerStatus struct {
	Name  string
	State struct {
		Waiting    *struct{ Reason, Message string }
		Terminated *termination
	}
}

type termination struct {
	ExitCode        int
	Reason, Message string
	FinishedAt      time.Time
}

// number returns the value of a numeric label, or 0.
func (i *item) number(label string) int {
	n, _ := strconv.Atoi(i.Metadata.Labels[label])
	return n
}

func (i *item) statuses() []containerStatus {
	return slices.Concat(i.Status.InitContainerStatuses, i.Status.ContainerStatuses)
}

func (i *item) container(name string) containerSpec {
	for _, c := range slices.Concat(i.Spec.InitContainers, i.Spec.Containers) {
		if c.Name == name {
			return c
		}
	}
	return containerSpec{}
}

// holdsNode reports whether the item is a pod that takes up room on a node. A nil one does not.
func (i *item) holdsNode() bool {
	return i != nil && i.Spec.NodeName != "" && i.Status.Phase != "Succeeded" && i.Status.Phase != "Failed"
}

// A job is a Job with its pod, which may be nil.
type job struct {
	item
	pod *item
}

type event struct {
	Reason, Message string
	InvolvedObject  struct{ UID string }
}

// join returns the Jobs among the items by name, each with its pod. It omits Jobs being deleted.
func join(items []item) map[string]*job {
	jobs, owners := map[string]*job{}, map[string]*job{}
	for _, i := range items {
		if i.Kind == "Job" && i.Metadata.DeletionTimestamp == nil {
			j := &job{item: i}
			jobs[i.Metadata.Name], owners[i.Metadata.UID] = j, j
		}
	}
	for _, i := range items {
		for _, owner := range i.Metadata.OwnerReferences {
			if j := owners[owner.UID]; j != nil && i.Kind == "Pod" {
				j.pod = &i
			}
		}
	}
	return jobs
}
