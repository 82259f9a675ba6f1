// Package kube runs batches of trials as Kubernetes Jobs, through the user's kubectl.
//
// Use it in this order:
//
//  1. [CompletePlan] checks that a cluster can run the plan, and fills in the image and the limits
//     from the pod template. For a dry run, [Manifests] then gives the Jobs without a cluster.
//  2. [Open] fixes the context and the namespace.
//  3. [Cluster.Probe] runs one pod without trials, which reports what the image holds.
//  4. [Cluster.Start] and [Cluster.Wait] run the batches, each as one Job with one pod.
//  5. [Cluster.Close] deletes the Jobs.
//
// Inside a pod, package agent runs the trials and writes their results to the pod's log.
// Kubernetes does the scheduling. One list call polls all Jobs, so a further Job costs the API
// server only its creation, its log and its deletion.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Options connect a cluster to the user. Each may be nil.
type Options struct {
	// Progress receives messages about waits and retries.
	Progress func(text string)
	// Warn receives messages about anything that makes the results less reliable.
	Warn func(text string)
	// Secrets are kept out of the Jobs, in addition to those that are found in the plan.
	Secrets *redact.Set
}

// A Cluster runs one experiment's Jobs in one namespace. It is not safe for concurrent use.
type Cluster struct {
	Options
	*builder
	kubectl
	clock clock

	batches  []*batchState     // started, and not yet dropped
	jobs     map[string]*job   // the last poll's result by name; nil before the first
	probed   bool              // the probe's pod has run
	host     record.Host       // the machine that the probe ran on
	programs map[string]string // by image, the hash of the program in it
	reported map[string]bool   // the topics that reportOnce has seen

	mayHaveJobs       bool // Close has something to delete
	createInterrupted bool // a request to create objects may still reach the server

	// The namespace's events, as cached by latestEvent.
	events      []event
	eventsRead  time.Time
	eventsError error
}

// A clock tells the time and sleeps. Tests use a fake one.
type clock struct {
	now   func() time.Time
	sleep func(context.Context, time.Duration) error
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// Open returns an experiment's cluster. It writes kubectl's current context and namespace into
// the plan, so that the experiment stays where it began even if the user switches them later.
func Open(ctx context.Context, e *record.Experiment, o Options) (*Cluster, error) {
	path, err := exec.LookPath("kubectl")
	if err != nil {
		return nil, hint.With(errors.New("--kube needs kubectl, which is not on the PATH"),
			"install it: https://kubernetes.io/docs/tasks/tools/")
	}
	return open(ctx, e, o, executePlain(path), clock{time.Now, sleep})
}

func open(ctx context.Context, e *record.Experiment, o Options, run runFunc, clock clock) (*Cluster, error) {
	b, err := newBuilder(e.ID, e.Plan, cmp.Or(o.Secrets, redact.New(nil)))
	if err != nil {
		return nil, err
	}
	b.arch = e.Host.Arch
	c := &Cluster{
		Options: o, builder: b, kubectl: kubectl{run: run, config: e.Plan.Kube}, clock: clock,
		programs: map[string]string{}, reported: map[string]bool{},
	}
	// A sweep or a comparison sets together runs from before and after a resume, and the probe sees only the
	// reference's image. So the hashes of all its images are stored.
	if e.Plan.Study() != record.TuneStudy {
		maps.Copy(c.programs, c.config.Programs)
		maps.Copy(c.programs, e.ImagePrograms)
		e.ImagePrograms = c.programs
	}
	return c, c.pinContext(ctx)
}

// Probe runs a pod that prepares the target and reports what it finds, so that a problem with the
// cluster, the images or the template shows before any trial.
func (c *Cluster) Probe(ctx context.Context) (*agent.Hello, error) {
	b := &batchState{Batch: trial.Batch{Number: probeBatch}}
	c.batches = append(c.batches, b)
	defer c.Drop(probeBatch)
	if _, err := c.Wait(ctx); err != nil {
		return nil, err
	}
	hello := b.hello
	hello.Host.Name = c.Name()
	c.probed, c.host, c.arch = true, hello.Host, hello.Host.Arch
	setRate(&c.plan.Target, hello.Rate, hello.Saturation)
	if each := c.plan.Each.Clone(); each != nil && len(hello.Inputs) == len(each.Inputs) {
		for i, found := range hello.Inputs {
			each.Inputs[i].Size = found.Size
			setRate(&each.Inputs[i].Target, found.Rate, found.Saturation)
		}
		c.plan.Each = each
	}
	return hello, nil
}

// setRate gives t a copy of its service, if it has one, with the rate that the probe chose.
func setRate(t *trial.Target, rate, saturation float64) {
	if t.Service != nil {
		service := *t.Service
		service.Rate, service.Saturation = rate, saturation
		t.Service = &service
	}
}

// Name returns the context and the namespace.
func (c *Cluster) Name() string {
	return cmp.Or(c.config.Context, "kubernetes") + "/" + cmp.Or(c.config.Namespace, "default")
}

// Target returns the plan's target. For a service, it has the request rate that the probe chose.
func (c *Cluster) Target() trial.Target { return c.plan.Target }

// Close deletes the experiment's Jobs, and with them their pods and Secrets. It has a deadline of
// its own, so it also works after an interrupt.
func (c *Cluster) Close() error {
	const tries = 3
	if !c.mayHaveJobs {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if c.createInterrupted {
		_ = c.clock.sleep(ctx, time.Second) // let the request arrive, or its Job would be missed
	}
	args := []string{"delete", "jobs", "--selector", c.selector()}
	var err error
	for range tries {
		_, err = c.call(ctx, nil, append(args, "--wait=false")...)
		if !isTransient(err) || c.clock.sleep(ctx, time.Second) != nil {
			break
		}
	}
	if err == nil {
		return nil
	}
	// The cause is not wrapped, because its hints are not about cleaning up.
	return hint.With(errors.New("cannot delete this experiment's Jobs: "+err.Error()),
		"they end by themselves, and 'gotune resume' adopts them; or run: %s", c.commandLine(args...))
}

func (c *Cluster) selector() string { return experimentLabel + "=" + c.id }

// commandLine returns a kubectl command for the user to paste.
func (c *Cluster) commandLine(args ...string) string {
	return shell.Line(nil, append(append([]string{"kubectl"}, c.flags()...), args...))
}

// reportOnce sends a message to the callback, unless one on that topic has been sent before.
func (c *Cluster) reportOnce(callback func(string), topic, format string, args ...any) {
	if callback != nil && !c.reported[topic] {
		c.reported[topic] = true
		callback(fmt.Sprintf(format, args...))
	}
}
