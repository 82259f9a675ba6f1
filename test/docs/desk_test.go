package docs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	// tools are on the PATH, and programs in the folder. Each is testdata/standin under that name.
	tools    = []string{"gofmt", "staticcheck", "gojq", "wrk", "gh", "jq", "openssl", "benchstat", "pgrep", "du"}
	programs = []string{"app", "app-v2", "indexer", "load", "report", "server", "admin", "old", "new", "uses-cgo", "workload.sh"}
)

// A stock is what all the pages share.
type stock struct {
	dir string
	env []string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStock(t *testing.T) *stock {
	s := &stock{dir: t.TempDir()}
	at := func(name string) string { return filepath.Join(s.dir, name) }
	output := func(env []string, args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env, cmd.Stderr = root, env, &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", args, err, &stderr)
		}
		return out
	}
	output(append(os.Environ(), "GOBIN="+s.dir), "go", "install", "./cmd/gotune")
	output(nil, "go", "build", "-o", at("standin"), "./test/docs/testdata/standin")

	check(t, os.Mkdir(at("bin"), 0o777))
	for _, name := range tools {
		check(t, os.Link(at("standin"), at("bin/"+name)))
	}
	self, err := os.Executable()
	check(t, err)
	check(t, os.Symlink(self, at("bin/gotune")))
	xargs, err := exec.LookPath("xargs")
	check(t, err)
	check(t, os.Symlink(xargs, at("bin/xargs")))

	// Nothing else of the environment gets through, so no command can find a server, a cluster or a store of the user's.
	cache := strings.TrimSpace(string(output(nil, "go", "env", "GOCACHE")))
	s.env = []string{"PATH=" + at("bin"), "HOME=" + s.dir, "TMPDIR=" + os.TempDir(), "GOCACHE=" + cache, "GOPROXY=off", "GOTOOLCHAIN=local",
		"GOFLAGS=-buildvcs=false", "GORACE=atexit_sleep_ms=0", "TOKEN=from-the-environment", "GOTUNE_TOKEN=0123456789abcdef-for-tests",
		"STANDIN_PID=" + strconv.Itoa(os.Getpid())}
	known := shim{Gotune: at("gotune"), Path: at("bin") + ":" + os.Getenv("PATH"), PID: os.Getpid(), Studies: t.TempDir()}

	// The stand-in's time is a number that it prints, so these end as improved on any machine.
	seeding := append([]string{"GOTUNE_HOME=" + at("store")}, s.env...)
	for range 2 {
		var result struct{ ID, Verdict string }
		check(t, json.Unmarshal(output(seeding, known.Gotune, "tune", "--json", "--project", "old", "--knob", "GOGC=100,400", "--metric", printedTime,
			"--runs", "6", "--seed", "1", "--", at("standin")), &result))
		if result.Verdict != "improved" {
			t.Fatalf("the experiment that the pages look at ended as %s", result.Verdict)
		}
		known.IDs = append(known.IDs, result.ID)
	}
	output(seeding, known.Gotune, "export", "last", "--format", "profile", "-o", at("gotune.profile.json"))

	probe := exec.Command(known.Gotune, "sweep", "--cpus", "0.5", "--runs", "1", "--enforce", "watch", "--", at("standin"))
	probe.Env = append([]string{"GOTUNE_HOME=" + at("probe")}, s.env...)
	known.Quotas = probe.Run() == nil

	server := exec.Command(known.Gotune, "serve", "--addr", "127.0.0.1:0")
	server.Env = append([]string{"GOTUNE_HOME=" + at("server")}, s.env...)
	url, stop, err := start(server)
	check(t, err)
	t.Cleanup(func() { check(t, stop()) })
	known.Server = url

	encoded, err := json.Marshal(known)
	check(t, err)
	s.env = append(s.env, shimVariable+"="+string(encoded))
	return s
}

// A desk is the folder that one page's commands run in.
type desk struct {
	*stock
	folder string
}

func (s *stock) newDesk(t *testing.T) desk {
	d := desk{s, t.TempDir()}
	at := func(name string) string { return filepath.Join(d.folder, name) }
	check(t, os.CopyFS(d.folder, os.DirFS("testdata/desk")))
	check(t, os.Rename(at("go.mod.txt"), at("go.mod")))
	check(t, os.CopyFS(at("examples"), os.DirFS(root+"/examples")))
	check(t, os.Link(filepath.Join(s.dir, "gotune.profile.json"), at("gotune.profile.json")))
	for _, name := range programs {
		check(t, os.Link(filepath.Join(s.dir, "standin"), at(name)))
	}

	server := httptest.NewTLSServer(nil) // for its certificate
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(t, err)
	check(t, os.WriteFile(at("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	check(t, os.WriteFile(at("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return d
}

const advice = `Mend the page, or the example in the command's help. Otherwise:
  - output, or anything else that is not a command, goes in a fenced block of text;
  - a new stand-in program goes in tools or programs in test/docs/desk_test.go, and a file in test/docs/testdata/desk;
  - a command that cannot run under go test needs a rule in test/docs/elsewhere_test.go.`

// run gives a command to a shell. Each has a store of its own, with two finished experiments in it.
func (d desk) run(t *testing.T, c command) {
	home := t.TempDir()
	check(t, os.CopyFS(home, os.DirFS(filepath.Join(d.dir, "store"))))
	if c.file != "" {
		check(t, os.WriteFile(filepath.Join(d.folder, c.file), []byte(c.content), 0o666))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	sh := exec.CommandContext(ctx, "/bin/sh", "-euc", c.text)
	sh.Dir, sh.Env, sh.WaitDelay = d.folder, append([]string{"GOTUNE_HOME=" + home}, d.env...), 10*time.Second
	out, err := sh.CombinedOutput()
	// A shell loses the status of a command in a pipeline or a substitution, so the shim leaves notes.
	failure, _ := os.ReadFile(filepath.Join(home, failedNote))
	if err != nil || failure != nil {
		t.Fatalf("%s\n%s\n%s", cmp.Or(string(failure), "it failed"), out, advice)
	}
	if reason, err := os.ReadFile(filepath.Join(home, skippedNote)); err == nil {
		t.Skipf("its plan was checked, but not run: %s", reason)
	}
}
