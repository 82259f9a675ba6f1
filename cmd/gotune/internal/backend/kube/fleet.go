package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	// mostTries is how many pods a batch may have. One lost pod is the cluster's ordinary life; four in a row are
	// more likely the batch's own doing.
	mostTries = 4
	// The pause between two lists is a tenth of the wait so far, within these bounds. A shorter one notices an end
	// sooner, and costs the API server and this machine more.
	shortestPause, longestPause = 500 * time.Millisecond, 10 * time.Second
	// A call that fails in a way that may pass is made again after a pause that doubles from a second, to at most
	// longestBackoff. So many failures in a row end the experiment: three minutes' worth, which is what an upgrade
	// of the control plane can take, or a few seconds' if the cluster has never answered.
	longestBackoff                 = 30 * time.Second
	mostFailures, mostFirstFailure = 11, 3
)

// probeNumber is that of the batch with no trials.
const probeNumber = 0

// A flight is a batch on its way through the cluster.
type flight struct {
	trial.Batch
	// tries counts the pods that it has lost.
	tries int
	attempt
	hello *agent.Hello
	// landing is set once it has ended, and delivered once Wait has returned that.
	landing   *trial.BatchResult
	delivered bool
}

// An attempt is one Job for a flight.
type attempt struct {
	name string
	// exists says that the Job was created or seen, secured that its Secret was, and hadPod that it has had a pod.
	exists, secured, hadPod bool
	// obstacle is what it waits for, if anything, and since is when that wait began.
	obstacle string
	since    time.Time
	// unread counts the failures to read its log.
	unread int
}

// Start implements [trial.Fleet]. The Job is made by the next Wait, together with any others.
func (c *Cluster) Start(b trial.Batch) { c.flights = append(c.flights, &flight{Batch: b}) }

// Drop implements [trial.Fleet]. The Job is deleted by the next Wait, or by Close.
func (c *Cluster) Drop(number int) {
	c.flights = slices.DeleteFunc(c.flights, func(f *flight) bool { return f.Number == number })
}

// Wait implements [trial.Fleet].
func (c *Cluster) Wait(ctx context.Context) ([]trial.BatchResult, error) {
	began := c.clock.now()
	for failures, pause := 0, time.Duration(0); ; {
		var landings []trial.BatchResult
		for _, f := range c.flights {
			if f.landing != nil && !f.delivered {
				landings, f.delivered = append(landings, *f.landing), true
			}
		}
		if len(landings) > 0 {
			return landings, nil
		}
		if err := c.clock.sleep(ctx, pause); err != nil {
			return nil, err
		}
		switch err := c.step(ctx); {
		case err == nil:
			failures, pause = 0, min(max(c.clock.now().Sub(began)/10, shortestPause), longestPause)
		case !passing(err):
			return nil, err
		case failures+1 >= mostFailures || c.jobs == nil && failures+1 >= mostFirstFailure:
			return nil, hint.With(err, "that was the last of %d tries; see for yourself: %s", failures+1, c.line("get", "jobs"))
		default:
			if failures, pause = failures+1, min(time.Second<<failures, longestBackoff); failures > 2 {
				c.tell(c.Progress, "api", "The cluster does not answer, and is tried again: %v", err)
			}
		}
	}
}

// step looks at the cluster once, and does what that calls for. Each part can be done again after a failure.
func (c *Cluster) step(ctx context.Context) error {
	items, err := list[item](ctx, c.kubectl, "jobs,pods", "--selector", c.selector())
	if err != nil {
		return err
	}
	c.jobs = join(items)
	c.created = c.created || len(c.jobs) > 0
	c.noteSharing()
	var ended []*flight
	for _, f := range c.flights {
		if f.name == "" {
			c.adopt(f)
		}
		if f.landing != nil {
			continue
		}
		if done, err := c.follow(ctx, f); err != nil {
			return err
		} else if done {
			ended = append(ended, f)
		}
	}
	for _, part := range []func(context.Context) error{func(ctx context.Context) error { return c.collect(ctx, ended) }, c.deleteStrays, c.createJobs, c.createSecrets} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

// adopt gives a new flight the latest Job that an earlier process made for it, or else a name for one.
func (c *Cluster) adopt(f *flight) {
	for name, j := range c.jobs {
		if f.Number != probeNumber && j.number(batchLabel) == f.Number && j.number(tryLabel) >= f.tries {
			f.name, f.tries = name, j.number(tryLabel)
		}
	}
	if f.name != "" {
		c.tell(c.Progress, f.name, "Adopted the Job %s.", f.name)
	} else {
		c.rename(f)
	}
}

func (c *Cluster) rename(f *flight) {
	f.attempt = attempt{name: c.jobName(f.Number, fmt.Sprintf("%05x", rand.Uint32N(1<<20)))}
}

// retry gives a flight a new Job, since its pod was lost for that reason.
func (c *Cluster) retry(f *flight, reason error) error {
	if f.tries++; f.tries >= mostTries {
		return hint.With(fmt.Errorf("gave up after %d pods for the same trials; the last time, %w", f.tries, reason),
			"see what happened to them: %s", c.line("get", "events"))
	}
	c.tell(c.Progress, "lost "+f.name, "The Job %s is run again, since %v.", f.name, reason)
	c.rename(f)
	f.Node = "" // that may be what was lost
	return nil
}

// deleteStrays deletes the experiment's Jobs that no flight has: the dropped, the replaced, and those of an earlier
// process. Until the probe has ended, those may yet be adopted.
func (c *Cluster) deleteStrays(ctx context.Context) error {
	var strays []string
	for name, j := range c.jobs {
		if (c.probed || j.number(batchLabel) == probeNumber) && !slices.ContainsFunc(c.flights, func(f *flight) bool { return f.name == name }) {
			strays = append(strays, name)
		}
	}
	if len(strays) == 0 {
		return nil
	}
	_, err := c.call(ctx, nil, append([]string{"delete", "jobs", "--wait=false", "--ignore-not-found"}, strays...)...)
	return err
}

func (c *Cluster) createJobs(ctx context.Context) error {
	var manifests []object
	var asked []*flight
	for _, f := range c.flights {
		if f.exists {
			continue
		}
		manifest, err := c.job(f.name, f.Batch, f.tries)
		if err != nil {
			return err
		}
		manifests, asked = append(manifests, manifest), append(asked, f)
		if f.obstacle == fullQuota {
			break // one is enough to find out whether there is room again
		}
	}
	out, err := c.create(ctx, manifests)
	for _, f := range asked {
		if f.exists = strings.Contains(string(out), "/"+f.name); !f.exists && isKind(err, quotaError) {
			if err := c.endure(f, fullQuota, len(c.jobs) > 0 || len(out) > 0, c.patience(), err); err != nil {
				return err
			}
		}
	}
	if isKind(err, quotaError) {
		return nil
	}
	return err
}

// createSecrets gives each Job the Secret that its pod waits for. The Job owns it, and so has to be there first.
func (c *Cluster) createSecrets(ctx context.Context) error {
	var manifests []object
	var asked []*flight
	for _, f := range c.flights {
		if j := c.jobs[f.name]; j != nil && !f.secured && len(c.parcel) > 0 {
			manifests, asked = append(manifests, c.secret(f.name, j.Metadata.UID)), append(asked, f)
		}
	}
	_, err := c.create(ctx, manifests)
	for _, f := range asked {
		f.secured = err == nil
	}
	return err
}

// create creates those of the objects that do not exist, and returns their names.
func (c *Cluster) create(ctx context.Context, manifests []object) ([]byte, error) {
	if len(manifests) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(listOf(manifests))
	if err != nil {
		return nil, err
	}
	// The probe shows a misspelled field of the template's. Checking costs calls, so it is not done again.
	out, err := c.call(ctx, text, "create", "--filename=-", "--output=name", fmt.Sprint("--validate=", !c.probed))
	c.cut = ctx.Err() != nil
	c.created = c.created || c.cut || len(out) > 0 || passing(err)
	if isKind(err, existsError) {
		err = nil
	}
	return out, err
}

func (c *Cluster) noteSharing() {
	taken := map[string]bool{}
	for _, j := range c.jobs {
		if !j.pod.holdsNode() || j.pod.Status.Phase != "Running" || j.number(batchLabel) == probeNumber ||
			!slices.ContainsFunc(c.flights, func(f *flight) bool { return f.name == j.Metadata.Name && f.landing == nil }) {
			continue
		}
		if taken[j.pod.Spec.NodeName] {
			c.tell(c.Warn, "sharing", "Some trials ran side by side on one node, where they compete for caches and memory bandwidth. A --parallel of at most the number of nodes avoids that.")
		}
		taken[j.pod.Spec.NodeName] = true
	}
}
