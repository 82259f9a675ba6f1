package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// openInput has the feeder give each run the input that the experiment has, or that it turns out to need.
func (m *machine) openInput(ctx context.Context) error {
	e, feeder, spool := m.Experiment, m.feeder, m.feeder.Spool
	feeder.Spooled = func() { e.PipedInput = spool.Name() }
	feeder.Silent = func() {
		m.Warn(fmt.Sprintf("Nothing came on gotune's stdin while a run waited for up to %s, so the runs have no input. "+
			"If the program needs it, add --stdin -, which waits for all of it; if not, add </dev/null.", spool.Quiet))
	}
	feeder.Missed = func() {
		m.Warn("gotune's stdin is an open pipe, and a run was made before anything had come on it. " +
			"If the program looks for input there, add --stdin -, which waits for all of it; if not, add </dev/null.")
	}
	input := cmp.Or(e.PipedInput, e.Plan.Target.Stdin)
	if input == "" && e.Plan.TakesStdin() && len(e.Runs) == 0 {
		feeder.Offer(os.Stdin)
	}
	if !trial.IsPiped(input) || spool.Reopen(input) {
		return nil
	}

	asked := input == trial.OwnStdin
	if asked && term.IsTerminal(int(os.Stdin.Fd())) {
		err := errors.New("--stdin - is for a pipe, and gotune's stdin is a terminal")
		return hint.Usage(hint.With(err, "pipe the input in, or name a file"))
	}
	if asked {
		spool.Quiet = 0
	}
	spool.Longest = 0 // it is known to end
	m.Step("Reading the input")
	err := spool.Fill(ctx, os.Stdin)
	if !asked && ctx.Err() == nil && spool.Name() != input {
		os.Remove(spool.Path)
		err := fmt.Errorf("cannot resume %s: its runs read what was piped into gotune, which is no longer kept, and stdin does not have the same now", e.ID)
		return hint.With(err, "pipe the same input into gotune resume, or redirect a file that holds it")
	}
	if err != nil {
		return err
	}
	feeder.Spooled()
	return nil
}
