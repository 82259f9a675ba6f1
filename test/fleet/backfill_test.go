package fleet

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/verify"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/monitor"
)

// hostile is a name that would end a string, a pattern, a tag or a cell if it were not kept as text.
const hostile = `=a"b\.|c}) or <script>x('`

var usual = monitor.Container{Memory: 512 * mib, CPUs: 2}

// A story is a workload of the simulated fleet, and what gotune must make of it.
type story struct {
	name  string
	build func(c *cluster)
	check func(t *testing.T, w advice.Workload, o advice.Observed)
}

// checkUsual checks the figures of a program with the default heap and load, in the usual container.
func checkUsual(t *testing.T, o advice.Observed, replicas float64) {
	t.Helper()
	near(t, "replicas", o.Replicas, replicas, 0.03)
	near(t, "CPU", o.Metrics[advice.CPU].Mean, 0.3+100*mib*monitor.MarkCost, 0.01)
	near(t, "cycles", o.Metrics[advice.Cycles].Mean, 2, 0.01)
	near(t, "the memory limit", o.Container.MemoryLimit.Or(0), 512*mib, 0)
	near(t, "the CPU limit", o.Container.CPULimit.Or(0), 2, 0)
	if len(o.Gaps) > 0 || o.GoVersion != "go1.24.4" || o.GOGC != advice.Known(100) || o.GOMEMLIMIT != advice.None() {
		t.Errorf("gaps %v, Go %q, GOGC %v, GOMEMLIMIT %v", o.Gaps, o.GoVersion, o.GOGC, o.GOMEMLIMIT)
	}
}

func hasFinding(w advice.Workload, code advice.Code) bool {
	return slices.ContainsFunc(w.Findings, func(f advice.Finding) bool { return f.Code == code })
}

func wantGap(t *testing.T, w advice.Workload, words string) {
	t.Helper()
	if len(w.Observed.Gaps) != 1 || !strings.Contains(w.Observed.Gaps[0].Text, words) || len(w.Settings) > 0 {
		t.Errorf("gaps %v and settings %v, want only a gap about %q", w.Observed.Gaps, w.Settings, words)
	}
}

var stories = []story{
	{"shop/rolled", func(c *cluster) {
		// One sample of one old replica has the peak.
		rollout, spike := c.ago(2*day+17*time.Minute), monitor.Program{Live: during(c.ago(5*day), interval, 120*mib, 50*mib)}
		c.add(pod{name: "rolled-a-1", kind: "Deployment", owner: "rolled", middle: "rolled-a", to: rollout, container: usual, program: spike})
		c.add(pod{name: "rolled-a-2", kind: "Deployment", owner: "rolled", middle: "rolled-a", to: rollout, container: usual})
		c.add(pod{name: "rolled-b-1", kind: "Deployment", owner: "rolled", middle: "rolled-b", from: rollout, container: usual})
		c.add(pod{name: "rolled-b-2", kind: "Deployment", owner: "rolled", middle: "rolled-b", from: rollout, container: usual})
	}, func(t *testing.T, w advice.Workload, o advice.Observed) {
		checkUsual(t, o, 2)
		near(t, "the goal's peak", o.Metrics[advice.Goal].Peak, 240*mib, 0)
		near(t, "the goal's mean", o.Metrics[advice.Goal].Mean, 100*mib, 0.01)
		near(t, "the working set's peak", o.Metrics[advice.WorkingSet].Peak, 240*mib+monitor.Outside, 0)
		near(t, "Go's memory", o.Metrics[advice.GoMemory].Peak, 248*mib, 0)
		near(t, "the time covered", o.Seconds, 7*day.Seconds(), 0.03)
		near(t, "the uptime", o.Uptime.Or(0), 2*day.Seconds(), 0.02)
		near(t, "the live heap", w.LiveHeap.Or(0), 120*mib, 0.1)
		if o.Labels[advice.KindLabel] != "Deployment" || o.Labels[advice.ContainerLabel] != "app" || o.Container.OOMKills != advice.Known(0) {
			t.Errorf("labels %v, container %+v", o.Labels, o.Container)
		}
	}},
	{"shop/burst", func(c *cluster) {
		c.add(pod{name: "burst-0", kind: "StatefulSet", owner: "burst", program: monitor.Program{Load: during(c.ago(3*day), 50*time.Minute, 4, 1)}})
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) {
		near(t, "the peak rate of cycles", o.Metrics[advice.Cycles].Peak, 8, 0.05)
		if o.Container.MemoryLimit != advice.None() || o.Container.CPULimit != advice.None() {
			t.Errorf("it has no limits, but got %+v", o.Container)
		}
	}},
	{"shop/twice", func(c *cluster) {
		c.add(pod{name: "twice-0", kind: "StatefulSet", owner: "twice", container: usual, scrapes: [][]string{
			{"prometheus_replica", "a"}, {"prometheus_replica", "b"},
			{"job", "annotated", "container", "", "pod", "", "namespace", "", "kubernetes_pod_name", "twice-0", "kubernetes_namespace", "shop"},
		}})
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) { checkUsual(t, o, 1) }},
	{"shop/killed", func(c *cluster) {
		container := usual
		container.Throttled = 0.4
		container.Restarts = []monitor.Restart{
			{At: c.ago(6 * day), Reason: "OOMKilled"}, {At: c.ago(4 * day).Truncate(2 * time.Hour), Reason: "OOMKilled"}, {At: c.ago(day), Reason: "Error"},
		}
		c.add(pod{name: "killed-0", kind: "StatefulSet", owner: "killed", container: container})
	}, func(t *testing.T, w advice.Workload, o advice.Observed) {
		checkUsual(t, o, 1) // the counters were reset three times
		near(t, "restarts", o.Container.Restarts.Or(0), 3, 0)
		near(t, "OOM kills", o.Container.OOMKills.Or(0), 2, 0)
		near(t, "throttling", o.Container.Throttled.Or(0), 0.4, 0.01)
		if !hasFinding(w, advice.OOMRisk) || !hasFinding(w, advice.Throttled) {
			t.Errorf("findings: %v", w.Findings)
		}
	}},
	{"shop/leaky", func(c *cluster) {
		live := func(t time.Time) float64 { return (30 + t.Sub(c.ago(8*day)).Hours()) * mib }
		c.add(pod{name: "leaky-0", kind: "StatefulSet", owner: "leaky", container: usual, program: monitor.Program{Live: live}})
	}, func(t *testing.T, w advice.Workload, _ advice.Observed) {
		if !hasFinding(w, advice.HeapGrowing) || len(w.Settings) > 0 {
			t.Errorf("findings %v, settings %v", w.Findings, w.Settings)
		}
	}},
	{"shop/meshed/app", func(c *cluster) {
		p := c.add(pod{name: "meshed-0", kind: "StatefulSet", owner: "meshed", container: usual})
		c.addContainer(p, "agent", 9999, monitor.Program{Live: monitor.Constant(5 * mib)}, monitor.Container{Memory: 64 * mib}, [][]string{nil})
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) { checkUsual(t, o, 1) }},
	{"shop/meshed/agent", nil, func(t *testing.T, _ advice.Workload, o advice.Observed) {
		near(t, "the memory limit", o.Container.MemoryLimit.Or(0), 64*mib, 0)
		near(t, "the goal", o.Metrics[advice.Goal].Peak, 10*mib, 0)
	}},
	{"shop/unlabelled", func(c *cluster) {
		p := c.add(pod{name: "unlabelled-0", kind: "StatefulSet", owner: "unlabelled", container: usual, scrapes: [][]string{{"container", ""}}})
		c.addContainer(p, "envoy", 9999, monitor.Program{}, monitor.Container{Memory: 2048 * mib, WorkingSet: monitor.Constant(40 * mib)}, nil)
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) { checkUsual(t, o, 1) }},
	{"shop/proxied", func(c *cluster) {
		p := c.add(pod{name: "proxied-0", kind: "StatefulSet", owner: "proxied", container: usual, scrapes: [][]string{{"container", "rbac-proxy"}}})
		c.addContainer(p, "rbac-proxy", 9999, monitor.Program{}, monitor.Container{Memory: 2048 * mib, WorkingSet: monitor.Constant(12 * mib)}, nil)
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) { checkUsual(t, o, 1) }},
	{"shop/unsure", func(c *cluster) {
		p := c.add(pod{name: "unsure-0", kind: "StatefulSet", owner: "unsure", container: usual, scrapes: [][]string{{"container", ""}}})
		c.addContainer(p, "envoy", 9999, monitor.Program{}, monitor.Container{Memory: 2048 * mib}, nil)
	}, func(t *testing.T, w advice.Workload, o advice.Observed) {
		if wantGap(t, w, "which of the pod's containers"); !o.Container.MemoryLimit.IsZero() {
			t.Errorf("it got a container: %+v", o.Container)
		}
	}},
	{"shop/exported", func(c *cluster) {
		c.add(pod{name: "exported-a-1", kind: "Deployment", owner: "exported", middle: "exported-a", container: usual, exported: true, scrapes: [][]string{
			{"namespace", "monitoring", "pod", "relay-0", "exported_namespace", "shop", "exported_pod", "exported-a-1"},
		}})
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) { checkUsual(t, o, 1) }},
	{"shop/retuned", func(c *cluster) {
		rollout, spike := c.ago(2*day), monitor.Program{Live: during(c.ago(5*day), time.Hour, 90*mib, 50*mib)}
		killed := monitor.Container{Memory: 256 * mib, Restarts: []monitor.Restart{{At: c.ago(4 * day), Reason: "OOMKilled"}}}
		c.add(pod{name: "retuned-a-1", kind: "Deployment", owner: "retuned", middle: "retuned-a", to: rollout, container: killed, program: spike})
		c.add(pod{name: "retuned-b-1", kind: "Deployment", owner: "retuned", middle: "retuned-b", from: rollout, container: usual, program: monitor.Program{GOGC: 200}})
	}, func(t *testing.T, w advice.Workload, o advice.Observed) {
		near(t, "GOGC", o.GOGC.Or(0), 200, 0)
		near(t, "cycles", o.Metrics[advice.Cycles].Mean, 1, 0.01)
		near(t, "the time covered", o.Seconds, 2*day.Seconds(), 0.03)
		near(t, "the memory limit", o.Container.MemoryLimit.Or(0), 512*mib, 0)
		near(t, "the live heap, with its peak before the change", w.LiveHeap.Or(0), 90*mib, 0.1)
		if o.Container.OOMKills != advice.Known(0) || len(o.Gaps) > 0 {
			t.Errorf("OOM kills %v, gaps %v", o.Container.OOMKills, o.Gaps)
		}
	}},
	{"shop/canary", func(c *cluster) {
		c.add(pod{name: "canary-0", kind: "StatefulSet", owner: "canary", container: usual})
		c.add(pod{name: "canary-1", kind: "StatefulSet", owner: "canary", container: usual, from: c.ago(day), program: monitor.Program{GOGC: 300}})
	}, func(t *testing.T, w advice.Workload, _ advice.Observed) { wantGap(t, w, "replicas differ") }},
	{"shop/young", func(c *cluster) {
		c.add(pod{name: "young-0", kind: "StatefulSet", owner: "young", container: usual, from: c.ago(3 * time.Hour)})
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) {
		checkUsual(t, o, 1)
		near(t, "the time covered", o.Seconds, 3*time.Hour.Seconds(), 0.1)
	}},
	{"shop/nightly", func(c *cluster) {
		for _, n := range []time.Duration{1, 3, 5} {
			job := "nightly-" + (n * day).String()
			c.add(pod{name: job + "-x", kind: "CronJob", owner: "nightly", middle: job, container: usual, from: c.ago(n * day), to: c.ago(n*day - 10*time.Hour)})
		}
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) {
		checkUsual(t, o, 1)
		near(t, "the time covered", o.Seconds, 30*time.Hour.Seconds(), 0.03)
	}},
	{"shop/missed", func(c *cluster) {
		c.add(pod{name: "missed-7d9f8b6c54-x2x4z"})
		c.add(pod{name: "missed-7d9f8b6c54-bq7lm"})
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) {
		if near(t, "replicas", o.Replicas, 2, 0.01); !o.Container.MemoryLimit.IsZero() || !o.Container.OOMKills.IsZero() {
			t.Errorf("nothing tells of its container, but got %+v", o.Container)
		}
	}},
	{"shop/holes", func(c *cluster) {
		first := len(c.series)
		c.add(pod{name: "holes-0", kind: "StatefulSet", owner: "holes", container: usual})
		for _, s := range c.series[first:] {
			if name := s.Labels["__name__"]; name == "go_memstats_next_gc_bytes" || name == "process_resident_memory_bytes" {
				s.Values[700], s.Values[900] = math.NaN(), math.NaN()
			}
		}
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) {
		checkUsual(t, o, 1)
		near(t, "the goal", o.Metrics[advice.Goal].Mean, 100*mib, 1e-9)
	}},
	{"shop/" + hostile, func(c *cluster) {
		c.add(pod{name: hostile + "-0", kind: "StatefulSet", owner: hostile, container: usual})
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) { checkUsual(t, o, 1) }},
	{"billing", func(c *cluster) {
		for _, host := range []string{"vm1:8080", "vm2:8080"} {
			outside := []string{"namespace", "", "pod", "", "container", "", "instance", host}
			c.add(pod{scrapes: [][]string{slices.Concat(outside, []string{"job", "billing"}), slices.Concat(outside, []string{"job", "consul"})}})
		}
	}, func(t *testing.T, _ advice.Workload, o advice.Observed) { near(t, "replicas", o.Replicas, 2, 0.01) }},
}

func simulatedWeek() *cluster {
	c := &cluster{now: time.Now()}
	for _, s := range stories {
		if s.build != nil {
			s.build(c)
		}
	}
	return c
}

func TestBackfilledFleet(t *testing.T) {
	onBoth(t, func(t *testing.T, kind string) {
		server, u := start(t, kind, ""), newUser(t)
		fill(t, server, simulatedWeek().series)
		r := u.advise(server)
		if len(r.Workloads) != len(stories) || len(r.Warnings) > 0 {
			t.Errorf("%d workloads, want %d; warnings %q", len(r.Workloads), len(stories), r.Warnings)
		}
		for _, s := range stories {
			t.Run(s.name, func(t *testing.T) {
				w := find(t, r, s.name)
				s.check(t, w, w.Observed)
			})
		}
		if testing.Verbose() {
			t.Log("\n" + u.run("show", r.ID))
		}

		chosen := u.advise(server, "--since", "1d", "--selector", `namespace=shop, pod=~"rolled-.*"`)
		if checkUsual(t, find(t, chosen, "shop/rolled").Observed, 2); len(chosen.Workloads) != 1 {
			t.Errorf("the selector left %d workloads", len(chosen.Workloads))
		}
		if _, said, err := u.try("advise", "--prometheus", server.URL, "--selector", `namespace="none"`); err == nil || !strings.Contains(said, "has no Go series with") {
			t.Errorf("an empty result gave %v: %s", err, said)
		}
		if patch := u.run("export", r.ID, "--workload", "rolled", "--format", "kubernetes"); !strings.Contains(patch, "GOMEMLIMIT") || !strings.Contains(patch, "prediction") {
			t.Errorf("the patch is:\n%s", patch)
		}
	})
}

// A folder of manifests tells the limits that the metrics lack, and then takes the advice.
func TestAFolderOfManifests(t *testing.T) {
	onBoth(t, func(t *testing.T, kind string) {
		server, u, c := start(t, kind, ""), newUser(t), &cluster{now: time.Now()}
		c.add(pod{name: "api-7d9f8b6c54-x2x4z"})
		c.add(pod{name: "lost-7d9f8b6c54-bq7lm"})
		fill(t, server, c.series)
		const manifest = `kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  template:
    spec:
      containers:
        - name: app
          image: api
          resources:
            limits: {cpu: 2, memory: 512Mi}
`
		file := filepath.Join(t.TempDir(), "api.yaml")
		must(t, os.WriteFile(file, []byte(manifest), 0o600))

		r := u.advise(server, "--since", "1d", "--manifest", filepath.Dir(file))
		api, lost := find(t, r, "shop/api"), find(t, r, "shop/lost")
		checkUsual(t, api.Observed, 1)
		if !lost.Observed.Container.MemoryLimit.IsZero() {
			t.Errorf("a workload with no manifest got %+v", lost.Observed.Container)
		}
		diff := u.run("export", r.ID, "--workload", "api", "--into", filepath.Dir(file))
		edited, err := os.ReadFile(file)
		must(t, err)
		if limit := api.Settings["GOMEMLIMIT"]; limit == "" || !strings.Contains(diff, limit) || !strings.Contains(string(edited), limit) {
			t.Errorf("the settings are %v, and the file is:\n%s", api.Settings, edited)
		}
	})
}

// A server that refuses a week at once must give the same answer in parts.
func TestWithinTheServersLimits(t *testing.T) {
	onBoth(t, func(t *testing.T, kind string) {
		limit := map[string]string{monitor.Prometheus: "--query.max-samples=600", monitor.VictoriaMetrics: "-search.maxPointsPerTimeseries=1000"}
		server, c := start(t, kind, "", limit[kind]), &cluster{now: time.Now()}
		stories[0].build(c)
		fill(t, server, c.series)
		w := find(t, newUser(t).advise(server), stories[0].name)
		stories[0].check(t, w, w.Observed)
	})
}

// TestVerifyAtLikeLoad rolls advice out at the busiest time, when the mean CPU rises whatever the settings.
func TestVerifyAtLikeLoad(t *testing.T) {
	onBoth(t, func(t *testing.T, kind string) {
		server, u, c := start(t, kind, ""), newUser(t), &cluster{now: time.Now()}
		rollout, busy := c.ago(3*time.Hour), during(c.ago(3*day), day, 3, 1)
		c.add(pod{name: "api-a-1", kind: "Deployment", owner: "api", middle: "api-a", to: rollout, container: usual, program: monitor.Program{Load: busy}})
		fill(t, server, c.series)
		w := find(t, u.advise(server), "shop/api")
		percent, err := strconv.ParseFloat(w.Settings["GOGC"], 64)
		must(t, err)
		limit, err := space.ParseSize(w.Settings["GOMEMLIMIT"])
		must(t, err)

		c.series = nil
		tuned := monitor.Program{Live: monitor.Constant(50 * mib), Load: monitor.Constant(3), GOGC: percent, GOMEMLIMIT: float64(limit)}
		c.add(pod{name: "api-b-1", kind: "Deployment", owner: "api", middle: "api-b", from: rollout, container: usual, program: tuned})
		fill(t, server, c.series)
		var result verify.Result
		u.decode(&result, "advise", "--verify", "last", "--since", "12h")
		after, marking := result.Workloads[0].Observed, 100*mib*monitor.MarkCost
		if after == nil {
			t.Fatalf("got %+v", result)
		}
		fewer := 50 * mib / (tuned.Goal(c.now) - 50*mib)
		near(t, "the cycles", after.Cycles.Or(0), fewer, 0.02)
		near(t, "the CPU", after.CPU.Or(0), (0.3+marking*fewer)/(0.3+marking), 0.02)
		near(t, "the load", after.Load.Or(0), 3/(9.0/7), 0.05)
	})
}
