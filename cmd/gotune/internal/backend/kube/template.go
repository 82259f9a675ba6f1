package kube

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// longestTemplate is about the most that the API server stores of one object.
const longestTemplate = 1 << 20

// A template is the user's pod, taken apart.
type template struct {
	// pod has the other containers as sidecars, so that they run beside all the trials and end with them.
	pod object
	// trial and load are what it says of those containers.
	trial, load object
	hash        string
}

const templateForm = "write it like 'spec: {nodeSelector: {pool: bench}}', or give a Pod, a Deployment or a Job"

func readTemplate(path string) (*template, error) {
	if path == "" {
		return &template{}, nil
	}
	text, err := textfile.Read(path, longestTemplate)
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
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, hint.With(errors.New(yaml.FormatError(err, false, false)), "correct the YAML at that line and column")
		}
		if o, ok := asObject(document); ok {
			if pod := findPod(o); pod != nil {
				pods = append(pods, pod)
			}
		}
	}
	if len(pods) != 1 {
		return nil, hint.With(fmt.Errorf("it holds %d pods, and must hold one", len(pods)), templateForm)
	}
	t := &template{pod: pods[0]}
	if err := checkShape(t.pod); err != nil {
		return nil, hint.With(err, "see the right form: kubectl explain pod.spec")
	}
	return t, t.sortContainers()
}

// findPod returns the pod template in a document, or nil.
func findPod(o object) object {
	var selected object
	switch o["kind"] {
	case nil, "Pod":
		if o["spec"] == nil && o["metadata"] == nil && len(o.without("kind", "apiVersion")) > 0 {
			o = object{"spec": o}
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
	copied := meta["uid"] != nil || meta["ownerReferences"] != nil
	// With a workload's labels a trial would be sent that workload's traffic. A pod from a cluster has them too.
	if selected != nil || copied {
		clear(labels)
	}
	// The scheduler chose that pod's node. All trials would crowd onto it, beside the program itself.
	if spec, ok := asObject(o["spec"]); ok && copied {
		spec.without("nodeName")
	}
	return object{"metadata": object{"labels": labels, "annotations": meta.child("annotations")}, "spec": o["spec"]}
}

// checkShape finds the fields that are added to, and that have the wrong type. They would be replaced in silence.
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
	errs := []error{check(spec, []string{"nodeSelector", "affinity", "securityContext"}, []string{"containers", "initContainers", "volumes", "tolerations"})}
	for _, c := range slices.Concat(spec.children("containers"), spec.children("initContainers")) {
		errs = append(errs, check(c, []string{"resources", "securityContext"}, []string{"env", "volumeMounts"}))
	}
	return errors.Join(errs...)
}

// sortContainers takes the one named trial for the trials, or else the first that is not named load.
func (t *template) sortContainers() error {
	// What serves a long-running pod does not suit one whose program starts and stops many times.
	replaced := []string{"command", "args", "ports", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "resizePolicy", "stdin", "tty"}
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
	if t.load == nil { // it runs the trials' image, so it is pulled and run as they are
		t.load = t.trial.clone()
		maps.DeleteFunc(t.load, func(key string, _ any) bool { return key == "resources" || key == "image" })
	}
	for _, c := range spec.children("initContainers") {
		if name, _ := c["name"].(string); isTrialContainer(name) || name == installContainer || name == loadContainer {
			return hint.With(fmt.Errorf("gotune has a container named %s itself", name), "give yours another name")
		}
	}
	return nil
}

// mask takes the secrets out of the template's variables and commands, for a manifest that is only shown.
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
