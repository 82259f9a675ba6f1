package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

func init() { register(newLimits) }

func newLimits() *cobra.Command {
	var (
		root   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "limits",
		Short: "Show the CPU and memory limits here, and what Go and gotune make of them",
		Long: `Show the CPU and memory limits that a program started here would run under, the file that decided each, and
the settings that Go would choose by itself beside those that gotune would.

On Amazon ECS, the task's limits are asked for at the address in ECS_CONTAINER_METADATA_URI_V4.`,
		Example: `  gotune limits
  gotune limits --json | jq .cpu_quota
  gotune limits --root ./copy-of-a-container`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			limits, err := limitsBelow(cmd.Context(), root)
			if err != nil {
				return err
			}
			getenv := os.Getenv
			if root != "" {
				getenv = func(string) string { return "" }
			}
			view := newLimitsView(limits, getenv)
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), view)
			}
			printLimitWarnings(cmd.ErrOrStderr(), view.Warnings)
			return view.write(cmd.OutOrStdout())
		},
	}
	addRootFlag(cmd, &root)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func printLimitWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintf(w, "gotune: warning: %s\n", shell.Printable(warning))
	}
}
