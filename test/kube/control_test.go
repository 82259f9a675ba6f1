//go:build linux

package kube

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

func args(command string, more ...string) []string {
	return slices.Concat([]string{command, "--kube", "--image", "localhost/app:1", "--cpus", "1", "--memory", "128Mi", "--knob", "MODE=slow,fast", "--baseline", "MODE=slow", "--seed", "1"},
		more, []string{"--", "/app"})
}

// patient keeps a slow machine from passing for a cluster that has no room.
var patient = []string{"--start-timeout", "5m"}

func TestControlPlane(t *testing.T) {
	p := startPlane(t)
	built := buildAgent(t)
	a := p.startActors(t, 8)
	for name, test := range map[string]func(*testing.T, *user, *actors){
		"manifests": testManifests, "spread": testSpread, "interrupt": testInterrupt, "queue": testQueue, "eviction": testEviction,
		"workload": testWorkload, "admission": testAdmission, "proxy": testProxy, "kuberc": testKuberc,
		"compare": testCompare, "each": testEach,
	} {
		t.Run(name, func(t *testing.T) { test(t, p.newUser(t, built, name), a) })
	}
	t.Run("refusals", func(t *testing.T) { testRefusals(t, p, built) })
	t.Run("calls", func(t *testing.T) { testCalls(t, a, built) })
	t.Run("lost node", func(t *testing.T) { testLostNode(t, p.newUser(t, built, "lost"), a) })
}

func testManifests(t *testing.T, u *user, _ *actors) {
	manifests := u.start(args("tune", "--dry-run", "--url", "http://127.0.0.1:{port}/", "--header", "Token: sesame")...).exits(0).printed()
	// A Job whose pod would break the namespace's level gets a warning.
	u.admin("label", "namespace", u.namespace, "pod-security.kubernetes.io/warn=restricted")
	out, err := u.try(manifests, "create", "--namespace", u.namespace, "--dry-run=server", "--warnings-as-errors", "--filename=-")
	if must(t, err); strings.Count(out, "job.batch/") != 2 || strings.Contains(manifests, "sesame") {
		t.Errorf("the server took\n%s\nof\n%s", out, manifests)
	}
	built := filepath.Dir(filepath.Dir(u.gotune))
	image := "localhost/gotune-agent:" + strings.TrimSpace(read(t, filepath.Join(built, "gotune-agent.tag")))
	if !strings.Contains(manifests, "image: "+image+"\n") || !strings.Contains(read(t, filepath.Join(built, "gotune-agent.tar")), `"RepoTags":["`+image+`"]`) {
		t.Errorf("the Jobs and the archive should both name the image %s", image)
	}
	if calls := u.calls(t, u.namespace); len(calls) > 0 {
		t.Errorf("a dry run made calls: %v", calls)
	}
}

// testSpread has nodes that are up to a third apart, and a true ratio of 0.5.
func testSpread(t *testing.T, u *user, _ *actors) {
	u.start(args("tune", append(patient, "--parallel", "8", "--runs", "32", "--confirm", "8")...)...).exits(0)
	e := u.stored()
	nodes := map[string]bool{}
	for _, r := range e.Stage(record.Baseline) {
		nodes[r.Node] = true
	}
	if len(nodes) < 7 { // the first pod may still hold one
		t.Errorf("eight baseline runs had only the nodes %v", slices.Sorted(maps.Keys(nodes)))
	}
	checkPairs(t, e, 6)
	if o := e.Outcome; o.Verdict != record.Improved || o.Ratio.Low < 0.49 || o.Ratio.High > 0.51 {
		t.Errorf("verdict %s, ratio %+v", o.Verdict, o.Ratio)
	}
	u.leftNothing()
}

func testCompare(t *testing.T, u *user, _ *actors) {
	u.start(slices.Concat([]string{"compare", "--kube", "localhost/app:1", "localhost/app:2", "--cpus", "1", "--memory", "128Mi"}, patient,
		[]string{"--parallel", "4", "--runs", "8", "--fail-if-slower", "2%", "--", "/app"})...).exits(3)
	if o := u.stored().Outcome; o.Verdict != record.Slower || o.Ratio.Low < 1.09 || o.Ratio.High > 1.11 {
		t.Errorf("verdict %s, ratio %+v", o.Verdict, o.Ratio)
	}
	u.leftNothing()
}

func testEach(t *testing.T, u *user, _ *actors) {
	u.start(args("tune", append(patient, "--each", "SIZE=1,2", "--parallel", "4", "--runs", "16", "--confirm", "6")...)...).exits(0)
	if o := u.stored().Outcome; o.Verdict != record.Improved || len(o.Inputs) != 2 || o.Ratio.Low < 0.49 || o.Ratio.High > 0.51 {
		t.Errorf("verdict %s, ratio %+v, inputs %+v", o.Verdict, o.Ratio, o.Inputs)
	}
	u.leftNothing()
}

// running waits until so many of the user's trials are, and returns a field of their pods.
func (u *user) running(p *process, n int, field string) (values []string) {
	p.until(fmt.Sprint(n, " running pods"), func() bool {
		values = strings.Fields(u.admin("get", "pods", "--selector=gotune/batch!=0", "--field-selector=status.phase=Running", "--output=jsonpath={.items[*]."+field+"}"))
		return len(values) == n
	})
	return values
}

func testInterrupt(t *testing.T, u *user, a *actors) {
	u.apply(`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "another", "labels": {"app.kubernetes.io/managed-by": "gotune", "gotune/experiment": "another"}},
		"spec": {"suspend": true, "template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "localhost/app:1"}]}}}}`)
	a.hold(u.namespace, true)
	p := u.start(args("tune", append(patient, "--parallel", "3", "--runs", "9", "--confirm", "6")...)...)
	u.running(p, 3, "metadata.name")
	p.signal(syscall.SIGINT)
	p.exits(130)
	u.leftNothing("job.batch/another")
	eventually(t, "the pods to go", func() bool { return u.admin("get", "pods", "--output=name") == "" })

	a.hold(u.namespace, false)
	u.start("resume", "last").exits(0)
	if e := u.stored(); e.Outcome.Verdict != record.Improved || len(e.Runs) != 9+12 {
		t.Errorf("verdict %s after %d runs", e.Outcome.Verdict, len(e.Runs))
	}
}

func (u *user) quota(hard string) {
	u.admin("create", "quota", "quota", "--hard="+hard)
	u.await(u.t, `"used"`, "get", "--namespace", u.namespace, "quota", "quota", "--output=json")
}

// testQueue has a quota with room for some of the pods, which only slows the sweep down.
func testQueue(t *testing.T, u *user, _ *actors) {
	u.quota("count/jobs.batch=2")
	u.start(args("sweep", append(patient, "--parallel", "4", "--runs", "4")...)...).exits(0, "no room for all the pods", "exceeded quota")
	if runs := u.stored().Stage(record.Swept); len(runs) != 8 {
		t.Errorf("%d runs, want 8", len(runs))
	}
}

func testEviction(t *testing.T, u *user, a *actors) {
	a.hold(u.namespace, true)
	p := u.start(args("sweep", append(patient, "--runs", "1", "--warmup", "0")...)...)
	for try := range 4 {
		var pod string
		p.until("a new pod", func() bool {
			pod = u.admin("get", "pods", fmt.Sprint("--selector=gotune/batch=1,gotune/try=", try), "--field-selector=status.phase=Running", "--output=jsonpath={.items[*].metadata.name}")
			return pod != ""
		})
		_, err := u.try(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+pod+`"}}`,
			"create", "--raw", "/api/v1/namespaces/"+u.namespace+"/pods/"+pod+"/eviction", "--filename=-")
		must(t, err)
	}
	p.exits(1, "Retrying the Job", "gave up after 4 pods")
	u.leftNothing()
}

func testLostNode(t *testing.T, u *user, a *actors) {
	a.hold(u.namespace, true)
	p := u.start(args("sweep", append(patient, "--runs", "1", "--warmup", "0")...)...)
	node := u.running(p, 1, "spec.nodeName")[0]
	a.call("PATCH", "nodes/"+node+"/status", `{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)
	p.until("another try", func() bool { return strings.Contains(p.said(), "Retrying the Job") })
	a.hold(u.namespace, false)
	p.exits(0)
	if runs := u.stored().Runs; len(runs) != 2 || runs[0].Node == node {
		t.Errorf("after the loss of %s, the runs are %+v", node, runs)
	}
}

func testRefusals(t *testing.T, p *plane, built string) {
	without := func(rule int, verbs string) func(*user) {
		return func(u *user) {
			u.admin("patch", "role", "gotune", "--type=json", fmt.Sprintf(`--patch=[{"op": "replace", "path": "/rules/%d/verbs", "value": [%s]}]`, rule, verbs))
		}
	}
	for name, c := range map[string]struct {
		template string
		arrange  func(*user)
		want     string
	}{
		"no-node":    {template: "nodeSelector: {pool: absent}", want: "didn't match Pod's node affinity/selector"},
		"root":       {template: "securityContext: {runAsUser: 0}", want: `violates PodSecurity "restricted`},
		"no-account": {template: "serviceAccountName: absent", want: `serviceaccount "absent" not found`},
		"misspelled": {template: "nodeSelektor: {pool: a}", want: `nodeSelektor"`},
		"cpu-quota":  {arrange: func(u *user) { u.quota("limits.cpu=500m") }, want: "exceeded quota"},
		"job-quota":  {arrange: func(u *user) { u.quota("count/jobs.batch=0") }, want: "exceeded quota"},
		// Each right of deploy/rbac.yaml is needed.
		"no-create": {arrange: without(0, `"list", "delete"`), want: "permission to create jobs"},
		"no-list":   {arrange: without(0, `"create", "delete"`), want: "permission to list jobs"},
		"no-delete": {arrange: without(0, `"create", "list"`), want: "permission to delete jobs"},
		"no-pods":   {arrange: without(1, `"watch"`), want: "permission to list pods"},
		"no-log":    {arrange: without(2, `"watch"`), want: "permission to get pods/log"},
		"no-events": {template: "serviceAccountName: absent", arrange: without(3, `"watch"`), want: "permission to list events"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := p.newUser(t, built, name)
			if u.write("pod.yaml", "spec: {"+c.template+"}"); c.arrange != nil {
				c.arrange(u)
			}
			u.start(args("tune", "--pod-template", "pod.yaml")...).exits(1, c.want, "hint: ")
			if name != "no-delete" {
				u.leftNothing()
			}
		})
	}
}

// testCalls counts the API server's requests for a sweep that has all its pods in flight at once.
func testCalls(t *testing.T, a *actors, built string) {
	perPod := map[int]float64{}
	for _, pods := range []int{10, 100} {
		u := a.newUser(t, built, fmt.Sprint("calls-", pods))
		a.hold(u.namespace, true)
		p := u.start(args("sweep", append(patient, "--parallel", fmt.Sprint(pods), "--runs", fmt.Sprint(pods), "--warmup", "0")...)...)
		u.running(p, pods, "metadata.name")
		p.until("a warning of shared nodes", func() bool { return strings.Contains(p.said(), "side by side on one node") })
		a.hold(u.namespace, false)
		p.exits(0)
		calls, total := u.calls(t, u.namespace), 0
		for _, n := range calls {
			total += n
		}
		t.Logf("%d pods in flight: %d calls, %v", pods, total, calls)
		// The lists are as many as the machine is slow, so they are left out of the bound.
		perPod[pods] = float64(total-calls["list jobs"]-calls["list pods"]) / float64(pods)
		if calls["create jobs"] != pods+1 || calls["get pods log"] != pods+1 || calls["get pods"]+calls["get jobs"] > 0 {
			t.Errorf("want one creation and one log for each pod, and no pod followed by itself")
		}
	}
	if perPod[100] > perPod[10] {
		t.Errorf("the calls for each pod grow with their number: %v", perPod)
	}
}
