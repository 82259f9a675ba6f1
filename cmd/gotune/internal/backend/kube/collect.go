package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	oomKilled    = "OOMKilled" // the kubelet's reason for a container's end
	killedStatus = 137         // the exit status after SIGKILL

	// maxLogReaders is how many logs are read at a time. Each takes a kubectl process.
	maxLogReaders = 8
	// maxLogFailures is how often reading a log may fail before its trials are run again.
	maxLogFailures = 5
)

// lostByNode reports whether the node lost track of the container, as when it restarts.
func (t *termination) lostByNode() bool {
	return t.Reason == "Unknown" || t.Reason == "ContainerStatusUnknown"
}

// killedForMemory reports whether the container was OOM-killed. A container runtime can miss the
// OOM event, but nothing else sends SIGKILL to the first process of a pod that is not disrupted.
func (t *termination) killedForMemory() bool {
	return t.Reason == oomKilled || t.ExitCode == killedStatus && !t.lostByNode()
}

func (t *termination) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s, exit status %d: %s", t.Reason, t.ExitCode, t.Message), ": ")
}

// A containerLog is the log of a trial container that has ended.
type containerLog struct {
	spec   containerSpec
	end    *termination
	events []agent.Event
	other  []string // the lines that are not events, such as a panic
}

// readLogs returns the logs of a pod's trial containers, up to the first that failed.
func (c *Cluster) readLogs(ctx context.Context, pod *item) (logs []containerLog, err error) {
	ends := map[string]*termination{}
	for _, s := range pod.statuses() {
		ends[s.Name] = s.State.Terminated
	}
	for _, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		end := ends[spec.Name]
		if !isTrialContainer(spec.Name) || end == nil {
			continue
		}
		text, err := c.log(ctx, pod, spec.Name)
		if err != nil {
			return nil, err
		}
		events, other := agent.ReadLog(text)
		logs = append(logs, containerLog{spec, end, events, other})
		if end.ExitCode != 0 {
			break
		}
	}
	return logs, nil
}

// A lostPodError is a failure that is not the fault of the pod's trials, so they are run again.
type lostPodError struct{ error }

func (e lostPodError) Unwrap() error { return e.error }

// collect reads the logs of the batches whose pods have ended, and sets their results.
func (c *Cluster) collect(ctx context.Context, ended []*batchState) error {
	logs := make([][]containerLog, len(ended))
	errs := make([]error, len(ended))
	var wg sync.WaitGroup
	slots := make(chan struct{}, maxLogReaders)
	for i, b := range ended {
		wg.Go(func() {
			slots <- struct{}{}
			logs[i], errs[i] = c.readLogs(ctx, c.jobs[b.name].pod)
			<-slots
		})
	}
	wg.Wait()
	for i, b := range ended {
		err := errs[i]
		switch {
		case err == nil:
			err = c.setResult(b, logs[i])
		case ctx.Err() != nil || isKind(err, permissionError):
			return err
		case b.logFailures+1 < maxLogFailures:
			b.logFailures++
			continue
		default:
			// The cause is not wrapped, or Wait would take it for a transient error.
			err = lostPodError{errors.New("its log cannot be read (" + err.Error() + ")")}
		}
		if errors.As(err, new(lostPodError)) {
			err = c.retry(b, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setResult turns the logs of a batch's pod into its result.
func (c *Cluster) setResult(b *batchState, logs []containerLog) error {
	var trials []trial.Finished
	endedEarly := false // a trial ran out of memory and took the pod with it
	segments := c.segments(b.Specs)
	if len(logs) > len(segments) {
		return lostPodError{errors.New("its pod has containers for other trials")}
	}
	for i, log := range logs {
		if err := log.checkLimits(segments[i].limits); err != nil {
			return err
		}
		var began time.Time // when the unfinished trial began, if there is one
		var hello *agent.Hello
		before := len(trials)
		for _, e := range log.events {
			switch {
			case e.Failure != nil:
				return agentError(e.Failure, log.spec.Image)
			case e.Hello != nil:
				hello = e.Hello
			case e.Result != nil:
				trials = append(trials, trial.Finished{Started: began, Result: *e.Result})
				began = time.Time{}
			case !e.Began.IsZero():
				began = e.Began
			}
		}
		if hello != nil {
			b.hello = hello
			if err := c.checkSameEnvironment(log.spec.Image, hello); err != nil {
				return err
			}
		}
		switch done := len(trials); {
		case log.end.ExitCode == 0:
		case log.end.lostByNode():
			return lostPodError{errors.New("its node lost track of its pod")}
		case !log.end.killedForMemory():
			return withLogHead(fmt.Errorf("the agent failed in the image %s: %s", log.spec.Image, log.end), log.other)
		case !began.IsZero() && done < len(b.Specs):
			trials = append(trials, killedTrial(b.Specs[done], began, log.end))
			endedEarly = true
		case done > before && trials[done-1].Result.Status == trial.OutOfMemory:
			endedEarly = true // the agent reported the kill before it was killed too
		case b.Number == probeBatch:
			err := errors.New("the pod ran out of memory before any trial: " +
				"in the set-up command, or while measuring the service's saturation rate")
			return hint.With(err, "raise --memory, or give the service a --rate")
		default:
			return lostPodError{errors.New("its pod ran out of memory between trials")}
		}
	}
	if b.hello == nil || len(trials) > len(b.Specs) || len(trials) < len(b.Specs) && !endedEarly {
		return lostPodError{fmt.Errorf("its log holds %d results for %d trials", len(trials), len(b.Specs))}
	}
	b.result = &trial.BatchResult{Number: b.Number, Node: c.jobs[b.name].pod.Spec.NodeName, Trials: trials}
	return nil
}

// killedTrial returns the result of a trial whose whole container was OOM-killed. Only its
// duration and its memory limit are known.
func killedTrial(spec trial.Spec, began time.Time, end *termination) trial.Finished {
	limit := spec.Limits.Under(spec.Settings).Memory
	how := "killed by the kernel"
	if end.Reason != oomKilled {
		how = "killed, most likely"
	}
	// Kubernetes truncates the time of the end to whole seconds.
	wall := max(end.FinishedAt.Add(time.Second/2).Sub(began), time.Millisecond)
	return trial.Finished{Started: began, Result: trial.Result{
		Status:  trial.OutOfMemory,
		Reason:  fmt.Sprintf("%s at the memory limit of %s", how, space.Bytes.Format(float64(limit))),
		Metrics: map[string]float64{trial.RSS: float64(limit)},
		Wall:    wall, PeakRSS: limit, OOMKills: 1,
	}}
}

// checkSameEnvironment fails if the agent is of another version, or if an image holds another
// program than it did in an earlier pod. It warns if the node has another number of CPUs than the probe's.
func (c *Cluster) checkSameEnvironment(image string, hello *agent.Hello) error {
	if err := agent.CheckVersions(hello.Version, version.Own().Version); err != nil {
		return err
	}
	hash := hello.Program.Hash
	if was, known := c.programs[image]; known && was != hash {
		err := fmt.Errorf("the image %s has changed, or differs between nodes: "+
			"the SHA-256 of %s was %.8s…, and is now %.8s…", image, hello.Program.Path, was, hash)
		return hint.With(err, "name it by its digest, as in IMAGE@sha256:…")
	}
	c.programs[image] = hash
	if c.probed && hello.Host.CPUs != c.host.CPUs {
		c.reportOnce(c.Warn, "cpus", "The nodes differ in their number of CPUs (%d and %d), so the "+
			"best GOMAXPROCS may differ too. Choose one kind with a node selector in a --pod-template.",
			c.host.CPUs, hello.Host.CPUs)
	}
	return nil
}

// agentError rebuilds the error that the agent wrote to its log, with its hints.
func agentError(f *agent.Failure, image string) error {
	err := errors.New(f.Text)
	for _, step := range f.Steps {
		err = hint.With(err, "%s", step)
	}
	if f.Passing {
		return lostPodError{err}
	}
	err = fmt.Errorf("in the image %s: %w", image, err)
	if f.Usage {
		return hint.Usage(err)
	}
	return err
}

// withLogHead shows the first lines of a log under err. A Go program that dies says why at the top.
func withLogHead(err error, lines []string) error {
	const maxLines = 10
	text := strings.Join(lines[:min(len(lines), maxLines)], "\n    ")
	return fmt.Errorf("%w\n    %s", err, cmp.Or(text, "(its log is empty)"))
}
