//go:build unix

package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// TestMain doubles as a server, which tells of each right request in a file.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "serve" {
		panic(http.ListenAndServe("127.0.0.1:"+os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "sesame" {
				w.WriteHeader(http.StatusForbidden)
			} else if r.URL.Path == "/work" {
				_ = os.WriteFile(os.Args[3], nil, 0o600)
			}
		})))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns the events of an order without the limits, and fails if the log holds anything else.
func run(ctx context.Context, t *testing.T, o Order) []Event {
	o.Protocol, o.Version = cmp.Or(o.Protocol, Protocol), cmp.Or(o.Version, version.Own().Version)
	text, err := json.Marshal(o)
	must(t, err)
	var log bytes.Buffer
	err = Run(ctx, string(text), fstest.MapFS{}, &log)
	events, other := ReadLog(log.Bytes())
	if len(other) > 0 || (err != nil) != (events[len(events)-1].Failure != nil) {
		t.Fatalf("error %v, with the log:\n%s", err, &log)
	}
	return slices.DeleteFunc(events, func(e Event) bool { return e.Limits != nil })
}

func TestTrialsAreReportedApartFromWhatTheyPrint(t *testing.T) {
	t.Setenv("MODE", "today")
	t.Setenv("GONE", "7")
	// No cgroup is made for the limits, which are the container's.
	limits := trial.Limits{CPUs: 0.5, Memory: space.GiB}
	events := run(t.Context(), t, Order{
		Target: trial.Target{
			Command: []string{"sh", "-c", `echo 'gotune-agent: {"result": {}}' >&2; echo n $N$GONE; exit $STATUS`},
			Metrics: []trial.Metric{{Name: "n", Pattern: `n (\d+)`}},
		},
		Variables: []string{"MODE"}, Unset: []string{"GONE"},
		Trials: []trial.Spec{{Settings: space.Settings{"N": "4", "STATUS": "3"}, Limits: limits}, {Settings: space.Settings{"N": "5"}, Limits: limits}},
	})
	if len(events) != 5 || events[0].Hello.Variables["MODE"] != "today" || events[0].Hello.Program.Hash == "" || events[1].Began.IsZero() {
		t.Fatalf("got %+v", events)
	}
	if failed, good := events[2].Result, events[4].Result; failed.Reason != "exit status 3" || good.Status != trial.OK || good.Metrics["n"] != 5 || len(good.Warnings) > 0 {
		t.Errorf("got %+v and %+v", failed, good)
	}
}

func TestFailures(t *testing.T) {
	if f := run(t.Context(), t, Order{Protocol: Protocol + 1})[0].Failure; !strings.Contains(f.Text, "protocol") || len(f.Steps) != 1 || f.Passing {
		t.Errorf("another version: %+v", f)
	}
	if f := run(t.Context(), t, Order{Target: trial.Target{Command: []string{"/absent"}}})[0].Failure; !f.Usage || f.Passing {
		t.Errorf("no program: %+v", f)
	}
	started := filepath.Join(t.TempDir(), "started")
	ctx, stop := context.WithCancel(t.Context())
	go once(t, started, stop)
	events := run(ctx, t, Order{Target: trial.Target{Command: []string{"sh", "-c", `: > "$0"; sleep 600`, started}}, Trials: []trial.Spec{{}}})
	if len(events) != 3 || !events[2].Failure.Passing {
		t.Errorf("a pod that is stopped has no result, but got %+v", events)
	}
}

func TestEachSideRefusesAnotherBuild(t *testing.T) {
	if f := run(t.Context(), t, Order{Version: "v9.9.9"})[0].Failure; !strings.Contains(f.Text, "gotune's is v9.9.9") || f.Passing {
		t.Errorf("another version: %+v", f)
	}
	order := fmt.Sprintf(`{"protocol": %d, "version": %q, "target": {"command": ["true"], "novel": 1}}`, Protocol, version.Own().Version)
	if err := Run(t.Context(), order, fstest.MapFS{}, new(bytes.Buffer)); !strings.Contains(fmt.Sprint(err), `unknown field "novel"`) {
		t.Errorf("an order with a new field: %v", err)
	}
	events, _ := ReadLog([]byte(marker + `{"result": {"novel": 1}}`))
	if f := events[0].Failure; f == nil || !strings.Contains(f.Text, `unknown field "novel"`) {
		t.Errorf("a result with a new field: %+v", events[0])
	}
}

func TestTheLimitsAreReportedAroundEachTrial(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"proc/self/cgroup": "0::/", "proc/self/mountinfo": "1 0 0:1 / /cg ro - cgroup2 cgroup2 rw",
		"cg/cgroup.controllers": "cpu memory", "cg/cpu.max": "25000 100000", "cg/memory.max": "8192",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text+"\n"), 0o600))
	}
	resize := trial.Target{Command: []string{"sh", "-c", "echo 4096 >cg/memory.max"}, Dir: root}
	order, err := json.Marshal(Order{Protocol: Protocol, Version: version.Own().Version, Target: resize, Trials: []trial.Spec{{}}})
	must(t, err)
	var log bytes.Buffer
	must(t, Run(t.Context(), string(order), os.DirFS(root), &log))
	events, _ := ReadLog(log.Bytes())
	if first, last := events[0].Limits, events[3].Limits; first.Quota != 0.25 || first.Memory != 8192 || last.Memory != 4096 {
		t.Errorf("got %+v, and then %+v", first, last)
	}
}

// once calls f when a file has appeared.
func once(t *testing.T, path string, f func()) {
	for _, err := os.Stat(path); err != nil && t.Context().Err() == nil; _, err = os.Stat(path) {
		time.Sleep(5 * time.Millisecond)
	}
	f()
}

func TestALogThatWasCutShort(t *testing.T) {
	events, other := ReadLog([]byte("gc 1 @0.1s\n" + marker + `{"began":"2026-01-01T00:00:00Z"}` + "\n" + marker + `{"result":{"sta`))
	if len(events) != 1 || len(other) != 1 {
		t.Errorf("got %+v and %q", events, other)
	}
}

// service returns an order for a server, with its loader listening. The file appears once the load has begun.
func service(t *testing.T) (o Order, loaded string, stopLoader func()) {
	dir, err := os.MkdirTemp("", "agent") // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := trial.NewService()
	s.URL, s.Ready, s.ClosedLoop, s.Connections = "http://me:sesame@127.0.0.1:{port}/work", "/ready", true, 1
	s.Warmup, s.Duration, s.RequestTimeout = 0, 300*time.Millisecond, time.Minute
	loaded = filepath.Join(dir, "loaded")
	o = Order{
		Target: trial.Target{Command: []string{os.Args[0], "serve", "{port}", loaded}, Service: s},
		Trials: []trial.Spec{{}}, Socket: filepath.Join(dir, "socket"),
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- ServeLoad(ctx, o.Socket) }()
	t.Cleanup(func() { must(t, <-done) })
	return o, loaded, stop
}

func TestWarmupsAreNotReported(t *testing.T) {
	events := run(t.Context(), t, Order{
		Target: trial.Target{Command: []string{"sh", "-c", "echo >>runs; wc -l <runs"}, Dir: t.TempDir(), Metrics: []trial.Metric{{Name: "n", Pattern: `(\d+)`}}},
		Trials: []trial.Spec{{}, {}}, Warmups: 2,
	})
	if len(events) != 5 || events[2].Result.Metrics["n"] != 3 || events[4].Result.Metrics["n"] != 4 {
		t.Errorf("got %+v", events)
	}
}

func TestTheLogHoldsNoSecret(t *testing.T) {
	t.Setenv("DB_PASSWORD", "sesame-of-the-pod")
	const masked, plain = "--pin=REDACTED", "--pin=sesame-of-the-user"
	script := `test "$DB_PASSWORD $0" = "sesame-of-the-pod ` + plain + `" || exit 9; echo "$DB_PASSWORD $0"; exit 3`
	o := Order{
		Target: trial.Target{Command: []string{"sh", "-c", script, masked}}, Trials: []trial.Spec{{}}, Variables: []string{"DB_PASSWORD"},
		Gaps: []string{masked}, Secrets: filepath.Join(t.TempDir(), "secrets"),
	}
	must(t, os.WriteFile(o.Secrets, fmt.Appendf(nil, "{%q: %q}", masked, plain), 0o600))
	events := run(t.Context(), t, o)
	if h, r := events[0].Hello, events[2].Result; len(h.Variables) > 0 || r.Reason != "exit status 3" || r.Output != "REDACTED --pin=REDACTED" {
		t.Errorf("got %+v and %+v", h, r)
	}

	must(t, os.WriteFile(o.Secrets, []byte("{}"), 0o600))
	if events := run(t.Context(), t, o); len(events) != 1 || !strings.Contains(events[0].Failure.Text, "has nothing for "+masked) {
		t.Errorf("with no secret, got %+v", events)
	}
}

func TestTheAgentsOwnErrorHoldsNoSecret(t *testing.T) {
	t.Setenv("DB_PASSWORD", "sesame-of-the-pod")
	failing := trial.Target{Command: []string{"true"}, Setup: "echo refused $DB_PASSWORD; false"}
	order, err := json.Marshal(Order{Protocol: Protocol, Version: version.Own().Version, Target: failing})
	must(t, err)
	var log bytes.Buffer
	err = Run(t.Context(), string(order), fstest.MapFS{}, &log)
	told := fmt.Sprint(err, &log)
	if strings.Contains(told, "sesame") || !strings.Contains(told, "refused REDACTED") {
		t.Errorf("got %s", told)
	}
}

func TestLoadComesFromTheLoader(t *testing.T) {
	o, _, _ := service(t)
	r := run(t.Context(), t, o)[2].Result
	if r.Status != trial.OK || r.Window.Requests == 0 || r.Metrics[trial.Errors] != 0 || r.Metrics[trial.P50] <= 0 {
		t.Errorf("got %+v", r)
	}
	listed, s := o, *o.Target.Service
	listed.Target.Service, s.URL = &s, strings.Replace(s.URL, "/work", "/", 1)
	s.TargetsFile = filepath.Join(t.TempDir(), "targets")
	must(t, os.WriteFile(s.TargetsFile, []byte("GET http://127.0.0.1:{port}/work"), 0o600))
	if r := run(t.Context(), t, listed)[2].Result; r.Status != trial.OK || r.Metrics[trial.Errors] != 0 {
		t.Errorf("with targets, got %+v", r)
	}
	for line, want := range map[string]string{"echo 12 requests": "ok 12 ", "echo no tool >&2; exit 127": "crashed 0 no tool"} {
		o.Target.Service.Load, o.Target.Metrics = line, []trial.Metric{{Name: trial.Requests, Pattern: `(\d+) requests`}}
		r := run(t.Context(), t, o)[2].Result
		if got := fmt.Sprint(r.Status, " ", r.Metrics[trial.Requests], " ", r.Output); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestALostLoaderIsNoResult(t *testing.T) {
	o, loaded, stop := service(t)
	o.Target.Service.Duration = time.Hour
	go once(t, loaded, stop)
	events := run(t.Context(), t, o)
	if f := events[len(events)-1].Failure; len(events) != 3 || !f.Passing || !strings.Contains(f.Text, "lost the load container") {
		t.Errorf("got %+v, ending in %+v", events, f)
	}
}
