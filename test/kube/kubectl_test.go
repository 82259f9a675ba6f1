//go:build linux

package kube

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

// serve starts a server on loopback with the API server's certificate, and returns its address.
func (p *plane) serve(t *testing.T, handler http.Handler) string {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(p.dir, "tls.crt"), filepath.Join(p.dir, "tls.key"))
	must(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// testProxy reaches the cluster below a path, as Rancher serves it, with the last kubectl whose
// "get --raw" drops that path and with a later one.
func testProxy(t *testing.T, u *user, a *actors) {
	const prefix = "/k8s/clusters/c-1"
	older := filepath.Join(cacheDir(t), "kubectl-1.33.4")
	shell(t, u.home, `[ -e "$1/ready" ] || micromamba create -q -y -p "$1" -c conda-forge kubernetes-client=1.33.4; touch "$1/ready"`, older)
	server := &url.URL{Scheme: "https", Host: fmt.Sprint("127.0.0.1:", u.port)}
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport = a.client.Transport
	address := u.serve(t, http.StripPrefix(prefix, proxy)) + prefix
	u.write("kubeconfig", strings.Replace(read(t, filepath.Join(u.home, "kubeconfig")), server.String(), address, 1))
	u.write(".kube/kuberc", kuberc+policy) // the older one has no flag for that
	for _, u.path = range []string{filepath.Join(older, "bin"), u.bin} {
		u.start(args("sweep", oneRound...)...).exits(0)
		u.leftNothing()
	}
}

const (
	kuberc = `
apiVersion: kubectl.config.k8s.io/v1beta1
kind: Preference
defaults:
  - {command: get, options: [{name: output, default: wide}]}
  - {command: logs, options: [{name: timestamps, default: "true"}]}
  - {command: delete, options: [{name: interactive, default: "true"}]}
`
	policy = "credentialPluginPolicy: DenyAll"
)

// testKuberc has default options that would fail each log and each deletion. With a policy for
// credential plugins beside them, kubectl gets a copy of the file.
func testKuberc(_ *testing.T, u *user, _ *actors) {
	for _, text := range []string{kuberc, kuberc + policy} {
		u.write(".kube/kuberc", text)
		u.start(args("sweep", oneRound...)...).exits(0)
		u.leftNothing()
	}
}
