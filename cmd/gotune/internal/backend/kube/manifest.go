package kube

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	managerLabel    = "app.kubernetes.io/managed-by"
	experimentLabel = "gotune/experiment"
	batchLabel      = "gotune/batch"
	tryLabel        = "gotune/try"

	// The trials run in trialContainer. Where they differ in image or limits, all but the last stretch of them run
	// before it, in init containers named after it.
	trialContainer   = "trial"
	installContainer = "gotune"
	loadContainer    = "load"

	agentVolume, agentDir   = "gotune", "/.gotune"
	parcelVolume, parcelDir = "gotune-secrets", "/.gotune-secrets"
	agentBinary, loadSocket = agentDir + "/gotune", agentDir + "/load.sock"

	// nobody is the user of a pod whose template names none. It is the one that distroless images call nonroot.
	nobody = 65532
	// keepFinished is how long a finished Job waits for a gotune that has died to be resumed.
	keepFinished = 24 * time.Hour
	// A Job's deadline is queueTime, plus twice its trials' time-outs, with openTime for a trial that has none. It is
	// there to end what gotune has lost sight of, and must not end a Job that is merely slow.
	queueTime, openTime = time.Hour, 2 * time.Hour
	// lostNode is how long a pod stays on a node that does not answer, in place of the usual five minutes.
	lostNode = 30 * time.Second
	// longestOrder is the kernel's bound on one variable, less room for the name.
	longestOrder = 128<<10 - 64
)

// usualLoad are the limits of the load container, unless the template gives it some.
var usualLoad = trial.Limits{CPUs: 1, Memory: 256 * space.MiB}

func isTrialContainer(name string) bool {
	number, more := strings.CutPrefix(name, trialContainer+"-")
	_, err := strconv.Atoi(number)
	return name == trialContainer || more && err == nil
}

// A builder writes one experiment's manifests.
type builder struct {
	id       string
	plan     record.Plan
	template *template
	parcel   parcel
	secrets  *redact.Set
	// arch, once it is known, keeps all pods to the probe's architecture.
	arch string
}

func newBuilder(id string, p record.Plan, secrets *redact.Set) (b *builder, err error) {
	b = &builder{id: id, plan: p, secrets: secrets}
	if b.template, err = readTemplate(p.Kube.Template); err != nil {
		return nil, hint.Usage(err)
	}
	if b.parcel, err = pack(p.Target.Service); err != nil {
		return nil, hint.Usage(err)
	}
	secrets.Learn(p)
	redact.Copy(secrets, p) // every pod gets all the plan's secrets, whichever it needs
	return b, hint.Usage(b.packSecrets())
}

func (b *builder) jobName(number int, suffix string) string {
	return fmt.Sprintf("gotune-%s-%d-%s", b.id, number, suffix)
}

// job returns the Job for a batch that has lost so many pods.
func (b *builder) job(name string, batch trial.Batch, tries int) (object, error) {
	pod, err := b.pod(name, batch)
	if err != nil {
		return nil, err
	}
	labels := object{managerLabel: "gotune", experimentLabel: b.id, batchLabel: strconv.Itoa(batch.Number), tryLabel: strconv.Itoa(tries)}
	pod.child("metadata").child("labels").set(labels)
	deadline := queueTime + b.plan.Kube.Patience
	for _, s := range b.stretches(batch.Specs) {
		for i, spec := range s.specs {
			runs := 1
			if i == 0 {
				runs += s.warmups
			}
			deadline += time.Duration(runs) * cmp.Or(2*spec.Timeout, openTime)
		}
	}
	return object{
		"apiVersion": "batch/v1", "kind": "Job",
		// A queue such as Kueue is chosen by a label on the Job.
		"metadata": object{"name": name, "labels": pod.child("metadata").child("labels")},
		"spec": object{
			"backoffLimit": 0, "activeDeadlineSeconds": int64(deadline.Seconds()), "ttlSecondsAfterFinished": int64(keepFinished.Seconds()),
			"template": pod,
		},
	}, nil
}

func (b *builder) pod(name string, batch trial.Batch) (object, error) {
	pod := b.template.pod.clone()
	spec := pod.child("spec")
	stretches := b.stretches(batch.Specs)
	install := object{"name": installContainer, "image": b.plan.Kube.AgentImage, "args": []string{"agent", "install", agentDir}}
	// With the trials' own limits it asks the node for no more than they do, and passes whatever rules they pass.
	install["resources"] = resources(stretches[0].limits)
	install.add("volumeMounts", object{"name": agentVolume, "mountPath": agentDir})
	containers := slices.Concat([]object{install}, spec.children("initContainers"))
	if b.plan.Target.Service != nil {
		containers = append(containers, b.loader(stretches[0].image))
	}
	for i, s := range stretches {
		c, err := b.trials(s, batch.Number == probeNumber)
		if err != nil {
			return nil, err
		}
		if c["name"] = trialContainer; i < len(stretches)-1 {
			c["name"] = fmt.Sprint(trialContainer, "-", i+1)
		}
		containers = append(containers, c)
	}
	last := len(containers) - 1
	spec.set(object{"initContainers": containers[:last], "containers": containers[last:], "restartPolicy": "Never"})
	spec.add("volumes", object{"name": agentVolume, "emptyDir": object{}})
	if len(b.parcel) > 0 {
		spec.add("volumes", object{"name": parcelVolume, "secret": object{"secretName": name}})
	}
	restrict(spec, containers)
	b.locate(pod, batch.Node)
	return pod, nil
}

// A stretch is trials that follow each other with one image and the same limits.
type stretch struct {
	image  string
	limits trial.Limits
	specs  []trial.Spec
	// warmups is how many runs its container needs beside the specs. A batch brings those of the first one itself.
	warmups int
}

// stretches returns at least one, which for the probe has no trials.
func (b *builder) stretches(specs []trial.Spec) (all []stretch) {
	if len(specs) == 0 {
		baseline := baselineOf(b.plan)
		return []stretch{{image: imageFor(b.plan.Kube, baseline), limits: b.plan.Limits.Under(baseline)}}
	}
	for _, spec := range specs {
		image, limits := imageFor(b.plan.Kube, spec.Settings), spec.Limits.Under(spec.Settings)
		if last := len(all) - 1; last < 0 || all[last].image != image || all[last].limits != limits {
			all = append(all, stretch{image: image, limits: limits, warmups: min(len(all), 1) * b.plan.Warmup})
		}
		all[len(all)-1].specs = append(all[len(all)-1].specs, spec)
	}
	return all
}

// trials returns the container for a stretch.
func (b *builder) trials(s stretch, probe bool) (object, error) {
	order, err := b.order(s, probe)
	if err != nil {
		return nil, err
	}
	c := b.template.trial.clone()
	c.set(object{"image": s.image, "command": []string{agentBinary, "agent", "run"}})
	for side, amounts := range resources(s.limits) {
		c.child("resources").child(side).set(amounts.(object)) // beside a GPU, say
	}
	if dir := b.plan.Target.Dir; dir != "" {
		c["workingDir"] = dir
	}
	c.add("env", object{"name": agent.OrderVariable, "value": order})
	c.add("volumeMounts", object{"name": agentVolume, "mountPath": agentDir, "readOnly": true})
	if len(b.parcel) > 0 {
		c.add("volumeMounts", object{"name": parcelVolume, "mountPath": parcelDir, "readOnly": true})
	}
	return c, nil
}

// loader returns the container that a service's load comes from. As a sidecar it ends with the trials.
func (b *builder) loader(image string) object {
	c := b.template.load.clone()
	c.set(object{"name": loadContainer, "command": []string{agentBinary, "agent", "load", loadSocket}, "restartPolicy": "Always"})
	c.fill(object{"image": image})
	asked := c.child("resources")
	asked.child("limits").fill(asked.child("requests"))
	asked.child("limits").fill(resources(usualLoad).child("limits"))
	asked["requests"] = asked["limits"]
	c.add("volumeMounts", object{"name": agentVolume, "mountPath": agentDir})
	return c
}

// resources returns requests that equal the limits.
func resources(l trial.Limits) object {
	cpu, memory := fmt.Sprintf("%.0fm", math.Round(1000*l.CPUs)), strconv.FormatInt(l.Memory, 10)
	if l.CPUs == math.Trunc(l.CPUs) {
		cpu = fmt.Sprintf("%.0f", l.CPUs)
	}
	if l.Memory%(1<<10) == 0 {
		memory = strings.TrimSuffix(space.FormatSize(l.Memory), "B")
	}
	return object{"requests": object{"cpu": cpu, "memory": memory}, "limits": object{"cpu": cpu, "memory": memory}}
}

// restrict adds what the restricted Pod Security level asks for, wherever the template has not said otherwise.
func restrict(spec object, containers []object) {
	root := func(security object) bool {
		return fmt.Sprint(security["runAsUser"]) == "0" || security["runAsNonRoot"] == false
	}
	security := spec.child("securityContext")
	security.fill(object{"seccompProfile": object{"type": "RuntimeDefault"}})
	if !root(security) {
		security.fill(object{"runAsNonRoot": true, "runAsUser": nobody, "runAsGroup": nobody})
	}
	for _, c := range containers {
		own := c.child("securityContext")
		if root(own) {
			own.fill(object{"runAsNonRoot": false, "runAsUser": 0})
		} else if own["privileged"] != true {
			own.fill(object{"allowPrivilegeEscalation": false})
			own.child("capabilities").fill(object{"drop": []string{"ALL"}})
		}
	}
	if spec["serviceAccountName"] == nil && spec["serviceAccount"] == nil {
		spec.fill(object{"automountServiceAccountToken": false})
	}
}

// locate says where a pod should run, and that it should stay there.
func (b *builder) locate(pod object, node string) {
	const (
		preferred = "preferredDuringSchedulingIgnoredDuringExecution"
		strongest = 100
	)
	spec := pod.child("spec")
	spec.child("nodeSelector").fill(object{"kubernetes.io/os": "linux"})
	if b.arch != "" {
		spec.child("nodeSelector").fill(object{"kubernetes.io/arch": b.arch})
	}
	if node == "" {
		spec.child("affinity").child("podAntiAffinity").add(preferred, object{"weight": strongest, "podAffinityTerm": object{
			"topologyKey": "kubernetes.io/hostname", "labelSelector": object{"matchLabels": object{managerLabel: "gotune"}},
		}})
	} else {
		spec.child("affinity").child("nodeAffinity").add(preferred, object{"weight": strongest, "preference": object{
			"matchFields": []object{{"key": "metadata.name", "operator": "In", "values": []string{node}}},
		}})
	}
	for _, key := range []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"} {
		if !slices.ContainsFunc(spec.children("tolerations"), func(t object) bool { return t["key"] == key }) {
			spec.add("tolerations", object{"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int(lostNode.Seconds())})
		}
	}
	pod.child("metadata").child("annotations").fill(object{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"})
}

func listOf(items []object) object { return object{"apiVersion": "v1", "kind": "List", "items": items} }

// Manifests returns the Jobs of the probe and of one batch. It asks no cluster, and shows no secret.
func Manifests(p record.Plan, specs []trial.Spec) ([]map[string]any, error) {
	b, err := newBuilder("dryrun", p, redact.New(os.Environ()))
	if err != nil {
		return nil, err
	}
	b.template.mask(b.secrets)
	var items []map[string]any
	for _, batch := range []trial.Batch{{Number: probeNumber}, {Number: 1, Specs: specs}} {
		name := b.jobName(batch.Number, "00000")
		job, err := b.job(name, batch, 0)
		if err != nil {
			return nil, err
		}
		if items = append(items, job); len(b.parcel) > 0 {
			items = append(items, b.blankSecret(name))
		}
	}
	for _, item := range items {
		if p.Kube.Namespace != "" {
			object(item).child("metadata")["namespace"] = p.Kube.Namespace
		}
	}
	return items, nil
}
