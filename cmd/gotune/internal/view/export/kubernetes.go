package export

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// apiVersions holds those of Kubernetes's own kinds of workload. In any other kind, a patch would replace
// the whole list of containers.
var apiVersions = map[string]string{
	"Pod": "v1", "ReplicationController": "v1", "Job": "batch/v1", "CronJob": "batch/v1",
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ReplicaSet": "apps/v1",
}

// patchTarget returns the container that a patch is for. The name is [KIND/][[NAMESPACE/]WORKLOAD/]CONTAINER.
// What it leaves out is that of the known container, or else of a Deployment named like the container.
func patchTarget(known record.Container, name, program string) (record.Container, error) {
	c := known
	if name != "" {
		parts := strings.Split(name, "/")
		if _, kind := manifest.PodPath(parts[0]); kind != "" && len(parts) > 1 {
			c.Kind, parts = kind, parts[1:]
		}
		if len(parts) > 3 || slices.Contains(parts, "") {
			return c, hint.Usage(hint.With(fmt.Errorf("%q names no container", name), "write it like api, web/api or statefulset/shop/db/server"))
		}
		for i, field := range []*string{&c.Name, &c.Workload, &c.Namespace}[:len(parts)] {
			*field = parts[len(parts)-1-i]
		}
		if len(parts) == 1 && c.Name == known.Workload && known.Name != "" {
			c.Name = known.Name
		}
	}
	c.Name = cmp.Or(c.Name, program)
	if c.Kind == "" && name == "" { // it is no name of Kubernetes's, but a job of Prometheus's
		c.Workload = ""
	}
	c.Kind, c.Workload, c.Init = cmp.Or(c.Kind, "Deployment"), cmp.Or(c.Workload, c.Name), c.Init && c.Name == known.Name
	return c, nil
}

// writeKubernetes writes a strategic merge patch. It names its workload, as kustomize requires.
func writeKubernetes(out *bytes.Buffer, d *deployment) error {
	c, err := patchTarget(d.answer.From, d.givenName, d.name)
	if err != nil {
		return err
	}
	if apiVersions[c.Kind] == "" {
		return hint.With(fmt.Errorf("a patch would replace all the containers of a %s, and not merge with one", c.Kind), "edit its manifest with --into")
	}
	env, err := patchEnv(d, c)
	if err != nil {
		return err
	}
	lines := slices.Concat(env, patchResources(d))
	if len(lines) > 0 {
		namespace := ""
		if c.Namespace != "" {
			namespace = " -n " + c.Namespace
		}
		d.note("Apply it with: kubectl patch %s %s%s --patch-file FILE, or list it under patches in a kustomization.",
			strings.ToLower(c.Kind), c.Workload, namespace)
	}
	d.comment(out)
	fmt.Fprintf(out, "apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n", apiVersions[c.Kind], c.Kind, quoted(c.Workload))
	if c.Namespace != "" {
		fmt.Fprintf(out, "  namespace: %s\n", quoted(c.Namespace))
	}
	if len(lines) == 0 {
		return nil
	}
	path, _ := manifest.PodPath(c.Kind)
	list := "containers"
	if c.Init {
		list = "initContainers"
	}
	indent := ""
	for _, key := range append(slices.Clone(path), list) {
		fmt.Fprintf(out, "%s%s:\n", indent, key)
		indent += "  "
	}
	fmt.Fprintf(out, "%s- name: %s\n", indent, quoted(c.Name))
	for _, line := range lines {
		fmt.Fprintf(out, "%s  %s\n", indent, line)
	}
	return nil
}

// patchEnv returns the lines of the container's env. It has the variables that were decided, and
// those of the baseline that the deployment is not known to have.
func patchEnv(d *deployment, c record.Container) (lines []string, err error) {
	settings, deployed := space.Settings{}, space.Settings{}
	if m := d.manifest; m != nil {
		if m.Container == c {
			deployed = m.Variables
		}
		for _, name := range m.Given {
			settings[name] = m.Variables[name]
		}
	}
	for _, v := range d.variables {
		if deployed[v.name] != v.value {
			settings[v.name] = v.value
		}
	}
	settings = settings.With(d.answer.Settings)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' || r == '=' }) {
			return nil, hint.With(fmt.Errorf("%q cannot name a variable in Kubernetes", name), "use letters, digits and _ in the knob's name, or export as json")
		}
		lines = append(lines, "  - name: "+quoted(name))
		if settings[name] == "" {
			lines = append(lines, "    $patch: delete")
		} else { // the runtime's variables often come from a resourceFieldRef, and an entry cannot have both
			lines = append(lines, "    value: "+literal(settings[name]), "    valueFrom: null")
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	return slices.Insert(lines, 0, "env:"), nil
}

// patchResources returns the lines of the limits that were decided. A request moves only where it
// would be above its limit.
func patchResources(d *deployment) (lines []string) {
	a, kept := d.answer, d.answer.Before
	var limits, requests []string
	for _, r := range manifest.Resources {
		amount := r.Of(a.Limits)
		if amount == 0 {
			continue
		}
		r.Set(&kept, 0)
		line := fmt.Sprintf("    %s: %q", strings.ToLower(r.String()), r.Kubernetes(amount))
		limits = append(limits, line)
		if request := r.Of(a.Requests); request > amount {
			requests = append(requests, line)
		} else if request == 0 && amount < r.Of(a.Before) {
			d.note("Lower the %s request too, if it is above the new limit.", r)
		}
	}
	if text := record.DescribeLimits(kept.CPUs, kept.Memory); text != "" {
		d.note("It is for a container that is limited to %s, which the patch does not check or change.", text)
	}
	if len(limits) > 0 {
		lines = slices.Concat([]string{"resources:", "  limits:"}, limits)
	}
	if len(requests) > 0 {
		lines = slices.Concat(lines, []string{"  requests:"}, requests)
	}
	return lines
}
