// Package loop is the one loop of every experiment: it passes batches from a study to a fleet, and results back. It
// also counts the time that the budget goes by, and has each run stored before it is shown.
//
// Package engine calls [Run] with a real backend and the store. Tests and benchmarks call it with simulated machines.
package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Hooks connect [Run] to the store, the screen and the clock. Each may be left out.
type Hooks struct {
	// Save stores the experiment as it is now. An error stops it.
	Save func() error
	// Progress is called before each run, and Ran once a run has been stored.
	Progress func(study.Progress)
	Ran      func(record.Run)
	// Say is given findings and warnings as soon as they are known.
	Say func(study.Message)
	// Now is the clock. Started is when work on the experiment began, so that building counts toward the budget.
	Now     func() time.Time
	Started time.Time
}

func (h Hooks) withDefaults() Hooks {
	if h.Save == nil {
		h.Save = func() error { return nil }
	}
	if h.Ran == nil {
		h.Ran = func(record.Run) {}
	}
	if h.Say == nil {
		h.Say = func(study.Message) {}
	}
	if h.Now == nil {
		h.Now = time.Now
	}
	if h.Started.IsZero() {
		h.Started = h.Now()
	}
	return h
}

type loop struct {
	Hooks
	state *study.State
	study study.Study
	fleet backend.Fleet
	// charged is the moment up to which real time has been counted toward some run.
	charged time.Time
	// started holds when each batch that the fleet has was given to it. An adopted batch has the zero time.
	started map[int]time.Time
	// adoptable is the highest number of a batch that an earlier process may have started.
	adoptable int
	// overheads holds what each batch took beside its runs, as durations.
	overheads []float64
}

// Run carries out a study of e on a fleet, from the runs that e has, and sets its outcome. The plan must be resolved, and is
// not changed. If ctx ends first, the outcome holds what is known so far and the error is ctx's. After any other error
// there is no outcome.
func Run(ctx context.Context, e *record.Experiment, kind study.Kind, fleet backend.Fleet, hooks Hooks) error {
	if err := kind.Validate(e.Plan); err != nil {
		return err
	}
	l := &loop{Hooks: hooks.withDefaults(), fleet: fleet, started: map[int]time.Time{}, adoptable: e.Launched}
	l.charged = l.Started
	l.state = &study.State{
		Experiment: e, Fleet: fleet.Capacity(), Say: l.Say, Watched: l.Progress != nil,
		Spent: func() time.Duration { return e.Took() + l.Now().Sub(l.charged) },
	}
	e.Outcome = nil
	l.study = kind.New(l.state)

	err := l.run(ctx)
	if !l.state.Fleet.Detached {
		e.Pending = nil // they have ended with this process
	}
	interrupted := ctx.Err() != nil && errors.Is(err, ctx.Err())
	if err == nil || interrupted {
		e.Outcome = l.study.Conclude(interrupted)
	}
	return err
}

func (l *loop) run(ctx context.Context) error {
	for {
		if err := l.study.Schedule(ctx); err != nil {
			return err
		}
		l.dropCancelled()
		if len(l.state.Pending) == 0 {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := l.start(); err != nil {
			return err
		}
		ended, err := l.wait(ctx)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		before := len(l.state.Runs)
		if err := l.study.Accept(ended); err != nil {
			return err
		}
		if err := l.store(l.state.Runs[before:]); err != nil {
			return err
		}
	}
}

// dropCancelled takes from the fleet the batches that the study no longer wants.
func (l *loop) dropCancelled() {
	for number := range l.started {
		if !slices.ContainsFunc(l.state.Pending, func(b record.Batch) bool { return b.Number == number }) {
			l.drop(number)
		}
	}
}

func (l *loop) drop(number int) {
	l.fleet.Drop(number)
	delete(l.started, number)
}

// start gives the fleet the pending batches that it does not have yet.
func (l *loop) start() error {
	if l.state.Fleet.Detached { // whatever outlives this process must be on record first
		if err := l.Save(); err != nil {
			return err
		}
	}
	for _, b := range l.state.Pending {
		if _, known := l.started[b.Number]; known {
			continue
		}
		batch := trial.Batch{Number: b.Number, Node: b.Node}
		for _, r := range b.Runs {
			batch.Specs = append(batch.Specs, l.study.Spec(r))
		}
		l.fleet.Start(batch)
		l.started[b.Number] = l.Now()
		if l.state.Fleet.Detached && b.Number <= l.adoptable {
			l.started[b.Number] = time.Time{}
		}
	}
	return nil
}

// wait shows the progress, and returns the batches that end next. They are no longer pending then.
func (l *loop) wait(ctx context.Context) (ended []study.Ended, err error) {
	progress := l.study.Progress(l.state.Pending[0].Last())
	if l.Progress != nil {
		l.Progress(progress)
	}
	stopAdvice := l.adviseIfSlow(progress.IfSlow)
	results, err := l.fleet.Wait(ctx)
	stopAdvice()
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		i := slices.IndexFunc(l.state.Pending, func(b record.Batch) bool { return b.Number == result.Number })
		if i < 0 {
			continue // it was cancelled
		}
		runs := l.state.Pending[i].Runs
		batch := study.Ended{NotRun: runs[len(result.Trials):], Node: result.Node}
		for j, t := range result.Trials {
			r := runs[j]
			r.Started, r.Result, r.Node, r.Batch = t.Started, t.Result, result.Node, result.Number
			batch.Ran = append(batch.Ran, r)
		}
		ended = append(ended, batch)
		l.measureOverhead(result)
		l.state.Pending = slices.Delete(l.state.Pending, i, i+1)
		l.drop(result.Number)
	}
	return ended, nil
}

// adviseIfSlow says text, if there is any, after [study.SlowRun]. The function that it returns calls that off.
func (l *loop) adviseIfSlow(text string) (stop func()) {
	if text == "" {
		return func() {}
	}
	said := make(chan struct{})
	timer := time.AfterFunc(study.SlowRun, func() {
		defer close(said)
		l.Say(study.Message{Text: text})
	})
	return func() {
		if !timer.Stop() {
			<-said
		}
	}
}

// measureOverhead replaces the fleet's guess at the overhead of a batch with the median so far.
func (l *loop) measureOverhead(result trial.BatchResult) {
	started := l.started[result.Number]
	if l.state.Fleet.Overhead == 0 || started.IsZero() {
		return
	}
	overhead := l.Now().Sub(started)
	for _, t := range result.Trials {
		overhead -= t.Result.Wall
	}
	l.overheads = append(l.overheads, float64(max(overhead, 1)))
	l.state.Fleet.Overhead = time.Duration(stats.Median(l.overheads))
}

// store charges new runs with the time since the last ones, stores them, and only then shows them. They are stored in
// one step, so a pair that ran in one batch is never stored in part.
func (l *loop) store(runs []record.Run) error {
	if len(runs) == 0 {
		return nil
	}
	now := l.Now()
	for i := range runs {
		runs[i].Took = now.Sub(l.charged) / time.Duration(len(runs))
	}
	l.charged = now
	if err := l.Save(); err != nil {
		return err
	}
	for _, r := range runs {
		if l.Progress != nil && r.Batch > 0 { // of numbered batches, only one run was announced
			progress := l.study.Progress(r)
			progress.Done = r.Index
			l.Progress(progress)
		}
		l.Ran(r)
	}
	return nil
}
