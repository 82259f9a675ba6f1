package sweep

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Kind registers the study with the engine.
var Kind = study.Kind{
	Name:     "sweep",
	Matches:  func(p record.Plan) bool { return p.Study() == record.SweepStudy },
	Validate: Validate, New: newSweeper, Extend: extend,
}

// A sweeper runs a sweep's schedule. Cells are compared within rounds, so a round stays on one machine, whose speed
// then cancels out. Where there are several machines, it is the rounds that run side by side.
type sweeper struct {
	*study.State
	slots []slot
	// cells holds each cell's index by the key of its settings, and past its runs.
	cells map[string]int
	past  []history
	// filled holds the slots of the rounds that have a run, and begun is the last round that this process has queued.
	filled map[slot]bool
	begun  int
	// took adds up the time of each cell's successful runs, among the first timed of all runs.
	took  []time.Duration
	timed int
	// recheck is set while a reference is being run again.
	recheck   *recheck
	announced bool
}

func newSweeper(state *study.State) study.Study {
	s := &sweeper{
		State: state, slots: schedule(state.Plan), cells: cellIndexes(state.Plan.Sweep), past: histories(state.Experiment),
		filled: map[slot]bool{}, took: make([]time.Duration, len(state.Plan.Sweep.Cells)),
	}
	for _, r := range s.Runs {
		s.filled[s.slotOf(r)] = true
	}
	return s
}

func (s *sweeper) slotOf(r record.Run) slot { return slot{s.cells[r.Settings.Key()], r.Pair} }

// Schedule queues whole rounds while there is room and time. A budget ends the sweep between rounds where it can, so
// that all cells have had the same. It ends no run.
func (s *sweeper) Schedule(context.Context) error {
	s.addUpTime()
	if busy, err := s.scheduleRecheck(); busy || err != nil {
		return err
	}
	if len(s.Pending) > 0 && s.Pending[0].Last().Stage == record.Warmup {
		return nil // the first warm-ups tell how long a run takes, and so when to give one up
	}
	remaining, paces := s.remaining(), s.paces()
	s.announce(remaining, paces)
	for rounds := byRound(remaining); len(rounds) > 0 && s.Room() > 0; {
		n := 1
		if length := expect(rounds[0], paces); length > 0 {
			n = min(s.PerBatch(length), s.Share(len(rounds)))
		}
		batch := func() []slot { return s.withWarmups(slices.Concat(rounds[:n]...)) }
		fits := func() bool { return s.Plan.Budget == 0 || s.Fleet.Overhead+expect(batch(), paces) <= s.BudgetLeft() }
		for n > 1 && !fits() {
			n--
		}
		round := rounds[0][0].round
		if !fits() && (round > max(s.begun, 1) || s.BudgetLeft() <= 0) {
			break
		}
		s.launch(batch(), "")
		s.begun, rounds = round, rounds[n:]
		if round == 0 {
			break
		}
	}
	return nil
}

// remaining returns the slots that have no run and are not in flight, in order.
func (s *sweeper) remaining() (left []slot) {
	inFlight := map[slot]bool{}
	for _, r := range s.InFlight(record.Swept) {
		inFlight[s.slotOf(r)] = true
	}
	warmups := make([]int, len(s.past)) // the slots so far, less those in flight
	for _, r := range s.InFlight(record.Warmup) {
		warmups[s.slotOf(r).cell]--
	}
	for _, at := range s.slots {
		h := &s.past[at.cell]
		wanted := !s.filled[at] && !inFlight[at]
		if at.round == 0 {
			warmups[at.cell]++
			wanted = h.round == 0 && warmups[at.cell] > len(h.warmups) && s.mayWarmUp(at.cell)
		}
		if wanted && h.failure == nil {
			left = append(left, at)
		}
	}
	return left
}

func byRound(slots []slot) (rounds [][]slot) {
	start := 0
	for i := range slots {
		if i+1 == len(slots) || slots[i+1].round != slots[i].round {
			rounds, start = append(rounds, slots[start:i+1]), i+1
		}
	}
	return rounds
}

// withWarmups puts the plan's warm-ups in front of a batch for a disposable machine, which begins cold.
func (s *sweeper) withWarmups(batch []slot) []slot {
	if !s.Fleet.Disposable || batch[0].round == 0 {
		return batch
	}
	warmups := slices.DeleteFunc(slices.Clone(s.slots), func(at slot) bool { return at.round > 0 || !s.mayWarmUp(at.cell) })
	return append(warmups, batch...)
}

// mayWarmUp reports whether a cell may have another warm-up. One that has taken its machine down is not tried again.
func (s *sweeper) mayWarmUp(cell int) bool {
	h := &s.past[cell]
	outOfMemory := slices.ContainsFunc(h.warmups, func(r record.Run) bool { return r.Result.Status == trial.OutOfMemory })
	return h.failure == nil && (!outOfMemory || !s.Fleet.Disposable)
}

func (s *sweeper) launch(slots []slot, node string) {
	var runs []record.Run
	for _, at := range slots[:s.Fit(len(slots))] {
		r := record.Run{Stage: record.Swept, Settings: s.Plan.Sweep.Cells[at.cell].Settings, Pair: at.round}
		r.Input = inputOf(s.Plan, r.Settings)
		if at.round == 0 {
			r.Stage = record.Warmup
		}
		runs = append(runs, r)
	}
	s.Launch(runs, node)
}

// Spec implements [study.Study].
func (s *sweeper) Spec(r record.Run) trial.Spec {
	cell := s.slotOf(r).cell
	pace := s.paces()[cell]
	spec := trial.Spec{
		Limits: s.Plan.Limits.Under(r.Settings), Timeout: s.timeout(cell, pace), Idle: s.idle(cell, pace), Ceiling: s.Host.FreeMemory,
	}
	spec.Target, spec.Settings = Trial(s.Plan, r.Settings)
	if spec.Target.Service != nil {
		spec.Trace = true // it gives the window a length that holds some collections
		spec.Target.Service = s.WithoutNeedlessWait(*spec.Target.Service)
	}
	return spec
}

// Accept records the runs. What a kill kept from running goes on in a new batch on the same node.
func (s *sweeper) Accept(batches []study.Ended) error {
	for _, b := range batches {
		for _, r := range b.Ran {
			if err := s.check(&r); err != nil {
				return err
			}
			if s.recheck != nil {
				s.acceptRecheck(r)
			} else {
				s.add(r)
			}
		}
	}
	for _, b := range batches {
		var rest []slot
		for _, r := range b.NotRun {
			if at := s.slotOf(r); at.round > 0 && s.past[at.cell].failure == nil {
				rest = append(rest, at)
			}
		}
		if len(rest) > 0 {
			s.launch(s.withWarmups(rest), b.Node)
		}
	}
	return nil
}

func (s *sweeper) add(r record.Run) {
	at := s.slotOf(r)
	s.filled[at] = true
	s.past[at.cell].add(s.Add(r))
}

// check fails a run that lacks a metric which the sweep needs, or whose output is not its reference's.
func (s *sweeper) check(run *record.Run) error {
	if !run.Succeeded() {
		return nil
	}
	metrics := run.Result.Metrics
	for _, name := range s.Plan.Metrics() {
		switch _, has := metrics[name]; {
		case has:
		case name == trial.Throttled:
			metrics[name] = 0 // the cell has no quota
		case len(s.Runs) == 0 && run.Result.Cases != nil: // only a run tells what a benchmark reports
			return hint.Usage(hint.Unknown("metric", name, slices.Sorted(maps.Keys(metrics))))
		}
	}
	reference := s.Plan.Sweep.Cells[s.slotOf(*run).cell].Reference
	s.Check(run, s.past[reference].first)
	return nil
}

// Conclude implements [study.Study].
func (s *sweeper) Conclude(interrupted bool) *record.Outcome {
	e := *s.Experiment
	e.Outcome = Unfinished(&e)
	e.Outcome.Interrupted = interrupted
	a := Analyze(&e)
	e.Outcome.Verdict, e.Outcome.Level = a.Verdict, a.Level
	return e.Outcome
}

// Unfinished returns the outcome of a sweep that has not ended. Its knobs have no baselines, so that whatever names
// a run by its changes names the whole cell.
func Unfinished(e *record.Experiment) *record.Outcome {
	knobs := slices.Clone(e.Plan.Knobs)
	for i := range knobs {
		knobs[i].Baseline = ""
	}
	return &record.Outcome{
		Verdict: record.Unconfirmed, Interrupted: true, Space: knobs, Constraints: e.Plan.Constraints, Candidate: space.Settings{}, Warnings: slices.Clone(e.Warnings),
	}
}
