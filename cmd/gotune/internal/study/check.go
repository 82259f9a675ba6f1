package study

import (
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// Check fails a run for what no backend can know: that it lacks a metric which the plan needs, or that it did other
// work than like, an earlier run of the reference settings. like is nil if there is none yet.
func (s *State) Check(run *record.Run, like *record.Run) {
	r := &run.Result
	defer s.checkWork(run, like)
	fail := func(status trial.Status, format string, args ...any) {
		if r.Status == trial.OK {
			r.Status, r.Reason = status, fmt.Sprintf(format, args...)
		}
	}
	if like != nil && r.Status == trial.OK && r.ExitStatus != like.Result.ExitStatus {
		fail(trial.WrongOutput, "exit status %d, where run %d had %d", r.ExitStatus, like.Index+1, like.Result.ExitStatus)
		r.Cause = trial.ExitDiffers
	}
	for _, name := range s.Plan.Metrics() {
		if _, has := r.Metrics[name]; !has {
			fail(trial.BadMetric, "it reported no %s", name)
		}
	}
	if err := metric.CheckHidden(*r, s.Plan.Target, s.Plan.Metrics()); err != nil {
		fail(trial.BadMetric, "%v", err)
	}
	if like == nil {
		return
	}
	if r.Status == trial.OK {
		if err := metric.MatchReported(r, like.Result, s.Plan.Target, s.Plan.Metrics()); err != nil {
			fail(trial.BadMetric, "%v", err)
		}
	}
	if s.Plan.Target.SameOutput && r.Digest != like.Result.Digest {
		fail(trial.WrongOutput, "its output differs from that of run %d", like.Index+1)
	}
	for _, name := range s.Plan.Metrics() {
		if odd := metric.OddCase(like.Result.Cases, r.Cases, name); odd != "" {
			fail(trial.BadMetric, "%s reported %s above zero in only one of this run and run %d, so their geometric means do not compare; measure it on its own", odd, name, like.Index+1)
		}
	}
}

// ExitAdvice returns what to do about a reference run that failed for its exit status alone, or "" for any other.
func ExitAdvice(r trial.Result) string {
	switch r.Cause {
	case trial.ExitNotAccepted:
		return fmt.Sprintf("if status %d is its normal answer, as for a linter or a diff, add --accept-exit %[1]d", r.ExitStatus)
	case trial.ExitDiffers:
		return "its exit status changes from run to run; if a run changes its input, restore that with --prepare"
	}
	return ""
}
