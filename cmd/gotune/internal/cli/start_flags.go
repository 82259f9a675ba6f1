package cli

import (
	"github.com/spf13/cobra"
)

// startFlags say whether to run a new experiment, and how to print it.
type startFlags struct{ dryRun, asJSON bool }

func (f *startFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the plan, and run nothing")
	addJSONFlag(cmd, &f.asJSON)
}

func (f *startFlags) start(cmd *cobra.Command, args []string, j *job) (err error) {
	if f.dryRun {
		return j.show(cmd, f.asJSON)
	}
	if j.client, err = dial(cmd, j.server); err != nil {
		return err
	}
	if j.plan.Sweep != nil {
		j.from = "" // a file that tune reads too may have one
	} else if j.from != "" {
		if err := withStore(j.startFrom); err != nil {
			return err
		}
	}
	j.invocation = invocation(cmd, args, j)
	return j.run(cmd, f.asJSON)
}
