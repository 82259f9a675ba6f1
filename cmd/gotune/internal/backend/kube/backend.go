package kube

import (
	"context"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Kind registers the backend with the engine.
var Kind = backend.Kind{Matches: func(p record.Plan) bool { return p.Kube != nil }, Open: openBackend}

// A clusterBackend is a [Cluster] as the engine uses it.
type clusterBackend struct {
	*Cluster
	options backend.Options
	// hello is what the probe's pod found.
	hello *agent.Hello
}

func openBackend(ctx context.Context, o backend.Options) (backend.Backend, error) {
	config := o.Experiment.Plan.Kube
	changed, err := TemplateChanged(config)
	if err == nil && changed && o.Resumed {
		err = o.Changed("the pod template " + config.Template + " has changed")
	}
	if err != nil {
		return nil, err
	}
	cluster, err := Open(ctx, o.Experiment, Options{Secrets: o.Secrets, Progress: o.Say, Warn: o.Warn})
	if err != nil {
		return nil, err
	}
	if o.Resumed {
		cluster.agentImage = withOwnTag(resumedAgentImage(o.Experiment))
	}
	return &clusterBackend{Cluster: cluster, options: o}, nil
}

func (b *clusterBackend) Host(ctx context.Context) (_ record.Host, err error) {
	b.options.Step("Starting a first pod in " + b.Name())
	if b.hello, err = b.Probe(ctx); err != nil {
		return record.Host{}, err
	}
	return b.hello.Host, nil
}

// Prepare has nothing left to do after the probe. A knob's baseline is its value in the pod's environment.
func (b *clusterBackend) Prepare(context.Context) (backend.Prepared, error) {
	plan := b.options.Experiment.Plan
	plan.Target, plan.Each, plan.Knobs = b.Target(), b.plan.Each, slices.Clone(plan.Knobs)
	for i, k := range plan.Knobs {
		if k.Baseline == "" && plan.Study() == record.TuneStudy && !b.options.Resumed {
			plan.Knobs[i].Baseline = b.hello.Variables[k.Name]
		}
	}
	b.plan.Knobs = plan.Knobs
	return backend.Prepared{
		Plan: plan, Program: b.hello.Program, Warnings: b.hello.Warnings,
		IfBaselineFails: "it ran in the image, and as user 65532 unless the pod template names another",
	}, nil
}

// Restore has nothing to do: whatever a trial changed has gone with its pod.
func (b *clusterBackend) Restore(context.Context) error { return nil }

// Close only warns of Jobs that are left, since the exit status is to tell how the experiment ended.
func (b *clusterBackend) Close(bool) error {
	if err := b.Cluster.Close(); err != nil {
		b.options.Alert(hint.OneLine(err))
	}
	return nil
}

// Capacity implements [backend.Fleet].
func (c *Cluster) Capacity() trial.Capacity { return trial.Pods(c.config.Parallel) }
