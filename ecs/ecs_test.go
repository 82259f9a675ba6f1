package ecs

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotune/gotune/internal/ecsmeta"
	"github.com/gotune/gotune/internal/policy"
)

// The test binary has the blank imports in it, so it serves as the program.
func TestMain(m *testing.M) {
	if os.Getenv("REPORT_SETTINGS") != "" {
		fmt.Print(runtime.GOMAXPROCS(0), debug.SetMemoryLimit(-1)>>20)
		return
	}
	os.Exit(m.Run())
}

// agent serves a task with one CPU and 40 MiB, after failing a number of times.
func agent(t *testing.T, failures int32) string {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= failures {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, `{"Limits": {"CPU": 1, "Memory": 40}}`)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestBlankImport(t *testing.T) {
	address := agent(t, 0)
	for _, test := range []struct{ env, stdout, stderr string }{
		{"", "1 30", ""},
		{"GOMAXPROCS=3 GOMEMLIMIT=77MiB", "3 77", ""},
		{"GOMAXPROCS=3 GOMEMLIMIT=77MiB GOTUNE_SET=GOMAXPROCS=3,GOMEMLIMIT=77MiB", "1 30", ""},
		{"GOMAXPROCS=3 GOTUNE_AUTO=off", "3 8796093022207", ""},
		{"GOTUNE_LOG=1", "1 30", "gotune: GOMEMLIMIT=31457280: ECS task metadata\n"},
		{"GOTUNE_MEMORY_RATIO=half", "1 30", "gotune: warning: ignored GOTUNE_MEMORY_RATIO"},
	} {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(strings.Fields(test.env), "REPORT_SETTINGS=1", "GOTUNE_ROUND=down", ecsmeta.Variable+"="+address,
			"GOCOVERDIR="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil || string(out) != test.stdout || !strings.Contains(stderr.String(), test.stderr) || test.stderr == "" && stderr.Len() > 0 {
			t.Errorf("%s: got %q, %v, and on stderr %q", test.env, out, err, &stderr)
		}
	}
}

func TestTellsOfGivingUp(t *testing.T) {
	t.Setenv("GOTUNE_LOG", "")
	file, err := os.Create(t.TempDir() + "/stderr")
	if err != nil {
		t.Fatal(err)
	}
	defer func(stderr *os.File) { os.Stderr = stderr; file.Close() }(os.Stderr)
	os.Stderr = file
	fetchTask(agent(t, 1), func(policy.Task) { t.Error("got limits") })
	if text, _ := os.ReadFile(file.Name()); !strings.Contains(string(text), "gotune: warning: ECS metadata") {
		t.Errorf("got %q", text)
	}
}

func TestAsksAgain(t *testing.T) {
	answers := make(chan policy.Task, 1)
	fetchTask(agent(t, 2), func(task policy.Task) { answers <- task }, time.Millisecond, time.Millisecond)
	select {
	case task := <-answers:
		if task.CPUQuota != 1 {
			t.Errorf("got %v", task)
		}
	case <-time.After(time.Minute):
		t.Error("no answer")
	}
}
