package kube

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func runBatches(t *testing.T, c *Cluster, batches ...trial.Batch) (all []trial.BatchResult) {
	t.Helper()
	for _, b := range batches {
		c.Start(b)
	}
	for len(all) < len(batches) {
		results, err := c.Wait(t.Context())
		must(t, err)
		for _, l := range results {
			c.Drop(l.Number)
		}
		all = append(all, results...)
	}
	return all
}

func TestJobsStayWhereTheyBeganAndGoAtTheEnd(t *testing.T) {
	f, p := newFake(t), plan()
	c := f.probed(p)
	if l := runBatches(t, c, batch(1, 3))[0]; l.Node != "node-1" || len(l.Trials) != 3 {
		t.Errorf("got %+v", l)
	}
	if got := f.made[1].spec().child("nodeSelector")["kubernetes.io/arch"]; got != "arm64" {
		t.Errorf("after a probe on arm64, pods go to %v", got)
	}
	if len(f.jobs) != 1 {
		t.Errorf("%d Jobs, want only the one whose results may not be stored yet", len(f.jobs))
	}
	must(t, c.Close())
	for _, call := range f.calls[1:] {
		if !strings.HasPrefix(call, "--context=prod --namespace=team ") {
			t.Errorf("not pinned: %s", call)
		}
	}
	if len(f.jobs) > 0 || p.Kube.Context != "prod" {
		t.Errorf("%d Jobs are left, and the plan has %+v", len(f.jobs), p.Kube)
	}
}

func TestAKillIsAResult(t *testing.T) {
	for name, mutate := range map[string]func(*fakeJob){
		"with the agent":     func(j *fakeJob) { j.log = j.log[:4]; j.end(137, "OOMKilled") },
		"that goes unnamed":  func(j *fakeJob) { j.log = j.log[:4]; j.end(137, "Error") },
		"before an eviction": func(j *fakeJob) { j.log = j.log[:4]; j.end(137, "OOMKilled"); j.meta["deletionTimestamp"] = j.created },
		"after the agent reported it": func(j *fakeJob) {
			j.log = append(j.log[:4], agent.Event{Result: &trial.Result{Status: trial.OutOfMemory, PeakRSS: 512 * space.MiB}})
			j.end(137, "OOMKilled")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			c := f.probed(plan())
			f.mutate = mutate
			trials := runBatches(t, c, batch(1, 3))[0].Trials
			if len(trials) != 2 || trials[0].Result.Status != trial.OK || trials[1].Result.Status != trial.OutOfMemory || trials[1].Result.PeakRSS != 512*space.MiB || len(f.made) != 2 {
				t.Errorf("got %+v from %d Jobs", trials, len(f.made))
			}
		})
	}
}

func TestALostPodIsRunAgainAFewTimes(t *testing.T) {
	for want, mutate := range map[string]func(*fake, *fakeJob){
		"its pod was deleted": func(_ *fake, j *fakeJob) { j.pod, j.status["failed"] = nil, 1 },
		"it was deleted":      func(f *fake, j *fakeJob) { delete(f.jobs, j.name) },
		// A pod that is killed on its way out has not run out of memory.
		"its pod was evicted (Preempted by a pod)": func(_ *fake, j *fakeJob) {
			j.log = j.log[:2]
			j.end(137, "Error")
			j.pod["conditions"] = []object{{"type": "DisruptionTarget", "status": "True", "message": "Preempted by a pod"}}
		},
		"its node rejected or lost its pod (OutOfcpu)": func(_ *fake, j *fakeJob) { j.pod = object{"phase": "Failed", "reason": "OutOfcpu"} },
		"its node lost track":                          func(_ *fake, j *fakeJob) { j.log = j.log[:2]; j.end(137, "ContainerStatusUnknown") },
		"it passed its deadline": func(_ *fake, j *fakeJob) {
			j.log = j.log[:2]
			j.end(137, "Error")
			j.status["conditions"] = []object{{"type": "FailureTarget", "status": "True", "reason": "DeadlineExceeded"}}
		},
		"its log holds 1 results for 2": func(_ *fake, j *fakeJob) { j.log = j.log[:3] },
		"between trials":                func(_ *fake, j *fakeJob) { j.log = j.log[:3]; j.end(137, "OOMKilled") },
		"lost the load container": func(_ *fake, j *fakeJob) {
			j.log = append(j.log[:2], agent.Event{Failure: &agent.Failure{Text: "lost the load container", Passing: true}})
			j.end(1, "Error")
		},
		"its log cannot be read": func(f *fake, j *fakeJob) {
			f.refuse = func(call string) string {
				if strings.Contains(call, j.name+"-pod") {
					return "Error from server: dial tcp: i/o timeout"
				}
				return ""
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFake(t)
			c := f.probed(plan())
			f.mutate = func(j *fakeJob) {
				if j.batch == 1 && j.try < maxAttempts-1 || j.batch == 2 {
					mutate(f, j)
				}
			}
			if trials := runBatches(t, c, batch(1, 2))[0].Trials; len(trials) != 2 || trials[0].Result.Status != trial.OK || !strings.Contains(f.messages[0], want) {
				t.Errorf("got %+v, having said %q", trials, f.messages)
			}
			c.Start(batch(2, 2))
			_, err := c.Wait(t.Context())
			if wantError(t, err, "gave up after 4 pods", want); len(f.made) != 1+2*maxAttempts || len(f.jobs) > 1 {
				t.Errorf("%d Jobs were made, and %d are left", len(f.made), len(f.jobs))
			}
		})
	}
}

func TestWhatCannotWorkIsAQuickError(t *testing.T) {
	for name, c := range map[string]struct {
		mutate func(*fakeJob)
		refuse string
		want   []string
	}{
		"no node":     {mutate: (*fakeJob).unschedulable, want: []string{"cannot be scheduled", "Insufficient cpu", "--cpus"}},
		"image":       {mutate: func(j *fakeJob) { j.waiting(trialContainer, "ImagePullBackOff", "not found") }, want: []string{"cannot pull the image app:1: not found"}},
		"agent image": {mutate: func(j *fakeJob) { j.waiting(installContainer, "ErrImagePull", "denied") }, want: []string{"agent:1", "--agent-image"}},
		"secret":      {mutate: func(j *fakeJob) { j.waiting(trialContainer, "CreateContainerConfigError", `secret "db" not found`) }, want: []string{`secret "db"`}},
		"quota":       {mutate: func(j *fakeJob) { j.pod = nil; j.event("", "FailedCreate", "exceeded quota: small") }, want: []string{"exceeded quota: small", "--parallel"}},
		"volume": {mutate: func(j *fakeJob) {
			j.pod = object{"phase": "Pending", "conditions": []object{{"type": "PodReadyToStartContainers", "status": "False"}}}
			j.event("-pod", "FailedMount", `configmap "input" not found`)
		}, want: []string{`configmap "input"`}},
		"architecture": {mutate: func(j *fakeJob) {
			j.log, j.noise = nil, "exec /gotune: exec format error\n"
			j.state(installContainer, object{"terminated": object{"exitCode": 255, "reason": "Error"}})
		}, want: []string{"exec format error", "architecture"}},
		"agent dies": {mutate: func(j *fakeJob) {
			j.log, j.noise = nil, "fatal error: malformed GOMEMLIMIT\n"
			j.end(2, "Error")
		}, want: []string{"malformed GOMEMLIMIT"}},
		"no program": {mutate: func(j *fakeJob) {
			j.log = []agent.Event{{Failure: &agent.Failure{Text: "cannot run /app", Steps: []string{"check the spelling"}}}}
			j.end(2, "Error")
		}, want: []string{"in the image app:1: cannot run /app", "check the spelling"}},
		"permission": {refuse: `Error from server (Forbidden): jobs.batch is forbidden: User "u" cannot list resource "jobs" in API group "batch"`, want: []string{"permission to list jobs in the namespace team"}},
		"signed out": {refuse: "error: You must be logged in to the server (Unauthorized)", want: []string{"sign in"}},
		"no server":  {refuse: "E0101 00:00:00.000 memcache.go:265] noise\nThe connection to the server was refused", want: []string{"kubectl get: The connection", "3 tries"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			cluster := f.open(plan())
			f.mutate, f.refuse = c.mutate, func(string) string { return c.refuse }
			_, err := cluster.Probe(t.Context())
			if wantError(t, err, c.want...); f.elapsed() > 40*time.Second || len(f.made) > 1 {
				t.Errorf("it took %s and %d Jobs", f.elapsed(), len(f.made))
			}
			if must(t, cluster.Close()); len(f.jobs) > 0 {
				t.Error("a Job is left")
			}
		})
	}
}

func TestAPodWaitsForRoomThatIsComing(t *testing.T) {
	t.Run("from an autoscaler", func(t *testing.T) {
		f := newFake(t)
		f.mutate = func(j *fakeJob) {
			if j.age < 5*time.Minute {
				j.unschedulable()
				j.event("-pod", "TriggeredScaleUp", "pod triggered scale-up")
			}
		}
		if f.probed(plan()); len(f.messages) != 1 || !strings.Contains(f.messages[0], "Waiting for up to 15m") {
			t.Errorf("said %q", f.messages)
		}
	})
	t.Run("from the experiment's own pods", func(t *testing.T) {
		f := newFake(t)
		c := f.probed(plan())
		f.mutate = func(j *fakeJob) {
			if j.batch == 1 && j.age < 30*time.Minute {
				j.running()
			} else if j.batch == 2 {
				j.unschedulable()
			}
		}
		c.Start(batch(2, 1))
		runBatches(t, c, batch(1, 1))
		_, err := c.Wait(t.Context())
		if wantError(t, err, "cannot be scheduled"); f.elapsed() < 32*time.Minute || f.elapsed() > 34*time.Minute {
			t.Errorf("it gave up after %s, want three minutes after the other pod", f.elapsed())
		}
	})
}

func TestATransientErrorIsRetried(t *testing.T) {
	f := newFake(t)
	c := f.probed(plan())
	failures := maxFailures - 2
	f.refuse = func(string) string {
		if failures--; failures >= 0 {
			return "Error from server (InternalError): etcdserver: leader changed"
		}
		return ""
	}
	f.loseAnswer = true
	if runBatches(t, c, batch(1, 1)); len(f.made) != 2 {
		t.Errorf("%d Jobs, want the probe and one more", len(f.made))
	}
	failures = 1000
	c.Start(batch(2, 1))
	_, err := c.Wait(t.Context())
	wantError(t, err, "leader changed", "11 tries")
	wantError(t, c.Close(), "cannot delete this experiment's Jobs", "kubectl --context=prod --namespace=team delete jobs --selector gotune/experiment=abc")
}

func TestAResumeAdoptsJobsAndClearsTheRest(t *testing.T) {
	f := newFake(t)
	first := f.probed(plan())
	ctx, die := context.WithCancel(t.Context())
	f.mutate = func(j *fakeJob) { j.running(); die() }
	f.jobs = map[string]*fakeJob{}
	first.Start(batch(1, 1))
	first.Start(batch(2, 1))
	if _, err := first.Wait(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	f.mutate = nil
	second := f.probed(plan())
	runBatches(t, second, batch(2, 1), batch(3, 1))
	var made []int
	for _, j := range f.made {
		made = append(made, j.batch)
	}
	if !slices.Equal(made, []int{0, 1, 2, 0, 3}) || f.jobs[f.made[1].name] != nil {
		t.Errorf("Jobs were made for the batches %v, and %d are left", made, len(f.jobs))
	}
}

func TestPodsAreComparedWithTheProbe(t *testing.T) {
	f := newFake(t)
	c := f.probed(plan())
	f.mutate = func(j *fakeJob) {
		if j.node, j.log[0].Hello.Host.CPUs = "same", 64; j.age < time.Second {
			j.running()
		}
	}
	runBatches(t, c, batch(1, 1), batch(2, 1))
	if messages := strings.Join(f.messages, "\n"); len(f.messages) != 2 || !strings.Contains(messages, "(8 and 64)") || !strings.Contains(messages, "side by side") {
		t.Errorf("said %q", f.messages)
	}
	f.mutate = func(j *fakeJob) { j.log[0].Hello.Program.Hash = "bbbb" }
	c.Start(batch(3, 1))
	_, err := c.Wait(t.Context())
	if wantError(t, err, "app:1 has changed", "digest"); hint.IsUsage(err) {
		t.Error("that is no mistake in the command line")
	}
}

func TestAFurtherPodCostsOnlyItsLog(t *testing.T) {
	calls := func(n int) int {
		f := newFake(t)
		c := f.probed(plan())
		f.mutate = func(j *fakeJob) {
			if j.age < time.Minute {
				j.running()
			}
		}
		var batches []trial.Batch
		for i := range n {
			batches = append(batches, batch(i+1, 1))
		}
		runBatches(t, c, batches...)
		return len(f.calls) - n
	}
	if few, many := calls(1), calls(100); many != few {
		t.Errorf("beside a log each, one pod takes %d calls of kubectl and a hundred take %d", few, many)
	}
}

func TestTheUsersContextAndNamespaceAreKept(t *testing.T) {
	f, p := newFake(t), plan()
	p.Kube.Kubeconfig, p.Kube.Context, p.Kube.Namespace = "/my/config", "prod", "bench"
	c := f.probed(p)
	must(t, c.Close())
	for _, call := range f.calls {
		if !strings.HasPrefix(call, "--kubeconfig=/my/config --context=prod --namespace=bench ") {
			t.Errorf("kubectl %s", call)
		}
	}
}

func TestAnUnknownContextOrKubeconfigIsAnError(t *testing.T) {
	for _, config := range []record.Kube{{Context: "missing"}, {Kubeconfig: "/missing"}} {
		f, p := newFake(t), plan()
		p.Kube = &config
		f.refuse = func(string) string { return "error: cannot find missing" }
		_, err := open(t.Context(), &record.Experiment{ID: "abc", Plan: p}, Options{}, f.run, clock{})
		wantError(t, err, "cannot find missing", "get-contexts")
	}
}

func TestAForbiddenLogIsNotRetried(t *testing.T) {
	f := newFake(t)
	c := f.open(plan())
	f.refuse = func(call string) string {
		if strings.Contains(call, "/log?") {
			return `Error from server (Forbidden): User "u" cannot get resource "pods/log"`
		}
		return ""
	}
	_, err := c.Probe(t.Context())
	wantError(t, err, "permission to get pods/log")
	equal(t, len(f.made), 1)
}

func TestAResumedSweepChecksEveryImage(t *testing.T) {
	for _, inPlan := range []bool{false, true} {
		f, p, b := newFake(t), plan(), batch(1, 1)
		p.Sweep, p.Kube.Variants = &record.Sweep{}, []record.Variant{{When: map[string]string{"V": "2"}, Image: "app:2"}}
		b.Specs[0].Settings = p.Kube.Variants[0].When
		runBatches(t, f.probed(p), b)
		if inPlan { // where older stores have the hashes
			p.Kube.Programs, f.stored.ImagePrograms = f.stored.ImagePrograms, nil
		}
		f.mutate = func(j *fakeJob) { j.log[0].Hello.Program.Hash = "bbbb" }
		resumed := f.probed(p)
		b.Number++
		resumed.Start(b)
		_, err := resumed.Wait(t.Context())
		wantError(t, err, "app:2 has changed")
	}
}
