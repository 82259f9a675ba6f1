package sweep

import (
	"cmp"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/policy"
)

// Without --timeout a run is left to finish, since ending it may leave the user's files half written. It counts as
// hung only after hangFactor times as long as its cell's slowest run, plus hangGrace. Other cells say little of how
// long a cell's first run may take, so that gets firstGrace. One that does nothing at all is ended sooner: after
// idleFactor times a run's length, plus idleGrace, without using the CPU.
const (
	hangFactor = 100
	hangGrace  = 2 * time.Minute
	firstGrace = time.Hour
	idleFactor = 10
	idleGrace  = 30 * time.Second
)

// Processors returns the most CPUs that a Go program can keep busy with these settings.
func Processors(e *record.Experiment, settings space.Settings) float64 {
	quota, _ := e.LimitsUnder(settings)
	cpus := policy.Tightest(float64(e.Host.CPUs), quota)
	text := settings[space.GOMAXPROCS]
	if _, swept := e.Plan.Knobs.Find(space.GOMAXPROCS); !swept {
		text = cmp.Or(text, e.Host.Runtime[space.GOMAXPROCS])
	}
	if procs, ok := policy.ParseMaxProcs(text); ok {
		cpus = policy.Tightest(cpus, float64(procs))
	}
	return cpus
}

// length is what a run took. The first after a start or a resume is also charged with the builds, which will not come again.
func length(r record.Run) time.Duration {
	if r.Batch > 0 { // it shared its time with the runs of other pods
		return r.Result.Wall
	}
	return min(r.Took, r.Result.Wall+max(r.Result.Wall, time.Second))
}

// addUpTime adds the newly stored runs to their cells' time. The engine sets a run's Took after it has been accepted.
func (s *sweeper) addUpTime() {
	for ; s.timed < len(s.Runs); s.timed++ {
		if r := s.Runs[s.timed]; r.Succeeded() {
			s.took[s.slotOf(r).cell] += length(r)
		}
	}
}

// paces returns how long a run of each cell is expected to take, or zeros if nothing tells.
func (s *sweeper) paces() []time.Duration {
	cells := s.Plan.Sweep.Cells
	own := make([]time.Duration, len(cells))
	var measured, guessed float64
	sample := -1
	for i, h := range s.past {
		own[i] = s.took[i] / time.Duration(max(h.whole, 1))
		if own[i] > 0 {
			sample = i
			measured += own[i].Seconds()
			guessed += cells[i].Seconds
		}
	}
	paces := slices.Clone(own)
	for i, c := range cells {
		like := sample
		if own[c.Reference] > 0 {
			like = c.Reference
		}
		switch {
		case own[i] > 0:
		case c.Seconds > 0: // the guesses that have been put to the test tell this machine's speed
			paces[i] = time.Duration(c.Seconds * (measured + 1) / (guessed + 1) * float64(time.Second))
		case like >= 0 && inputOf(s.Plan, c.Settings) != inputOf(s.Plan, cells[like].Settings): // which may take far longer
		case like >= 0 && s.Plan.Target.Service == nil:
			// The same work takes longer where there are fewer processors than it kept busy.
			r := s.past[like].first.Result
			needs := time.Duration(float64(r.CPU) / cmp.Or(Processors(s.Experiment, c.Settings), 1))
			paces[i] = own[like] + max(needs-r.Wall, 0)
		case like >= 0:
			paces[i] = own[like]
		}
	}
	return paces
}

// expect returns how long the slots will take.
func expect(slots []slot, paces []time.Duration) (total time.Duration) {
	for _, s := range slots {
		total += paces[s.cell]
	}
	return total
}

func (s *sweeper) timeout(cell int, pace time.Duration) time.Duration {
	limit, slowest := s.Plan.Timeout, s.past[cell].slowest
	switch {
	case limit > 0:
	case slowest > 0:
		limit = hangFactor*slowest + hangGrace
	case pace > 0:
		limit = hangFactor*pace + firstGrace
	}
	return limit
}

// idle returns how long a command may do nothing before it counts as hung, or zero if that is not known.
func (s *sweeper) idle(cell int, pace time.Duration) time.Duration {
	if longest := max(s.past[cell].slowest, pace); longest > 0 && s.Plan.Timeout == 0 && s.Plan.Target.Service == nil {
		return idleFactor*longest + idleGrace
	}
	return 0
}
