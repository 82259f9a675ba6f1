package kube

import (
	"cmp"
	"fmt"
	"maps"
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
	tryLabel        = "gotune/try" // how many pods the batch had lost before this Job
	versionLabel    = "gotune/version"

	// The last segment of a batch runs in trialContainer. Any before it run in init containers
	// named trial-1, trial-2 and so on.
	trialContainer   = "trial"
	installContainer = "gotune" // copies the agent into agentDir
	loadContainer    = "load"   // sends a service its requests

	agentVolume, agentDir   = "gotune", "/.gotune"
	secretVolume, secretDir = "gotune-secrets", "/.gotune-secrets"
	agentBinary, loadSocket = agentDir + "/gotune", agentDir + "/load.sock"

	// nonRootUser runs a pod whose template names no user. Distroless images call it nonroot.
	nonRootUser = 65532
	// finishedJobTTL is how long a finished Job keeps its results for 'gotune resume' to adopt.
	finishedJobTTL = 24 * time.Hour
	// A Job's deadline is queueTime plus, for each run, twice its time-out or else untimedRun. It
	// ends Jobs that gotune has lost track of, so it is generous: it must not end a slow one.
	queueTime, untimedRun = time.Hour, 2 * time.Hour
	// lostNodeToleration is how long a pod stays on an unreachable node before it is evicted and
	// retried. Kubernetes's default would idle the experiment for five minutes.
	lostNodeToleration = 30 * time.Second
	// maxOrderSize is Linux's limit on one environment variable, less room for its name.
	maxOrderSize = 128<<10 - 64
)

// defaultLoadLimits are the limits of the load container, unless the template gives it some.
var defaultLoadLimits = trial.Limits{CPUs: 1, Memory: 256 * space.MiB}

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
	files    secretFiles
	secrets  *redact.Set
	// agentImage is the plan's, with a tag.
	agentImage string
	arch       string // the probe's architecture, which all later pods must have
}

func newBuilder(id string, p record.Plan, secrets *redact.Set) (b *builder, err error) {
	b = &builder{id: id, plan: p, secrets: secrets, agentImage: withOwnTag(p.Kube.AgentImage)}
	if b.template, err = readTemplate(p.Kube.Template); err != nil {
		return nil, hint.Usage(err)
	}
	b.files = secretFiles{}
	for _, t := range p.Targets() {
		if err := b.addRequestFiles(t.Service); err != nil {
			return nil, hint.Usage(err)
		}
	}
	secrets.Learn(p)
	redact.Copy(secrets, p) // records the originals: every pod gets all the plan's secrets
	return b, hint.Usage(b.addSecretsFile())
}

func (b *builder) jobName(number int, suffix string) string {
	return fmt.Sprintf("gotune-%s-%d-%s", b.id, number, suffix)
}

// job returns the Job for a batch. lostPods counts its earlier attempts.
func (b *builder) job(name string, batch trial.Batch, lostPods int) (object, error) {
	pod, err := b.pod(name, batch)
	if err != nil {
		return nil, err
	}
	labels := pod.child("metadata").child("labels")
	labels.set(object{
		managerLabel: "gotune", experimentLabel: b.id, versionLabel: ownTag(),
		batchLabel: strconv.Itoa(batch.Number), tryLabel: strconv.Itoa(lostPods),
	})
	deadline := queueTime + b.plan.Kube.Patience
	for _, s := range b.segments(batch.Specs) {
		for i, spec := range s.specs {
			runs := 1
			if i == 0 {
				runs += s.warmups
			}
			deadline += time.Duration(runs) * cmp.Or(2*spec.Timeout, untimedRun)
		}
	}
	return object{
		"apiVersion": "batch/v1", "kind": "Job",
		// The Job has the pod's labels too, because that is where a queue such as Kueue looks.
		"metadata": object{"name": name, "labels": labels},
		"spec": object{
			"backoffLimit":            0,
			"activeDeadlineSeconds":   int64(deadline.Seconds()),
			"ttlSecondsAfterFinished": int64(finishedJobTTL.Seconds()),
			"template":                pod,
		},
	}, nil
}

func (b *builder) pod(name string, batch trial.Batch) (object, error) {
	pod := b.template.pod.clone()
	spec := pod.child("spec")
	segments := b.segments(batch.Specs)
	install := object{
		"name": installContainer, "image": b.agentImage,
		"args": []string{"agent", "install", agentDir},
		// With the trials' limits, it adds nothing to the pod's request and passes the same
		// policies.
		"resources": resources(segments[0].limits),
	}
	install.add("volumeMounts", object{"name": agentVolume, "mountPath": agentDir})
	containers := slices.Concat([]object{install}, spec.children("initContainers"))
	if b.plan.Target.Service != nil {
		containers = append(containers, b.loadSidecar(segments[0].image))
	}
	for i, s := range segments {
		c, err := b.container(s, batch.Number == probeBatch)
		if err != nil {
			return nil, err
		}
		c["name"] = trialContainer
		if i < len(segments)-1 {
			c["name"] = fmt.Sprint(trialContainer, "-", i+1)
		}
		containers = append(containers, c)
	}
	last := len(containers) - 1
	spec.set(object{"initContainers": nil, "restartPolicy": "Never"})
	for _, c := range containers[:last] {
		spec.add("initContainers", c)
	}
	spec.add("containers", containers[last])
	mainName, _ := b.template.trial["name"].(string)
	followRename(pod, mainName)
	spec.add("volumes", object{"name": agentVolume, "emptyDir": object{}})
	if len(b.files) > 0 {
		spec.add("volumes", object{"name": secretVolume, "secret": object{"secretName": name}})
	}
	addSecurityContexts(pod)
	b.addPlacement(pod, batch.Node)
	return pod, nil
}

// A segment is consecutive trials with the same image and limits. They share a container.
type segment struct {
	image  string
	limits trial.Limits
	specs  []trial.Spec
	// warmups counts extra runs before the specs. It is 0 in the first segment, whose warm-up runs
	// are among the batch's specs.
	warmups int
}

// segments splits a batch. The probe's batch has one segment, without trials.
func (b *builder) segments(specs []trial.Spec) (all []segment) {
	if len(specs) == 0 {
		baseline := baselineOf(b.plan)
		return []segment{{image: imageFor(b.plan.Kube, baseline), limits: b.plan.Limits.Under(baseline)}}
	}
	for _, spec := range specs {
		image, limits := imageFor(b.plan.Kube, spec.Settings), spec.Limits.Under(spec.Settings)
		if len(all) == 0 {
			all = append(all, segment{image: image, limits: limits})
		} else if last := all[len(all)-1]; last.image != image || last.limits != limits {
			all = append(all, segment{image: image, limits: limits, warmups: b.plan.Warmup})
		}
		last := &all[len(all)-1]
		last.specs = append(last.specs, spec)
	}
	return all
}

// container returns the container that runs a segment.
func (b *builder) container(s segment, probe bool) (object, error) {
	order, err := b.order(s, probe)
	if err != nil {
		return nil, err
	}
	c := b.template.trial.clone()
	c.set(object{"image": s.image, "command": []string{agentBinary, "agent", "run"}})
	for side, amounts := range resources(s.limits) {
		c.child("resources").child(side).set(amounts.(object)) // keeps others, such as a GPU
	}
	if dir := b.plan.Target.Dir; dir != "" {
		c["workingDir"] = dir
	}
	deployed := b.plan.Manifest.Environment()
	for _, name := range slices.Sorted(maps.Keys(deployed)) { // they follow the template's, and so win
		c.add("env", object{"name": name, "value": strings.ReplaceAll(deployed[name], "$", "$$")})
	}
	c.add("env", object{"name": agent.OrderVariable, "value": order})
	c.add("volumeMounts", object{"name": agentVolume, "mountPath": agentDir, "readOnly": true})
	if len(b.files) > 0 {
		c.add("volumeMounts", object{"name": secretVolume, "mountPath": secretDir, "readOnly": true})
	}
	return c, nil
}

// loadSidecar returns the container that sends a service its requests. It ends with the trials.
func (b *builder) loadSidecar(image string) object {
	c := b.template.load.clone()
	command := []string{agentBinary, "agent", "load", loadSocket}
	c.set(object{"name": loadContainer, "command": command, "restartPolicy": "Always"})
	c.fill(object{"image": image})
	asked := c.child("resources")
	asked.child("limits").fill(asked.child("requests"))
	asked.child("limits").fill(resources(defaultLoadLimits).child("limits"))
	asked["requests"] = asked["limits"]
	c.add("volumeMounts", object{"name": agentVolume, "mountPath": agentDir})
	return c
}

// resources returns a container's resources, with requests equal to limits: the Guaranteed class.
func resources(l trial.Limits) object {
	cpu, memory := fmt.Sprintf("%.0fm", math.Round(1000*l.CPUs)), strconv.FormatInt(l.Memory, 10)
	if l.CPUs == math.Trunc(l.CPUs) {
		cpu = fmt.Sprintf("%.0f", l.CPUs)
	}
	if l.Memory%(1<<10) == 0 {
		memory = strings.TrimSuffix(space.FormatSize(l.Memory), "B")
	}
	amounts := object{"cpu": cpu, "memory": memory}
	return object{"requests": amounts, "limits": amounts.clone()}
}

// addSecurityContexts adds what the restricted Pod Security level requires, except where the
// template says otherwise.
func addSecurityContexts(pod object) {
	spec := pod.child("spec")
	root := func(security object) bool {
		return fmt.Sprint(security["runAsUser"]) == "0" || security["runAsNonRoot"] == false
	}
	security := spec.child("securityContext")
	security.fill(object{"seccompProfile": object{"type": "RuntimeDefault"}})
	// A new volume belongs to root. With fsGroup the kubelet hands it over, but would also change the
	// owner of the files in any volume that outlives the pod.
	if security["runAsUser"] == nil && provisionsVolumes(pod) && ownsVolumes(pod) {
		security.fill(object{"fsGroup": nonRootUser})
	}
	if !root(security) {
		security.fill(object{"runAsNonRoot": true, "runAsUser": nonRootUser, "runAsGroup": nonRootUser})
	}
	for _, c := range allContainers(spec) {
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

// addPlacement has the pod prefer the given node, or else a node without other trials, and asks
// autoscalers not to evict it.
func (b *builder) addPlacement(pod object, node string) {
	const (
		preferred = "preferredDuringSchedulingIgnoredDuringExecution"
		strongest = 100
	)
	spec := pod.child("spec")
	spec.child("nodeSelector").fill(object{"kubernetes.io/os": "linux"})
	if b.arch != "" {
		spec.child("nodeSelector").fill(object{"kubernetes.io/arch": b.arch})
	}
	affinity := spec.child("affinity")
	if node == "" {
		term := object{
			"topologyKey":   "kubernetes.io/hostname",
			"labelSelector": object{"matchLabels": object{managerLabel: "gotune"}},
		}
		affinity.child("podAntiAffinity").add(preferred, object{"weight": strongest, "podAffinityTerm": term})
	} else {
		term := object{"matchFields": []object{{"key": "metadata.name", "operator": "In", "values": []string{node}}}}
		affinity.child("nodeAffinity").add(preferred, object{"weight": strongest, "preference": term})
	}
	for _, key := range []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"} {
		if !slices.ContainsFunc(spec.children("tolerations"), func(t object) bool { return t["key"] == key }) {
			spec.add("tolerations", object{
				"key": key, "operator": "Exists", "effect": "NoExecute",
				"tolerationSeconds": int(lostNodeToleration.Seconds()),
			})
		}
	}
	pod.child("metadata").child("annotations").fill(object{
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true",
	})
}

// Manifests returns the Jobs of the probe and of one batch, with all secrets redacted. It does not
// contact a cluster.
func Manifests(p record.Plan, specs []trial.Spec) ([]map[string]any, error) {
	b, err := newBuilder("dryrun", p, redact.New(os.Environ()))
	if err != nil {
		return nil, err
	}
	b.template.mask(b.secrets)
	var items []map[string]any
	for _, batch := range []trial.Batch{{Number: probeBatch}, {Number: 1, Specs: specs}} {
		name := b.jobName(batch.Number, "00000")
		job, err := b.job(name, batch, 0)
		if err != nil {
			return nil, err
		}
		items = append(items, job)
		if len(b.files) > 0 {
			items = append(items, b.redactedSecret(name))
		}
	}
	for _, item := range items {
		if p.Kube.Namespace != "" {
			object(item).child("metadata")["namespace"] = p.Kube.Namespace
		}
	}
	return items, nil
}
