package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// conduct prepares the target and runs the sitting's experiment on this machine, or hands it to its cluster.
func (j *job) conduct(ctx context.Context, s *sitting) (err error) {
	e := s.e
	if e.Plan.Kube != nil {
		return j.conductOnKube(ctx, s)
	}
	runner, err := local.Open(widestLimits(e.Plan))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, runner.Close()) }()
	host := tune.ThisHost(ownLimits(ctx))
	maps.DeleteFunc(host.Runtime, func(name, _ string) bool { // the knob's own baseline says what it is
		k, _ := e.Plan.Knobs.Find(name)
		return slices.Contains(k.Values, "")
	})
	if err := s.settle(host); err != nil {
		return err
	}
	debts, err := s.openDebts(ctx, runner)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && !s.begun && !s.resumed && undoes(e.Plan.Target) { // it was stored early, for its debts
			err = errors.Join(err, s.end(err))
		}
	}()
	feeder, err := s.feed(ctx, runner)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && len(e.Runs) < 2 { // there is nothing to resume, and so no reason to keep the input
			os.Remove(feeder.Spool.Path)
		}
	}()
	if err := clearUnset(e.Plan); err != nil {
		return err
	}
	prepared, err := prepare(ctx, e.Plan, target.Options{
		Runner: feeder, Limits: e.Plan.Limits, Settings: e.Plan.Knobs.Baseline(), Timeout: e.Plan.Timeout,
		BenchTime: j.benchTime, Dir: s.claim.Dir(), Progress: s.meter.Step, NoteTeardown: debts.NoteTeardown,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, prepared.Close()) }()
	prepared.Target.Stdin = cmp.Or(feeder.Spool.Name(), prepared.Target.Stdin) // finding a service's rate may have read it
	if err := s.begin(prepared); err != nil {
		return err
	}
	if err := s.run(ctx, s.options(feeder)); err != nil {
		if owed := debts.Knobs(); len(owed) > 0 {
			s.warnNow(fmt.Sprintf("gotune could not %s. 'gotune resume %s' tries again.", strings.Join(owed, ", or "), e.ID))
		}
		return err
	}
	if err := runner.SetBack(ctx, e.Plan.Target); err != nil {
		e.Outcome = nil // it is not finished while the last run's knob is still set
		return err
	}
	return nil
}

// widestLimits returns the limits that a plan's runner must be able to enforce.
func widestLimits(p record.Plan) trial.Limits {
	if p.Sweep == nil {
		return p.Limits
	}
	return sweep.Limits(p)
}

// prepare gets a plan's target ready, and for a sweep builds it with each toolchain.
func prepare(ctx context.Context, p record.Plan, o target.Options) (*target.Prepared, error) {
	if p.Sweep == nil {
		return target.Prepare(ctx, p.Target, o)
	}
	for i, t := range p.Sweep.Toolchains {
		err := sweep.CheckToolchain(ctx, t)
		if study, isLab := lab.Find(p.Sweep.Study); err == nil && isLab {
			p.Sweep.Toolchains[i].Binary, err = buildWorkloads(ctx, t, study, o.Progress)
		}
		if err != nil {
			return nil, err
		}
	}
	return sweep.Prepare(ctx, p, o)
}

// run carries the sitting's experiment on.
func (s *sitting) run(ctx context.Context, o tune.Options) error {
	if s.e.Plan.Sweep == nil {
		return tune.Run(ctx, s.e, o)
	}
	return sweep.Run(ctx, s.e, o)
}

// clearUnset takes the variables that some run leaves unset out of the environment, which every run inherits.
func clearUnset(p record.Plan) error {
	for _, k := range p.Knobs {
		if slices.Contains(k.Values, "") {
			if err := os.Unsetenv(k.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
