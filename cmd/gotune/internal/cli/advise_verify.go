package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/verify"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func (f *adviseFlags) addVerify(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.verify, "verify", "", "after a rollout, set what happened beside what the advice `ID` predicted")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("verify", completeID))
	addWorkloadFlag(cmd)
}

// runVerify reads the source of stored advice again, or the one that the command line names.
func (f *adviseFlags) runVerify(cmd *cobra.Command, args []string) error {
	var stored *record.Experiment
	if err := withExperiment(cmd, f.verify, func(e *record.Experiment) error { stored = e; return nil }); err != nil {
		return err
	}
	before := stored.Advice()
	if before == nil {
		return hint.Usage(hint.With(errors.New(stored.ID+" is an experiment, not advice"), "give an ID that 'gotune list' shows as predicted"))
	}
	advised := slices.DeleteFunc(slices.Clone(before.Workloads), func(w advice.Workload) bool { return w.Verdict != advice.Change })
	if len(advised) == 0 {
		return hint.Usage(hint.With(fmt.Errorf("advice %s changes nothing, so there is nothing to verify", before.ID), "run advise again for a fresh look"))
	}
	args, err := f.sourceToVerify(cmd, args, stored)
	if err != nil {
		return err
	}
	now := &advice.Record{Created: time.Now().UTC(), Growth: before.Growth}
	if err := f.read(cmd, args, now); err != nil {
		return err
	}

	result := &verify.Result{ID: before.ID, Warnings: append(now.Warnings, verify.Caveat)}
	for _, w := range advised {
		result.Workloads = append(result.Workloads, verify.Workload(w, counterpart(w, len(before.Workloads) == 1, now)))
	}
	if f.asJSON {
		return writeJSON(cmd.OutOrStdout(), result)
	}
	return term.Open(cmd.OutOrStdout()).Verification(result)
}

// sourceToVerify fills in what the command line leaves out from the advice's source, and returns the arguments to go on with.
func (f *adviseFlags) sourceToVerify(cmd *cobra.Command, args []string, stored *record.Experiment) ([]string, error) {
	source := stored.AdviceHeader.Source
	if len(args) == 0 && f.fleet.address == "" {
		give := fmt.Sprintf("gotune advise --verify %s %sURL", stored.ID, when(source.Kind == advice.Prometheus, "--prometheus "))
		switch {
		case source.Kind == advice.File:
			return nil, hint.Usage(hint.With(fmt.Errorf("advice %s is from a file, which tells nothing of the time since", stored.ID),
				"name a file from after the rollout, or a URL: gotune advise --verify %s FILE", stored.ID))
		case stored.Uploaded:
			return nil, hint.Usage(hint.With(fmt.Errorf("advice %s was uploaded, and gotune reads no address that came over the network", stored.ID), "name it: %s", give))
		case strings.Contains(source.Address, redact.Mask):
			return nil, hint.Usage(hint.With(errors.New("the address held a secret, and so was not stored"), "give it again: %s", give))
		case source.Kind == advice.Prometheus:
			f.fleet.address = source.Address
		default:
			args = []string{source.Address}
		}
	}
	if f.fleet.address != "" {
		// A few minutes tell at least which settings are in force.
		since := min(max(time.Since(stored.Created), 5*time.Minute), defaultSince)
		f.fleet.since = cmp.Or(f.fleet.since, fmt.Sprintf("%.0fs", since.Seconds()))
		if !cmd.Flags().Changed("selector") {
			f.fleet.selector = source.Selector
		}
	}
	return args, nil
}

// counterpart returns what an advised workload is now, or nil. A lone process may have another
// address by now, and a fleet's workload another name if it has gained a sibling.
func counterpart(w advice.Workload, wasAlone bool, now *advice.Record) *advice.Workload {
	isInFleet := func(w advice.Workload) bool {
		return w.Observed.Labels[advice.WorkloadLabel]+w.Observed.Labels[advice.JobLabel] != ""
	}
	for _, isSame := range []func(advice.Workload) bool{
		func(other advice.Workload) bool {
			return len(w.Observed.Labels) > 0 && maps.Equal(other.Observed.Labels, w.Observed.Labels)
		},
		func(other advice.Workload) bool { return other.Name == w.Name },
		func(other advice.Workload) bool {
			return wasAlone && len(now.Workloads) == 1 && (!isInFleet(w) || !isInFleet(other))
		},
	} {
		if i := slices.IndexFunc(now.Workloads, isSame); i >= 0 {
			return &now.Workloads[i]
		}
	}
	return nil
}
