package kube

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// followRename rewrites the pod's references to the template's container old, whose place the
// trial containers have taken. Each of those reads its own limits, and the others read the last's.
func followRename(pod object, old string) {
	if old == "" {
		return
	}
	spec := pod.child("spec")
	var trials []string
	for _, c := range allContainers(spec) {
		name := fmt.Sprint(c["name"])
		if isTrialContainer(name) {
			trials = append(trials, name)
		}
		if isTrialContainer(name) && name != trialContainer {
			renameInRefs(c, old, name)
			copyVolumes(spec, c, old, name)
		}
	}
	renameInRefs(spec, old, trialContainer)
	renameInAnnotations(pod.child("metadata").child("annotations"), old, trials)
}

// renameInRefs rewrites each resourceFieldRef within v, and reports whether any named old.
func renameInRefs(v any, old, name string) (found bool) {
	list, _ := v.([]any)
	for _, item := range list {
		found = renameInRefs(item, old, name) || found
	}
	o, _ := asObject(v)
	if ref := o.at("resourceFieldRef"); ref["containerName"] == old {
		ref["containerName"] = name
		return true
	}
	for _, field := range o {
		found = renameInRefs(field, old, name) || found
	}
	return found
}

// copyVolumes gives the trial container c its own copy of each volume that shows old's resources.
func copyVolumes(spec, c object, old, name string) {
	for i, volume := range spec.children("volumes") {
		own := volume.clone()
		if !renameInRefs(own, old, name) {
			continue
		}
		own["name"] = fmt.Sprintf("gotune-%s-%d", name, i)
		spec.add("volumes", own)
		for _, mount := range c.children("volumeMounts") {
			if mount["name"] == fmt.Sprint(volume["name"]) {
				mount["name"] = own["name"]
			}
		}
	}
}

// appArmorPrefix and a container's name make the annotation for its AppArmor profile. The API server
// refuses one that names no container.
const appArmorPrefix = "container.apparmor.security.beta.kubernetes.io/"

// containerList matches the annotations in which injectors take a list of containers, such as
// eks.amazonaws.com/skip-containers and instrumentation.opentelemetry.io/container-names.
var containerList = regexp.MustCompile(`/.*(containers|container-names)$`)

func renameInAnnotations(annotations object, old string, trials []string) {
	if profile := annotations[appArmorPrefix+old]; profile != nil {
		annotations.without(appArmorPrefix + old)
		for _, name := range trials {
			annotations[appArmorPrefix+name] = profile
		}
	}
	if key := "kubectl.kubernetes.io/default-container"; annotations[key] == old {
		annotations[key] = trialContainer
	}
	for key, value := range annotations {
		separator := ","
		if strings.HasPrefix(key, "azure.workload.identity/") {
			separator = ";"
		}
		names := strings.Split(strings.ReplaceAll(fmt.Sprint(value), " ", ""), separator)
		if i := slices.Index(names, old); i >= 0 && containerList.MatchString(key) {
			annotations[key] = strings.Join(slices.Replace(names, i, i+1, trials...), separator)
		}
	}
}
