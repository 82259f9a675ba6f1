package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/host"
	"github.com/gotune/gotune/internal/cgroup"
)

func addRootFlag(cmd *cobra.Command, root *string) {
	cmd.Flags().StringVar(root, "root", "", "read proc/ and the cgroup mounts below `DIR`, and nothing of this machine")
	_ = cmd.MarkFlagDirname("root") // fails only for an unknown flag
}

// withRootFS calls use with the files below dir, from which no symbolic link leads out, or with the machine's own.
func withRootFS(dir string, use func(fs.FS) error) error {
	if dir == "" {
		return use(cgroup.Host())
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return hint.Usage(hint.With(fmt.Errorf("--root: %w", err), "give a folder that holds proc/ and the cgroup mounts"))
	}
	defer root.Close()
	return use(root.FS())
}

// limitsBelow returns the limits in a copy of a machine's files, or gotune's own if root is empty.
func limitsBelow(ctx context.Context, root string) (limits cgroup.Limits, err error) {
	if root == "" {
		return host.Limits(ctx), nil
	}
	err = withRootFS(root, func(fsys fs.FS) error {
		limits = cgroup.Read(fsys, cgroup.Self)
		return nil
	})
	return limits, err
}
