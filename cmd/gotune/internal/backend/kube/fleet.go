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
	// maxAttempts is how many pods a batch may use. Clusters lose a pod now and then, but four
	// losses in a row are more likely caused by the batch.
	maxAttempts = 4

	// The interval between polls is a tenth of the wait so far, within these bounds. A shorter one
	// notices a finished Job sooner, and puts more load on the API server and on this machine.
	minPollInterval, maxPollInterval = 500 * time.Millisecond, 10 * time.Second

	// After a transient error, the interval doubles from a second up to maxBackoff. maxFailures
	// errors in a row end the experiment. That is three minutes, enough for an upgrade of the
	// control plane. A cluster that has never answered gets maxInitialFailures, a few seconds.
	maxBackoff         = 30 * time.Second
	maxFailures        = 11
	maxInitialFailures = 3
)

// probeBatch is the number of the probe's batch, which has no trials.
const probeBatch = 0

// A batchState is a batch that has been started, and how far it has got.
type batchState struct {
	trial.Batch
	attempt
	lostPods int                // how many earlier attempts lost their pod
	hello    *agent.Hello       // what the agent reported about its pod
	result   *trial.BatchResult // nil until the batch has ended
	returned bool               // Wait has returned the result
}

// An attempt is one Job for a batch.
type attempt struct {
	name        string
	exists      bool      // the Job was created, or seen in a poll
	hasSecret   bool      // its Secret was created
	hadPod      bool      // a poll has seen its pod
	obstacle    obstacle  // what it is waiting for, if anything
	since       time.Time // when that wait began
	logFailures int       // how often its log could not be read
}

// Start implements [backend.Fleet]. The Job is made by the next Wait, together with any others.
func (c *Cluster) Start(b trial.Batch) { c.batches = append(c.batches, &batchState{Batch: b}) }

// Drop implements [backend.Fleet]. The Job is deleted by the next Wait, or by Close.
func (c *Cluster) Drop(number int) {
	c.batches = slices.DeleteFunc(c.batches, func(b *batchState) bool { return b.Number == number })
}

// Wait implements [backend.Fleet]. It polls the cluster until a batch has ended.
func (c *Cluster) Wait(ctx context.Context) ([]trial.BatchResult, error) {
	began := c.clock.now()
	var failures int
	var pause time.Duration
	for {
		if results := c.takeResults(); len(results) > 0 {
			return results, nil
		}
		if err := c.clock.sleep(ctx, pause); err != nil {
			return nil, err
		}
		err := c.reconcile(ctx)
		if err == nil {
			failures = 0
			pause = min(max(c.clock.now().Sub(began)/10, minPollInterval), maxPollInterval)
			continue
		}
		if !isTransient(err) {
			return nil, err
		}
		pause = min(time.Second<<failures, maxBackoff)
		failures++
		if failures >= maxFailures || c.jobs == nil && failures >= maxInitialFailures {
			return nil, hint.With(err, "gave up after %d tries; check the connection: %s",
				failures, c.commandLine("get", "jobs"))
		}
		if failures > 2 {
			c.reportOnce(c.Progress, "api", "The cluster does not answer; retrying: %v", err)
		}
	}
}

// takeResults returns the results that it has not returned before.
func (c *Cluster) takeResults() (results []trial.BatchResult) {
	for _, b := range c.batches {
		if b.result != nil && !b.returned {
			results = append(results, *b.result)
			b.returned = true
		}
	}
	return results
}

// reconcile polls the cluster once: it reads the results of finished Jobs, deletes the Jobs that
// no batch needs and creates the missing ones. It is safe to call again after any error.
func (c *Cluster) reconcile(ctx context.Context) error {
	items, err := list[item](ctx, c.kubectl, "jobs,pods", "--selector", c.selector())
	if err != nil {
		return err
	}
	c.jobs = join(items)
	c.mayHaveJobs = c.mayHaveJobs || len(c.jobs) > 0
	c.warnOfSharedNodes()
	var ended []*batchState
	for _, b := range c.batches {
		if b.name == "" {
			c.adopt(b)
		}
		if b.result != nil {
			continue
		}
		done, err := c.checkJob(ctx, b)
		if err != nil {
			return err
		}
		if done {
			ended = append(ended, b)
		}
	}
	if err := c.collect(ctx, ended); err != nil {
		return err
	}
	if err := c.deleteUnusedJobs(ctx); err != nil {
		return err
	}
	if err := c.createJobs(ctx); err != nil {
		return err
	}
	return c.createSecrets(ctx)
}

// adopt gives a new batch the latest Job that an interrupted gotune of this version created for it.
// If there is none, it begins a new attempt.
func (c *Cluster) adopt(b *batchState) {
	for name, j := range c.jobs {
		try := j.number(tryLabel)
		ours := j.Metadata.Labels[versionLabel] == ownTag()
		if ours && b.Number != probeBatch && j.number(batchLabel) == b.Number && try >= b.lostPods {
			b.name, b.lostPods = name, try
		}
	}
	if b.name == "" {
		c.newAttempt(b)
		return
	}
	c.reportOnce(c.Progress, b.name, "Adopted the Job %s.", b.name)
}

// newAttempt names a new Job for b, which createJobs will create.
func (c *Cluster) newAttempt(b *batchState) {
	b.attempt = attempt{name: c.jobName(b.Number, fmt.Sprintf("%05x", rand.Uint32N(1<<20)))}
}

// retry gives a batch a new Job after it has lost its pod, or fails if it has lost too many.
func (c *Cluster) retry(b *batchState, reason error) error {
	b.lostPods++
	if b.lostPods >= maxAttempts {
		err := fmt.Errorf("gave up after %d pods for the same trials; the last time, %w", b.lostPods, reason)
		return hint.With(err, "see what happened to them: %s", c.commandLine("get", "events"))
	}
	c.reportOnce(c.Progress, "lost "+b.name, "Retrying the Job %s, because %v.", b.name, reason)
	c.newAttempt(b)
	b.Node = "" // the node itself may be gone
	return nil
}

// batchOf returns the batch whose current Job has that name, or nil.
func (c *Cluster) batchOf(name string) *batchState {
	for _, b := range c.batches {
		if b.name == name {
			return b
		}
	}
	return nil
}

// deleteUnusedJobs deletes the Jobs that were dropped, replaced, or left by an interrupted gotune.
// Until the probe has ended it deletes only old probes, because the others may yet be adopted.
func (c *Cluster) deleteUnusedJobs(ctx context.Context) error {
	var unused []string
	for name, j := range c.jobs {
		if c.batchOf(name) == nil && (c.probed || j.number(batchLabel) == probeBatch) {
			unused = append(unused, name)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	args := append([]string{"delete", "jobs", "--wait=false", "--ignore-not-found"}, unused...)
	_, err := c.call(ctx, nil, args...)
	return err
}

// createJobs creates the missing Jobs in one call. Those that exceed the namespace's quota wait.
func (c *Cluster) createJobs(ctx context.Context) error {
	var manifests []object
	var pending []*batchState
	for _, b := range c.batches {
		if b.exists {
			continue
		}
		manifest, err := c.job(b.name, b.Batch, b.lostPods)
		if err != nil {
			return err
		}
		manifests = append(manifests, manifest)
		pending = append(pending, b)
		if b.obstacle == fullQuota {
			break // one is enough to find out whether there is room again
		}
	}
	created, err := c.create(ctx, manifests)
	for _, b := range pending {
		b.exists = strings.Contains(string(created), "/"+b.name)
	}
	if !isKind(err, quotaError) {
		return err
	}
	queued := len(c.jobs) > 0 || len(created) > 0
	for _, b := range pending {
		if b.exists {
			continue
		}
		if err := c.checkWait(b, fullQuota, queued, c.startTimeout(), err); err != nil {
			return err
		}
	}
	return nil
}

// createSecrets creates the Secret that each new pod is waiting to mount. The Job owns its Secret,
// so the Job's UID must be known first.
func (c *Cluster) createSecrets(ctx context.Context) error {
	var manifests []object
	var pending []*batchState
	for _, b := range c.batches {
		if j := c.jobs[b.name]; j != nil && !b.hasSecret && len(c.files) > 0 {
			manifests = append(manifests, c.secret(b.name, j.Metadata.UID))
			pending = append(pending, b)
		}
	}
	_, err := c.create(ctx, manifests)
	for _, b := range pending {
		b.hasSecret = err == nil
	}
	return err
}

// create creates those of the objects that do not exist, and returns their names.
func (c *Cluster) create(ctx context.Context, manifests []object) ([]byte, error) {
	if len(manifests) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": manifests})
	if err != nil {
		return nil, err
	}
	// Validation finds misspelled fields in the template. It costs API calls, so only the probe has
	// it.
	validate := fmt.Sprint("--validate=", !c.probed)
	out, err := c.call(ctx, text, "create", "--filename=-", "--output=name", validate)
	c.createInterrupted = ctx.Err() != nil
	c.mayHaveJobs = c.mayHaveJobs || c.createInterrupted || len(out) > 0 || isTransient(err)
	if isKind(err, existsError) {
		err = nil
	}
	return out, err
}

// warnOfSharedNodes warns if two batches are running on one node.
func (c *Cluster) warnOfSharedNodes() {
	taken := map[string]bool{}
	for name, j := range c.jobs {
		b := c.batchOf(name)
		running := j.pod.holdsNode() && j.pod.Status.Phase == "Running"
		if !running || b == nil || b.result != nil || b.Number == probeBatch {
			continue
		}
		if taken[j.pod.Spec.NodeName] {
			c.reportOnce(c.Warn, "sharing", "Some trials ran side by side on one node, where they "+
				"compete for caches and memory bandwidth. Set --parallel to at most the number of nodes.")
		}
		taken[j.pod.Spec.NodeName] = true
	}
}
