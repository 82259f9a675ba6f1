package kube

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/service"
)

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// podFor returns a batch's pod as the API server gets it, and that as text.
func podFor(t *testing.T, p record.Plan, specs ...trial.Spec) (object, string) {
	b, err := newBuilder("abc", p, redact.New(nil))
	must(t, err)
	job, err := b.job("name", trial.Batch{Number: 1, Specs: specs}, 0)
	must(t, err)
	text, err := json.Marshal(job)
	must(t, err)
	var sent object
	must(t, json.Unmarshal(text, &sent))
	return sent.child("spec").child("template"), string(text)
}

func containersOf(pod object) (lines []string) {
	for _, c := range append(pod.child("spec").children("initContainers"), pod.child("spec").children("containers")...) {
		r := c.child("resources")
		if !reflect.DeepEqual(r["requests"], r["limits"]) {
			lines = append(lines, "UNEQUAL")
		}
		lines = append(lines, fmt.Sprint(c["name"], " ", c["image"], " ", r["limits"], " ", c["restartPolicy"]))
	}
	return lines
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestAPairWithTwoLimitsOrImagesSharesAPod(t *testing.T) {
	p := plan()
	p.Kube.Image = "app:{V}"
	spec := func(settings space.Settings) trial.Spec {
		return trial.Spec{Target: p.Target, Limits: p.Limits, Settings: settings}
	}
	pod, _ := podFor(t, p, spec(space.Settings{"V": "1"}), spec(space.Settings{"V": "1", "GOGC": "400"}),
		spec(space.Settings{"V": "1", trial.CPULimit: "2", trial.MemoryLimit: "1G"}), spec(space.Settings{"V": "2"}))
	equal(t, containersOf(pod), []string{
		"gotune agent:1 map[cpu:1500m memory:512Mi] <nil>", "trial-1 app:1 map[cpu:1500m memory:512Mi] <nil>",
		"trial-2 app:1 map[cpu:2 memory:1000000000] <nil>", "trial app:2 map[cpu:1500m memory:512Mi] <nil>",
	})
	trials := orderOf(t, pod.child("spec").children("initContainers")[1]).Trials
	equal(t, []any{len(trials), trials[1].Settings}, []any{2, space.Settings{"GOGC": "400"}})
}

func TestAKnobChoosesBothTheImageAndTheProgram(t *testing.T) {
	p := plan()
	p.Kube.Image, p.Target.Command = "app:{V}", []string{"/app-{V}", "{N}"}
	p.Knobs = space.Space{{Name: "V", Values: []string{"1", "2"}, Baseline: "1"}, {Name: "N", Values: []string{"a", "b"}, Baseline: "a"}}
	pod, _ := podFor(t, p, trial.Spec{Target: p.Target, Limits: p.Limits, Settings: space.Settings{"V": "2", "N": "b"}})
	order := orderOf(t, pod.child("spec").children("containers")[0])
	_, ready := order.Target.Apply(order.Baseline)
	equal(t, ready, []string{"/app-2", "a"})
}

func TestADeploymentServesAsTheTemplate(t *testing.T) {
	p := plan()
	p.Kube.Image, p.Limits = "", trial.Limits{Memory: space.GiB}
	p.Kube.Template = file(t, "app.yaml", `
apiVersion: v1
kind: Service
---
apiVersion: apps/v1
kind: Deployment
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}, annotations: {note: kept}}
    spec:
      serviceAccountName: shop
      securityContext: {runAsUser: 1000}
      nodeSelector: {pool: bench}
      volumes: [{name: key, secret: {secretName: key, defaultMode: 0440}}]
      initContainers: [{name: fetch, image: fetch:1}]
      containers:
        - name: shop
          image: shop:7
          args: [serve]
          livenessProbe: {httpGet: {port: 80}}
          env: [{name: GOGC, value: "200"}]
          resources: {requests: {cpu: 250m}, limits: {cpu: 3, memory: 2Gi}}
        - {name: proxy, image: proxy:1}
`)
	warnings, err := CompletePlan(&p, nil)
	must(t, err)
	pod, text := podFor(t, p, trial.Spec{Target: p.Target, Limits: p.Limits})
	equal(t, containersOf(pod), []string{
		"gotune agent:1 map[cpu:3 memory:1Gi] <nil>", "fetch fetch:1 <nil> <nil>", "proxy proxy:1 <nil> Always", "trial shop:7 map[cpu:3 memory:1Gi] <nil>",
	})
	for part, want := range map[string]bool{
		`"note":"kept"`: true, `"pool":"bench"`: true, `"defaultMode":288`: true, `"runAsUser":1000`: true, `"runAsNonRoot":true`: true, `"value":"200"`: true,
		`"app":"shop"`: false, "livenessProbe": false, "serve": false, "automountServiceAccountToken": false,
	} {
		if strings.Contains(text, part) != want || len(warnings) > 0 {
			t.Errorf("%s should be there: %v; warnings %q\n%s", part, want, warnings, text)
		}
	}
}

func TestAPodFromAClusterLosesItsNodeAndLabels(t *testing.T) {
	for metadata, want := range map[string]string{"uid: 7f3a,": "<nil> <nil>", "": "n1 shop"} {
		p := plan()
		p.Kube.Template = file(t, "pod.yaml", "{kind: Pod, metadata: {"+metadata+"labels: {app: shop}}, spec: {nodeName: n1}}")
		pod, _ := podFor(t, p)
		equal(t, strings.TrimSpace(fmt.Sprintln(pod.child("spec")["nodeName"], pod.child("metadata").child("labels")["app"])), want)
	}
}

func TestEachLaterContainerIsWarmedUp(t *testing.T) {
	p := plan()
	p.Warmup = 2
	pod, _ := podFor(t, p, trial.Spec{Target: p.Target, Limits: p.Limits}, trial.Spec{Target: p.Target, Limits: trial.Limits{CPUs: 7, Memory: space.GiB}})
	first, second := pod.child("spec").children("initContainers")[1], pod.child("spec").children("containers")[0]
	equal(t, fmt.Sprint(orderOf(t, first).Warmups, orderOf(t, second).Warmups), "0 2")
}

func TestBadTemplates(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "holds 0 pods",
		"kind: Service":                    "holds 0 pods",
		"kind: deployment":                 "none in the kind deployment",
		"spec: {}\n---\nspec: {}":          "holds 2 pods",
		"spec:\n  a: [":                    "[2:",
		"spec: 3":                          "spec must be a map",
		"volumes: {name: a}":               "volumes must be a list",
		"containers: [{env: [A]}]":         "env must be a list of maps",
		"nodeSelector: pool=bench":         "nodeSelector must be a map",
		"initContainers: [{name: gotune}]": "named gotune",
		"containers: [{resources: {limits: {cpu: lots}}}]": "resources in the pod template",
		"resources: {limits: {memory: 512m}}":              "half a byte",
		"resources: 1Gi":                                   "resources must be a map",
		"{kind: StatefulSet, spec: {volumeClaimTemplates: [{}], template: {spec: {volumes: 3}}}}": "volumes must be a list",
	} {
		p := plan()
		p.Kube.Template, p.Limits = file(t, "pod.yaml", text), trial.Limits{}
		_, err := CompletePlan(&p, nil)
		wantError(t, err, want)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("spec: {containers: [{name: load, resources: {limits: {cpu: 1}}}, {name: b}], affinity: {podAntiAffinity: 3}}")
	f.Add("kind: CronJob\nspec: {jobTemplate: []}")
	f.Fuzz(func(t *testing.T, text string) {
		if template, err := parseTemplate(text); err == nil {
			p := plan()
			p.Target.Service = trial.NewService()
			job, err := (&builder{plan: p, template: template, secrets: redact.New(nil)}).job("name", batch(1, 1), 0)
			if must(t, err); job.child("spec").child("template").child("spec")["restartPolicy"] != "Never" {
				t.Error("the pod would start again")
			}
		}
	})
}

func TestKubernetesHasNothingToExpandInAnOrder(t *testing.T) {
	p := plan()
	p.Target.Command = []string{"/app", `$(HOME) $$ \$ "é"`}
	pod, text := podFor(t, p, trial.Spec{Target: p.Target, Limits: p.Limits})
	equal(t, orderOf(t, pod.child("spec").children("containers")[0]).Target.Command, p.Target.Command)
	if strings.Contains(text, "$") {
		t.Error(text)
	}
	p.Target.Command = []string{strings.Repeat("x", maxOrderSize)}
	_, err := Manifests(p, nil)
	wantError(t, err, "KiB to describe")
}

func TestSecretsAndFilesTravelInASecret(t *testing.T) {
	f, p, s := newFake(t), plan(), trial.NewService()
	s.URL, s.Headers, p.Target.Service = "http://me:sesame@127.0.0.1:{port}/", []string{"Token: sesame"}, s
	s.BodyFile = file(t, "body", "usual")
	shared := "POST /a?q=1\nkey: sesame2\nToken: more\n@" + file(t, "own", strings.Repeat("x", 100_000)) + "\n"
	s.TargetsFile = file(t, "targets", strings.Repeat(shared, 20)+"PUT http://127.0.0.1:{port}/b?back={port}\n"+
		"PUT http://you:sesame3@127.0.0.1:{port}/c\n@"+file(t, "empty", "")+"\n"+`{"method": "PUT", "url": "/d", "body": "aGk="}`)
	c := f.probed(p)
	runBatches(t, c, trial.Batch{Number: 1, Specs: []trial.Spec{{Target: p.Target, Limits: p.Limits}}})
	job, secret := f.made[1], f.secrets[1]
	shown, err := Manifests(p, nil)
	if must(t, err); strings.Contains(fmt.Sprint(job.manifest, shown), "sesame") || len(f.secrets) != 2 {
		t.Errorf("%d Secrets, and:\n%v\n%v", len(f.secrets), job.manifest, shown)
	}
	equal(t, secret.child("metadata").children("ownerReferences")[0]["uid"], job.name)
	equal(t, containersOf(job.manifest.child("spec").child("template"))[1], "load app:1 map[cpu:1 memory:256Mi] Always")

	// The pod must send what this machine would.
	there := *orderOf(t, job.spec().children("containers")[0]).Target.Service
	mounted := t.TempDir()
	for name, content := range c.files {
		must(t, os.WriteFile(filepath.Join(mounted, name), content, 0o600))
	}
	for _, path := range []*string{&there.BodyFile, &there.TargetsFile, &there.BodyDir} {
		*path = strings.Replace(*path, secretDir, mounted, 1)
	}
	there = redact.Unmask(there, originalsIn(t, c))
	requests := func(s *trial.Service) (all []string) {
		e, err := service.NewEndpoint(s, trial.Ports{"port": "1234"})
		must(t, err)
		for n := range int64(e.Load.Requests.Targets.Len()) {
			r, err := e.Load.Requests.At(n)
			must(t, err)
			all = append(all, fmt.Sprintf("%s %s %v %d %.10s", r.Method, r.URL, r.Header, len(r.Body), r.Body))
		}
		return all
	}
	equal(t, requests(&there), requests(s))
}

func originalsIn(t *testing.T, c *Cluster) (originals map[string]string) {
	t.Helper()
	must(t, json.Unmarshal(c.files[secretsFile], &originals))
	return originals
}

func TestSecretsOfACommandTravelInASecret(t *testing.T) {
	f, p := newFake(t), plan()
	p.Target.Command, p.Target.Prepare = []string{"/app", "--password", "sesame1"}, "PGPASSWORD=sesame2 psql"
	settings := space.Settings{"DSN": "postgres://u:sesame3@db/x"}
	p.Knobs = space.Space{{Name: "DSN", Kind: space.Word, Values: []string{settings["DSN"], "postgres://u:sesame4@db/x"}}}
	specs := []trial.Spec{{Target: p.Target, Settings: settings, Limits: p.Limits}}
	c := f.probed(p)
	runBatches(t, c, trial.Batch{Number: 1, Specs: specs})
	if jobs := fmt.Sprint(f.made[0].manifest, f.made[1].manifest); strings.Contains(jobs, "sesame") || len(f.secrets) != 2 {
		t.Errorf("%d Secrets, and:\n%s", len(f.secrets), jobs)
	}
	there := redact.Unmask(orderOf(t, f.made[1].spec().children("containers")[0]), originalsIn(t, c))
	equal(t, fmt.Sprint(there.Target.Command, there.Target.Prepare, there.Trials[0].Settings), fmt.Sprint(p.Target.Command, p.Target.Prepare, settings))

	p.Kube.Template = file(t, "pod.yaml", `containers:
- {name: trial, env: [{name: DB_PASSWORD, value: sesame5}, {name: REGION, value: north}]}
- {name: proxy, image: proxy, args: [--token, sesame6, --port, "80"]}`)
	shown, err := Manifests(p, specs)
	must(t, err)
	if text := fmt.Sprint(shown); strings.Contains(text, "sesame") || !strings.Contains(text, "north") || !strings.Contains(text, "[--token REDACTED --port 80]") {
		t.Errorf("a dry run shows %s", text)
	}
}

func TestPodsAreRestrictedByDefault(t *testing.T) {
	pod, _ := podFor(t, plan())
	spec := pod.child("spec")
	equal(t, spec["automountServiceAccountToken"], false)
	equal(t, spec["securityContext"], "map[runAsGroup:65532 runAsNonRoot:true runAsUser:65532 seccompProfile:map[type:RuntimeDefault]]")
	for _, c := range append(spec.children("initContainers"), spec.children("containers")...) {
		equal(t, c["securityContext"], "map[allowPrivilegeEscalation:false capabilities:map[drop:[ALL]]]")
	}
}

func TestADryRunHasTheNamespaceAndNoSecrets(t *testing.T) {
	t.Setenv("DB_PASSWORD", "sesame1")
	p, s := plan(), trial.NewService()
	s.URL, s.BodyFile = "http://127.0.0.1:{port}/", file(t, "body", "sesame2")
	p.Kube.Namespace, p.Target.Service = "bench", s
	// Only the environment reveals the first secret, and only the flag before it the second.
	p.Target.Command = []string{"/app", "sesame1", "--password", "sesame3", "--again=sesame3"}
	shown, err := Manifests(p, nil)
	must(t, err)
	if text := fmt.Sprint(shown); strings.Contains(text, "sesame") {
		t.Error(text)
	}
	equal(t, shown[1]["stringData"], object{bodyFile: redact.Mask, secretsFile: redact.Mask})
	equal(t, shown[1]["data"], nil)
	for _, manifest := range shown {
		equal(t, object(manifest).child("metadata")["namespace"], "bench")
	}
}

func TestTheCallersSecretsStayOutOfJobs(t *testing.T) {
	p := plan()
	p.Target.Command = []string{"/app", "sesame1"}
	options := Options{Secrets: redact.New([]string{"DB_PASSWORD=sesame1"})}
	c, err := open(t.Context(), &record.Experiment{ID: "abc", Plan: p}, options, newFake(t).run, clock{})
	must(t, err)
	job, err := c.job("name", trial.Batch{}, 0)
	must(t, err)
	if text := fmt.Sprint(job); strings.Contains(text, "sesame1") {
		t.Error(text)
	}
}

func TestRequestsMustFitInASecret(t *testing.T) {
	p, s := plan(), trial.NewService()
	s.URL, s.BodyFile = "http://127.0.0.1:{port}/", file(t, "body", strings.Repeat("x", maxSecretSize+1))
	p.Target.Service = s
	_, err := Manifests(p, nil)
	wantError(t, err, "holds 1024", "--load")
}
