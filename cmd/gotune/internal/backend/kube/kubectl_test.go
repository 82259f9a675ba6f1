package kube

import (
	"os"
	"os/exec"
	"runtime"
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
	sh, err := exec.LookPath("sh")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	const (
		options = "kind: Preference\ndefaults: [{command: delete, options: [{name: interactive, default: 'true'}]}]\n"
		policy  = "credentialPluginPolicy: DenyAll\n"
		newer   = `case $1 in --kuberc=*) cat "${1#*=}" ;; *) echo "${KUBERC##*/}" ;; esac`
		older   = `case $1 in --kuberc=*) echo "error: unknown flag: --kuberc" >&2; exit 1 ;; *) echo "$1" ;; esac`
	)
	for _, c := range []struct{ kuberc, kubectl, want string }{
		{options, newer, "off"},
		{options + policy, newer, policy + "kind: Preference"},
		{options + policy, older, "get"},
		{"credentialPluginPolicy: [", newer, "kuberc"},
	} {
		t.Setenv("KUBERC", file(t, "kuberc", c.kuberc))
		kubectl, copies := file(t, "kubectl", "#!"+sh+"\n"+c.kubectl), t.TempDir()
		must(t, os.Chmod(kubectl, 0o700))
		t.Setenv("TMPDIR", copies)
		out, _, err := executePlain(kubectl)(t.Context(), nil, []string{"get"})
		must(t, err)
		equal(t, strings.TrimSpace(string(out)), c.want)
		must(t, os.Remove(copies)) // which fails if a copy is left
	}
}
