package kube

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// completed returns a plan with the limits that a template gives it, and the warnings.
func completed(t *testing.T, template string, given trial.Limits) (record.Plan, string) {
	t.Helper()
	p := plan()
	p.Kube.Template, p.Limits = file(t, "pod.yaml", template), given
	warnings, err := CompletePlan(&p, nil)
	must(t, err)
	return p, strings.Join(warnings, "\n")
}

func TestReferencesFollowTheRenamedContainer(t *testing.T) {
	p, _ := completed(t, `
metadata:
  annotations:
    container.apparmor.security.beta.kubernetes.io/api: runtime/default
    kubectl.kubernetes.io/default-container: api
    instrumentation.opentelemetry.io/container-names: api, proxy
    azure.workload.identity/skip-containers: proxy;api
    example.com/team: api
spec:
  volumes:
    - {name: info, downwardAPI: {items: [{path: m, resourceFieldRef: &ref {containerName: api, resource: limits.memory}}]}}
    - {name: both, projected: {sources: [{downwardAPI: {items: [{path: m, resourceFieldRef: *ref}]}}]}}
    - {name: scratch, emptyDir: {}}
  containers:
    - name: api
      env: [{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: *ref}}]
      volumeMounts: [{name: info, mountPath: /info}, {name: scratch, mountPath: /tmp}]
    - name: proxy
      env:
        - {name: THEIRS, valueFrom: {resourceFieldRef: *ref}}
        - {name: OWN, valueFrom: {resourceFieldRef: {containerName: proxy, resource: limits.cpu}}}
`, plan().Limits)
	pod, text := podFor(t, p, trial.Spec{Limits: p.Limits}, trial.Spec{Limits: trial.Limits{CPUs: 1, Memory: space.GiB}})
	if strings.Contains(text, `"containerName":"api"`) {
		t.Error(text)
	}
	volumes := map[any]object{}
	for _, v := range pod.child("spec").children("volumes") {
		volumes[v["name"]] = v
	}
	var got []any
	for _, c := range allContainers(pod.child("spec"))[1:] {
		for _, v := range c.children("env") {
			if ref := v.at("valueFrom", "resourceFieldRef"); ref != nil {
				got = append(got, c["name"], v["name"], ref["containerName"])
			}
		}
		if mounts := c.children("volumeMounts"); mounts != nil {
			shown := volumes[mounts[0]["name"]].at("downwardAPI").children("items")[0]
			got = append(got, "file", shown.at("resourceFieldRef")["containerName"], mounts[1]["name"])
		}
	}
	equal(t, got, "[proxy THEIRS trial proxy OWN proxy "+
		"trial-1 GOMEMLIMIT trial-1 file trial-1 scratch trial GOMEMLIMIT trial file trial scratch]")
	annotations := pod.at("metadata", "annotations")
	for key, want := range map[string]any{
		appArmorPrefix + "api": nil, appArmorPrefix + "trial": "runtime/default", appArmorPrefix + "trial-1": "runtime/default",
		"kubectl.kubernetes.io/default-container":          "trial",
		"instrumentation.opentelemetry.io/container-names": "trial-1,trial,proxy",
		"azure.workload.identity/skip-containers":          "proxy;trial-1;trial",
		"example.com/team":                                 "api",
	} {
		equal(t, annotations[key], want)
	}
}

const statefulSet = `
kind: StatefulSet
spec:
  volumeClaimTemplates:
    - metadata: {name: data, labels: {app: db}}
      spec: {storageClassName: fast, volumeName: production, resources: {requests: {storage: 1Gi}}}
  template:
    spec:
      containers: [{name: db, volumeMounts: [{name: data, mountPath: /data}]}]
      volumes:
        - {name: data, emptyDir: {}}
`

func TestAClaimTemplateBecomesAVolumeOfThePod(t *testing.T) {
	p, warnings := completed(t, statefulSet, plan().Limits)
	pod, _ := podFor(t, p)
	volumes := pod.at("spec").children("volumes")
	equal(t, []any{len(volumes), volumes[0]["name"], volumes[0].at("ephemeral", "volumeClaimTemplate", "spec")},
		"[2 data map[resources:map[requests:map[storage:1Gi]] storageClassName:fast]]")
	equal(t, pod.at("spec", "securityContext")["fsGroup"], nonRootUser)
	equal(t, strings.Contains(warnings, "new volumes"), true)

	// The first pod waits for its volume.
	f := newFake(t)
	f.mutate = func(j *fakeJob) {
		if j.age < time.Minute {
			j.unschedulable()
		}
	}
	f.probed(p)

	// The files of a lasting volume keep their owner.
	p, _ = completed(t, statefulSet+"        - {name: corpus, persistentVolumeClaim: {claimName: corpus}}", p.Limits)
	pod, _ = podFor(t, p)
	equal(t, pod.at("spec", "securityContext")["fsGroup"], nil)
}

func TestAWorkloadKeepsTheLabelsOfInjectionAndIdentity(t *testing.T) {
	p, _ := completed(t, `
kind: List
items:
  - {kind: Service, spec: {selector: {tier: web}}}
  - kind: Deployment
    spec:
      selector: {matchLabels: {identity: shop, istio.io/rev: stable}}
      template:
        metadata:
          labels: {identity: shop, tier: web, istio.io/rev: stable, istio.io/gateway-name: edge,
            sidecar.istio.io/inject: "false", azure.workload.identity/use: "true", example.com/inject-certs: "yes"}
        spec:
          containers: [{env: [{name: TIER, valueFrom: {fieldRef: {fieldPath: "metadata.labels['tier']"}}}]}]
`, plan().Limits)
	pod, _ := podFor(t, p)
	equal(t, pod.at("metadata", "labels").without(managerLabel, experimentLabel, batchLabel, tryLabel, versionLabel), object{
		"istio.io/rev": "stable", "sidecar.istio.io/inject": "false",
		"azure.workload.identity/use": "true", "example.com/inject-certs": "yes",
	})
	equal(t, pod.at("spec").children("containers")[0].children("env")[0], object{"name": "TIER", "value": "web"})
}

func TestAStatefulSetsPodKnowsItsIndex(t *testing.T) {
	for ordinals, index := range map[string]string{"{}": "0", "{start: 3}": "3"} {
		p, _ := completed(t, `
kind: StatefulSet
metadata: {name: db}
spec:
  ordinals: `+ordinals+`
  template:
    spec:
      volumes: [{name: info, downwardAPI: {items: [{path: i, fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}]}}]
      containers:
        - env:
            - {name: INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}}
            - {name: NAME, valueFrom: {fieldRef: {fieldPath: "metadata.labels['statefulset.kubernetes.io/pod-name']"}}}
`, plan().Limits)
		pod, _ := podFor(t, p)
		env := pod.at("spec").children("containers")[0].children("env")
		equal(t, env[:2], []object{{"name": "INDEX", "value": index}, {"name": "NAME", "value": "db-" + index}})
		file := pod.at("spec").children("volumes")[0].at("downwardAPI").children("items")[0]
		equal(t, file.at("fieldRef")["fieldPath"], "metadata.annotations['apps.kubernetes.io/pod-index']")
		equal(t, pod.at("metadata", "annotations")["apps.kubernetes.io/pod-index"], index)
		equal(t, pod.at("metadata", "labels")["apps.kubernetes.io/pod-index"], nil)
	}
}

func TestQuantitiesAreKubernetesOwn(t *testing.T) {
	for text, want := range map[string]trial.Limits{
		"{cpu: 1100m, memory: 1288490188800m}": {CPUs: 1.1, Memory: 1288490189},
		"{cpu: 1.1, memory: 1.2Gi}":            {CPUs: 1.1, Memory: 1288490189},
		"{cpu: 2e-1, memory: 129e6}":           {CPUs: 0.2, Memory: 129e6},
		"{cpu: 250000u, memory: 1.5e+9}":       {CPUs: 0.25, Memory: 1.5e9},
		"{cpu: '.0001', memory: 2000k}":        {CPUs: 0.001, Memory: 2e6},
		"{cpu: '+2.', memory: 1Pi}":            {CPUs: 2, Memory: 1 << 50},
		"{cpu: 0, memory: '0'}":                defaultLimits, // zero is no limit
	} {
		p, _ := completed(t, "containers: [{resources: {limits: "+text+"}}]", trial.Limits{})
		equal(t, p.Limits, want)
	}
	for _, text := range []string{"1g", "512MiB", "1K", "1 Gi", "-1", "1e3Ki", "8Ei", ""} {
		_, err := space.ParseKubernetes(text, 1)
		wantError(t, err, text)
	}
}

func TestAPodsOwnResourcesGoToItsContainers(t *testing.T) {
	const template = `
resources: {limits: {cpu: 2, memory: 256Mi}, requests: {memory: 200Mi}}
containers:
  - {name: app, resources: {requests: {memory: 100Mi}, limits: {cpu: 1500m}}}
  - {name: proxy, resources: {limits: {cpu: 100m}}}
`
	p, warnings := completed(t, template, trial.Limits{})
	equal(t, p.Limits, trial.Limits{CPUs: 1.5, Memory: 256 * space.MiB})
	equal(t, strings.Contains(warnings, "whole pod"), true)

	p, warnings = completed(t, template, trial.Limits{CPUs: 4, Memory: space.GiB})
	pod, _ := podFor(t, p)
	containers := allContainers(pod.at("spec"))
	equal(t, []any{warnings, pod.at("spec")["resources"]}, []any{"", nil})
	equal(t, containers[1]["resources"], "map[limits:map[cpu:100m memory:256Mi] requests:map[memory:0]]")
	equal(t, containers[2].at("resources", "limits"), "map[cpu:4 memory:1Gi]")

	p, warnings = completed(t, "resources: {requests: {cpu: 3, memory: 2Gi}}", trial.Limits{})
	equal(t, []any{warnings, p.Limits}, []any{"", trial.Limits{CPUs: 3, Memory: 2 * space.GiB}})
}

func TestEmptyDocumentsAreSkipped(t *testing.T) {
	const pod = "kind: Pod\nspec: {containers: [{name: app, image: shop}]}\n"
	const empty = "---\n# Source: shop/templates/hpa.yaml\n\n--- # none\n---\n"
	for _, text := range []string{empty + pod, "kind: Service\n" + empty + pod + empty} {
		if got, err := parseTemplate(text); err != nil || got.trial["image"] != "shop" {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	if _, err := parseTemplate(pod + empty + pod); err == nil || !strings.Contains(err.Error(), "2 pods") {
		t.Errorf("a second pod: got %v", err)
	}
}

func TestADryRunMasksAnnotationsProbesAndHooks(t *testing.T) {
	template, err := parseTemplate(`
metadata:
  annotations:
    ad.datadoghq.com/app.checks: '{"instances": [{"password": "s3cret-one"}]}'
    example.com/database: postgres://app:s3cret-two@db/shop
    prometheus.io/port: "9090"
spec:
  containers:
  - {name: app}
  - name: proxy
    livenessProbe: {httpGet: {httpHeaders: [{name: Authorization, value: Bearer s3cret-three-0123}]}}
    lifecycle: {preStop: {exec: {command: [mysql, -ps3cret-four]}}}
`)
	if err != nil {
		t.Fatal(err)
	}
	template.mask(redact.New(nil))
	if got := fmt.Sprint(template.pod); strings.Contains(got, "s3cret") || !strings.Contains(got, "port:9090") {
		t.Errorf("got %s", got)
	}
}
