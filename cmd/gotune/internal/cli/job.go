package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// A job is an experiment that has been asked for.
type job struct {
	plan       record.Plan
	benchTime  time.Duration
	layout     config.Layout
	warnings   []string
	invocation string
	// from names the experiment to start from, and server where to send this one. Either may be empty.
	from, server string
	// client is for that server, once it has been dialled.
	client *upload.Client
	// force lets a resumed experiment go on with another binary, or under other limits.
	force bool
}

func newJob(d *config.Draft) *job {
	return &job{plan: d.Plan, benchTime: d.BenchTime, layout: d.Layout, warnings: d.Warnings, from: d.From, server: d.Server}
}

// run carries the job out as a new experiment and prints its report, also if it is interrupted.
func (j *job) run(cmd *cobra.Command, asJSON bool) error {
	return withStore(func(s *store.Store) (err error) {
		claim, err := s.New()
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, claim.Release()) }()
		j.plan.Start = unmaskedLeads(cmd, j.plan)
		e := &record.Experiment{ID: claim.ID(), Created: time.Now(), Plan: j.plan, Warnings: j.warnings, Invocation: j.invocation}
		if own := version.Own().Version; own != version.Unknown {
			e.Gotune = own
		}
		return j.carry(cmd, &sitting{store: s, claim: claim, e: e, started: e.Created}, asJSON)
	})
}

// carry takes an experiment as far as it goes in one sitting, stores how that ended, and prints the report.
func (j *job) carry(cmd *cobra.Command, s *sitting, asJSON bool) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	outliveBrokenPipes()
	s.job, s.meter, s.claim.Secrets = j, newMeter(cmd, interrupt), secretsOf(cmd)
	s.claim.Secrets.Learn(s.e.Plan)
	err := j.conduct(ctx, s)
	s.meter.Clear()
	if ctx.Err() != nil && (!s.begun || s.e.Outcome == nil || s.e.Outcome.Interrupted) {
		err = context.Canceled
	}
	if !s.begun {
		return err
	}
	defer s.deliver()
	e, saved := s.e, s.end(err)
	if e.Outcome == nil {
		if hint.IsUsage(err) || len(e.Runs) < 2 || errors.Is(err, tune.ErrBrokenByCut) {
			return err // there is nothing to lose by starting again
		}
		return hint.With(err, "the finished runs are stored; go on with 'gotune resume %s'", e.ID)
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	r := report.New(secretsOf(cmd).Experiment(e))
	return cmp.Or(brokenAsInterrupt(printReport(cmd, r, asJSON)), hint.With(saved, "then 'gotune resume %s' stores the verdict", e.ID), err, gateStatus(r))
}
