//go:build linux

package kube

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// oneRound is a sweep that takes the first pod and one more.
var oneRound = append([]string{"--runs", "1", "--warmup", "0"}, patient...)

const statefulSet = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: workload, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata:
      labels: {app: db, azure.workload.identity/use: "true"}
      annotations: {container.apparmor.security.beta.kubernetes.io/db: runtime/default}
    spec:
      resources: {limits: {cpu: 1100m, memory: 1.2Gi}}
      volumes: [{name: info, downwardAPI: {items: [{path: cpu, resourceFieldRef: {containerName: db, resource: limits.cpu}}]}}]
      containers:
        - name: db
          image: localhost/app:1
          env: [{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {containerName: db, resource: limits.memory}}}]
          volumeMounts: [{name: data, mountPath: /data}, {name: info, mountPath: /info}]
`

// testWorkload takes a StatefulSet as the API server gives it back, and runs it above its pod's limit.
func testWorkload(t *testing.T, u *user, a *actors) {
	u.apply(statefulSet)
	for i := range 2 {
		u.apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "volume-%d"}, "spec": {"storageClassName": "workload",
			"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/unused"}}}`, i))
	}
	template := u.admin("get", "statefulsets", "--output=yaml")
	if u.write("db.yaml", template); !strings.Contains(template, "1288490188800m") {
		t.Errorf("the server no longer writes 1.2Gi in thousandths:\n%s", template)
	}
	a.hold(u.namespace, true)
	p := u.start(append([]string{"sweep", "--kube", "--pod-template", "db.yaml", "--cpus", "2", "--knob", "MODE=slow,fast"}, append(oneRound, "--", "/app")...)...)
	pod := u.running(p, 1, "metadata.name")[0]
	got := u.admin("get", "pod", pod, `--output=jsonpath={.metadata.labels.app}|{.metadata.labels.azure\.workload\.identity/use}|{.status.qosClass}|{.spec.containers[0].resources.limits}`)
	if want := `|true|Guaranteed|{"cpu":"2","memory":"1288490189"}`; got != want {
		t.Errorf("the pod has %s, want %s", got, want)
	}
	if phase := u.admin("get", "persistentvolumeclaim", pod+"-data", "--output=jsonpath={.status.phase}"); phase != "Bound" {
		t.Errorf("the pod's claim is %s", phase)
	}
	a.hold(u.namespace, false)
	p.exits(0)
	eventually(t, "the claims to go with their pods", func() bool { return u.admin("get", "persistentvolumeclaims", "--output=name") == "" })
}

// testAdmission has a webhook that gives 256Mi to each pod after the first, as an autoscaler's would.
func testAdmission(t *testing.T, u *user, _ *actors) {
	webhook := u.serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		_ = json.NewDecoder(r.Body).Decode(&review) // the API server refuses an answer with no UID
		patch := `[{"op": "add", "path": "/spec/containers/0/resources", "value": {"limits": {"cpu": "1", "memory": "256Mi"}}}]`
		fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": %q, "allowed": true, "patchType": "JSONPatch", "patch": %q}}`,
			review.Request.UID, base64.StdEncoding.EncodeToString([]byte(patch)))
	}))
	u.apply(fmt.Sprintf(`{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": "resize"},
		"webhooks": [{"name": "resize.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"url": %q, "caBundle": %q},
		"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": %q}},
		"objectSelector": {"matchExpressions": [{"key": "gotune/batch", "operator": "NotIn", "values": ["0"]}]},
		"rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}]}]}`,
		webhook, base64.StdEncoding.EncodeToString([]byte(read(t, filepath.Join(u.dir, "tls.crt")))), u.namespace))
	u.admin("label", "namespace", u.namespace, "pod-security.kubernetes.io/enforce-")
	u.await(t, "256Mi", "run", "probe", "--namespace", u.namespace, "--image=localhost/app:1", "--dry-run=server", "--output=json")

	u.start(args("sweep", oneRound...)...).
		exits(1, "was to have cpu=1 memory=128Mi, but the cluster gave its container cpu=1 memory=256Mi", "hint: ")
	if runs := u.stored().Stage(record.Swept); len(runs) > 0 {
		t.Errorf("it stored %+v", runs)
	}
	u.leftNothing()
}
