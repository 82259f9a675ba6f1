package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

// intoFlags make an export edit the file that deploys the program.
type intoFlags struct {
	path   string
	dryRun bool
}

func (f *intoFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "into", "", "edit the Kubernetes manifest, Compose file or Dockerfile at `PATH` in place; for a fleet's advice, a folder")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "with --into, print the diff and write nothing")
}

// given reports whether the export is an edit.
func (f *intoFlags) given(cmd *cobra.Command) bool { return cmd.Flags().Changed("into") || f.dryRun }

func (f *intoFlags) edit(cmd *cobra.Command, e *record.Experiment, o export.Options) error {
	if cmd.Flags().Changed("format") || cmd.Flags().Changed("output") {
		return hint.Usage(hint.With(errors.New("--into edits a file in that file's own format"), "leave out --format and -o"))
	}
	if f.path == "" {
		return hint.Usage(hint.With(errors.New("no file is named to edit"), "name it with --into"))
	}
	if _, err := os.Stat(f.path); err != nil {
		return hint.Usage(hint.With(err, "--into edits a file that exists; -o writes a new one"))
	}
	if r := e.Advice(); r != nil {
		return f.editAdvised(cmd, r, o.Name)
	}
	a, notes := export.Answer(e, o)
	printNotes(cmd, notes...)
	return f.editOne(cmd, a, manifest.Choice{Name: o.Name, Earlier: a.From, Program: e.Plan.Target.ProgramName()})
}

// editOne puts an answer into one container of a file.
func (f *intoFlags) editOne(cmd *cobra.Command, a manifest.Answer, choice manifest.Choice) error {
	if a.IsEmpty() {
		printNotes(cmd, shell.Quote(f.path)+" is left as it is.")
		return nil
	}
	if isFolder(f.path) {
		return hint.Usage(hint.With(fmt.Errorf("%s is a folder, which only a fleet's advice can edit", shell.Quote(f.path)), "name the file"))
	}
	file, err := manifest.Open(f.path)
	if err != nil {
		return hint.With(err, "nothing was written; these are the lines to add:\n%s", a.Lines(f.path))
	}
	c, err := file.Pick(choice)
	if err != nil {
		return hint.Usage(err)
	}
	edited, notes, err := file.Apply(c, a)
	if err != nil {
		return err
	}
	printWarnings(cmd, notes...)
	return f.save(cmd, file, edited)
}

// save writes an edited file, and prints what has changed.
func (f *intoFlags) save(cmd *cobra.Command, before, after *manifest.File) error {
	name := shell.Quote(before.Path)
	if after.Equal(before) {
		printNotes(cmd, name+" has these settings already.")
		return nil
	}
	done := "Would edit " + name
	if !f.dryRun {
		if err := after.Save(); err != nil {
			return err
		}
		done = "Edited " + name
	}
	_, err := io.WriteString(cmd.OutOrStdout(), shell.Printable(secretsOf(cmd).Text(manifest.Diff(before, after))))
	printNotes(cmd, done)
	return err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func printNotes(cmd *cobra.Command, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), shell.Printable(note))
	}
}
