package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A fake is kubectl and the cluster behind it, on a clock that only sleeping moves.
type fake struct {
	// stored is the experiment, which outlasts each cluster that is opened for it.
	stored record.Experiment
	t      *testing.T
	mu     sync.Mutex
	now    time.Time
	// jobs holds those that exist by name, and made all that ever did.
	jobs     map[string]*fakeJob
	made     []*fakeJob
	secrets  []object
	calls    []string
	messages []string
	// mutate is called for each Job at each poll. It gets a Job that has succeeded, and may change
	// that.
	mutate func(*fakeJob)
	// refuse may return kubectl's complaint about a call, in place of carrying it out.
	refuse func(call string) string
	// loseAnswer makes the next creation seem to fail.
	loseAnswer bool
	// server is the address in the kubeconfig.
	server string
	// pastProbe keeps mutate from being called for the probe's Job.
	pastProbe bool
}

type fakeJob struct {
	name       string
	batch, try int
	manifest   object
	created    time.Time
	age        time.Duration

	// These make up its state. A nil pod is none; it is the pod's status, and meta adds to the
	// pod's metadata.
	status, pod, meta object
	node              string
	log               []agent.Event
	noise             string
	events            []object
}

func plan() record.Plan {
	return record.Plan{
		Target: trial.Target{Command: []string{"/app"}}, Limits: trial.Limits{CPUs: 1.5, Memory: 512 * space.MiB},
		Kube: &record.Kube{Image: "app:1", AgentImage: "agent:1", Parallel: 2},
	}
}

func newFake(t *testing.T) *fake {
	return &fake{t: t, now: time.Unix(1e9, 0), jobs: map[string]*fakeJob{}}
}

func (f *fake) open(p record.Plan) *Cluster {
	say := func(text string) { f.messages = append(f.messages, text) }
	f.stored.ID, f.stored.Plan = "abc", p
	c, err := open(f.t.Context(), &f.stored, Options{Progress: say, Warn: say}, f.run, clock{
		func() time.Time { return f.now },
		func(ctx context.Context, d time.Duration) error {
			if f.now = f.now.Add(d); f.elapsed() > 24*time.Hour {
				f.t.Fatal("it would wait for ever")
			}
			return ctx.Err()
		},
	})
	must(f.t, err)
	return c
}

func (f *fake) elapsed() time.Duration { return f.now.Sub(time.Unix(1e9, 0)) }

// probed returns a cluster whose first pod has run.
func (f *fake) probed(p record.Plan) *Cluster {
	c := f.open(p)
	_, err := c.Probe(f.t.Context())
	must(f.t, err)
	f.pastProbe = true
	return c
}

func batch(number, trials int) trial.Batch {
	p := plan()
	return trial.Batch{Number: number, Specs: slices.Repeat([]trial.Spec{{Target: p.Target, Limits: p.Limits, Timeout: time.Minute}}, trials)}
}

func (f *fake) run(_ context.Context, stdin []byte, args []string) ([]byte, string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, strings.Join(args, " "))
	words := slices.DeleteFunc(slices.Clone(args), func(a string) bool { return strings.HasPrefix(a, "--") })
	call := strings.Join(words, " ")
	if f.refuse != nil {
		if text := f.refuse(call); text != "" {
			return nil, text, errors.New("exit status 1")
		}
	}
	var out any
	switch {
	case call == "config view":
		out = object{
			"contexts": []object{{"name": "prod", "context": object{"namespace": "team"}}},
			"clusters": []object{{"cluster": object{"server": f.server}}},
		}
	case call == "create":
		return f.create(stdin)
	case call == "get jobs,pods gotune/experiment=abc":
		out = object{"items": f.list()}
	case call == "get events":
		var events []object
		for _, j := range f.jobs {
			events = append(events, j.events...)
		}
		out = object{"items": events}
	case strings.HasPrefix(call, "get /api/v1/namespaces/team/pods/"):
		j := f.jobs[strings.TrimSuffix(strings.Split(call, "/")[6], "-pod")]
		log := bytes.NewBufferString(j.noise)
		for _, e := range j.log {
			must(f.t, e.Write(log))
		}
		return log.Bytes(), "", nil
	case call == "delete jobs gotune/experiment=abc":
		clear(f.jobs)
	case strings.HasPrefix(call, "delete jobs gotune-abc-"):
		maps.DeleteFunc(f.jobs, func(name string, _ *fakeJob) bool { return slices.Contains(words, name) })
	default:
		f.t.Fatalf("unexpected: kubectl %q", args)
	}
	text, err := json.Marshal(out)
	return text, "", err
}

func (f *fake) create(stdin []byte) (out []byte, messages string, err error) {
	var list object
	must(f.t, json.Unmarshal(stdin, &list))
	for _, manifest := range list.children("items") {
		meta := manifest.child("metadata")
		j := &fakeJob{name: meta["name"].(string), manifest: manifest, created: f.now}
		if manifest["kind"] == "Secret" {
			f.secrets = append(f.secrets, manifest)
			continue
		}
		_, _ = fmt.Sscan(fmt.Sprint(meta.child("labels")[batchLabel], " ", meta.child("labels")[tryLabel]), &j.batch, &j.try)
		f.jobs[j.name], f.made, out = j, append(f.made, j), append(out, "job.batch/"+j.name+"\n"...)
	}
	if f.loseAnswer {
		f.loseAnswer = false
		return nil, "error: unexpected EOF", errors.New("exit status 1")
	}
	return out, "", nil
}

func (f *fake) list() (items []object) {
	for _, j := range f.jobs {
		j.age = f.now.Sub(j.created)
		if j.succeed(f.t); f.mutate != nil && (j.batch != probeBatch || !f.pastProbe) {
			f.mutate(j)
		}
		if f.jobs[j.name] == nil {
			continue
		}
		meta := j.manifest.child("metadata").clone()
		meta["uid"] = j.name
		items = append(items, object{"kind": "Job", "metadata": meta, "status": j.status})
		if j.pod != nil {
			spec := j.spec().clone()
			spec["nodeName"] = j.node
			j.meta.set(object{"name": j.name + "-pod", "namespace": "team", "uid": j.name + "-pod", "ownerReferences": []object{{"uid": j.name}}})
			items = append(items, object{"kind": "Pod", "metadata": j.meta, "spec": spec, "status": j.pod})
		}
	}
	return items
}

func (j *fakeJob) spec() object { return j.manifest.child("spec").child("template").child("spec") }

func orderOf(t *testing.T, container object) (o agent.Order) {
	env := container.children("env")
	must(t, json.Unmarshal([]byte(env[len(env)-1]["value"].(string)), &o))
	return o
}

func (j *fakeJob) succeed(t *testing.T) {
	j.status, j.meta, j.node, j.events, j.noise = object{}, object{}, fmt.Sprint("node-", j.batch), nil, ""
	j.log = []agent.Event{{Hello: &agent.Hello{Version: version.Own().Version, Host: record.Host{Arch: "arm64", CPUs: 8}, Program: trial.Program{Hash: "aaaa"}}}}
	for range orderOf(t, j.spec().children("containers")[0]).Trials {
		j.log = append(j.log, agent.Event{Began: j.created}, agent.Event{Result: &trial.Result{Status: trial.OK}})
	}
	j.end(0, "Completed")
}

func (j *fakeJob) state(container string, state object) {
	key := map[bool]string{true: "containerStatuses", false: "initContainerStatuses"}[container == trialContainer]
	j.pod = object{"phase": "Pending", key: []object{{"name": container, "state": state}}}
}

func (j *fakeJob) end(status int, reason string) {
	j.state(trialContainer, object{"terminated": object{"exitCode": status, "reason": reason, "finishedAt": j.created.Add(3 * time.Second)}})
	j.pod["phase"] = map[bool]string{true: "Succeeded", false: "Failed"}[status == 0]
}

func (j *fakeJob) running() { j.pod = object{"phase": "Running"} }

func (j *fakeJob) waiting(container, reason, message string) {
	j.state(container, object{"waiting": object{"reason": reason, "message": message}})
}

func (j *fakeJob) unschedulable() {
	j.node, j.pod = "", object{"phase": "Pending", "conditions": []object{{"type": "PodScheduled", "status": "False", "message": "0/3 nodes are available: 3 Insufficient cpu."}}}
}

func (j *fakeJob) event(about, reason, message string) {
	j.events = append(j.events, object{"reason": reason, "message": message, "involvedObject": object{"uid": j.name + about}})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err and its hints hold each text.
func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", texts)
	}
	all := strings.Join(append([]string{err.Error()}, hint.Steps(err)...), "\n")
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("want %q in:\n%s", text, all)
		}
	}
}
