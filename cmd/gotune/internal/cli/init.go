package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

func init() { register(newInit) }

func newInit() *cobra.Command {
	var file, url string
	var schema bool
	cmd := &cobra.Command{
		Use:   "init [flags] [-- COMMAND...]",
		Short: "Write a commented gotune.yaml to start from",
		Long: `Init writes an experiment file with the usual keys explained in comments. With no
command, the file builds and runs the Go package in its folder. It never replaces
a file.`,
		Example: `  gotune init
  gotune init -- ./indexer data/
  gotune init --url 'http://127.0.0.1:{port}/q' -- ./server -addr '127.0.0.1:{port}'

  # The JSON Schema, for an editor that is offline
  gotune init --schema > gotune.schema.json`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if schema {
				return writeJSON(cmd.OutOrStdout(), config.Schema())
			}
			if _, err := target.ParseURL(url); url != "" && err != nil {
				return hint.Usage(fmt.Errorf("--url: %w", err))
			}
			build := ""
			if len(args) == 0 {
				build, args = "go build -o "+trial.BinaryPlaceholder+" .", []string{trial.BinaryPlaceholder}
			}
			var text bytes.Buffer
			if err := config.WriteStarter(&text, build, args, url); err != nil {
				return err
			}
			if err := refuseStore(file); err != nil {
				return err
			}
			if err := writeNew(file, text.Bytes()); err != nil {
				return err
			}
			tune := "gotune tune" + when(file != config.DefaultFile, " -f %s", shell.Quote(file))
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. Edit it, see its plan with '%s --dry-run', and run it with '%s'.\n", shell.Printable(file), tune, tune)
			return nil
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", config.DefaultFile, "write to `FILE`")
	cmd.Flags().StringVar(&url, "url", "", "the command is a server, to be loaded on `URL`")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the file's JSON Schema instead")
	complete(cmd, "url")
	return cmd
}

// writeNew writes a file that must not exist yet.
func writeNew(name string, data []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return hint.With(fmt.Errorf("%s exists already", name), "edit it, or name another file with -f")
	} else if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(name)) // half a file would only stand in the way of the next try
	}
	return nil
}
