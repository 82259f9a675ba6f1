package kube

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// maxTemplateSize is about the most that the API server stores of one object.
const maxTemplateSize = 1 << 20

// A template is the user's --pod-template, split into the parts that a Job is built from.
type template struct {
	// pod is the pod without its trial and load containers. Its other containers have become
	// sidecars, so that they run beside all the trials and end with them.
	pod object
	// trial and load are the user's fields for those two containers.
	trial, load object
	hash        string // of the file
}

const templateHint = "write it like 'spec: {nodeSelector: {pool: bench}}', or give a Pod, a Deployment or a Job"

func readTemplate(path string) (*template, error) {
	if path == "" {
		return &template{}, nil
	}
	text, err := textfile.Read(path, maxTemplateSize)
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the pod template: %w", err), "check the path of --pod-template")
	}
	t, err := parseTemplate(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t.hash = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	return t, nil
}

func parseTemplate(text string) (*template, error) {
	var pods []object
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, hint.With(errors.New(yaml.FormatError(err, false, false)),
				"correct the YAML at that line and column")
		}
		if o, ok := asObject(document); ok {
			if pod := findPod(o); pod != nil {
				pods = append(pods, pod)
			}
		}
	}
	if len(pods) != 1 {
		return nil, hint.With(fmt.Errorf("it holds %d pods, and must hold one", len(pods)), templateHint)
	}
	t := &template{pod: pods[0]}
	if err := checkShape(t.pod); err != nil {
		return nil, hint.With(err, "see the right form: kubectl explain pod.spec")
	}
	return t, t.splitContainers()
}

// findPod returns the pod template in a document, or nil.
func findPod(o object) object {
	var selected object
	switch o["kind"] {
	case nil, "Pod":
		if o["spec"] == nil && o["metadata"] == nil && len(o.without("kind", "apiVersion")) > 0 {
			o = object{"spec": o} // a bare pod spec
		}
	case "PodTemplate":
		o = o.child("template")
	case "CronJob":
		o = o.child("spec").child("jobTemplate")
		fallthrough
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job":
		selected = o.child("spec").child("selector").child("matchLabels")
		o = o.child("spec").child("template")
	default:
		return nil
	}
	meta := o.child("metadata")
	labels := meta.child("labels")
	fromCluster := meta["uid"] != nil || meta["ownerReferences"] != nil
	// With a workload's labels, a trial would receive that workload's production traffic.
	if selected != nil || fromCluster {
		clear(labels)
	}
	// With a running pod's node name, all trials would run on that node, beside the pod itself.
	if spec, ok := asObject(o["spec"]); ok && fromCluster {
		spec.without("nodeName")
	}
	kept := object{"labels": labels, "annotations": meta.child("annotations")}
	return object{"metadata": kept, "spec": o["spec"]}
}

// checkShape checks the type of each field that gotune adds to. One with the wrong type would
// otherwise be replaced silently.
func checkShape(pod object) error {
	spec, ok := asObject(pod["spec"])
	if !ok && pod["spec"] != nil {
		return errors.New("spec must be a map")
	}
	check := func(o object, objects, lists []string) error {
		for _, key := range objects {
			if _, ok := asObject(o[key]); !ok && o[key] != nil {
				return fmt.Errorf("%s must be a map", key)
			}
		}
		for _, key := range lists {
			if list, ok := o[key].([]any); o[key] != nil && (!ok || len(o.children(key)) != len(list)) {
				return fmt.Errorf("%s must be a list of maps", key)
			}
		}
		return nil
	}
	errs := []error{check(spec, []string{"nodeSelector", "affinity", "securityContext"},
		[]string{"containers", "initContainers", "volumes", "tolerations"})}
	for _, c := range slices.Concat(spec.children("containers"), spec.children("initContainers")) {
		errs = append(errs, check(c, []string{"resources", "securityContext"}, []string{"env", "volumeMounts"}))
	}
	return errors.Join(errs...)
}

// splitContainers moves the trial and load containers out of t.pod, and turns the rest into
// sidecars. The trial container is the one named trial, or else the first not named load.
func (t *template) splitContainers() error {
	// These fields assume one long-running program, but the agent starts and stops it many times.
	replaced := []string{
		"command", "args", "ports", "livenessProbe", "readinessProbe", "startupProbe",
		"lifecycle", "resizePolicy", "stdin", "tty",
	}
	spec := t.pod.child("spec")
	containers := spec.children("containers")
	spec.without("containers", "activeDeadlineSeconds", "readinessGates", "ephemeralContainers")
	named := slices.ContainsFunc(containers, func(c object) bool { return c["name"] == trialContainer })
	for _, c := range containers {
		switch {
		case c["name"] == loadContainer:
			t.load = c.without(replaced...)
		case c["name"] == trialContainer || !named && t.trial == nil:
			t.trial = c.without(replaced...)
		default:
			c["restartPolicy"] = "Always"
			spec.add("initContainers", c)
		}
	}
	if t.load == nil { // it will run the trials' image, so it needs their pull policy and user
		t.load = t.trial.clone()
		t.load.without("resources", "image")
	}
	for _, c := range spec.children("initContainers") {
		name, _ := c["name"].(string)
		if isTrialContainer(name) || name == installContainer || name == loadContainer {
			return hint.With(fmt.Errorf("gotune has a container named %s itself", name), "give yours another name")
		}
	}
	return nil
}

// mask redacts the secrets in the template's variables and commands, for a dry run.
func (t *template) mask(secrets *redact.Set) {
	if t.pod == nil {
		return
	}
	for _, c := range append(t.pod.child("spec").children("initContainers"), t.trial, t.load) {
		for _, variable := range c.children("env") {
			if value, given := variable["value"].(string); given {
				name := fmt.Sprint(variable["name"])
				variable["value"] = redact.Copy(secrets.Clone(), map[string]string{name: value})[name]
			}
		}
		for _, key := range []string{"command", "args"} {
			list, _ := c[key].([]any)
			words := make([]string, len(list))
			for i, word := range list {
				words[i] = fmt.Sprint(word)
			}
			for i, word := range secrets.Words(words) {
				list[i] = word
			}
		}
	}
}
