package kube

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// findPods returns the pod templates in a document, without what ties them to production.
func findPods(o object) (pods []object) {
	var selected object // the labels that a workload finds its pods by; nil for a pod
	var claims []object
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
		claims = o.child("spec").children("volumeClaimTemplates")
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
		dropLabels(pod, selected)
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
// A variable that was read from a dropped label keeps its value.
func dropLabels(pod, selected object) {
	labels := pod.child("metadata").child("labels")
	values := map[string]any{} // by the path that a fieldRef has for them
	maps.DeleteFunc(labels, func(key string, value any) bool {
		if slices.Contains(admissionLabels, key) || likeAdmissionLabel.MatchString(key) && selected[key] == nil {
			return false
		}
		values["metadata.labels['"+key+"']"] = value
		return true
	})
	for _, c := range allContainers(pod.child("spec")) {
		for _, variable := range c.children("env") {
			path, _ := variable.at("valueFrom", "fieldRef")["fieldPath"].(string)
			if value := values[path]; value != nil {
				variable.without("valueFrom")["value"] = fmt.Sprint(value)
			}
		}
	}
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
