package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// How long a pod may wait to start. A longer time-out rides out more of a cluster's delays, and
// reports a mistake in the template later. --start-timeout replaces the first two.
const (
	// probeStartTimeout is for the probe's pod. It covers the creation of a new namespace's service
	// account, and the ten seconds in which an autoscaler notices a pod.
	probeStartTimeout = 15 * time.Second
	// defaultStartTimeout is for later pods. The probe has run, so an obstacle is likely to pass.
	// It is also for a probe whose volumes must first be made.
	defaultStartTimeout = 3 * time.Minute
	// scaleUpTimeout is for a pod that an autoscaler is adding a node for.
	scaleUpTimeout = 15 * time.Minute
)

// eventsInterval is how long events are cached, and how long a pod waits before they are read.
const eventsInterval = 3 * time.Second

// An obstacle is what keeps a Job's trials from starting.
type obstacle int

const (
	noObstacle obstacle = iota
	fullQuota
	noPod
	noNode
	noImage
	noContainer
	noSandbox // the pod's volumes or network are not ready
)

const quotaHint = "lower --cpus, --memory or --parallel, or have the namespace's quota raised"

// checkJob reports whether a batch's pod has ended, so that its log can be read. It retries a Job
// that has lost its pod, and fails for one that cannot start.
func (c *Cluster) checkJob(ctx context.Context, b *batchState) (ended bool, err error) {
	j := c.jobs[b.name]
	if j == nil && b.exists {
		return false, c.retry(b, errors.New("it was deleted"))
	}
	if j == nil {
		return false, nil
	}
	b.exists = true
	pod := j.pod
	failure, failed := j.Status.Conditions.find("FailureTarget", "True")
	if !failed {
		failure, failed = j.Status.Conditions.find("Failed", "True")
	}
	_, complete := j.Status.Conditions.find("Complete", "True")
	var lost error
	switch {
	case failure.Reason == "DeadlineExceeded":
		lost = hint.With(errors.New("it passed its deadline"), "if the runs take that long, raise --timeout")
	case pod != nil:
		lost = disruption(pod)
	case failed || complete || b.hadPod || j.Status.Failed > 0:
		lost = errors.New("its pod was deleted")
	default:
		return false, c.checkPodCreation(ctx, b, j)
	}
	b.hadPod = true
	if pod != nil && hasEnded(pod, lost != nil) {
		return true, nil
	}
	if lost != nil {
		return false, c.retry(b, lost)
	}
	if err := c.checkInitContainers(ctx, pod); err != nil {
		return false, err
	}
	if pod.Status.Phase == "Failed" {
		return false, c.retry(b, errors.New("its pod failed before its trials"))
	}
	return false, c.checkPodStart(ctx, b, pod)
}

// disruption returns an error if the cluster has evicted, deleted or lost the pod.
func disruption(pod *item) error {
	if d, found := pod.Status.Conditions.find("DisruptionTarget", "True"); found {
		return fmt.Errorf("its pod was evicted (%s)", cmp.Or(d.Message, d.Reason))
	}
	switch {
	case pod.Metadata.DeletionTimestamp != nil:
		return errors.New("its pod was deleted")
	case pod.Status.Phase == "Failed" && pod.Status.Reason != "", pod.Status.Phase == "Unknown":
		reason := strings.TrimSpace(pod.Status.Reason + " " + pod.Status.Message)
		return fmt.Errorf("its node rejected or lost its pod (%s)", reason)
	}
	return nil
}

// hasEnded reports whether a pod will run no more trials. Its sidecars may still be running. In a
// disrupted pod a failed container counts only if it was OOM-killed, as any other failure may be
// due to the disruption.
func hasEnded(pod *item, disrupted bool) bool {
	return slices.ContainsFunc(pod.statuses(), func(s containerStatus) bool {
		end := s.State.Terminated
		switch {
		case end == nil || !isTrialContainer(s.Name):
			return false
		case end.ExitCode == 0:
			return s.Name == trialContainer
		}
		return !disrupted || end.Reason == oomKilled
	})
}

// checkInitContainers returns an error if an init container has failed or a sidecar keeps crashing.
func (c *Cluster) checkInitContainers(ctx context.Context, pod *item) error {
	for _, s := range pod.Status.InitContainerStatuses {
		spec, end := pod.container(s.Name), s.State.Terminated
		var cause string
		switch {
		case s.State.Waiting != nil && s.State.Waiting.Reason == "CrashLoopBackOff":
			cause = "it keeps crashing"
		case end != nil && end.ExitCode != 0 && spec.RestartPolicy != "Always" && !end.lostByNode():
			cause = end.String()
		default:
			continue
		}
		log, _ := c.log(ctx, pod, s.Name) // the failure is reported even without its log
		err := fmt.Errorf("the container %s (%s) failed: %s", s.Name, spec.Image, cause)
		err = withLogHead(err, strings.Split(strings.TrimSpace(string(log)), "\n"))
		if s.Name == installContainer {
			return hint.With(err,
				"the agent image must hold this gotune, built for the node's architecture: make agent-image")
		}
		return hint.With(err, "check that container in the pod template")
	}
	return nil
}

// checkPodCreation returns an error once a Job has been without a pod for too long. The cause is
// only found in the Job's events.
func (c *Cluster) checkPodCreation(ctx context.Context, b *batchState, j *job) error {
	if c.waited(b, noPod) < eventsInterval {
		return nil
	}
	text := c.latestEvent(ctx, j.Metadata.UID, "FailedCreate")
	err := fmt.Errorf("the Job %s gets no pod: %s", b.name, strings.TrimPrefix(text, "Error creating: "))
	queued, timeout := c.busy(), c.startTimeout()
	switch {
	case strings.Contains(text, "exceeded quota"):
		err = hint.With(err, quotaHint)
	case text != "":
		queued = false
		err = hint.With(err, "check the pod template and the namespace's policies; --dry-run prints the manifests")
	case c.eventsError != nil:
		err = fmt.Errorf("the Job %s gets no pod, and its events cannot be read: %w", b.name, c.eventsError)
	default: // a job queue may be holding it back, or the controller may be slow
		timeout = max(timeout, defaultStartTimeout)
		err = hint.With(fmt.Errorf("the Job %s gets no pod, and no event says why", b.name),
			"if it is in a queue, wait longer with --start-timeout")
	}
	return c.checkWait(b, noPod, queued, timeout, err)
}

// checkPodStart returns an error once a pod has waited too long for a node, an image, a container
// or a volume.
func (c *Cluster) checkPodStart(ctx context.Context, b *batchState, pod *item) error {
	timeout := c.startTimeout()
	if unscheduled, found := pod.Status.Conditions.find("PodScheduled", "False"); found {
		if c.waited(b, noNode) >= eventsInterval && !c.busy() &&
			c.latestEvent(ctx, pod.Metadata.UID, "TriggeredScaleUp", "Nominated") != "" {
			timeout = max(timeout, scaleUpTimeout)
		}
		err := fmt.Errorf("the pod cannot be scheduled: %s", cmp.Or(unscheduled.Message, unscheduled.Reason))
		return c.checkWait(b, noNode, c.busy(), timeout, hint.With(err, "lower --cpus or --memory, "+
			"check the template's node selector and tolerations, or wait longer with --start-timeout"))
	}
	for _, s := range pod.statuses() {
		if s.State.Waiting == nil {
			continue
		}
		image, reason := pod.container(s.Name).Image, s.State.Waiting.Reason
		text := cmp.Or(s.State.Waiting.Message, reason)
		switch reason {
		case "InvalidImageName", "ErrImageNeverPull":
			return pullError(s.Name, image, text)
		case "ErrImagePull", "ImagePullBackOff":
			if _, hasRun := c.programs[image]; !hasRun && isTrialContainer(s.Name) {
				timeout = min(timeout, probeStartTimeout) // its name is most likely wrong
			}
			return c.checkWait(b, noImage, false, timeout, pullError(s.Name, image, text))
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			err := fmt.Errorf("cannot start the container %s: %s", s.Name, text)
			return c.checkWait(b, noContainer, false, timeout, hint.With(err, "check the pod template"))
		}
	}
	if _, found := pod.Status.Conditions.find("PodReadyToStartContainers", "False"); !found {
		b.obstacle = noObstacle
		return nil
	}
	if c.waited(b, noSandbox) < 2*timeout {
		return nil
	}
	text := c.latestEvent(ctx, pod.Metadata.UID, "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
	// gotune's own Secret is created a moment after the pod, so it always fails to mount at first.
	if text == "" || strings.Contains(text, `"`+secretVolume+`"`) {
		return nil
	}
	return hint.With(fmt.Errorf("the pod cannot start: %s", text),
		"check the template's volumes, or wait longer with --start-timeout")
}

func pullError(container, image, cause string) error {
	err := fmt.Errorf("cannot pull the image %s: %s", image, cause)
	if container == installContainer {
		return hint.With(err, "build it with 'make agent-image', "+
			"push it with the tag %s to a registry that the nodes can reach, and name it with --agent-image", ownTag())
	}
	return hint.With(err, "check its name; a private registry needs imagePullSecrets in a --pod-template")
}

func (c *Cluster) startTimeout() time.Duration {
	if c.probed || provisionsVolumes(c.template.pod) {
		return cmp.Or(c.config.Patience, defaultStartTimeout)
	}
	return cmp.Or(c.config.Patience, probeStartTimeout)
}

// busy reports whether any of the experiment's pods is on a node, and so will free some room.
func (c *Cluster) busy() bool {
	for _, j := range c.jobs {
		if j.pod.holdsNode() {
			return true
		}
	}
	return false
}

// waited notes that b is held up by the obstacle, and returns for how long it has been.
func (c *Cluster) waited(b *batchState, o obstacle) time.Duration {
	if b.obstacle != o {
		b.obstacle, b.since = o, c.clock.now()
	}
	return c.clock.now().Sub(b.since)
}

// checkWait returns cause once the obstacle has lasted for timeout. Time in which b is queued
// behind the experiment's own pods does not count.
func (c *Cluster) checkWait(b *batchState, o obstacle, queued bool, timeout time.Duration, cause error) error {
	waited := c.waited(b, o)
	switch {
	case queued:
		b.since = c.clock.now()
		c.reportOnce(c.Progress, "queue", "There is no room for all the pods at once, so some wait: %v", cause)
	case waited >= timeout:
		return cause
	case waited >= probeStartTimeout:
		c.reportOnce(c.Progress, fmt.Sprint("wait ", o), "Waiting for up to %s, because %v", timeout, cause)
	}
	return nil
}

// latestEvent returns the message of the latest event about an object that has one of the reasons,
// or "". Events are cached, so that one call of kubectl serves all batches.
func (c *Cluster) latestEvent(ctx context.Context, uid string, reasons ...string) string {
	if c.clock.now().Sub(c.eventsRead) >= eventsInterval {
		c.events, c.eventsError = list[event](ctx, c.kubectl, "events")
		c.eventsRead = c.clock.now()
	}
	for _, e := range slices.Backward(c.events) {
		if e.InvolvedObject.UID == uid && slices.Contains(reasons, e.Reason) {
			return e.Message
		}
	}
	return ""
}
