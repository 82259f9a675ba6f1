//go:build linux

package kube

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Actors play the kubelets of many nodes, which one machine could not hold. All else is real: the scheduler places
// the pods, and the API server fetches their logs. A trial takes 20 s plus its node's number, or half that
// with MODE=fast. With the image localhost/app:2 it takes a tenth longer.
type actors struct {
	*plane
	client *http.Client

	mu   sync.Mutex
	logs map[string][]byte
	// held says, for a namespace, that its trials do not end.
	held map[string]bool
}

type pod struct {
	Metadata struct {
		Name, Namespace, DeletionTimestamp string
		Labels                             map[string]string
	}
	Spec struct {
		NodeName                   string
		InitContainers, Containers []container
	}
	Status struct{ Phase string }
}

type container struct {
	Name, Image string
	Env         []struct{ Name, Value string }
}

func (p *plane) startActors(t *testing.T, nodes int) *actors {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, filepath.Join(p.dir, "tls.crt"))))
	a := &actors{plane: p, logs: map[string][]byte{}, held: map[string]bool{}}
	a.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		_, _ = w.Write(a.logs[r.URL.Path])
	}))
	t.Cleanup(kubelet.Close)
	for i := range nodes {
		a.call("POST", "nodes", fmt.Sprintf(`{"metadata": {"name": "node-%[1]d", "labels": {"kubernetes.io/hostname": "node-%[1]d", "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}},
			"status": {"capacity": {"cpu": "32", "memory": "64Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}],
			"addresses": [{"type": "Hostname", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`,
			i+1, kubelet.Listener.Addr().(*net.TCPAddr).Port))
	}
	eventually(t, "nodes without taints", func() bool {
		return p.kubectl(t, "get", "nodes", "--output=jsonpath={.items[*].spec.taints}{.items[*].status.capacity.pods}") == strings.TrimSpace(strings.Repeat("110 ", nodes))
	})
	var acting sync.WaitGroup
	t.Cleanup(acting.Wait)
	acting.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(300 * time.Millisecond) {
			var list struct{ Items []pod }
			_ = json.Unmarshal(a.call("GET", "pods?fieldSelector=spec.nodeName!=,status.phase!=Succeeded", ""), &list) // the next look makes up for it
			for _, p := range list.Items {
				a.act(p)
			}
		}
	})
	return a
}

// call makes a request of the core API, and returns nothing if that fails.
func (a *actors) call(method, path, body string) []byte {
	r, _ := http.NewRequest(method, fmt.Sprintf("https://127.0.0.1:%d/api/v1/%s", a.port, path), strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+a.token)
	if method == "PATCH" {
		r.Header.Set("Content-Type", "application/merge-patch+json")
	}
	answer, err := a.client.Do(r)
	if err != nil {
		return nil
	}
	defer answer.Body.Close()
	data, _ := io.ReadAll(answer.Body)
	return data
}

func (a *actors) hold(namespace string, held bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held[namespace] = held
}

func (a *actors) act(p pod) {
	m := p.Metadata
	path := "namespaces/" + m.Namespace + "/pods/" + m.Name
	a.mu.Lock()
	held := a.held[m.Namespace] && m.Labels["gotune/batch"] != "0"
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		a.logs["/containerLogs/"+m.Namespace+"/"+m.Name+"/"+c.Name] = p.log(c)
	}
	a.mu.Unlock()
	switch {
	case m.DeletionTimestamp != "":
		a.call("DELETE", path+"?gracePeriodSeconds=0", "")
	case p.Status.Phase == "Pending":
		a.call("PATCH", path+"/status", `{"status": {"phase": "Running"}}`)
	case p.Status.Phase == "Running" && !held:
		a.call("PATCH", path+"/status", fmt.Sprintf(`{"status": {"phase": "Succeeded", "initContainerStatuses": [%s], "containerStatuses": [%s]}}`,
			completed(p.Spec.InitContainers), completed(p.Spec.Containers)))
	}
}

// completed returns the statuses of containers that have ended well.
func completed(containers []container) string {
	var statuses []string
	for _, c := range containers {
		statuses = append(statuses, fmt.Sprintf(`{"name": %q, "state": {"terminated": {"exitCode": 0, "reason": "Completed"}}}`, c.Name))
	}
	return strings.Join(statuses, ", ")
}

func (p pod) log(c container) []byte {
	var order agent.Order
	for _, v := range c.Env {
		if v.Name == agent.OrderVariable {
			_ = json.Unmarshal([]byte(v.Value), &order) // with no trials, the test fails
		}
	}
	var log bytes.Buffer
	_ = agent.Event{Hello: &agent.Hello{Version: order.Version, Host: record.Host{OS: "linux", Arch: "amd64", CPUs: 32}}}.Write(&log)
	for _, spec := range order.Trials {
		var seconds float64
		_, _ = fmt.Sscanf(p.Spec.NodeName, "node-%g", &seconds)
		if seconds += 20; spec.Settings["MODE"] == "fast" {
			seconds /= 2
		}
		if c.Image == "localhost/app:2" {
			seconds *= 1.1
		}
		_ = agent.Event{Began: time.Now()}.Write(&log)
		_ = agent.Event{Result: &trial.Result{Status: trial.OK, Wall: time.Minute, Metrics: map[string]float64{trial.Time: seconds, trial.RSS: 1 << 20}}}.Write(&log)
	}
	return log.Bytes()
}
