// Package kube runs batches of trials as Kubernetes Jobs, through the user's kubectl.
//
// [Open] a cluster, [Cluster.Probe] it for what the image holds, use it as a [trial.Fleet], and [Cluster.Close] it.
// Kubernetes does the scheduling. All Jobs are followed with one list call at a time, so each costs the API server
// only its creation, its log and its deletion.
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

// DefaultAgentImage is the name that "make agent-image" gives the image. Its tag is the protocol's version. No
// registry is asked for it, so it serves where the image is loaded into the nodes.
const DefaultAgentImage = "localhost/gotune-agent:v2"

// Options connect a cluster to the user. Each may be nil.
type Options struct {
	// Progress is told of waits and retries, and Warn of what makes the results less sure.
	Progress, Warn func(text string)
	// Secrets are kept out of the Jobs, beside those that the plan gives away itself.
	Secrets *redact.Set
}

// A Cluster is one experiment's part of a namespace. It is not safe for concurrent use.
type Cluster struct {
	Options
	*builder
	kubectl
	clock clock

	flights []*flight
	// jobs is the last list, by name.
	jobs map[string]*job
	// probed says that the probe's pod has run. From then on a pod that must wait is given more time.
	probed bool
	host   record.Host
	// programs holds the hash of the program in each image that has run.
	programs map[string]string
	// created says that Jobs may exist, and cut that a creation was interrupted.
	created, cut bool
	events       []event
	eventsRead   time.Time
	eventsError  error
	told         map[string]bool
}

var _ trial.Fleet = (*Cluster)(nil)

// A clock is the time, which tests replace.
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

// Open returns an experiment's cluster. It fills in the plan's context and namespace, so that the
// experiment stays where it began whatever kubectl is switched to later.
func Open(ctx context.Context, e *record.Experiment, o Options) (*Cluster, error) {
	path, err := exec.LookPath("kubectl")
	if err != nil {
		return nil, hint.With(errors.New("--kube works through kubectl, which is not on the PATH"), "install it: https://kubernetes.io/docs/tasks/tools/")
	}
	return open(ctx, e, o, execute(path), clock{time.Now, sleep})
}

func open(ctx context.Context, e *record.Experiment, o Options, run runFunc, clock clock) (*Cluster, error) {
	b, err := newBuilder(e.ID, e.Plan, cmp.Or(o.Secrets, redact.New(nil)))
	if err != nil {
		return nil, err
	}
	b.arch = e.Host.Arch
	c := &Cluster{Options: o, builder: b, kubectl: kubectl{run, e.Plan.Kube}, clock: clock, programs: map[string]string{}, told: map[string]bool{}}
	if e.Plan.Sweep != nil { // it compares runs from all its sittings, and the probe sees only the reference's image
		maps.Copy(c.programs, c.place.Programs)
		c.place.Programs = c.programs
	}
	return c, c.pin(ctx)
}

// Probe runs a pod that gets the target ready and reports what it finds there. Whatever is wrong with the cluster,
// the images or the template shows here, before any trial.
func (c *Cluster) Probe(ctx context.Context) (*agent.Hello, error) {
	f := &flight{Batch: trial.Batch{Number: probeNumber}}
	c.flights = append(c.flights, f)
	defer c.Drop(probeNumber)
	if _, err := c.Wait(ctx); err != nil {
		return nil, err
	}
	hello := f.hello
	hello.Host.Name = c.Name()
	c.probed, c.host, c.arch = true, hello.Host, hello.Host.Arch
	if s := c.plan.Target.Service; s != nil {
		service := *s
		service.Rate, service.Saturation, c.plan.Target.Service = hello.Rate, hello.Saturation, &service
	}
	return hello, nil
}

// Name returns the context and the namespace.
func (c *Cluster) Name() string {
	return cmp.Or(c.place.Context, "kubernetes") + "/" + cmp.Or(c.place.Namespace, "default")
}

// Target returns the plan's target, with what the probe found out.
func (c *Cluster) Target() trial.Target { return c.plan.Target }

// Close deletes the experiment's Jobs, and with them their pods and Secrets. It works after an interrupt too.
func (c *Cluster) Close() error {
	const (
		patience = time.Minute
		tries    = 3
	)
	if !c.created {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.cut {
		_ = c.clock.sleep(ctx, time.Second) // the request may still be on its way
	}
	args := []string{"delete", "jobs", "--selector", c.selector()}
	var err error
	for range tries {
		if _, err = c.call(ctx, nil, append(args, "--wait=false")...); !passing(err) || c.clock.sleep(ctx, time.Second) != nil {
			break
		}
	}
	if err != nil {
		return hint.With(fmt.Errorf("this experiment's Jobs are left: %v", err), //nolint:errorlint // its hints would only repeat
			"they end by themselves, and 'gotune resume' adopts them; or run: %s", c.line(args...))
	}
	return nil
}

func (c *Cluster) selector() string { return experimentLabel + "=" + c.id }

// line returns a kubectl command for the user to paste.
func (c *Cluster) line(args ...string) string {
	return shell.Line(nil, append(append([]string{"kubectl"}, c.flags()...), args...))
}

// tell passes on the first text of each topic.
func (c *Cluster) tell(to func(string), topic, format string, args ...any) {
	if to != nil && !c.told[topic] {
		c.told[topic] = true
		to(fmt.Sprintf(format, args...))
	}
}
