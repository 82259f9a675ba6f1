package cli

import (
	"context"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
)

func init() { register(newAgent) }

// newAgent returns what the containers of a trial's pod run.
func newAgent() *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Work inside a trial's pod", Hidden: true}
	add := func(use, short string, count int, run func(context.Context, []string) error) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(count), RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return run(ctx, args)
		}})
	}
	add("install DIR", "Copy gotune into DIR", 1, func(_ context.Context, args []string) error { return agent.Install(args[0]) })
	add("load SOCKET", "Make a service's load", 1, func(ctx context.Context, args []string) error { return agent.ServeLoad(ctx, args[0]) })
	var root string
	add("run", "Run the trials in $"+agent.OrderVariable, 0, func(ctx context.Context, _ []string) error {
		order := os.Getenv(agent.OrderVariable)
		if err := os.Unsetenv(agent.OrderVariable); err != nil { // the program inherits the rest
			return err
		}
		return withRootFS(root, func(fsys fs.FS) error { return agent.Run(ctx, order, fsys, cmd.OutOrStdout()) })
	})
	cmd.PersistentFlags().StringVar(&root, "root", "", "read the container's limits below `DIR`")
	return cmd
}
