package cli

import (
	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func init() { register(newShow) }

func newShow() *cobra.Command {
	var asJSON, runs bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Print a stored experiment's result again",
		Long:  "Show prints what tune printed, or how far an unfinished experiment has got." + idHelp,
		Example: `  gotune show last
  gotune show 3fa9 --each-run
  gotune show last --json | jq .settings`,
		Args: oneID, ValidArgsFunction: completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withExperiment(cmd, args[0], func(e *record.Experiment) error {
				if r := e.Advice(); r != nil {
					return printAdvice(cmd, r, asJSON)
				}
				if !asJSON {
					if err := term.Open(cmd.OutOrStdout()).Details(e, runs); err != nil {
						return err
					}
				}
				return printReport(cmd, report.New(e), asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&runs, "each-run", false, "list every run too")
	addJSONFlag(cmd, &asJSON)
	cmd.MarkFlagsMutuallyExclusive("each-run", "json")
	addWorkloadFlag(cmd)
	return cmd
}
