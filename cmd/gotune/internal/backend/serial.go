package backend

import (
	"context"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Serial returns a fleet of one machine, on which runner makes the trials. now is the clock.
func Serial(runner trial.Runner, now func() time.Time) Fleet {
	return &serial{runner: runner, now: now}
}

type serial struct {
	runner trial.Runner
	now    func() time.Time
	next   trial.Batch
}

func (s *serial) Capacity() trial.Capacity {
	capacity := trial.OneMachine
	_, capacity.Turns = s.runner.(trial.TurnRunner)
	return capacity
}

func (s *serial) Start(b trial.Batch) { s.next = b }

func (s *serial) Wait(ctx context.Context) ([]trial.BatchResult, error) {
	batch := trial.BatchResult{Number: s.next.Number}
	for len(batch.Trials) < len(s.next.Specs) {
		started := s.now()
		results, err := s.run(ctx, s.next.Specs[len(batch.Trials):])
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			batch.Trials = append(batch.Trials, trial.Finished{Started: started, Result: result})
		}
	}
	return []trial.BatchResult{batch}, nil
}

// run makes the first of the trials, and with it the second if the two take turns.
func (s *serial) run(ctx context.Context, specs []trial.Spec) ([]trial.Result, error) {
	if pairs, can := s.runner.(trial.TurnRunner); can && specs[0].Pairing == trial.InTurns {
		results, err := pairs.RunInTurns(ctx, [2]trial.Spec(specs))
		return results[:], err
	}
	result, err := s.runner.Run(ctx, specs[0])
	return []trial.Result{result}, err
}

// Drop has nothing to do: a trial runs only during Wait.
func (s *serial) Drop(int) {}
