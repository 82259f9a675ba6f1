package cli

import (
	"context"
	"fmt"
	"maps"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/kube"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// conductOnKube is [job.conduct] for a cluster.
func (j *job) conductOnKube(ctx context.Context, s *sitting) error {
	e := s.e
	if changed, err := kube.TemplateChanged(e.Plan.Kube); err != nil {
		return err
	} else if changed && s.resumed {
		if err := s.changedPods("the pod template " + e.Plan.Kube.Template + " has changed"); err != nil {
			return err
		}
	}
	cluster, err := kube.Open(ctx, e, kube.Options{
		Secrets:  s.claim.Secrets,
		Progress: func(text string) { s.say("%s", text) },
		Warn:     s.warnNow,
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := cluster.Close(); err != nil { // the experiment's own end is what the status tells
			s.tell(tune.Message{Text: hint.OneLine(err), Warning: true})
		}
	}()
	s.meter.Step("Starting a first pod in " + cluster.Name())
	hello, err := cluster.Probe(ctx)
	if err != nil {
		return err
	}
	if err := s.settleOnKube(hello); err != nil {
		return err
	}
	if err := s.begin(&target.Prepared{Target: cluster.Target(), Program: hello.Program, Warnings: hello.Warnings}); err != nil {
		return err
	}
	s.program = nil // its path is the image's
	o := s.options(nil)
	o.Fleet, o.Keep = cluster, func() error { return s.claim.Save(e) }
	return s.run(ctx, o)
}

// settleOnKube is [sitting.settle] for a cluster, where the baseline is the pod's environment.
func (s *sitting) settleOnKube(hello *agent.Hello) error {
	e := s.e
	switch {
	case !s.resumed:
		e.Host = hello.Host
		for i, k := range e.Plan.Knobs {
			if k.Baseline == "" && e.Plan.Sweep == nil {
				e.Plan.Knobs[i].Baseline = hello.Variables[k.Name]
			}
		}
	case !maps.Equal(e.Host.Runtime, hello.Host.Runtime):
		was := e.Host.Runtime
		e.Host.Runtime = hello.Host.Runtime
		return s.changedPods(fmt.Sprintf("the pod's environment had %s, and now has %s", report.Describe(was), report.Describe(hello.Host.Runtime)))
	case e.Program.Hash != hello.Program.Hash && s.job.force:
		e.Flights = nil // they run the old program
	}
	return nil
}

// changedPods is [sitting.changed] for a change that the pods in flight do not have.
func (s *sitting) changedPods(what string) error {
	err := s.changed(what)
	if err == nil {
		s.e.Flights = nil
	}
	return err
}
