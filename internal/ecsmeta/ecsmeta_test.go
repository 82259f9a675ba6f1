package ecsmeta

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gotune/gotune/internal/policy"
)

func TestFetch(t *testing.T) {
	const task = `{"Limits": {"CPU": 0.5, "Memory": 2048}, "Containers": [{"Limits": {"CPU": 2, "Memory": 64}}]}`
	for name, test := range map[string]struct {
		task, container string
		want            policy.Task
		fails           bool
	}{
		"task":                  {task, `{"Limits": {"CPU": 2}}`, policy.Task{CPUQuota: 0.5, Memory: 2048 << 20}, false},
		"container's memory":    {task, `{"Limits": {"Memory": 512}}`, policy.Task{CPUQuota: 0.5, Memory: 512 << 20}, false},
		"a share is not a cap":  {`{}`, `{"Limits": {"CPU": 1024, "Memory": 0}}`, policy.Task{}, false},
		"only the task answers": {task, "", policy.Task{CPUQuota: 0.5, Memory: 2048 << 20}, true},
		"not found":             {"", "{}", policy.Task{}, true},
		"not JSON":              {"<html>", "{}", policy.Task{}, true},
		"negative":              {`{"Limits": {"CPU": -1}}`, "{}", policy.Task{}, true},
		"redirect":              {"redirect", task, policy.Task{}, true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch body := map[string]string{"/v4/id/task": test.task, "/v4/id": test.container}[r.URL.Path]; body {
			case "":
				http.NotFound(w, r)
			case "redirect":
				http.Redirect(w, r, "/v4/id", http.StatusFound)
			default:
				_, _ = io.WriteString(w, body)
			}
		}))
		if got, err := Fetch(context.Background(), server.URL+"/v4/id/"); got != test.want || (err != nil) != test.fails {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		server.Close()
	}
	if got, err := Fetch(context.Background(), ""); got != (policy.Task{}) || err != nil {
		t.Errorf("off ECS: got %v, %v", got, err)
	}
}

func TestFetchGivesUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	if _, err := Fetch(context.Background(), server.URL); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a time-out", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"Limits": {"CPU": 0.25, "Memory": 512}}`)
	f.Fuzz(func(t *testing.T, body string) {
		if task, _ := parse(strings.NewReader(body)); task.CPUQuota < 0 || task.Memory < 0 {
			t.Errorf("got %v", task)
		}
	})
}
