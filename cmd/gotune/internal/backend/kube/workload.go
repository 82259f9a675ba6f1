package kube

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// findPods returns the pod templates in a document, without what ties them to production.
func findPods(o object) (pods []object) {
	var selected object // the labels that a workload finds its pods by; nil for a pod
	var claims []object
	var added object // the labels that its controller gives the first pod
	switch o["kind"] {
	case nil, "Pod":
		if o["spec"] == nil && o["metadata"] == nil && len(o.without("kind", "apiVersion")) > 0 {
			o = object{"spec": o} // a bare pod spec
		}
	case "List":
		for _, item := range o.children("items") {
			pods = append(pods, findPods(item)...)
		}
		return pods
	case "PodTemplate":
		o = o.child("template")
	case "CronJob":
		o = o.child("spec").child("jobTemplate")
		fallthrough
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job":
		selected = o.child("spec").child("selector").child("matchLabels")
		claims, added = o.child("spec").children("volumeClaimTemplates"), controllerLabels(o)
		o = o.child("spec").child("template")
	default:
		return nil
	}
	meta := o.child("metadata")
	kept := object{"labels": meta.child("labels"), "annotations": meta.child("annotations")}
	pod := object{"metadata": kept, "spec": o["spec"]}
	if checkShape(pod) != nil {
		return []object{pod} // the caller reports it
	}
	fromCluster := meta["uid"] != nil || meta["ownerReferences"] != nil
	if selected != nil || fromCluster {
		dropLabels(pod, selected, added)
	}
	// With a running pod's node name, all trials would run on that node, beside the pod itself.
	if fromCluster {
		pod.child("spec").without("nodeName")
	}
	for _, claim := range claims {
		addClaim(pod.child("spec"), claim)
	}
	return []object{pod}
}

// admissionLabels decide which proxy, variables or credentials a pod is given.
var admissionLabels = []string{
	"sidecar.istio.io/inject", "istio.io/rev", "istio.io/dataplane-mode",
	"kuma.io/sidecar-injection", "kuma.io/mesh", "admission.datadoghq.com/enabled",
	"azure.workload.identity/use", "aadpodidbinding",
}

// likeAdmissionLabel matches the names that other tools give to such labels.
var likeAdmissionLabel = regexp.MustCompile(`(?i)inject|identity|spiffe`)

// dropLabels removes a workload's labels, except those that govern injection and identity. A
// Service may select any of the others, and would then send production's traffic to a trial.
// A variable or a file that was read from a dropped label keeps its value, and so does one that
// reads a label which the workload's controller would have added.
func dropLabels(pod, selected, added object) {
	labels := pod.child("metadata").child("labels")
	dropped := object{}
	maps.Copy(dropped, added)
	maps.DeleteFunc(labels, func(key string, value any) bool {
		if slices.Contains(admissionLabels, key) || likeAdmissionLabel.MatchString(key) && selected[key] == nil {
			return false
		}
		dropped[key] = value
		return true
	})
	for _, c := range allContainers(pod.child("spec")) {
		for _, variable := range c.children("env") {
			if value := dropped[labelOf(variable.at("valueFrom", "fieldRef"))]; value != nil {
				variable.without("valueFrom")["value"] = fmt.Sprint(value)
			}
		}
	}
	// A file cannot be given a value, so it reads an annotation, which no Service selects by.
	for _, volume := range pod.child("spec").children("volumes") {
		for _, source := range append(volume.at("projected").children("sources"), volume) {
			for _, file := range source.at("downwardAPI").children("items") {
				if key := labelOf(file.at("fieldRef")); dropped[key] != nil {
					pod.child("metadata").child("annotations")[key] = fmt.Sprint(dropped[key])
					file.at("fieldRef")["fieldPath"] = "metadata.annotations['" + key + "']"
				}
			}
		}
	}
}

// labelOf returns the label that a fieldRef reads, or "".
func labelOf(ref object) string {
	path, _ := ref["fieldPath"].(string)
	if key, isLabel := strings.CutPrefix(path, "metadata.labels['"); isLabel {
		return strings.TrimSuffix(key, "']")
	}
	return ""
}

// controllerLabels returns the labels by which a workload's first pod learns its place.
func controllerLabels(workload object) object {
	spec := workload.child("spec")
	if spec["completionMode"] == "Indexed" {
		return object{"batch.kubernetes.io/job-completion-index": "0"}
	}
	if workload["kind"] != "StatefulSet" {
		return nil
	}
	index := fmt.Sprint(spec.at("ordinals")["start"])
	if _, err := strconv.Atoi(index); err != nil {
		index = "0"
	}
	name, _ := workload.at("metadata")["name"].(string)
	return object{"apps.kubernetes.io/pod-index": index, "statefulset.kubernetes.io/pod-name": name + "-" + index}
}

// addClaim gives the pod a new volume as a StatefulSet's claim template describes it. The volume is
// deleted with the pod, so the claim must not pick one that exists. As in a StatefulSet, it
// replaces a volume of the same name.
func addClaim(spec, claim object) {
	name, _ := claim.child("metadata")["name"].(string)
	volumes, _ := spec["volumes"].([]any)
	spec["volumes"] = slices.DeleteFunc(volumes, func(v any) bool {
		volume, _ := asObject(v)
		return volume["name"] == name
	})
	spec.add("volumes", object{"name": name, "ephemeral": object{"volumeClaimTemplate": object{
		"metadata": object{"annotations": claim.child("metadata").child("annotations")},
		"spec":     claim.child("spec").without("volumeName", "selector"),
	}}})
}

// provisionsVolumes reports whether the cluster must make a volume for each pod.
func provisionsVolumes(pod object) bool {
	return slices.ContainsFunc(pod.at("spec").children("volumes"), func(v object) bool { return v["ephemeral"] != nil })
}

// ownsVolumes reports whether all the pod's volumes begin and end with it.
func ownsVolumes(pod object) bool {
	for _, volume := range pod.at("spec").children("volumes") {
		if len(volume.clone().without("name", "ephemeral", "emptyDir", "secret", "configMap", "projected", "downwardAPI")) > 0 {
			return false
		}
	}
	return true
}

func allContainers(spec object) []object {
	return slices.Concat(spec.children("initContainers"), spec.children("containers"))
}
