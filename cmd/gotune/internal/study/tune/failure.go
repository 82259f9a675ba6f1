package tune

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// baselineError explains a baseline run that nothing can be compared with, or returns nil. A run that ran out of
// memory or fell behind its load is not such a run: it turns the job into a rescue.
func (s *subject) baselineError(r record.Run) error {
	result := r.Result
	if rescuable(result.Status) || isInvalid(r) && countInvalid(s.Stage(r.Stage)) <= mostInvalid {
		return nil
	}
	if err := s.missingMetric(result); err != nil {
		return hint.Usage(err)
	}
	text := "the baseline failed" + s.where() + ": " + result.Reason
	if output := strings.TrimRight(result.Output, "\n"); output != "" {
		text += "\n    " + strings.ReplaceAll(output, "\n", "\n    ")
	}
	err := errors.New(text)
	for _, step := range s.nextSteps(r) {
		err = hint.With(err, "%s", step)
	}
	return err
}

// missingMetric returns an error if the plan asks for a metric that this kind of run does not have.
func (s *subject) missingMetric(result trial.Result) error {
	for _, name := range s.Plan.Metrics() {
		_, reported := result.Metrics[name]
		switch {
		case reported || s.Plan.Target.Defines(name) || result.Status != trial.BadMetric:
		case name == trial.Throttled:
			return hint.With(fmt.Errorf("a run has no metric %s without a CPU quota of its own", name), "set one with --cpus")
		case result.Cases != nil:
			return study.UnknownMetric(name, slices.Collect(maps.Keys(result.Metrics)))
		}
	}
	return nil
}

// nextSteps returns what the user can do about a failed run of the baseline.
func (s *subject) nextSteps(r record.Run) []string {
	t, result := s.Plan.Target, r.Result
	repeat := "see it for yourself: " + t.Repeat(s.Host.Runtime.With(r.Settings))
	// Where a shell line is at fault, running the program alone would show nothing wrong.
	lines := map[trial.Cause]string{trial.PrepareFailed: t.Prepare, trial.CleanupFailed: t.Cleanup, trial.CheckFailed: t.Check}
	switch {
	case study.ExitAdvice(result) != "":
		return []string{repeat, study.ExitAdvice(result)}
	case result.Cause == trial.NotReady:
		return []string{"check that the server listens where --url says; if it is only slow to start, raise --ready-timeout", repeat}
	case result.Status == trial.TimedOut && (s.Plan.Timeout == 0 || result.Wall < s.Plan.Timeout):
		return []string{"raise --budget, or give the program less work: an experiment takes tens of runs"}
	case result.Status == trial.TimedOut:
		return []string{"raise --timeout, or give the program less work"}
	case result.Cause == trial.NoMetricOnStdout:
		return []string{"a metric is the first group of its pattern's last match on stdout, and must be a number", repeat}
	case result.Status == trial.WrongOutput && t.SameOutput && t.Check == "":
		return []string{"the output changes from run to run, so test it with --check COMMAND instead of --same-output"}
	case lines[result.Cause] != "":
		return []string{"make this work first: " + lines[result.Cause]}
	}
	return []string{repeat}
}
