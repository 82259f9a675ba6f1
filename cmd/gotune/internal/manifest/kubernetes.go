package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest/yamledit"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

var templateSpec = []string{"spec", "template", "spec"}

// podPaths says where each kind of workload has its pod's spec.
var podPaths = map[string][]string{
	"Pod":        {"spec"},
	"Deployment": templateSpec, "StatefulSet": templateSpec, "DaemonSet": templateSpec, "Job": templateSpec,
	"ReplicaSet": templateSpec, "ReplicationController": templateSpec,
	"CronJob": {"spec", "jobTemplate", "spec", "template", "spec"},
	// Argo's and OpenShift's stand-ins for a Deployment
	"Rollout": templateSpec, "DeploymentConfig": templateSpec,
}

// PodPath returns the keys that lead to the pod's spec in a kind of workload, and the kind's own
// spelling. It returns nil for anything else.
func PodPath(kind string) (path []string, spelled string) {
	for spelled, path := range podPaths {
		if strings.EqualFold(kind, spelled) {
			return path, spelled
		}
	}
	return nil, ""
}

func join(path []string, more ...string) []string { return slices.Concat(path, more) }

// readObject adds the containers of the object at path in a document.
func (f *File) readObject(document int, path []string) error {
	d := f.documents[document]
	object := d.Root.Get(path...)
	kind := object.Get("kind").Text()
	if strings.HasSuffix(kind, "List") {
		for _, item := range object.Get("items").Entries() {
			if err := f.readObject(document, join(path, "items", item.Key)); err != nil {
				return err
			}
		}
	}
	if podPaths[kind] == nil {
		return nil
	}
	pod := object.Get(podPaths[kind]...)
	for _, list := range []string{"containers", "initContainers"} {
		for _, item := range pod.Get(list).Entries() {
			n := item.Value
			if err := checkShape(n); err != nil {
				return hint.With(fmt.Errorf("%s:%d: %w", f.Path, d.line+d.Line(n), err), "see the right form: kubectl explain pod.spec.containers")
			}
			c := &Container{
				Container: record.Container{
					Kind: kind, Namespace: object.Get("metadata", "namespace").Text(), Name: n.Get("name").Text(),
					Workload: cmp.Or(object.Get("metadata", "name").Text(), object.Get("metadata", "generateName").Text()),
					Init:     list == "initContainers",
				},
				format: kubernetes, image: n.Get("image").Text(), command: append(words(n.Get("command")), words(n.Get("args"))...),
				document: document, path: slices.Concat(path, podPaths[kind], []string{list, item.Key}),
			}
			c.isPatch, c.PatchedBy = c.image == "" || f.overlay.isPatch, f.overlay.patchedBy
			c.isSidecar = n.Get("restartPolicy").Text() == "Always"
			c.readResources(n, pod)
			f.readEnv(c, n)
			f.Containers = append(f.Containers, c)
		}
	}
	return nil
}

// checkShape checks the type of each field that is read. One of another type would look absent.
func checkShape(container *yamledit.Node) error {
	is := func(n *yamledit.Node, kind yamledit.Kind) bool { return n.Kind() == kind || n.Kind() == yamledit.Null }
	if container.Get("name").Text() == "" {
		return fmt.Errorf("the container has no name")
	}
	for _, path := range [][]string{{"resources"}, {"resources", "limits"}, {"resources", "requests"}} {
		if !is(container.Get(path...), yamledit.Map) {
			return fmt.Errorf("the container's %s must be a map", strings.Join(path, "."))
		}
	}
	isBad := func(e yamledit.Entry) bool {
		return e.Value.Get("name").Text() == "" || !is(e.Value.Get("value"), yamledit.Scalar)
	}
	if env := container.Get("env"); !is(env, yamledit.List) || slices.ContainsFunc(env.Entries(), isBad) {
		return fmt.Errorf("the container's env must be a list of names with values")
	}
	return nil
}

// words returns a list's texts, or a single text as a list of one.
func words(n *yamledit.Node) (texts []string) {
	if n.Kind() == yamledit.Scalar {
		return []string{n.Text()}
	}
	for _, e := range n.Entries() {
		texts = append(texts, e.Value.Text())
	}
	return texts
}

const onlyAPatch = "the file is a patch, and leaves it to another"

func (c *Container) readResources(n, pod *yamledit.Node) {
	for _, r := range Resources {
		limit := cmp.Or(n.Get("resources", "limits", r.key()), pod.Get("resources", "limits", r.key()))
		request := n.Get("resources", "requests", r.key())
		c.Limits[r], c.Requests[r] = r.parseKubernetes(limit), r.parseKubernetes(request)
		c.podLimits[r] = r.parseKubernetes(pod.Get("resources", "limits", r.key()))
		if c.isPatch && limit == nil {
			c.Limits[r].Unknown = onlyAPatch
		}
		if c.isPatch && request == nil {
			c.Requests[r].Unknown = onlyAPatch
		}
	}
}

// scale is the number of r's units in one of Kubernetes's.
func (r Resource) scale() int64 { return [...]int64{1000, 1}[r] }

func (r Resource) parseKubernetes(n *yamledit.Node) Amount {
	if n.Kind() == yamledit.Null {
		return Amount{}
	}
	value, err := space.ParseKubernetes(n.Text(), r.scale())
	if err != nil {
		return Amount{Unknown: cmp.Or(filledInLater(n.Text()), err.Error())}
	}
	return Amount{Value: value}
}

func (f *File) readEnv(c *Container, n *yamledit.Node) {
	if c.isPatch {
		c.Imports = append(c.Imports, "the file that this one patches")
	}
	for _, e := range n.Get("envFrom").Entries() {
		prefix, name := e.Value.Get("prefix").Text(), e.Value.Get("configMapRef", "name").Text()
		data := f.configMap(c.Namespace, name)
		for _, pair := range data.Entries() {
			c.assignments = append(c.assignments, assignment{name: prefix + pair.Key, Variable: Variable{Value: pair.Value.Text(), Computed: true}})
		}
		switch {
		case data != nil, prefix != "" && !strings.HasPrefix(prefix, "GO"):
		case name != "":
			c.addImport("the ConfigMap " + name)
		default:
			c.addImport("the Secret " + e.Value.Get("secretRef", "name").Text())
		}
	}
	for _, e := range n.Get("env").Entries() {
		a := assignment{name: e.Value.Get("name").Text()}
		text := e.Value.Get("value").Text()
		if from := e.Value.Get("valueFrom"); from.Kind() != yamledit.Null && text == "" {
			f.readValueFrom(&a, c, from)
		} else if a.Unknown = filledInLater(text); a.Unknown == "" {
			a.Value, a.expands = text, true
		}
		c.assignments = append(c.assignments, a)
	}
}

func (f *File) readValueFrom(a *assignment, c *Container, from *yamledit.Node) {
	a.Unknown = "it comes from a valueFrom that only the cluster can resolve"
	if ref := from.Get("secretKeyRef"); ref != nil {
		a.Unknown = "it comes from the Secret " + ref.Get("name").Text()
	}
	if ref := from.Get("configMapKeyRef"); ref != nil {
		name, key := ref.Get("name").Text(), ref.Get("key").Text()
		a.Unknown = fmt.Sprintf("it comes from the key %s of the ConfigMap %s", key, name)
		if value := f.configMap(c.Namespace, name).Get(key); value != nil {
			a.Variable = Variable{Value: value.Text(), Computed: true}
		}
	}
	ref := from.Get("resourceFieldRef")
	if other := cmp.Or(ref.Get("containerName").Text(), c.Name); other != c.Name {
		a.Unknown = "it follows a resource of the container " + other
		return
	}
	side, key, _ := strings.Cut(ref.Get("resource").Text(), ".")
	for _, r := range Resources {
		// A divisor that is left out, or zero as kubectl prints it, is one.
		if divisor := r.parseKubernetes(ref.Get("divisor")); key == r.key() && divisor.Unknown == "" {
			a.divisor, a.resource, a.isRequest = cmp.Or(divisor.Value, r.scale()), r, side == "requests"
		}
	}
}

// configMap returns the data of a ConfigMap that stands in the same file, or nil.
func (f *File) configMap(namespace, name string) *yamledit.Node {
	for _, d := range f.documents {
		for _, e := range append(d.Root.Get("items").Entries(), yamledit.Entry{Value: d.Root}) {
			meta := e.Value.Get("metadata")
			if e.Value.Get("kind").Text() == "ConfigMap" && meta.Get("name").Text() == name && meta.Get("namespace").Text() == namespace {
				return e.Value.Get("data")
			}
		}
	}
	return nil
}

// literal returns a value in which neither the kubelet nor Compose finds a reference.
func literal(value string) string { return strings.ReplaceAll(value, "$", "$$") }

// envEntry returns an item of a container's env. In a patch it also undoes the valueFrom that the
// patched entry may have, since an entry cannot have both, and an empty value deletes the entry.
func envEntry(name, value string, inPatch bool) *yamledit.Node {
	entries := []yamledit.Entry{{Key: "name", Value: yamledit.String(name)}, {Key: "value", Value: yamledit.String(literal(value))}}
	if inPatch && value == "" {
		entries[1] = yamledit.Entry{Key: "$patch", Value: yamledit.String("delete")}
	} else if inPatch {
		entries = append(entries, yamledit.Entry{Key: "valueFrom", Value: new(yamledit.Node)})
	}
	return yamledit.NewMap(entries...)
}

func (e *editor) setKubernetesVariable(name, value string) {
	env := join(e.container.path, "env")
	isPatch, found := e.container.isPatch, false
	// The last entry of a name counts, but a patch or a later clean-up may keep any of them.
	for _, item := range slices.Backward(e.get(env).Entries()) {
		if item.Value.Get("name").Text() != name {
			continue
		}
		found = true
		switch at := join(env, item.Key); {
		case value == "" && !isPatch:
			e.remove(at)
		case value == "" || item.Value.IsAlias() || item.Value.Get("$patch") != nil:
			e.set(at, envEntry(name, value, isPatch))
		default:
			e.set(join(at, "value"), yamledit.String(literal(value)))
			if hasSource := item.Value.Get("valueFrom").Kind() != yamledit.Null; hasSource && isPatch {
				e.set(join(at, "valueFrom"), new(yamledit.Node))
			} else if hasSource {
				e.remove(join(at, "valueFrom"))
			}
		}
	}
	if !found && (value != "" || isPatch) {
		e.append(env, envEntry(name, value, isPatch))
	}
}

func (e *editor) setKubernetesLimit(r Resource, amount int64) {
	e.set(join(e.container.path, "resources", "limits", r.key()), yamledit.String(r.Kubernetes(amount)))
}

func (e *editor) setKubernetesRequest(r Resource, amount int64) {
	e.set(join(e.container.path, "resources", "requests", r.key()), yamledit.String(r.Kubernetes(amount)))
}
