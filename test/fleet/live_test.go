package fleet

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/verify"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/monitor"
)

func startChurn(t *testing.T, address string, env ...string) (stop func()) {
	cmd := exec.Command(filepath.Join(built, "churn"), address)
	cmd.Env = append([]string{"GOMAXPROCS=2"}, env...)
	must(t, cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill() // it may have been stopped before
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// eventually calls done until it reports true, which takes as long as enough scrapes do.
func eventually(t *testing.T, s *monitor.Server, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Second) {
		if must(t, s.Flush()); done() {
			return
		}
	}
	t.Fatal("gave up waiting for " + what)
}

// TestRealPrograms takes advice on a real program and verifies it, with no Kubernetes at all. The
// server also scrapes one of its own kind, which has that project's exporter of Go's series.
func TestRealPrograms(t *testing.T) {
	onBoth(t, func(t *testing.T, kind string) {
		address, err := monitor.FreeAddress()
		must(t, err)
		stop, other, u := startChurn(t, address), start(t, kind, ""), newUser(t)
		server := start(t, kind, fmt.Sprintf(`
global: {scrape_interval: 500ms}
scrape_configs:
  - {job_name: churn, static_configs: [targets: [%q]]}
  - {job_name: other, static_configs: [targets: [%q]]}`, address, strings.TrimPrefix(other.URL, "http://")))

		var r *advice.Record
		eventually(t, server, "advice", func() bool {
			if _, _, err := u.try("advise", "--prometheus", server.URL, "--selector", "job=churn"); err != nil {
				return false // nothing has been scraped yet
			}
			r = u.advise(server, "--memory", "512Mi")
			return find(t, r, "churn").Verdict == advice.Change
		})
		churn, o := find(t, r, "churn"), find(t, r, "other").Observed
		near(t, "the rate of allocation", churn.Observed.Metrics[advice.Allocated].Mean, 20*mib, 0.3)
		if live := churn.LiveHeap.Or(0); live < 4*mib || churn.Observed.Replicas != 1 || len(r.Warnings) != 2 {
			t.Errorf("live heap %g, %g replicas, warnings %q", live, churn.Observed.Replicas, r.Warnings)
		}
		if !strings.HasPrefix(o.GoVersion, "go1.") || o.Metrics[advice.Goal].Peak < 4*mib || o.Metrics[advice.RSS].Peak < 4*mib || o.Uptime.IsZero() {
			t.Errorf("of %s itself it saw %+v", kind, o)
		}

		check := func() verify.Check {
			var result verify.Result
			u.decode(&result, "advise", "--verify", r.ID, "--workload", "churn")
			return result.Workloads[0]
		}
		if c := check(); c.Outcome != verify.NotInForce {
			t.Errorf("before the rollout: %+v", c)
		}
		stop()
		startChurn(t, address, churn.Settings.Entries()...)
		// A busy machine moves the rate of a few seconds' cycles, so the prediction's accuracy is left to bench/advise.
		eventually(t, server, "a rate of collections nearer to the prediction than to the old one", func() bool {
			c := check()
			t.Logf("%s Observed: %+v", c.Summary, c.Observed)
			return c.Observed != nil && c.Outcome != verify.CannotTell && c.Observed.Cycles.Or(9) < (1+churn.Predicted.Cycles)/2
		})
		text := u.run("advise", "--verify", r.ID)
		if t.Log("\n" + text); !strings.Contains(text, "weaker evidence than pairs") {
			t.Error("it does not say how weak its evidence is")
		}
	})
}
