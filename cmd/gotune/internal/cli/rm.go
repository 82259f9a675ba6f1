package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

func init() { register(newRemove) }

func newRemove() *cobra.Command {
	return &cobra.Command{
		Use:   "rm ID...",
		Short: "Delete stored experiments",
		Long:  "Rm deletes experiments with their runs and builds. It refuses one that is\nrunning, and leaves copies on a server alone." + idHelp,
		Example: `  gotune rm 3fa9 b07c
  gotune list --project old --json | jq -r '.[].id' | xargs gotune rm`,
		Args:              func(cmd *cobra.Command, args []string) error { return oneID(cmd, args[:min(len(args), 1)]) },
		ValidArgsFunction: completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withStore(func(s *store.Store) error {
				// All are looked up first: a slip deletes nothing, and "last" keeps its meaning.
				var ids []string
				for _, ref := range args {
					id, err := s.Find(ref)
					if err != nil {
						return wrongID(err)
					}
					if !slices.Contains(ids, id) {
						ids = append(ids, id)
					}
				}
				for _, id := range ids {
					if err := s.Remove(id); err != nil {
						return err
					}
					fmt.Fprintln(cmd.OutOrStdout(), "removed", id)
				}
				return nil
			})
		},
	}
}
