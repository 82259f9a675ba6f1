//go:build unix

package local

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// With "server HOW" as its arguments, the test binary serves on $PORT. A third argument is a
// port for readiness, on which a request with credentials makes it crash.
func init() {
	if len(os.Args) < 3 || os.Args[1] != "server" {
		return
	}
	how := os.Args[2]
	log.Print("starting as ", how)
	debug.SetGCPercent(-1)
	var n atomic.Int64
	var turn sync.Mutex
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch n := n.Add(1); {
		case how == "unready":
			w.WriteHeader(http.StatusServiceUnavailable)
		case how == "dying" && n > 5:
			log.Fatal("refused the token ", r.Header.Get("Authorization"))
		case how == "flaky" && n%4 == 0, how == "wrong":
			w.WriteHeader(http.StatusNotFound)
		case how == "slow":
			turn.Lock()
			defer turn.Unlock()
			time.Sleep(20 * time.Millisecond)
		case how == "seldom" && n%30 == 0:
			runtime.GC()
		}
	}
	if len(os.Args) == 4 {
		ready := func(_ http.ResponseWriter, r *http.Request) {
			if token := r.Header.Get("Authorization"); token != "" {
				log.Fatal("the port for readiness got ", token)
			}
		}
		go func() { log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[3], http.HandlerFunc(ready))) }()
	}
	if how == "stubborn" {
		signal.Ignore(syscall.SIGTERM)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(handler)))
}

func service(how string) trial.Spec {
	self, _ := os.Executable()
	s := trial.NewService()
	s.URL, s.Rate, s.Warmup, s.Duration, s.RequestTimeout = "http://127.0.0.1:{port}/", 100, 0, 200*time.Millisecond, time.Minute
	return trial.Spec{Target: trial.Target{Command: []string{self, "server", how}, Service: s}}
}

func TestServiceMetrics(t *testing.T) {
	t.Parallel()
	spec := service("flaky")
	spec.Trace, spec.Limits.Prices = true, trial.Prices{Memory: 4}
	spec.Limits.Enforce, spec.Settings = "watch", space.Settings{trial.MemoryLimit: "512MiB"}
	r := expect(t, spec, trial.OK, "")
	m := r.Metrics
	for _, name := range spec.Target.MetricNames() {
		if _, has := m[name]; !has && name != trial.Throttled {
			t.Errorf("no %s in %v", name, m)
		}
	}
	// The failures are the slowest quarter, and no part of the throughput.
	if m[trial.Errors] < 0.15 || m[trial.Errors] > 0.35 || m[trial.P90] < 59 || m[trial.P50] > 59 || exactCPU && m[trial.CPUPerRequest] <= 0 || m[trial.Cost] != 2 {
		t.Errorf("metrics %v", m)
	}
	if got, want := m[trial.Throughput]*r.Window.Length.Seconds(), float64(r.Window.Requests)*(1-m[trial.Errors]); got < want-0.5 || got > want+0.5 {
		t.Errorf("the throughput stands for %.1f requests, want %.1f", got, want)
	}
}

// The server answers one request in 20 ms, so those that wait when the window ends take over a second more.
func TestWaitingRequestsAreNoThroughput(t *testing.T) {
	t.Parallel()
	spec := service("slow")
	spec.Target.Service.ClosedLoop, spec.Target.Service.Connections = true, 64
	r := expect(t, spec, trial.OK, "")
	if answered, most := r.Metrics[trial.Throughput]*r.Window.Length.Seconds(), r.Window.Requests-32; answered > float64(most) {
		t.Errorf("the throughput stands for %.0f of %d requests", answered, r.Window.Requests)
	}
}

func TestWindowWaitsForCollections(t *testing.T) {
	t.Parallel()
	spec := service("seldom")
	spec.Trace, spec.Target.Service.MaxDuration = true, time.Minute
	if w := expect(t, spec, trial.OK, "").Window; w.Cycles < trial.SteadyCycles || w.Length <= 2*spec.Target.Service.Duration {
		t.Errorf("window %+v", w)
	}
	spec = service("never")
	spec.Trace, spec.Target.Service.MaxDuration = true, 400*time.Millisecond
	if w := expect(t, spec, trial.OK, "").Window; !w.Short(1) || w.Length < 400*time.Millisecond {
		t.Errorf("window %+v", w)
	}
}

func TestServersThatFail(t *testing.T) {
	for how, c := range map[string]struct {
		status trial.Status
		text   string
		change func(*trial.Service)
	}{
		"unready":  {trial.TimedOut, "not ready after 1.00 s", func(s *trial.Service) { s.ReadyTimeout = time.Second }},
		"dying":    {trial.Crashed, "died under load: exit status 1", func(s *trial.Service) { s.Duration = time.Minute }},
		"stubborn": {trial.Crashed, "ignored SIGTERM", func(s *trial.Service) { s.StopTimeout = 50 * time.Millisecond }},
		"slow":     {trial.Overloaded, "fell behind the rate", func(s *trial.Service) { s.Rate = 200 }},
		"wrong":    {trial.Crashed, "mostly with status 404", func(*trial.Service) {}},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			spec := service(how)
			c.change(spec.Target.Service)
			if r := expect(t, spec, c.status, c.text); how != "unready" && !strings.Contains(r.Output, "starting as "+how) {
				t.Errorf("the log's last lines are missing from %q", r.Output)
			}
		})
	}
}

func TestServerThatLeavesTheForeground(t *testing.T) {
	spec := service("")
	spec.Target.Command = []string{"sh", "-c", "echo forked"}
	expect(t, spec, trial.Crashed, "must stay in the foreground\nforked")
}

func TestHeadersReachTheServer(t *testing.T) {
	t.Parallel()
	spec := service("dying")
	s := spec.Target.Service
	s.Headers, s.Duration = []string{"Authorization: Bearer hunter2"}, time.Minute
	var sent trial.Spec // as to a pod
	if data, err := json.Marshal(spec); err != nil || json.Unmarshal(data, &sent) != nil {
		t.Fatal(err)
	}
	expect(t, sent, trial.Crashed, "refused the token Bearer hunter2")
}

func TestPortInUseIsAnError(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	spec := service("")
	spec.Target.Service.URL = "http://" + listener.Addr().String()
	if _, err := open(t).Run(t.Context(), spec); err == nil || !strings.Contains(err.Error(), listener.Addr().String()+" is in use") {
		t.Errorf("got %v", err)
	}
}

func TestLoadCommand(t *testing.T) {
	t.Parallel()
	spec := service("")
	s := spec.Target.Service
	s.Load, s.Warmup = `test {url} = "http://127.0.0.1:{port}/" && echo 50 requests`, 50*time.Millisecond
	spec.Target.Metrics = []trial.Metric{{Name: trial.Requests, Pattern: `(\d+) requests`}, {Name: "port", Command: "echo {port}"}}
	if m := expect(t, spec, trial.OK, "").Metrics; m[trial.CPUPerRequest] != m[trial.CPU]/50 || m[trial.Throughput] != 50/m[trial.Time] || m["port"] < 1024 {
		t.Errorf("metrics %v", m)
	}
	s.Load = "echo no such flag >&2; exit 3"
	expect(t, spec, trial.Crashed, "the load command failed: exit status 3\nno such flag")
}

func TestErrorsOfAllRoundsOfASoakCount(t *testing.T) {
	t.Parallel()
	spec := service("")
	s := spec.Target.Service
	spec.Target.Dir, s.ReadSummary, s.LoadRounds = t.TempDir(), true, 3
	s.Load = `echo "100 requests in 1.00ms, 1KB read"; mkdir first && echo "Non-2xx or 3xx responses: 40"; echo "Requests/sec: 100000"`
	m := expect(t, spec, trial.OK, "").Metrics
	if m[trial.Errors] != 0.1 || m[trial.Requests] != 100 || m[trial.CPUPerRequest] != m[trial.CPU]/100 {
		t.Errorf("metrics %v", m)
	}
}

func TestRateIsFoundOnce(t *testing.T) {
	t.Parallel()
	spec := service("slow") // it answers at most 50 a second
	spec.Target.Service.Rate, spec.Target.Service.Connections = 0, 1
	p, err := target.Prepare(t.Context(), spec.Target, target.Options{Runner: open(t)})
	if err != nil {
		t.Fatal(err)
	}
	s := p.Target.Service
	if share := s.Rate / s.Saturation; s.Saturation > 60 || share < 0.55 || share > 0.65 || !strings.Contains(p.Warnings[0], "60%") {
		t.Errorf("a rate of %v out of %v, with the warnings %q", s.Rate, s.Saturation, p.Warnings)
	}
	if again, err := target.Prepare(t.Context(), p.Target, target.Options{}); err != nil || again.Target.Service.Rate != s.Rate {
		t.Errorf("with no runner to find it again: %v", err)
	}
}

func TestInterruptUndoesTheRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	spec := service("")
	spec.Target.Dir, spec.Target.Service.Load = dir, "touch loading; sleep 600"
	spec.Target.Cleanup, spec.Settings = "echo cleaned >> log", space.Settings{"MODE": "it's new"}
	spec.Target.Scripts = []trial.Script{{Knob: "MODE", Set: "echo {value} >> log", Get: "echo old"}}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if _, err := os.Stat(filepath.Join(dir, "loading")); err == nil {
				cancel()
			}
		}
	}()
	_, err := open(t).Run(ctx, spec)
	if log, _ := os.ReadFile(filepath.Join(dir, "log")); !errors.Is(err, context.Canceled) || string(log) != "it's new\ncleaned\nold\n" {
		t.Errorf("got %v, and the log %q", err, log)
	}
}
