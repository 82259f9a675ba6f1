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
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	oomKilled = "OOMKilled"
	// killedStatus is the exit status after SIGKILL.
	killedStatus = 137
	// readers is how many logs are read at a time.
	readers = 8
	// mostUnread is how often a log may fail to be read before its trials are run again.
	mostUnread = 5
)

// vanished reports whether the node lost track of the container, as when it restarts.
func (t *termination) vanished() bool {
	return t.Reason == "Unknown" || t.Reason == "ContainerStatusUnknown"
}

// killed reports whether the kernel ended the container for its memory. A runtime can miss that event, but nothing
// else sends SIGKILL to the first process of a pod that is not being disrupted.
func (t *termination) killed() bool {
	return t.Reason == oomKilled || t.ExitCode == killedStatus && !t.vanished()
}

func (t *termination) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s, exit status %d: %s", t.Reason, t.ExitCode, t.Message), ": ")
}

func (c *Cluster) log(ctx context.Context, pod *item, container string) ([]byte, error) {
	// "kubectl logs" would get the pod first, which takes another call and another right.
	return c.call(ctx, nil, "get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/log?container=%s", pod.Metadata.Namespace, pod.Metadata.Name, container))
}

// An account is what one of a pod's trial containers left.
type account struct {
	image  string
	end    *termination
	events []agent.Event
	other  []string
}

func (c *Cluster) read(ctx context.Context, pod *item) (accounts []account, err error) {
	ends := map[string]*termination{}
	for _, s := range pod.statuses() {
		ends[s.Name] = s.State.Terminated
	}
	for _, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		a := account{image: spec.Image, end: ends[spec.Name]}
		if !isTrialContainer(spec.Name) || a.end == nil {
			continue
		}
		log, err := c.log(ctx, pod, spec.Name)
		if err != nil {
			return nil, err
		}
		a.events, a.other = agent.ReadLog(log)
		if accounts = append(accounts, a); a.end.ExitCode != 0 {
			break
		}
	}
	return accounts, nil
}

// A loss is an end that says nothing of the trials, so that they are run again.
type loss struct{ error }

func (l loss) Unwrap() error { return l.error }

// collect reads the logs of the flights that have ended, and lands them.
func (c *Cluster) collect(ctx context.Context, ended []*flight) error {
	accounts, errs := make([][]account, len(ended)), make([]error, len(ended))
	var wg sync.WaitGroup
	turns := make(chan struct{}, readers)
	for i, f := range ended {
		wg.Go(func() {
			turns <- struct{}{}
			accounts[i], errs[i] = c.read(ctx, c.jobs[f.name].pod)
			<-turns
		})
	}
	wg.Wait()
	for i, f := range ended {
		err := errs[i]
		switch {
		case err == nil:
			err = c.land(f, accounts[i])
		case ctx.Err() != nil || lacks.MatchString(err.Error()):
		case f.unread+1 < mostUnread:
			f.unread, err = f.unread+1, nil
		default:
			err = loss{errors.New("its log cannot be read (" + err.Error() + ")")} // no longer an error that may pass
		}
		if errors.As(err, new(loss)) {
			err = c.retry(f, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// land turns a pod's accounts into its flight's landing.
func (c *Cluster) land(f *flight, accounts []account) error {
	l := &trial.BatchResult{Number: f.Number, Node: c.jobs[f.name].pod.Spec.NodeName}
	cut := false
	for _, a := range accounts {
		var began time.Time
		var hello *agent.Hello
		before := len(l.Trials)
		for _, e := range a.events {
			switch {
			case e.Failure != nil:
				return failure(e.Failure, a.image)
			case e.Hello != nil:
				hello = e.Hello
			case e.Result != nil:
				l.Trials, began = append(l.Trials, trial.Finished{Started: began, Result: *e.Result}), time.Time{}
			default:
				began = e.Began
			}
		}
		if hello != nil {
			if err := c.checkHello(f, a.image, hello); err != nil {
				return err
			}
		}
		switch done := len(l.Trials); {
		case a.end.ExitCode == 0:
		case a.end.vanished():
			return loss{errors.New("its node lost track of its pod")}
		case !a.end.killed():
			return withLines(fmt.Errorf("the agent failed in the image %s: %s", a.image, a.end), a.other)
		case !began.IsZero() && done < len(f.Specs):
			l.Trials, cut = append(l.Trials, killedTrial(f.Specs[done], began, a.end)), true
		case done > before && l.Trials[done-1].Result.Status == trial.OutOfMemory:
			cut = true // the agent got its word in first
		case f.Number == probeNumber:
			return hint.With(errors.New("the pod ran out of memory before any trial: in the set-up command, or while the service's saturation rate was sought"),
				"raise --memory, or give the service a --rate")
		default:
			return loss{errors.New("its pod ran out of memory between trials")}
		}
	}
	if f.hello == nil || len(l.Trials) > len(f.Specs) || len(l.Trials) < len(f.Specs) && !cut {
		return loss{fmt.Errorf("its log holds %d results for %d trials", len(l.Trials), len(f.Specs))}
	}
	f.landing = l
	return nil
}

// killedTrial is the result of a trial that took its container with it. All that is known is how far it got.
func killedTrial(spec trial.Spec, began time.Time, end *termination) trial.Finished {
	limit := spec.Limits.Under(spec.Settings).Memory
	how := "killed by the kernel"
	if end.Reason != oomKilled {
		how = "killed, most likely"
	}
	// The time of the end is cut to whole seconds.
	wall := max(end.FinishedAt.Add(time.Second/2).Sub(began), time.Millisecond)
	return trial.Finished{Started: began, Result: trial.Result{
		Status: trial.OutOfMemory, Reason: fmt.Sprintf("%s at the memory limit of %s", how, space.Bytes.Format(float64(limit))),
		Metrics: map[string]float64{trial.RSS: float64(limit)}, Wall: wall, PeakRSS: limit, OOMKills: 1,
	}}
}

// checkHello holds a pod to the program and the kind of machine that the earlier ones had.
func (c *Cluster) checkHello(f *flight, image string, hello *agent.Hello) error {
	f.hello = hello
	hash := hello.Program.Hash
	if was, known := c.programs[image]; known && was != hash {
		return hint.With(fmt.Errorf("the image %s has changed, or differs between nodes: the SHA-256 of %s began %.8s, and now begins %.8s", image, hello.Program.Path, was, hash),
			"name it by its digest, as in IMAGE@sha256:…")
	}
	c.programs[image] = hash
	if c.probed && hello.Host.CPUs != c.host.CPUs {
		c.tell(c.Warn, "cpus", "The nodes differ in their number of CPUs (%d and %d), and the best GOMAXPROCS may differ with it. A node selector in a --pod-template keeps to one kind.",
			c.host.CPUs, hello.Host.CPUs)
	}
	return nil
}

func failure(f *agent.Failure, image string) error {
	err := errors.New(f.Text)
	if !f.Passing {
		err = fmt.Errorf("in the image %s: %w", image, err)
	}
	for _, step := range f.Steps {
		err = hint.With(err, "%s", step)
	}
	switch {
	case f.Passing:
		return loss{err}
	case f.Usage:
		return hint.Usage(err)
	}
	return err
}

// withLines shows the first lines of a log under err. A Go program that dies says why at the top.
func withLines(err error, lines []string) error {
	const most = 10
	text := strings.Join(lines[:min(len(lines), most)], "\n    ")
	return fmt.Errorf("%w\n    %s", err, cmp.Or(text, "(its log is empty)"))
}
