package tune

import (
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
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

// cuts reports whether a run that is far behind can be known for that before it ends, and the user lets it be ended.
func (s *searcher) cuts() bool {
	p := s.Plan
	if !p.CutShort || p.Repeats > 1 || p.Objective.Maximize || p.Target.Defines(p.Objective.Metric) || p.Target.Service != nil ||
		s.Fleet.Disposable || s.base.broken != "" {
		return false
	}
	if b := p.Target.Benchmark; b != nil && p.Objective.Metric == trial.SecPerOp {
		return len(b.Cases) == 1 && float64(b.Cases[0].Iterations)*s.base.geoMean(trial.SecPerOp) >= timedShare*s.base.geoMean(trial.Time)
	}
	return p.Objective.Metric == trial.Time
}

// cutoff returns the time at which r is cut short, or zero for never. A setting that the search comes back to runs to
// its end, and so does the last, which is the likely pick.
func (s *searcher) cutoff(r record.Run) time.Duration {
	if r.Stage != record.Search || s.leader == nil || !s.cuts() || s.SearchRuns()+1 >= s.RunLimit() ||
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
func (s *searcher) leaderTakes() (wall, objective float64) {
	runs := s.Tried(s.leader.Settings)
	if len(s.leader.Settings) == 0 {
		runs = append(runs, s.base.runs...)
	}
	var walls []float64
	for _, r := range runs {
		if r.Succeeded() {
			walls = append(walls, r.Result.Wall.Seconds())
		}
	}
	return stats.GeoMean(walls), stats.GeoMean(record.Values(runs, s.Plan.Objective.Metric))
}

// boundObjective gives a run that was cut short the least objective that it can have had.
func (s *searcher) boundObjective(r *trial.Result) {
	if r.Status == trial.Outrun {
		wall, objective := s.leaderTakes()
		r.Metrics[s.Plan.Objective.Metric] = objective * r.Wall.Seconds() / wall
	}
}
