package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Manifest is what a plan took from the file that deploys the program. The limits are the plan's
// own. Nothing else of the file is kept, since it may hold secrets.
type Manifest struct {
	// File is its absolute path.
	File      string    `json:"file"`
	Container Container `json:"container"`
	// Variables holds the baseline's runtime variables and knobs. An empty value is unset.
	Variables space.Settings `json:"variables,omitempty"`
	// Given names those of the variables whose values are the user's, and not the file's.
	Given []string `json:"given,omitempty"`
	// Requests are zero where there is none, or the file does not tell.
	Requests trial.Limits `json:"requests,omitzero"`
}

// A Container names a container of a Kubernetes workload. A Compose service has only a name.
type Container struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Workload  string `json:"workload,omitempty"`
	Name      string `json:"name"`
	// Init marks an init container or a native sidecar.
	Init bool `json:"init,omitempty"`
}

// ContainerOf returns the container that an observed workload's labels name. Outside Kubernetes, its
// job stands for the workload.
func ContainerOf(labels map[string]string) Container {
	c := Container{
		Kind: labels[advice.KindLabel], Namespace: labels[advice.NamespaceLabel],
		Workload: labels[advice.WorkloadLabel], Name: labels[advice.ContainerLabel],
	}
	if c.Workload == "" && c.Name == "" {
		c.Workload = labels[advice.JobLabel]
	}
	c.Init = labels[initLabel] != ""
	return c
}

// initLabel marks a container that a manifest lists among its init containers.
const initLabel = "init_container"

// Labels returns those that [ContainerOf] reads as c.
func (c Container) Labels() map[string]string {
	labels := map[string]string{
		advice.KindLabel: c.Kind, advice.NamespaceLabel: c.Namespace, advice.WorkloadLabel: c.Workload, advice.ContainerLabel: c.Name,
	}
	if c.Init {
		labels[initLabel] = "true"
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return labels
}

// String returns the name in full, as --name takes it: deployment/shop/api/server.
func (c Container) String() string {
	parts := []string{strings.ToLower(c.Kind), c.Namespace, c.Workload, c.Name}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

// Environment returns the variables that the manifest gives every run. It is nil if m is.
func (m *Manifest) Environment() space.Settings {
	if m == nil {
		return nil
	}
	return m.Variables
}
