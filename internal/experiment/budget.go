package experiment

import (
	"cmp"
	"time"

	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/stats"
)

const (
	// Without --timeout, a trial is ended once it has taken slowFactor times as long as the slowest baseline run,
	// plus slowGrace. It cannot win by then, and the grace keeps a hiccup from failing a very short run.
	slowFactor = 10
	slowGrace  = 5 * time.Second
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
	if stage != record.Confirm {
		left -= min(s.Plan.Budget/2, time.Duration(2*s.Plan.Confirm+s.soakRounds())*s.pace())
	}
	return left
}

// affords reports whether so many more runs fit in a stage's part of the budget.
func (s *session) affords(stage record.Stage, runs int) bool {
	return s.Plan.Budget == 0 || s.left(stage) >= time.Duration(runs)*s.pace()
}

func (s *session) timeout(stage record.Stage) time.Duration {
	if stage == record.Soak {
		return time.Duration(s.soakRounds()) * cmp.Or(s.Plan.Timeout, slowFactor*s.base.slowest+slowGrace)
	}
	limit := s.Plan.Timeout
	if limit == 0 && (stage == record.Search || stage == record.Confirm) {
		limit = slowFactor*s.base.slowest + slowGrace
		if s.base.killed {
			limit += killedGrace - slowGrace
		}
	}
	if s.Plan.Budget > 0 {
		// A run that was started in good time is not failed for being a little slow.
		allowed := max(s.left(stage), 3*s.pace(), time.Second)
		if s.fleet != nil {
			allowed = max(allowed, 3*s.runLength())
		}
		if limit == 0 || allowed < limit {
			limit = allowed
		}
	}
	return limit
}

func (s *session) progress(next record.Run) Progress {
	toCome := s.Plan.Runs - s.SearchRuns() + 2*s.Plan.Confirm
	if next.Stage == record.Soak {
		toCome = 1 + 2*s.pairsLeft()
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
