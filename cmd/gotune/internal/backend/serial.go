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

func (s *serial) Capacity() trial.Capacity { return trial.OneMachine }

func (s *serial) Start(b trial.Batch) { s.next = b }

func (s *serial) Wait(ctx context.Context) ([]trial.BatchResult, error) {
	started := s.now()
	result, err := s.runner.Run(ctx, s.next.Specs[0])
	if err != nil {
		return nil, err
	}
	return []trial.BatchResult{{Number: s.next.Number, Trials: []trial.Finished{{Started: started, Result: result}}}}, nil
}

// Drop has nothing to do: a trial runs only during Wait.
func (s *serial) Drop(int) {}
