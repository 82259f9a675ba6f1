//go:build linux

package kube

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// TestNode runs experiments on a real kubelet, in an image that holds one static program and no shell.
func TestNode(t *testing.T) {
	p := startPlane(t)
	built := buildAgent(t)
	p.startNode(t, built)
	t.Run("experiment", func(t *testing.T) { testExperiment(t, p.newUser(t, built, "experiment")) })
	t.Run("service", func(t *testing.T) { testService(t, p.newUser(t, built, "service")) })
	t.Run("no image", func(t *testing.T) {
		u := p.newUser(t, built, "no-image")
		u.start("tune", "--kube", "--image", "localhost/absent:1", "--cpus", "500m", "--memory", "128Mi", "--", "/app").
			exits(1, "cannot pull the image localhost/absent:1", "imagePullSecrets")
		u.leftNothing()
	})
}

const template = `
spec:
  nodeSelector: {kubernetes.io/hostname: localhost}
  volumes: [{name: data, secret: {secretName: data}}]
  containers:
    - name: app
      env: [{name: MODE, value: slow}]
      volumeMounts: [{name: data, mountPath: /data}]
`

// testExperiment loses a pod, a trial with its agent, and gotune itself on the way to a verdict.
func testExperiment(t *testing.T, u *user) {
	u.admin("create", "secret", "generic", "data", "--from-literal=greeting=hello")
	u.write("pod.yaml", template)
	first := u.start("tune", "--kube", "--image", appImage, "--pod-template", "pod.yaml", "--parallel", "2", "--cpus", "1", "--memory", "96Mi",
		"--knob", "MODE=slow,fast,hog", "--metric", `score=score (\d+)`, "--metric", `limit=memory.max (\d+)`, "--minimize", "score",
		"--runs", "3", "--confirm", "6", "--timeout", "2m", "--start-timeout", "2m", "--seed", "1", "--", "/app", "work", "$(MODE) $$")

	// It is stopped meanwhile, so that it cannot read the pod's log first.
	var pod string
	first.until("a trial's pod", func() bool {
		pod = u.admin("get", "pods", "--selector=gotune/batch=1", "--output=name")
		return pod != ""
	})
	first.signal(syscall.SIGSTOP)
	u.admin("delete", pod)
	first.signal(syscall.SIGCONT)
	first.until("the search", func() bool { return u.admin("get", "jobs", "--selector=gotune/batch=3", "--output=name") != "" })
	first.signal(syscall.SIGKILL)
	first.exits(-1, "because its pod was deleted")

	second := u.start("resume", "last", "--json").exits(0, "Adopted the Job")
	var result struct {
		Verdict  string
		Settings map[string]string
		Ratio    struct{ Estimate float64 }
	}
	must(t, json.Unmarshal([]byte(second.printed()), &result))
	if result.Verdict != "improved" || result.Settings["MODE"] != "fast" || result.Ratio.Estimate < 0.49 || result.Ratio.Estimate > 0.51 {
		t.Errorf("got %+v, want MODE=fast at half the score", result)
	}
	e := u.stored()
	checkPairs(t, e, 6)
	for _, r := range e.Runs {
		want := map[bool]trial.Status{false: trial.OK, true: trial.OutOfMemory}[r.Settings["MODE"] == "hog"]
		if r.Result.Status != want || want == trial.OK && r.Result.Metrics["limit"] != 96<<20 || r.Node != "localhost" {
			t.Errorf("run %d of %v on %q: %+v", r.Index, r.Settings, r.Node, r.Result)
		}
	}
	if !slices.ContainsFunc(e.Runs, func(r record.Run) bool { return r.Result.OOMKills > 0 }) {
		t.Error("the kernel killed no trial")
	}
	if got := e.Runs[0].Settings["MODE"]; got != "slow" {
		t.Errorf("the baseline has MODE=%q, and the pod's environment slow", got)
	}
	u.leftNothing()
}

// testService sweeps a server over two quotas, which takes a container each, with a load that needs a Secret.
func testService(t *testing.T, u *user) {
	u.write("body", "from a file")
	u.write("pod.yaml", `
volumes: [{name: info, downwardAPI: {items: [{path: millis, resourceFieldRef: &cpu {containerName: app, resource: limits.cpu, divisor: 1m}}]}}]
containers:
  - {name: app, env: [{name: MILLIS, valueFrom: {resourceFieldRef: *cpu}}], volumeMounts: [{name: info, mountPath: /info}]}
  - {name: load, resources: {limits: {cpu: 500m}}}`)
	p := u.start("sweep", "--kube", "--image", appImage, "--pod-template", "pod.yaml", "--parallel", "1", "--cpus", "0.75,1", "--memory", "128Mi",
		"--url", "http://127.0.0.1:{port}/", "--header", "Authorization: Bearer sesame", "--body", "@body", "--rate", "max", "--connections", "1",
		"--duration", "3s", "--max-duration", "3s", "--request-timeout", "1m", "--ready-timeout", "2m", "--stop-timeout", "1m", "--start-timeout", "2m",
		"--metric", `quota=cpu.max (\d+)`, "--metric", `variable=variable (\d+)`, "--metric", `file=file (\d+)`, "--runs", "1", "--warmup", "0", "--", "/app", "serve", "127.0.0.1:{port}")
	var pods string
	p.until("a pod", func() bool {
		pods = u.admin("get", "pods", "--output=json")
		return strings.Contains(pods, "qosClass")
	})
	if strings.Contains(pods, "sesame") || !strings.Contains(pods, `"qosClass": "Guaranteed"`) {
		t.Errorf("the pod shows the secret, or is not guaranteed its limits:\n%s", pods)
	}
	p.exits(0)
	e := u.stored()
	if len(e.Runs) != 2 || e.Runs[0].Batch != e.Runs[1].Batch {
		t.Fatalf("want a round of two runs in one pod, got %+v", e.Runs)
	}
	for _, r := range e.Runs {
		quota, m := map[string]float64{"0.75": 75000, "1": 100000}[r.Settings[trial.CPULimit]], r.Result.Metrics
		if r.Result.Status != trial.OK || m["quota"] != quota || m[trial.Errors] != 0 || m[trial.Throughput] <= 0 || m[trial.P50] <= 0 {
			t.Errorf("%v: %+v", r.Settings, r.Result)
		}
		if m["variable"] != quota/100 || m["file"] != quota/100 {
			t.Errorf("%v: the program was told of another container's limit: %v", r.Settings, m)
		}
	}
	u.leftNothing()
	eventually(t, "the Secrets to go with their Jobs", func() bool { return u.admin("get", "secrets", "--output=name") == "" })
}
