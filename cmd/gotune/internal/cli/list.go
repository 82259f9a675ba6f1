package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func init() { register(newList) }

func newList() *cobra.Command {
	var project, newest string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the stored experiments, newest first",
		Long: `List shows the experiments in $GOTUNE_HOME, which is by default gotune in your
state folder (~/.local/state on Linux).`,
		Example: `  gotune list
  gotune list --project checkout --limit 5
  gotune list --json | jq -r '.[] | select(.state == "stopped").id'`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var limit int
			if err := parseFlag("limit", newest, space.ParseCount, &limit); err != nil {
				return hint.Usage(err)
			}
			return withStore(func(s *store.Store) error {
				entries, err := s.List()
				if err != nil {
					return err
				}
				if cmd.Flags().Changed("project") {
					entries = slices.DeleteFunc(entries, func(e record.Entry) bool { return e.Project != project })
				}
				if limit > 0 && limit < len(entries) {
					entries = entries[:limit]
				}
				switch {
				case asJSON:
					return writeJSON(cmd.OutOrStdout(), entries)
				case len(entries) > 0:
					return term.Open(cmd.OutOrStdout()).List(entries)
				case project != "":
					fmt.Fprintf(cmd.ErrOrStderr(), "The project %q has no experiments.\n", project)
				default:
					fmt.Fprintln(cmd.ErrOrStderr(), "There are no experiments yet. Start one with 'gotune tune -- COMMAND'.")
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&project, "project", "", "only those of the project `NAME`")
	cmd.Flags().StringVar(&newest, "limit", "", "only the newest `N`")
	addJSONFlag(cmd, &asJSON)
	complete(cmd, "project")
	complete(cmd, "limit")
	return cmd
}
