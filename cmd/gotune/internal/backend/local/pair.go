package local

import (
	"cmp"
	"context"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

var _ trial.TurnRunner = (*Feeder)(nil)

// RunInTurns implements [trial.TurnRunner]. Plain runs must have come first, to find out whether the
// program reads its stdin. A trial that fails leaves the other one to finish alone.
func (f *Feeder) RunInTurns(ctx context.Context, specs [2]trial.Spec) (results [2]trial.Result, err error) {
	var seats [2]*sandbox.Seat
	if seats[0], seats[1], err = sandbox.NewSeats(); err != nil {
		return results, err
	}
	var errs [2]error
	var both sync.WaitGroup
	for i, seat := range seats {
		both.Go(func() {
			defer seat.Close()
			results[i], errs[i] = f.feed(ctx, specs[i], seat)
		})
	}
	both.Wait()
	return results, cmp.Or(errs[:]...)
}

// recordActivity keeps what was observed of the program.
func (r *run) recordActivity(exit sandbox.Exit) {
	a := exit.Activity
	if a == nil {
		return
	}
	// A Go runtime ends a wait of its own by writing 8 bytes to an eventfd.
	const wakeUp = 8
	other := exit.Written.All - int64(r.output.stdoutBytes+r.output.stderrBytes)
	r.Result.Activity = &trial.Activity{
		Waited: a.Waited, Files: a.Files || exit.Written.Disk > 0, Sockets: a.Sockets, LeftGroup: a.LeftGroup,
		Wrote: r.Spec.Observe && other > 0 && (other%wakeUp != 0 || other/wakeUp > a.Switches),
	}
}
