package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
)

// Each of these lists the labels that can hold one thing, best first. Prometheus puts "exported_"
// before a series' own label when the target that it scraped has one of the same name.
var (
	clusterLabels   = []string{"cluster", "k8s_cluster_name"}
	namespaceLabels = []string{"exported_namespace", "k8s_namespace_name", "namespace", "kubernetes_namespace"}
	podLabels       = []string{"exported_pod", "k8s_pod_name", "pod", "kubernetes_pod_name", "pod_name"}
	containerLabels = []string{"exported_container", "k8s_container_name", "container", "container_name"}
	jobLabels       = []string{"exported_job", "job"}
	instanceLabels  = []string{"exported_instance", "instance"}
	serviceLabels   = []string{"service_name", "service", "app"}
)

// replicaLabels tell apart the two servers of a pair that scrape the same targets.
var replicaLabels = []string{"prometheus_replica", "replica", "__replica__"}

// scopeLabels differ between the series of one process that OpenTelemetry exports.
var scopeLabels = []string{"otel_scope_name", "otel_scope_version", "otel_scope_schema_url"}

// firstOf returns the first of the named labels that has a value, and that value.
func firstOf(labels promapi.Labels, names []string) (name, value string) {
	for _, name := range names {
		if value := labels[name]; value != "" {
			return name, value
		}
	}
	return names[len(names)-1], ""
}

func valueOf(labels promapi.Labels, names []string) string {
	_, value := firstOf(labels, names)
	return value
}

// An object names a pod, or something else in a namespace.
type object struct{ cluster, namespace, name string }

func objectOf(labels promapi.Labels, nameLabels []string) object {
	return object{valueOf(labels, clusterLabels), valueOf(labels, namespaceLabels), valueOf(labels, nameLabels)}
}

// A layout says which labels hold an object's namespace and its name.
type layout struct{ namespace, name string }

// maxPattern bounds the names in one query, in bytes. VictoriaMetrics takes a query of 16 KiB, and
// a difference of two series has them twice.
const maxPattern = 6500

// selectors returns selectors that between them match the series of all the objects.
func (l layout) selectors(objects []object) (list []promapi.Selector) {
	objects = slices.Compact(slices.SortedFunc(slices.Values(objects), func(a, b object) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	}))
	for len(objects) > 0 {
		namespaces, names := map[string]bool{}, []string{}
		for size := 0; len(objects) > 0 && size < maxPattern && len(names) < batchScrapes; objects = objects[1:] {
			o := objects[0]
			if !namespaces[o.namespace] {
				size += len(o.namespace) + 1
			}
			size += len(promapi.Selector{promapi.OneOf("", o.name, "")}.String()) - len(`=~""`)
			namespaces[o.namespace], names = true, append(names, o.name)
		}
		list = append(list, promapi.Selector{promapi.OneOf(l.namespace, slices.Collect(maps.Keys(namespaces))...), promapi.OneOf(l.name, names...)})
	}
	return list
}

// A directory finds what belongs to an object, also if only one of the two series that name it has
// a label for the cluster.
type directory[T any] map[object]map[string]T

func (d directory[T]) put(o object, value T) {
	key := object{namespace: o.namespace, name: o.name}
	if d[key] == nil {
		d[key] = map[string]T{}
	}
	d[key][o.cluster] = value
}

func (d directory[T]) exactly(o object) (T, bool) {
	value, found := d[object{namespace: o.namespace, name: o.name}][o.cluster]
	return value, found
}

func (d directory[T]) get(o object) (T, bool) {
	byCluster := d[object{namespace: o.namespace, name: o.name}]
	for cluster, value := range byCluster {
		if len(byCluster) == 1 && (cluster == "" || o.cluster == "") {
			return value, true
		}
	}
	return d.exactly(o)
}
