package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/engine"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// runSession runs an experiment with its progress on stderr, and prints its report, also if it is interrupted.
// It closes the session while signals are still caught, so that they cannot cut the clean-up short. It fills in o's screen and secrets.
func runSession(cmd *cobra.Command, session *engine.Session, o engine.Options, asJSON bool) (err error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer func() { err = cmp.Or(err, session.Close()) }()
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	outliveBrokenPipes()
	meter := newMeter(cmd, interrupt)
	o.Screen, o.Secrets = meter, secretsOf(cmd)

	err = session.Run(ctx, o)
	meter.Clear()
	if session.Outcome == nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	r := report.New(secretsOf(cmd).Experiment(session.Experiment))
	return cmp.Or(brokenAsInterrupt(printReport(cmd, r, asJSON)), err, gateStatus(r))
}
