package tune

import (
	"cmp"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// Without --timeout, a run counts as hanging once it has taken slowFactor times the baseline's real time or CPU time,
	// whichever is more, plus slowGrace. A run that is only slow must be left to finish what it writes, and one
	// processor takes as long as the CPU time of many.
	slowFactor = 10
	slowGrace  = 30 * time.Second
	// killedGrace replaces slowGrace when the baseline never got to its end.
	killedGrace = time.Minute
)

// pace returns the time that a run usually takes, or zero before the first.
func (s *session) pace() time.Duration {
	if s.fleet != nil {
		return s.fleetPace()
	}
	if len(s.Runs) == 1 {
		return s.Runs[0].Result.Wall // its Took holds the build too
	}
	var took []float64
	for _, r := range s.Runs[min(max(len(s.Runs)-15, 1), len(s.Runs)):] {
		took = append(took, float64(r.Took))
	}
	return time.Duration(stats.Median(took))
}

// left returns the part of the budget that a stage may still use. Confirmation keeps what its pairs and a soak would take,
// up to half.
func (s *session) left(stage record.Stage) time.Duration {
	left := s.Plan.Budget - s.Spent()
	if stage != record.Confirm && stage != record.Single && stage != record.Recheck {
		left -= min(s.Plan.Budget/2, time.Duration(2*s.Plan.Confirm+s.soakRounds())*s.pace())
	}
	return left
}

// affords reports whether so many more runs fit in a stage's part of the budget.
func (s *session) affords(stage record.Stage, runs int) bool {
	return s.Plan.Budget == 0 || s.left(stage) >= time.Duration(runs)*s.pace()
}

// hangs returns the time after which a run is taken to hang.
func (s *session) hangs() time.Duration {
	longest := s.base.slowest
	for _, r := range s.base.runs {
		longest = max(longest, r.Result.CPU)
	}
	if s.base.killed {
		return slowFactor*longest + killedGrace
	}
	return slowFactor*longest + slowGrace
}

func (s *session) timeout(stage record.Stage) time.Duration {
	limit, learnt := s.Plan.Timeout, len(s.base.runs) > 0
	if limit == 0 && learnt {
		limit = s.hangs()
	}
	switch {
	case stage == record.Soak:
		return time.Duration(s.soakRounds()) * limit
	case s.Plan.Budget == 0:
		return limit
	case s.fleet == nil && s.Plan.Target.Service == nil:
		// The budget decides whether a command is started, and not whether it is finished. Only a baseline that takes far
		// more than all of it counts as hanging.
		return cmp.Or(limit, max(2*s.Plan.Budget, slowFactor*s.pace())+slowGrace)
	}
	// A run that was started in good time is not failed for being a little slow.
	allowed := max(s.left(stage), 3*s.pace(), time.Second)
	if s.fleet != nil {
		allowed = max(allowed, 3*s.runLength())
	}
	return min(cmp.Or(limit, allowed), allowed)
}

func (s *session) progress(next record.Run) Progress {
	toCome := s.Plan.Runs - s.SearchRuns() + 2*s.Plan.Confirm
	if next.Stage == record.Soak {
		toCome = 1 + 2*s.pairsLeft()
	}
	if next.Stage == record.Single {
		toCome = max(s.runsPerPair()*next.Planned-len(s.Confirmation())-len(s.singles()), 1)
	}
	if next.Stage == record.Confirm {
		toCome = s.runsPerPair()*next.Planned - len(s.Confirmation())
	}
	p := Progress{
		Stage: next.Stage, Done: len(s.Runs), Most: len(s.Runs) + toCome, Left: time.Duration(toCome) * s.pace(),
		Next: s.space().Changes(next.Settings), Leader: s.leader, Compared: s.BaselineFinished(),
	}
	if s.Plan.Budget > 0 {
		p.Left = max(min(p.Left, s.left(record.Confirm)), 0)
	}
	return p
}
