package experiment

import (
	"slices"
	"time"

	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/stats"
	"github.com/gotune/gotune/internal/trial"
)

const (
	// A setting's first run is cut short once it has taken cutFactor times as long as the best so far, plus cutGrace.
	// Less saves more time, and leaves the model knowing less of the slopes that lead to the best.
	cutFactor = 1.5
	cutGrace  = 100 * time.Millisecond
	// timedShare is how much of a benchmark's real time must be on its clock for the one to speak for the other.
	timedShare = 0.75
)

// cuts reports whether a run that is far behind can be known for that before it ends, and may be ended.
func (s *session) cuts() bool {
	p := s.Plan
	if p.Timeout > 0 || p.Repeats > 1 || p.Objective.Maximize || p.Target.Defines(p.Objective.Metric) || p.Target.Service != nil ||
		s.fleet != nil || s.crashAfterCut() != nil {
		return false
	}
	if b := p.Target.Benchmark; b != nil && p.Objective.Metric == trial.SecPerOp {
		return len(b.Cases) == 1 && float64(b.Cases[0].Iterations)*s.base.centre(trial.SecPerOp) >= timedShare*s.base.centre(trial.Time)
	}
	return p.Objective.Metric == trial.Time
}

// cutoff returns the time at which r is cut short, or zero for never. A setting that the search comes back to runs to
// its end, so that one stall of the machine cannot lose it, and so does the last, which is the likely pick.
func (s *session) cutoff(r record.Run) time.Duration {
	if r.Stage != record.Search || s.leader == nil || !s.cuts() || s.searchRuns()+1 >= s.Plan.Runs ||
		slices.ContainsFunc(s.Runs, func(earlier record.Run) bool { return earlier.Settings.Key() == r.Settings.Key() }) {
		return 0
	}
	wall, _ := s.leaderTakes()
	if wall == 0 {
		return 0
	}
	return time.Duration(cutFactor*wall*float64(time.Second)) + cutGrace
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

// crashAfterCut returns the first run that crashed straight after one was cut short, or nil.
func (s *session) crashAfterCut() *record.Run {
	for i := 1; i < len(s.Runs); i++ {
		if s.Runs[i-1].Result.Status == trial.Outrun && s.Runs[i].Result.Status == trial.Crashed {
			return &s.Runs[i]
		}
	}
	return nil
}

// checkAfterCut warns if ending a run may have broken the next.
func (s *session) checkAfterCut() {
	if r := s.crashAfterCut(); r != nil {
		s.warn("cut", "Run %d failed straight after a slow run was cut short, which may have left a lock or half a file behind. No more are cut short. "+
			"Clear up with --cleanup, or give a --timeout, which lets every run go on until then.", r.Index+1)
	}
}
