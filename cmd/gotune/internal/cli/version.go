package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
)

func init() { register(newVersion) }

func newVersion() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print gotune's version, and what it was built from",
		Long: `Version prints what the go command recorded in this binary: a release's tag, or a
pseudo-version for any other commit, with +dirty if the checkout had changes. It
is unknown for a build without version control data, as from 'go run'.`,
		Example: `  gotune version
  gotune version --json | jq -r .version`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), version.Own())
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "gotune", version.Own())
			return err
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}
