package advice

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// These are the keys of [Observed.Labels] for a workload of a fleet. One that runs outside
// Kubernetes has a job, and the others have a namespace, a kind, a name and, if known, a container.
const (
	ClusterLabel   = "cluster"
	NamespaceLabel = "namespace"
	KindLabel      = "kind"
	WorkloadLabel  = "workload"
	ContainerLabel = "container"
	JobLabel       = "job"
)

// Find returns the workload of that name. "api" also finds "shop/api" if it finds no other, and
// the empty name finds the only workload there is.
func (r *Record) Find(name string) (*Workload, error) {
	var matches []*Workload
	var names []string
	for i := range r.Workloads {
		w := &r.Workloads[i]
		if w.Name == name {
			return w, nil
		}
		names = append(names, w.Name)
		if name == "" || strings.Contains("/"+w.Name+"/", "/"+name+"/") {
			matches = append(matches, w)
		}
	}
	list := fmt.Sprintf("'gotune show %s' lists them", r.ID)
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		err := fmt.Errorf("advice %s has %d workloads that could be meant", r.ID, len(matches))
		return nil, hint.Usage(hint.With(err, "choose one, as in --workload %s; %s", shell.Quote(matches[0].Name), list))
	case name == "":
		return nil, errors.New("the advice has no workload")
	}
	err := fmt.Errorf("advice %s has no workload named %q", r.ID, name)
	if near := hint.Nearest(name, names); near != "" {
		err = hint.With(err, "did you mean %s?", shell.Quote(near))
	}
	return nil, hint.Usage(hint.With(err, "%s", list))
}
