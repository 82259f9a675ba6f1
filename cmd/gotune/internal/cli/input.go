package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// takesStdin reports whether gotune's own stdin is meant for the plan's program, although nothing says so.
func takesStdin(p record.Plan) bool {
	return p.Target.Stdin == "" && p.Target.Benchmark == nil && (p.Sweep == nil || p.Sweep.Study == "")
}

// podPatience is how long a pipe is given to show that it has input, which no pod could be given.
const podPatience = 2 * time.Second

// settleStdin names a file that is redirected to gotune as the input of each run, which needs no copy.
func (j *job) settleStdin(ctx context.Context) error {
	t := &j.plan.Target
	if j.plan.Kube == nil {
		if path := local.WholeFile(os.Stdin); path != "" && (takesStdin(j.plan) || t.Stdin == trial.OwnStdin) {
			t.Stdin = path
		}
		return nil
	}
	const inImage = "put the input in the image or in a volume of --pod-template, and name it with --stdin FILE"
	has, open := t.Stdin == trial.OwnStdin, false
	if takesStdin(j.plan) {
		has, open = local.Waiting(ctx, os.Stdin, podPatience)
	}
	if has {
		return hint.With(hint.With(errors.New("the input on gotune's stdin cannot reach the pods"), inImage), "if it is not meant for the program, add </dev/null")
	}
	if open {
		j.warnings = append(j.warnings, "gotune's stdin is an open pipe, and nothing that comes on it reaches the pods. If the program needs it, "+inImage+".")
	}
	return nil
}

// feed returns a runner that gives each run the input that the experiment has, or that it turns out to need.
func (s *sitting) feed(ctx context.Context, runner *local.Runner) (*local.Feeder, error) {
	t, spool := &s.e.Plan.Target, local.NewSpool(s.claim.Dir())
	feeder := &local.Feeder{Runner: runner, Spool: spool}
	feeder.Spooled = func() { t.Stdin = spool.Name() }
	feeder.Silent = func() {
		s.warnNow(fmt.Sprintf("Nothing came on gotune's stdin while a run waited for up to %s, so the runs have no input. "+
			"If the program needs it, add --stdin -, which waits for all of it; if not, add </dev/null.", spool.Quiet))
	}
	feeder.Missed = func() {
		s.warnNow("gotune's stdin is an open pipe, and a run was made before anything had come on it. " +
			"If the program looks for input there, add --stdin -, which waits for all of it; if not, add </dev/null.")
	}
	if takesStdin(s.e.Plan) && len(s.e.Runs) == 0 {
		feeder.Offer(os.Stdin)
	}
	if !trial.IsPiped(t.Stdin) || spool.Reopen(t.Stdin) {
		return feeder, nil
	}
	asked := t.Stdin == trial.OwnStdin
	if asked {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return nil, hint.Usage(hint.With(errors.New("--stdin - is for a pipe, and gotune's stdin is a terminal"), "pipe the input in, or name a file"))
		}
		spool.Quiet = 0
	}
	spool.Longest = 0 // it is known to end
	s.meter.Step("Reading the input")
	err := spool.Fill(ctx, os.Stdin)
	if !asked && ctx.Err() == nil && spool.Name() != t.Stdin {
		os.Remove(spool.Path)
		lacks := fmt.Errorf("cannot resume %s: its runs read what was piped into gotune, which is no longer kept, and stdin does not have the same now", s.e.ID)
		return nil, hint.With(lacks, "pipe the same input into gotune resume, or redirect a file that holds it")
	}
	if err != nil {
		return nil, err
	}
	feeder.Spooled()
	return feeder, nil
}
