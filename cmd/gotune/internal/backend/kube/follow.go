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

const (
	// firstPatience is how long the probe's pod may be held up. It covers a new namespace's service account, and
	// the ten seconds in which an autoscaler notices a pod.
	firstPatience = 15 * time.Second
	// laterPatience is the same once pods are known to run here, so that what holds one up is likely to pass.
	laterPatience = 3 * time.Minute
	// scaleUpPatience is for a pod that an autoscaler is bringing a node for.
	scaleUpPatience = 15 * time.Minute
	// eventsPause is how old the events may be, and how long a wait must be before they are asked for its cause.
	eventsPause = 3 * time.Second
)

// What a pod can wait for.
const (
	fullQuota = "quota"
	noPod     = "pod"
	noNode    = "node"
	noSandbox = "sandbox"
)

const quotaStep = "lower --cpus, --memory or --parallel, or have the namespace's quota raised"

// follow acts on the state of a flight's Job, and reports whether its log is ready to be read.
func (c *Cluster) follow(ctx context.Context, f *flight) (ended bool, err error) {
	j := c.jobs[f.name]
	if j == nil && f.exists {
		return false, c.retry(f, errors.New("it was deleted"))
	} else if j == nil {
		return false, nil
	}
	f.exists = true
	pod := j.pod
	failure, failed := j.Status.Conditions.find("FailureTarget", "True")
	if !failed {
		failure, failed = j.Status.Conditions.find("Failed", "True")
	}
	var lost error
	switch {
	case failure.Reason == "DeadlineExceeded":
		lost = hint.With(errors.New("it passed its deadline"), "if the runs take that long, say so with --timeout")
	case pod != nil:
		lost = disruption(pod)
	case failed || f.hadPod || j.Status.Failed > 0 || slices.ContainsFunc(j.Status.Conditions, func(c condition) bool { return c.Type == "Complete" }):
		lost = errors.New("its pod was deleted")
	default:
		return false, c.awaitPod(ctx, f, j)
	}
	if f.hadPod = true; pod != nil && hasEnded(pod, lost != nil) {
		return true, nil
	}
	if lost != nil {
		return false, c.retry(f, lost)
	}
	if err := c.checkHelpers(ctx, pod); err != nil {
		return false, err
	}
	if pod.Status.Phase == "Failed" {
		return false, c.retry(f, errors.New("its pod failed before its trials"))
	}
	return false, c.awaitStart(ctx, f, pod)
}

// disruption says what the cluster did to a pod, or returns nil.
func disruption(pod *item) error {
	if d, found := pod.Status.Conditions.find("DisruptionTarget", "True"); found {
		return fmt.Errorf("its pod was evicted (%s)", cmp.Or(d.Message, d.Reason))
	}
	switch {
	case pod.Metadata.DeletionTimestamp != nil:
		return errors.New("its pod was deleted")
	case pod.Status.Phase == "Failed" && pod.Status.Reason != "", pod.Status.Phase == "Unknown":
		return fmt.Errorf("its node gave its pod up (%s)", strings.TrimSpace(pod.Status.Reason+" "+pod.Status.Message))
	}
	return nil
}

// hasEnded reports whether a pod's trials have got as far as they will. Other containers may still run. An end in a
// disrupted pod counts only if it plainly had another cause.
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

// checkHelpers explains a container other than a trial's that has failed.
func (c *Cluster) checkHelpers(ctx context.Context, pod *item) error {
	for _, s := range pod.Status.InitContainerStatuses {
		spec, end := pod.container(s.Name), s.State.Terminated
		looping := s.State.Waiting != nil && s.State.Waiting.Reason == "CrashLoopBackOff"
		if !looping && (end == nil || end.ExitCode == 0 || spec.RestartPolicy == "Always" || end.vanished()) {
			continue
		}
		text := "it keeps crashing"
		if !looping {
			text = end.String()
		}
		log, _ := c.log(ctx, pod, s.Name) // the failure is worth more than its last lines
		err := withLines(fmt.Errorf("the container %s (%s) failed: %s", s.Name, spec.Image, text), strings.Split(strings.TrimSpace(string(log)), "\n"))
		if s.Name == installContainer {
			return hint.With(err, "the agent image must hold this gotune, built for the node's architecture: make agent-image")
		}
		return hint.With(err, "check that container in the pod template")
	}
	return nil
}

// awaitPod explains a Job that has no pod yet. Only its events tell why.
func (c *Cluster) awaitPod(ctx context.Context, f *flight, j *job) error {
	if c.waited(f, noPod) < eventsPause {
		return nil
	}
	text := c.eventOf(ctx, j.Metadata.UID, "FailedCreate")
	err := fmt.Errorf("the Job %s gets no pod: %s", f.name, strings.TrimPrefix(text, "Error creating: "))
	switch {
	case strings.Contains(text, "exceeded quota"):
		return c.endure(f, noPod, c.busy(), c.patience(), hint.With(err, quotaStep))
	case text != "":
		return c.endure(f, noPod, false, c.patience(), hint.With(err, "check the pod template and the namespace's policies; --dry-run prints the manifests"))
	case c.eventsError != nil:
		return c.endure(f, noPod, c.busy(), c.patience(), fmt.Errorf("the Job %s gets no pod, and its events cannot be read: %w", f.name, c.eventsError))
	}
	// A queue may hold it back, or the controller be slow.
	return c.endure(f, noPod, c.busy(), max(c.patience(), laterPatience),
		hint.With(fmt.Errorf("the Job %s gets no pod, and no event says why", f.name), "if it stands in a queue, wait longer with --start-timeout"))
}

// awaitStart explains a pod that does not get to run.
func (c *Cluster) awaitStart(ctx context.Context, f *flight, pod *item) error {
	if unscheduled, found := pod.Status.Conditions.find("PodScheduled", "False"); found {
		patience := c.patience()
		if c.waited(f, noNode) >= eventsPause && !c.busy() && c.eventOf(ctx, pod.Metadata.UID, "TriggeredScaleUp", "Nominated") != "" {
			patience = max(patience, scaleUpPatience)
		}
		return c.endure(f, noNode, c.busy(), patience, hint.With(fmt.Errorf("the pod cannot be scheduled: %s", cmp.Or(unscheduled.Message, unscheduled.Reason)),
			"lower --cpus or --memory, check the template's node selector and tolerations, or wait longer with --start-timeout"))
	}
	for _, s := range pod.statuses() {
		if s.State.Waiting == nil {
			continue
		}
		image, reason, patience := pod.container(s.Name).Image, s.State.Waiting.Reason, c.patience()
		text := cmp.Or(s.State.Waiting.Message, reason)
		switch reason {
		case "InvalidImageName", "ErrImageNeverPull":
			patience = 0
			fallthrough
		case "ErrImagePull", "ImagePullBackOff":
			if _, known := c.programs[image]; !known && isTrialContainer(s.Name) {
				patience = min(patience, firstPatience)
			}
			step := "check its name; a private registry needs imagePullSecrets in a --pod-template"
			if s.Name == installContainer {
				step = "build it with 'make agent-image', push it to a registry that the nodes can reach, and name it with --agent-image"
			}
			return c.endure(f, "image", false, patience, hint.With(fmt.Errorf("cannot pull the image %s: %s", image, text), "%s", step))
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return c.endure(f, "container", false, patience, hint.With(fmt.Errorf("cannot start the container %s: %s", s.Name, text), "check the pod template"))
		}
	}
	if _, found := pod.Status.Conditions.find("PodReadyToStartContainers", "False"); !found {
		c.waited(f, "")
	} else if c.waited(f, noSandbox) >= 2*c.patience() {
		// The pod's own Secret comes a moment after it, which leaves an event too.
		if text := c.eventOf(ctx, pod.Metadata.UID, "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"); text != "" && !strings.Contains(text, `"`+parcelVolume+`"`) {
			return hint.With(fmt.Errorf("the pod cannot start: %s", text), "check the template's volumes, or wait longer with --start-timeout")
		}
	}
	return nil
}

func (c *Cluster) patience() time.Duration {
	if c.probed {
		return cmp.Or(c.place.Patience, laterPatience)
	}
	return cmp.Or(c.place.Patience, firstPatience)
}

// busy reports whether any of the experiment's pods has a node, and so will make room.
func (c *Cluster) busy() bool {
	for _, j := range c.jobs {
		if j.pod.holdsNode() {
			return true
		}
	}
	return false
}

// waited returns how long a flight has been held up by that obstacle.
func (c *Cluster) waited(f *flight, obstacle string) time.Duration {
	if f.obstacle != obstacle {
		f.obstacle, f.since = obstacle, c.clock.now()
	}
	return c.clock.now().Sub(f.since)
}

// endure returns cause once an obstacle has lasted too long. A flight that is queued behind the experiment's own
// pods waits for as long as those take.
func (c *Cluster) endure(f *flight, obstacle string, queued bool, patience time.Duration, cause error) error {
	waited := c.waited(f, obstacle)
	switch {
	case queued:
		f.since = c.clock.now()
		c.tell(c.Progress, "queue", "There is no room for all the pods at once, so some wait: %v", cause)
	case waited >= patience:
		return cause
	case waited >= firstPatience:
		c.tell(c.Progress, "wait "+obstacle, "Waiting for up to %s, since %v", patience, cause)
	}
	return nil
}

// eventOf returns the latest message about an object that has one of the reasons, or "". One call serves all flights.
func (c *Cluster) eventOf(ctx context.Context, uid string, reasons ...string) string {
	if c.clock.now().Sub(c.eventsRead) >= eventsPause {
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
