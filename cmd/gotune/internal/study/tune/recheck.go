package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// ErrBrokenByCut ends an experiment that is better started again than resumed, since its last failures mean nothing.
var ErrBrokenByCut = errors.New("a run was ended halfway, and now the baseline fails")

// wasEnded reports whether a run was killed halfway, for its time or its memory. A service that is only predicted to
// run out of memory was stopped in the usual way, and has all of its metrics.
func wasEnded(r record.Run) bool {
	_, measured := r.Result.Metrics[trial.CPU]
	return slices.Contains([]trial.Status{trial.TimedOut, trial.OutOfMemory, trial.Outrun}, r.Result.Status) && (r.Result.Window == nil || !measured)
}

// unchecked returns the last run if it was ended halfway, and the baseline has not been seen to work since.
func (s *session) unchecked() (ended record.Run, found bool) {
	// A pod takes what it broke with it, and a baseline that does not work can show nothing.
	if s.fleet != nil || len(s.base.runs) == 0 || !slices.ContainsFunc(s.base.runs, succeeded) || s.base.killed {
		return ended, false
	}
	for _, r := range slices.Backward(s.Runs) {
		if r.Stage != record.Recheck || succeeded(r) {
			return r, wasEnded(r)
		}
	}
	return ended, false
}

// recheck runs the baseline after a run that was ended. A killed program may leave a lock or half a file, and every later
// run would measure that.
func (s *session) recheck(ctx context.Context) error {
	ended, found := s.unchecked()
	if !found {
		return nil
	}
	r, err := s.run(ctx, record.Run{Stage: record.Recheck, Settings: s.space().Baseline()})
	if err != nil || succeeded(r) || isInvalid(r) || r.Result.Status == trial.Overloaded {
		return err
	}
	return hint.With(fmt.Errorf("%w: run %d was ended (%s), and then: %s", ErrBrokenByCut, ended.Index+1, ended.Result.Reason, r.Result.Reason),
		"look for a lock or half a file that it left, and start again; --cleanup can remove such things after each run")
}

// warnOfEnded says which runs were ended without the user's asking for that.
func (s *session) warnOfEnded() {
	ended := slices.DeleteFunc(slices.Clone(s.Runs), func(r record.Run) bool { return !wasEnded(r) || r.Result.Status == trial.Outrun })
	if len(ended) == 0 || s.fleet != nil {
		return
	}
	which, checked := fmt.Sprintf("Run %d was", ended[0].Index+1), ""
	if len(ended) > 1 {
		which = fmt.Sprintf("Run %d and %d more were", ended[0].Index+1, len(ended)-1)
	}
	if slices.ContainsFunc(s.Stage(record.Recheck), succeeded) {
		checked = " The baseline still worked afterwards."
	}
	s.warn("ended", "%s ended halfway (%s).%s If the program rewrites files, look at those.", which, ended[0].Result.Reason, checked)
}
