package kube

import (
	"cmp"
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
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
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
	// sharedLimits says that the trial container takes a limit from the pod, which has others too.
	sharedLimits bool
	hash         string // of the file
}

const templateHint = "write it like 'spec: {nodeSelector: {pool: bench}}', " +
	"or give a Pod, a Deployment, a StatefulSet, a DaemonSet, a Job or a CronJob"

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
	var kinds []string
	decoder := yaml.NewDecoder(strings.NewReader(textfile.WithoutEmptyDocuments(text)))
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
			pods = append(pods, findPods(o.clone())...) // in a clone, YAML's aliases share nothing
			kinds = append(kinds, fmt.Sprint(o["kind"]))
		}
	}
	if len(pods) == 0 && len(kinds) > 0 {
		err := fmt.Errorf("it holds 0 pods: gotune finds none in the kind %s", strings.Join(kinds, ", "))
		return nil, hint.With(err, templateHint)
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
	errs := []error{check(spec, []string{"nodeSelector", "affinity", "securityContext", "resources"},
		[]string{"containers", "initContainers", "volumes", "tolerations"})}
	for _, c := range allContainers(spec) {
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
		"lifecycle", "resizePolicy", "restartPolicy", "restartPolicyRules", "stdin", "tty",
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
	t.dividePodResources()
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

// dividePodResources moves the pod's own resources to its containers, where they have none. Left on
// the pod, they would cap a trial with higher limits, and count the load's container too.
func (t *template) dividePodResources() {
	spec := t.pod.child("spec")
	whole := spec.at("resources")
	spec.without("resources")
	if len(whole) == 0 {
		return
	}
	t.trial = t.trial.clone()
	own := t.trial.child("resources")
	before := len(own.child("limits"))
	own.child("limits").fill(whole.at("limits"))
	own.child("requests").fill(whole.at("requests"))
	for _, c := range spec.children("initContainers") {
		t.sharedLimits = t.sharedLimits || c["restartPolicy"] == "Always" && len(own.at("limits")) > before
		for _, name := range []string{"cpu", "memory"} {
			if limit := whole.at("limits")[name]; limit != nil && c.at("resources", "limits")[name] == nil {
				c.child("resources").child("limits")[name] = limit
				c.child("resources").child("requests").fill(object{name: "0"}) // or it would request the limit
			}
		}
	}
}

// limits returns the trial container's limits, or its request where it has no limit.
func (t *template) limits() (trial.Limits, error) {
	limits, err := parseAmounts(t.trial.at("resources", "limits"))
	requests, other := parseAmounts(t.trial.at("resources", "requests"))
	return trial.Limits{CPUs: cmp.Or(limits.CPUs, requests.CPUs), Memory: cmp.Or(limits.Memory, requests.Memory)},
		cmp.Or(err, other)
}

// mask redacts the secrets in the template's annotations, variables, headers and commands, for a dry run.
func (t *template) mask(secrets *redact.Set) {
	annotations := t.pod.at("metadata", "annotations")
	for name := range annotations {
		maskField(secrets, annotations, name, name)
	}
	maskWithin(secrets, []any{t.pod, t.trial, t.load})
}

// maskField redacts o[key] as the value of a variable with that name.
func maskField(secrets *redact.Set, o object, key, name string) {
	if value, given := o[key].(string); given {
		o[key] = redact.Copy(secrets.Clone(), map[string]string{name: value})[name]
	}
}

// maskWithin goes through all of v, since probes and hooks have commands and headers too.
func maskWithin(secrets *redact.Set, v any) {
	items, _ := v.([]any)
	for _, item := range items {
		maskWithin(secrets, item)
	}
	o, _ := asObject(v)
	if name, named := o["name"].(string); named {
		maskField(secrets, o, "value", name)
	}
	for key, field := range o {
		if key != "command" && key != "args" {
			maskWithin(secrets, field)
			continue
		}
		list, _ := field.([]any)
		words := make([]string, len(list))
		for i, word := range list {
			words[i] = fmt.Sprint(word)
		}
		for i, word := range secrets.Words(words) {
			list[i] = word
		}
	}
}
