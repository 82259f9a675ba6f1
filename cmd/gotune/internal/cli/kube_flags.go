package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/kube"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

const (
	usualParallel = 4
	// mostParallel keeps the list of an experiment's Jobs and pods to some megabytes.
	mostParallel = 500
)

// kubeFlags send an experiment's trials to a cluster.
type kubeFlags struct {
	set      *pflag.FlagSet
	on       bool
	place    record.Kube
	variants []string
	// parallel and patience are those fields of place, as they were written.
	parallel, patience string
	// imagesAreArguments says that the command has no flags for images.
	imagesAreArguments bool
}

func (f *kubeFlags) add(cmd *cobra.Command) {
	flags := pflag.NewFlagSet("kube", pflag.ContinueOnError)
	flags.SortFlags, f.set = false, flags
	flags.BoolVar(&f.on, "kube", false, "run the trials as Kubernetes Jobs, through kubectl")
	if !f.imagesAreArguments {
		flags.StringVar(&f.place.Image, "image", "", "with --kube, the `IMAGE` that holds the program; {NAME} in it is that knob's value")
		flags.StringArrayVar(&f.variants, "image-for", nil, "the image for one value of a knob, as `NAME=VALUE=IMAGE`; repeatable")
	}
	flags.StringVar(&f.parallel, "parallel", "", fmt.Sprintf("with --kube, at most `N` pods at a time (default %d)", usualParallel))
	flags.StringVar(&f.place.Template, "pod-template", "", "take node selectors, volumes, secrets and the service account from the pod in `FILE`")
	flags.StringVar(&f.place.AgentImage, "agent-image", "", "the `IMAGE` that brings gotune into the pods; with no tag, that of gotune's version (default $"+kube.AgentImageVariable+", or "+kube.DefaultAgentImage+")")
	flags.StringVarP(&f.place.Namespace, "namespace", "n", "", "make the Jobs in the namespace `NAME` (default kubectl's)")
	flags.StringVar(&f.place.Context, "context", "", "use kubectl's context `NAME` (default the current one)")
	flags.StringVar(&f.place.Kubeconfig, "kubeconfig", "", "have kubectl read this `FILE`")
	flags.StringVar(&f.patience, "start-timeout", "", "give up on a pod that cannot start for `TIME` (default 15s for the first, then 3m)")
	cmd.Flags().AddFlagSet(flags)
	for _, name := range []string{"image", "image-for", "parallel", "agent-image", "namespace", "context", "start-timeout"} {
		if flags.Lookup(name) != nil {
			complete(cmd, name)
		}
	}
}

// plan returns what the flags say, or nil without --kube.
func (f *kubeFlags) plan() (_ *record.Kube, err error) {
	if !f.on {
		f.set.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && flag.Name != "kube" && err == nil {
				err = hint.With(fmt.Errorf("--%s is for trials on Kubernetes", flag.Name), "add --kube, or leave it out: this machine runs one trial at a time")
			}
		})
		return nil, err
	}
	k := f.place
	k.Parallel = usualParallel
	if err := parseFlag("parallel", f.parallel, space.ParseCount, &k.Parallel); err != nil {
		return nil, err
	}
	if k.Parallel < 1 || k.Parallel > mostParallel {
		return nil, hint.With(fmt.Errorf("--parallel %d is out of range", k.Parallel), "give a number from 1 to %d", mostParallel)
	}
	k.AgentImage = cmp.Or(k.AgentImage, os.Getenv(kube.AgentImageVariable), kube.DefaultAgentImage)
	for _, text := range f.variants {
		v, err := kube.ParseVariant(text)
		if err != nil {
			return nil, fmt.Errorf("--image-for: %w", err)
		}
		k.Variants = append(k.Variants, v)
	}
	for _, path := range []*string{&k.Template, &k.Kubeconfig} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path) // a resume may be in another folder
		}
	}
	return &k, cmp.Or(err, parseFlag("start-timeout", f.patience, space.ParseDuration, &k.Patience))
}

// fitKube fits a draft's plan to its cluster, if it has one.
func fitKube(d *config.Draft) error {
	if d.Plan.Kube == nil {
		return nil
	}
	warnings, err := kube.CompletePlan(&d.Plan, config.BuildKnobs(d.Plan))
	d.Warnings = append(d.Warnings, warnings...)
	return hint.Usage(err)
}

// layOnKube lays out a sweep for a cluster. The values of --go only choose images there, so any words will do.
func layOnKube(d *config.Draft) error {
	var versions []string
	for name := range strings.SplitSeq(d.Layout.Go, ",") {
		if name = strings.TrimSpace(name); slices.Contains(versions, name) || name == "" && d.Layout.Go != "" {
			return hint.Usage(hint.With(errors.New("--go has a value that is empty, or given twice"), "write it like 1.25,1.26"))
		} else if name != "" {
			versions = append(versions, name)
		}
	}
	// The nodes are not known yet, so an automatic GOMAXPROCS goes to twice the quota.
	quota := d.Plan.Limits.CPUs
	if k, swept := d.Plan.Knobs.Find(trial.CPULimit); swept {
		quota = d.Plan.Limits.Under(space.Settings{k.Name: trial.LargestLimit(k)}).CPUs
	}
	if err := sweep.LayOut(&d.Plan, record.Host{CPUs: max(2*int(math.Ceil(quota)), 2)}, versions, d.Layout.Per, d.Getenv); err != nil {
		return err
	}
	return fitKube(d)
}
