// Package cli turns command lines into calls, and errors into messages and exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// Exit statuses.
const (
	exitFailure    = 1
	exitUsage      = 2
	exitRegression = 3
	exitInterrupt  = 130
)

// An exitStatus ends gotune with that status and no message: the command has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs gotune with args, which leave out the program's name, and returns its exit status.
func Main(args []string, stdout, stderr io.Writer) int {
	root := NewRoot()
	root.SetArgs(LiftGoFlags(root, args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	refuseUnknownShells(root)
	// What fails before a command starts is a mistake in the command line.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }

	cmd, err := root.ExecuteContextC(withSecrets(args))
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "gotune: interrupted")
		return exitInterrupt
	case !started:
		err = hint.Usage(err)
	}
	steps := hint.Steps(err)
	if len(steps) == 0 && hint.IsUsage(err) {
		steps = []string{fmt.Sprintf("see '%s --help'", cmd.CommandPath())}
	}
	fmt.Fprintf(stderr, "gotune: %s\n", shell.Printable(secretsOf(root).Text(err.Error())))
	for _, step := range steps {
		fmt.Fprintf(stderr, "hint: %s\n", shell.Printable(secretsOf(root).Text(step)))
	}
	if hint.IsUsage(err) {
		return exitUsage
	}
	return exitFailure
}
