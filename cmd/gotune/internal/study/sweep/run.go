package sweep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
)

// A session is a sweep while it runs.
type session struct {
	tune.Ledger
	past      []history
	announced bool
}

// Run carries the sweep e on from the runs that it has, and sets its outcome. If ctx ends first, the outcome says
// so and the error is ctx's.
func Run(ctx context.Context, e *record.Experiment, o tune.Options) error {
	if err := Validate(e.Plan); err != nil {
		return err
	}
	s := &session{Ledger: tune.NewLedger(e, o), past: histories(e)}
	for _, text := range e.Warnings {
		s.Say(tune.Message{Text: text, Warning: true})
	}
	err := s.rounds(ctx)
	if tune.Faulted(ctx, err) {
		return err
	}
	e.Outcome = Unfinished(e)
	e.Outcome.Interrupted = err != nil
	a := Analyze(e)
	e.Outcome.Verdict, e.Outcome.Level = a.Verdict, a.Level
	return err
}

func (s *session) rounds(ctx context.Context) error {
	if s.Fleet != nil {
		return s.fleetRounds(ctx)
	}
	if err := s.recheck(ctx); err != nil { // an earlier sitting may have stopped just before it
		return err
	}
	slots := pending(schedule(s.Plan), s.past)
	for begun := 0; len(slots) > 0; {
		next, paces := slots[0], s.paces()
		s.announce(slots, paces)
		// A budget ends the sweep between rounds where it can, so that all cells have had the same. It ends no run.
		round := slices.DeleteFunc(slices.Clone(slots), func(other slot) bool { return other.round != next.round })
		if left := s.left(); s.Plan.Budget > 0 && (left <= 0 || next.round > max(begun, 1) && expect(round, paces) > left) {
			return nil
		}
		begun = next.round
		if err := ctx.Err(); err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress(s.progress(slots, paces))
		}
		if err := s.run(ctx, next, paces[next.cell]); err != nil {
			return err
		}
		if err := s.recheck(ctx); err != nil {
			return err
		}
		slots = slices.DeleteFunc(slots[1:], func(other slot) bool { return s.past[other.cell].failure != nil })
	}
	return nil
}

// announce says how long the sweep will take, as soon as the warm-ups or anything else can tell.
func (s *session) announce(slots []slot, paces []time.Duration) {
	total := expect(slots, paces)
	if s.announced || total == 0 || slots[0].round == 0 {
		return
	}
	s.announced = true
	text := fmt.Sprintf("Runs to go: %d, which will take about %s", len(slots), max(total.Round(time.Second), time.Second))
	if s.Plan.Budget > 0 && total > s.left() {
		text += fmt.Sprintf("; the budget of %s will end it sooner", s.Plan.Budget)
	}
	s.Say(tune.Message{Text: text + "."})
}

func (s *session) progress(slots []slot, paces []time.Duration) tune.Progress {
	p := tune.Progress{
		Stage: slots[0].stage(), Done: len(s.Runs), Most: len(s.Runs) + len(slots), Left: expect(slots, paces),
		Next: Varying(s.Plan.Knobs, s.Plan.Sweep.Cells[slots[0].cell].Settings),
	}
	if s.Plan.Budget > 0 {
		p.Left = min(p.Left, s.left())
	}
	return p
}

func (s slot) stage() record.Stage {
	if s.round == 0 {
		return record.Warmup
	}
	return record.Swept
}

// spec returns the trial for a cell whose runs are expected to take pace.
func (s *session) spec(index int, pace time.Duration) trial.Spec {
	cell := s.Plan.Sweep.Cells[index]
	// A service's trace gives its window a length that holds some collections.
	spec := trial.Spec{
		Limits: s.Plan.Limits.Under(cell.Settings), Trace: s.Plan.Target.Service != nil, Timeout: s.timeout(index, pace), Idle: s.idle(index, pace), Ceiling: s.Host.FreeMemory,
	}
	spec.Target, spec.Settings = Trial(s.Plan, cell.Settings)
	if service := spec.Target.Service; service != nil && len(s.Runs) > 0 && !slices.ContainsFunc(s.Runs, func(r record.Run) bool { return r.Result.GC != nil }) {
		brief := *service // there are no collections to wait for
		brief.MaxDuration, spec.Target.Service = brief.Duration, &brief
	}
	return spec
}

func (s *session) run(ctx context.Context, at slot, pace time.Duration) error {
	r, err := s.try(ctx, at, pace)
	if err != nil {
		return err
	}
	return s.keep(at.cell, r)
}

// try makes a run and checks it, but does not record it.
func (s *session) try(ctx context.Context, at slot, pace time.Duration) (record.Run, error) {
	cell := s.Plan.Sweep.Cells[at.cell]
	r := record.Run{Stage: at.stage(), Settings: cell.Settings, Pair: at.round}
	if err := s.Try(ctx, &r, s.spec(at.cell, pace)); err != nil {
		return r, err
	}
	err := s.check(&r, cell)
	return r, err
}

func (s *session) keep(cell int, r record.Run) error {
	err := s.Record(&r)
	s.past[cell].add(r)
	return err
}

// check fails a run that lacks a metric which the sweep needs, or whose output is not its reference's.
func (s *session) check(run *record.Run, cell record.Cell) error {
	r := &run.Result
	if r.Status != trial.OK {
		return nil
	}
	for _, name := range s.Plan.Metrics() {
		switch _, has := r.Metrics[name]; {
		case has:
		case name == trial.Throttled:
			r.Metrics[name] = 0 // the cell has no quota
		case len(s.Runs) == 0 && r.Cases != nil: // only a run tells what a benchmark reports
			return hint.Usage(hint.Unknown("metric", name, slices.Sorted(maps.Keys(r.Metrics))))
		}
	}
	s.Check(run, s.past[cell.Reference].first)
	return nil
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
