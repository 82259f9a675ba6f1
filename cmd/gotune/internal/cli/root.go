package cli

import (
	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
)

// commands holds a constructor for each subcommand. The file that defines one registers it.
var commands []func() *cobra.Command

func register(constructor func() *cobra.Command) { commands = append(commands, constructor) }

// NewRoot returns the command tree. The man pages and the completions are made from it.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "gotune",
		Short: "Find the best Go runtime settings for a program, and prove the gain",
		Long: `Gotune finds the best GOMAXPROCS, GOGC and GOMEMLIMIT for a Go program under its
real limits, proves the gain on fresh runs, and carries it into production.`,
		Version: version.Own().String(),
		Example: `  gotune tune -- gojq -f query.jq big.json
  gotune tune --bench 'BenchmarkParse$' go/parser`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().Bool("version", false, "print gotune's version")
	root.SetVersionTemplate("gotune {{.Version}}\n")
	for _, constructor := range commands {
		root.AddCommand(constructor())
	}
	return root
}

// refuseUnknownShells keeps "completion tcsh" from printing its help as if that were the script. Cobra checks the
// arguments only of a command that can run. The root must have its writers by now.
func refuseUnknownShells(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}
