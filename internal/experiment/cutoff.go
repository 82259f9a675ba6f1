package experiment

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/stats"
	"github.com/gotune/gotune/internal/trial"
)

const (
	// A setting's first run is cut short once it has taken cutFactor times as long as the best so far, plus cutGrace.
	// Less saves more time, and leaves the model knowing less of the slopes that lead to the best. It always gets the
	// baseline's time, since whatever beats that may be needed if the best fails its confirmation.
	cutFactor = 1.5
	cutGrace  = 100 * time.Millisecond
	// timedShare is how much of a benchmark's real time must be on its clock for the one to speak for the other.
	timedShare = 0.75
)

// cuts reports whether a run that is far behind can be known for that before it ends, and may be ended.
func (s *session) cuts() bool {
	p := s.Plan
	if p.Timeout > 0 || p.Repeats > 1 || p.Objective.Maximize || p.Target.Defines(p.Objective.Metric) || p.Target.Service != nil ||
		s.fleet != nil || s.base.broken != "" || s.failureAfterCut() != nil {
		return false
	}
	if b := p.Target.Benchmark; b != nil && p.Objective.Metric == trial.SecPerOp {
		return len(b.Cases) == 1 && float64(b.Cases[0].Iterations)*s.base.centre(trial.SecPerOp) >= timedShare*s.base.centre(trial.Time)
	}
	return p.Objective.Metric == trial.Time
}

// cutoff returns the time at which r is cut short, or zero for never. A setting that the search comes back to runs to
// its end, and so does the last, which is the likely pick.
func (s *session) cutoff(r record.Run) time.Duration {
	if r.Stage != record.Search || s.leader == nil || !s.cuts() || s.SearchRuns()+1 >= s.Plan.Runs ||
		slices.ContainsFunc(s.Runs, func(earlier record.Run) bool { return earlier.Settings.Key() == r.Settings.Key() }) {
		return 0
	}
	// A knob of the user's may move work out of a benchmark's loop, into a set-up that is not on its clock.
	leader := s.space().Baseline().With(s.leader.Settings)
	if s.Plan.Objective.Metric == trial.SecPerOp && slices.ContainsFunc(s.space(), func(k space.Knob) bool {
		return r.Settings[k.Name] != leader[k.Name] && !slices.Contains([]string{space.GOGC, space.GOMAXPROCS, space.GOMEMLIMIT}, k.Name)
	}) {
		return 0
	}
	wall, _ := s.leaderTakes()
	if wall == 0 {
		return 0
	}
	return max(time.Duration(cutFactor*wall*float64(time.Second)), s.base.slowest) + cutGrace
}

// leaderTakes returns the real time and the objective of the best setting so far.
func (s *session) leaderTakes() (wall, objective float64) {
	runs := s.Tried(s.leader.Settings)
	if len(s.leader.Settings) == 0 {
		runs = append(runs, s.base.runs...)
	}
	var walls []float64
	for _, r := range runs {
		if succeeded(r) {
			walls = append(walls, r.Result.Wall.Seconds())
		}
	}
	return stats.Centre(walls), stats.Centre(record.Values(runs, s.Plan.Objective.Metric))
}

// boundObjective gives a run that was cut short the least objective that it can have had.
func (s *session) boundObjective(r *trial.Result) {
	if r.Status == trial.Outrun {
		wall, objective := s.leaderTakes()
		r.Metrics[s.Plan.Objective.Metric] = objective * r.Wall.Seconds() / wall
	}
}

// afterCuts returns the runs that came straight after one that was cut short.
func (s *session) afterCuts() (runs []record.Run) {
	for i := 1; i < len(s.Runs); i++ {
		if s.Runs[i-1].Result.Status == trial.Outrun {
			runs = append(runs, s.Runs[i])
		}
	}
	return runs
}

// failureAfterCut returns the first run that ending the one before it may have broken, or nil.
func (s *session) failureAfterCut() *record.Run {
	for _, r := range s.afterCuts() {
		if r.Result.Status.Failed() && r.Result.Status != trial.OutOfMemory && !isInvalid(r) {
			return &r
		}
	}
	return nil
}

// doubtsCut reports whether the baseline must be run next, to show that a killed run has not left the program unable to
// work. A program that waits for a stale lock looks slow, so a second cut is suspect until a run has survived one.
func (s *session) doubtsCut() bool {
	after := s.afterCuts()
	if len(after) == 0 {
		return false
	}
	last, failure := after[len(after)-1], s.failureAfterCut()
	return last.Index == len(s.Runs)-1 && len(s.space().Changes(last.Settings)) > 0 &&
		(failure != nil && failure.Index == last.Index || last.Result.Status == trial.Outrun && !slices.ContainsFunc(after, succeeded))
}

// cutAdvice is what to do about a program that cannot be killed halfway.
const cutAdvice = "remove what a killed run leaves behind with --cleanup, or give a --timeout, which lets every run go on until then"

// ErrBrokenByCut ends an experiment that is better started again than resumed, since its last failures mean nothing.
var ErrBrokenByCut = errors.New("a slow run was cut short, and now the baseline fails")

// brokenByCut returns the error for a baseline that has failed since a run was cut short.
func brokenByCut(r record.Run) error {
	return hint.With(fmt.Errorf("%w: %s", ErrBrokenByCut, r.Result.Reason),
		"look for a lock or half a file that it left, and start again; %s", cutAdvice)
}

// warnOfCut warns if ending a run may have broken the next.
func (s *session) warnOfCut() {
	if r := s.failureAfterCut(); r != nil {
		s.warn("cut", "Run %d failed straight after a slow run was cut short, so its setting may have been ruled out wrongly. "+
			"No more were cut short. To be sure, %s.", r.Index+1, cutAdvice)
	}
}
