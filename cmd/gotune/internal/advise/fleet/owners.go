package fleet

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
)

const podOwner = "kube_pod_owner"

// An owner is a workload in the namespace of its pod. Its kind is empty if it was guessed.
type owner struct{ kind, name string }

// middlemen are the owners that a rollout or a schedule replaces, with the series that say whose
// they are, and the label in those that holds their name.
var middlemen = []struct{ kind, metric, label string }{
	{"ReplicaSet", "kube_replicaset_owner", "replicaset"},
	{"Job", "kube_job_owner", "job_name"},
}

// findOwners sets the owner of each scrape that is in a pod.
func (r *reader) findOwners(ctx context.Context, scrapes []*scrape) (err error) {
	scrapes = slices.DeleteFunc(slices.Clone(scrapes), func(s *scrape) bool { return !s.isPod })
	if len(scrapes) == 0 {
		return nil
	}
	if r.kube, err = r.findLayouts(ctx, podOwner, limitsMetric, restartsMetric); err != nil {
		return err
	}
	if r.cadvisor, err = r.findLayouts(ctx, workingSetMetric, periodsMetric, specMemoryMetric); err != nil {
		return err
	}
	owners, err := r.readOwners(ctx, podOwner, "", placesOf(scrapes))
	if err != nil {
		return err
	}
	for _, s := range scrapes {
		s.owner, _ = owners.get(s.place)
	}
	for _, m := range middlemen {
		var owned []*scrape
		var objects []object
		for _, s := range scrapes {
			if s.owner.kind == m.kind {
				owned, objects = append(owned, s), append(objects, object{s.place.cluster, s.place.namespace, s.owner.name})
			}
		}
		if owners, err = r.readOwners(ctx, m.metric, m.label, objects); err != nil {
			return err
		}
		for i, s := range owned {
			if o, found := owners.get(objects[i]); !found {
				s.owner = owner{}
			} else if o.kind != barePod {
				s.owner = o
			}
		}
	}
	guessOwners(scrapes)
	return nil
}

// barePod is the kind of owner that an object has if it has none.
const barePod = "Pod"

// readOwners returns the owners of pods, or of the objects whose names are in another label.
func (r *reader) readOwners(ctx context.Context, metric, label string, objects []object) (directory[owner], error) {
	owners, names := directory[owner]{}, podLabels
	if label != "" {
		names = []string{label}
	}
	if !r.has[metric] {
		return owners, nil
	}
	by := strings.Join(slices.Concat(clusterLabels, namespaceLabels, names), ",")
	start, end := r.Start.Unix(), r.End.Unix()
	grid := promapi.NewGrid(start, end, 12*stepFor(end-start)) // only the labels matter
	for _, l := range r.kube {
		if label != "" {
			l.name = label
		}
		for _, selector := range l.selectors(objects) {
			matched := selector.Of(metric, promapi.Matcher{Label: "owner_is_controller", Op: "!=", Value: "false"})
			query := func(window string) string {
				return fmt.Sprintf("max by (%s,owner_kind,owner_name) (max_over_time(%s%s))", by, matched, window)
			}
			err := r.client.Range(ctx, grid, query, func(labels promapi.Labels) promapi.Values {
				o := objectOf(labels, names)
				owners.put(o, ownerOf(o.name, labels["owner_kind"], labels["owner_name"]))
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return owners, nil
}

func ownerOf(object, kind, name string) owner {
	switch kind {
	case "", "<none>":
		return owner{barePod, object}
	case "Node": // a static pod, such as etcd-node1
		return owner{"StaticPod", strings.TrimSuffix(object, "-"+name)}
	}
	return owner{kind, name}
}

// generatedSuffix matches what Kubernetes adds to the name of a Deployment or a CronJob, of a
// DaemonSet, and of a StatefulSet. Its random words have no vowels, and no 0, 1 or 3.
var generatedSuffix = sync.OnceValue(func() *regexp.Regexp {
	const random = "[bcdfghjklmnpqrstvwxz2456789]"
	return regexp.MustCompile(`((-` + random + `{6,10}|-\d{8,10})?-` + random + `{5}|-\d+)$`)
})

// guessOwners gives the pods that kube-state-metrics missed the owner that their name suggests.
func guessOwners(scrapes []*scrape) {
	kinds := map[object]string{}
	for _, s := range scrapes {
		kinds[object{s.place.cluster, s.place.namespace, s.owner.name}] = s.owner.kind
	}
	for _, s := range scrapes {
		if s.owner.name == "" {
			name := generatedSuffix().ReplaceAllString(s.place.name, "")
			s.owner = owner{kinds[object{s.place.cluster, s.place.namespace, name}], name}
		}
	}
}

func placesOf(scrapes []*scrape) (places []object) {
	for _, s := range scrapes {
		places = append(places, s.place)
	}
	return places
}

// findLayouts returns the ways in which an exporter's series name a pod, going by the first of the
// metrics that the server has. The plain way is always among them, since a set-up can change.
func (r *reader) findLayouts(ctx context.Context, metrics ...string) ([]layout, error) {
	layouts := []layout{{"namespace", "pod"}}
	i := slices.IndexFunc(metrics, func(metric string) bool { return r.has[metric] })
	if i < 0 {
		return layouts, nil
	}
	present := promapi.Labels{}
	err := r.client.LabelNames(ctx, r.Start.Unix(), r.End.Unix(), metrics[i:i+1], func(name string) { present[name] = name })
	best := layout{valueOf(present, namespaceLabels), valueOf(present, podLabels)}
	if best.namespace != "" && best.name != "" && best != layouts[0] {
		layouts = append(layouts, best)
	}
	return layouts, err
}
