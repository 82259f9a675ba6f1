//go:build linux

package kube

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

// buildAgent returns a folder with the agent's image, and the program in it as agent/gotune.
func buildAgent(t *testing.T) string {
	dir := t.TempDir()
	shell(t, "../..", `make agent-image ARCH=amd64 OUT="$1"`, dir)
	return dir
}

// A user has a namespace that enforces the restricted Pod Security level, and in it only the rights of
// deploy/rbac.yaml.
type user struct {
	*plane
	t                       *testing.T
	namespace, home, gotune string
	// path is the folder of the user's kubectl.
	path string
}

func (p *plane) newUser(t *testing.T, built, namespace string) *user {
	u := &user{p, t, namespace, t.TempDir(), filepath.Join(built, "agent/gotune"), p.bin}
	u.apply(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "` + namespace + `", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	u.apply(read(t, "../../deploy/rbac.yaml"))
	write(t, filepath.Join(u.home, "kubeconfig"), p.kubeconfig(t, "127.0.0.1", u.admin("create", "token", "gotune"), namespace))
	p.await(t, "default", "get", "--namespace", namespace, "serviceaccount", "default")
	return u
}

// admin and apply act in the user's namespace, with every right.
func (u *user) admin(args ...string) string {
	u.t.Helper()
	return u.kubectl(u.t, append([]string{"--namespace", u.namespace}, args...)...)
}

func (u *user) apply(manifests string) {
	u.t.Helper()
	_, err := u.try(manifests, "apply", "--namespace", u.namespace, "--filename=-")
	must(u.t, err)
}

func (u *user) write(name, text string) { write(u.t, filepath.Join(u.home, name), text) }

// A process is a gotune that has been started.
type process struct {
	*exec.Cmd
	t    *testing.T
	dir  string
	done chan struct{}
}

func (u *user) start(args ...string) *process {
	p := &process{exec.Command(u.gotune, args...), u.t, u.t.TempDir(), make(chan struct{})}
	p.Dir, p.Env = u.home, []string{"PATH=" + u.path, "HOME=" + u.home, "GOTUNE_HOME=" + u.home, "KUBECONFIG=" + filepath.Join(u.home, "kubeconfig")}
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	stdout, err := os.Create(filepath.Join(p.dir, "stdout"))
	must(u.t, err)
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(p.dir, "stderr"))
	must(u.t, err)
	defer stderr.Close()
	p.Stdout, p.Stderr = stdout, stderr
	must(u.t, p.Start())
	go func() { _ = p.Wait(); close(p.done) }()
	u.t.Cleanup(func() {
		if !p.ended() {
			p.signal(syscall.SIGKILL)
			<-p.done
		}
		if u.t.Failed() || *transcripts {
			u.t.Logf("gotune %s\n%s%.3000s", strings.Join(args, " "), p.said(), p.printed())
		}
	})
	return p
}

// signal reaches the process's kubectl too, as Ctrl-C does.
func (p *process) signal(s syscall.Signal) { _ = syscall.Kill(-p.Process.Pid, s) }

func (p *process) said() string    { return read(p.t, filepath.Join(p.dir, "stderr")) }
func (p *process) printed() string { return read(p.t, filepath.Join(p.dir, "stdout")) }

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// until waits for something that must happen while the process runs.
func (p *process) until(what string, done func() bool) {
	p.t.Helper()
	eventually(p.t, what, func() bool {
		if p.ended() {
			p.t.Fatalf("gotune ended before %s", what)
		}
		return done()
	})
}

// exits waits for the end, and checks the status and that stderr holds each text.
func (p *process) exits(status int, texts ...string) *process {
	p.t.Helper()
	eventually(p.t, "gotune to end", p.ended)
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("exit status %d, want %d", got, status)
	}
	for _, text := range texts {
		if !strings.Contains(p.said(), text) {
			p.t.Errorf("stderr lacks %q", text)
		}
	}
	return p
}

// stored returns the user's last experiment.
func (u *user) stored() *record.Experiment {
	u.t.Helper()
	var list []struct{ ID string }
	must(u.t, json.Unmarshal([]byte(u.start("list", "--json").exits(0).printed()), &list))
	s, err := store.Open(u.home)
	must(u.t, err)
	defer s.Close()
	e, err := s.Load(list[0].ID)
	must(u.t, err)
	return e
}

// leftNothing checks that the namespace has no Job but those named.
func (u *user) leftNothing(others ...string) {
	u.t.Helper()
	if got, want := u.admin("get", "jobs", "--output=name"), strings.Join(others, "\n"); got != want {
		u.t.Errorf("the Jobs left are %q, want %q", got, want)
	}
}

// checkPairs checks that the confirmation has so many pairs, and that each shared a pod.
func checkPairs(t *testing.T, e *record.Experiment, least int) {
	t.Helper()
	baseline, candidate := record.Pairs(e.Confirmation())
	if len(baseline) < least || 2*len(baseline) != len(e.Confirmation()) {
		t.Errorf("%d runs make %d pairs, want at least %d whole ones", len(e.Confirmation()), len(baseline), least)
	}
	for i, b := range baseline {
		if c := candidate[i]; b.Batch == 0 || b.Batch != c.Batch {
			t.Errorf("pair %d ran in the pods %d and %d", b.Pair, b.Batch, c.Batch)
		}
	}
}
