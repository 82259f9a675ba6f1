package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/engine"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

// startFlags say whether to run a new experiment, and how to print it.
type startFlags struct{ dryRun, asJSON bool }

func (f *startFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the plan, and run nothing")
	addJSONFlag(cmd, &f.asJSON)
}

// start runs a finished draft as a new experiment, or shows its plan.
func (f *startFlags) start(cmd *cobra.Command, args []string, d *config.Draft) error {
	if f.dryRun {
		return showPlan(cmd, d, f.asJSON)
	}
	server, err := dial(cmd, d.Server)
	if err != nil {
		return err
	}
	return withStore(func(s *store.Store) error {
		e := &record.Experiment{Plan: d.Plan, Warnings: d.Warnings}
		from := ""
		if d.From != "" && d.Plan.Study() == record.TuneStudy { // a sweep may read a file that was written for tune
			earlier, err := load(s, d.From)
			if err == nil {
				err = earlier.RefuseAdvice()
			}
			if err != nil {
				return fmt.Errorf("--from: %w", err)
			}
			engine.StartFrom(e, earlier, secretsOf(cmd))
			from = earlier.ID // "last" will soon mean another
		}
		e.Invocation = invocation(cmd, args, e.Plan, from)

		session, err := engine.New(s, e)
		if err != nil {
			return err
		}
		return runSession(cmd, session, engine.Options{Server: server}, f.asJSON)
	})
}
