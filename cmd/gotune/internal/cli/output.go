package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func printReport(cmd *cobra.Command, r *report.Report, asJSON bool) error {
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), r.Data(nil))
	}
	return term.Open(cmd.OutOrStdout()).Report(r)
}

// writeJSON writes v as one indented document.
func writeJSON(w io.Writer, v any) error { return shell.WriteJSON(w, v) }

// writeOutput sends what write makes of e to a file, or with no name to stdout. If write fails, the file is not touched.
func writeOutput(cmd *cobra.Command, e *record.Experiment, name string, write func(io.Writer) error) error {
	if name == "" || name == "-" {
		return write(cmd.OutOrStdout())
	}
	if err := refuseStore(name); err != nil {
		return err
	}
	if isInput(e, name) {
		return hint.Usage(hint.With(fmt.Errorf("%s is an input of experiment %s, and is not overwritten", shell.Quote(name), e.ID), "name another file with -o"))
	}
	var out bytes.Buffer
	if err := write(&out); err != nil {
		return err
	}
	if err := os.WriteFile(name, out.Bytes(), 0o666); err != nil {
		return hint.With(err, "name a file in a folder that exists and has room")
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", shell.Quote(name))
	return nil
}

// refuseStore keeps an output off the files of the user's store, and off any other database.
func refuseStore(name string) error {
	home, err := store.Home()
	if err == nil && store.Owns(home, name) || store.IsDatabase(name) {
		return hint.Usage(hint.With(fmt.Errorf("%s is part of a store, and is not overwritten", shell.Quote(name)), "name another file"))
	}
	return nil
}

func printWarnings(cmd *cobra.Command, warnings ...string) {
	for _, text := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", shell.Printable(secretsOf(cmd).Text(text)))
	}
}

// phrase joins the parts that are not empty.
func phrase(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// when returns the text only if it applies.
func when(applies bool, format string, args ...any) string {
	if !applies {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// gateStatus ends gotune with a failure if the report is of a gate that fails, or of a side that does not run.
func gateStatus(r *report.Report) error {
	switch v := r.Versus; {
	case r.Sweep != nil && r.Sweep.Gate != nil && r.Sweep.Gate.Fails, v != nil && v.Failed():
		return exitStatus(exitFailure)
	case v != nil && v.FailsGate(v.Gate):
		return exitStatus(exitRegression)
	}
	return nil
}
