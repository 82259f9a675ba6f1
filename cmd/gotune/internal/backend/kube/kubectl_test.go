package kube

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyAServerWithAPathNeedsKubectlLogs(t *testing.T) {
	for server, want := range map[string]string{
		"https://10.0.0.1:6443": "get", "https://host/": "get", "host:6443": "get",
		"https://rancher/k8s/clusters/c-1": "logs", "127.0.0.1:5000/a/": "logs",
	} {
		f := newFake(t)
		f.server = server
		c := f.open(plan())
		f.refuse = func(call string) string { return call }
		_, err := c.log(t.Context(), &item{}, trialContainer)
		wantError(t, err, "kubectl "+want+":")
	}
}

func TestAKubercLosesItsOptionsAndKeepsItsPolicy(t *testing.T) {
	const options = "kind: Preference\ndefaults: [{command: delete, options: [{name: interactive, default: 'true'}]}]\n"
	t.Setenv("KUBERC", file(t, "kuberc", options))
	value, _, err := plainKuberc()
	equal(t, []any{value, err}, []any{"off", nil})

	t.Setenv("KUBERC", file(t, "kuberc", options+"credentialPluginPolicy: DenyAll\n"))
	value, remove, err := plainKuberc()
	must(t, err)
	text, err := os.ReadFile(value)
	must(t, err)
	equal(t, strings.Fields(string(text)), "[credentialPluginPolicy: DenyAll kind: Preference]")
	remove()
	if _, err := os.Stat(value); err == nil {
		t.Error("the copy is left")
	}

	broken := file(t, "kuberc", "credentialPluginPolicy: [")
	t.Setenv("KUBERC", broken)
	value, _, err = plainKuberc()
	equal(t, []any{value, err}, []any{broken, nil})
}
