package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func init() { register(newResume) }

func newResume() *cobra.Command {
	var more moreFlags
	var asJSON bool
	j := &job{}
	cmd := &cobra.Command{
		Use:   "resume ID [-- COMMAND...]",
		Short: "Go on with a stopped experiment, or give one more runs",
		Long: `Resume goes on from the last finished run, and makes the choices that the
experiment would have made. It runs in the experiment's folder, with the GOGC,
GOMAXPROCS and GOMEMLIMIT that the baseline had, and refuses a changed binary.

More runs reopen the search. A confirmation is never made longer, since that
would spoil its error rate: it starts afresh. For a sweep, --runs counts rounds.

Secrets are not stored. Those from variables or an experiment file are read again.
For any other, resume asks for the flag or the command that held it.` + idHelp,
		Example: `  # After Ctrl-C, a crash or a full disk
  gotune resume last

  # Twenty more runs to search; a new confirmation of up to 60 pairs
  gotune resume 3fa9 --runs +20
  gotune resume 3fa9 --confirm 60

  # With a password, which was not stored
  gotune tune -- ./app --password=hunter2
  gotune resume last -- ./app --password=hunter2`,
		Args:              func(cmd *cobra.Command, args []string) error { return oneID(cmd, args[:dashOrEnd(cmd, args)]) },
		ValidArgsFunction: completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withClaim(args[0], func(s *sitting) (err error) {
				e := s.e
				extended, err := more.extend(e)
				if err != nil {
					return hint.Usage(err)
				}
				if !extended && e.State() == record.Finished {
					fmt.Fprintf(cmd.ErrOrStderr(), "Experiment %s has finished. To give it more, add --runs +N%s.\n\n", e.ID, when(e.Plan.Sweep == nil, " or --confirm N"))
					r := report.New(secretsOf(cmd).Experiment(e))
					return cmp.Or(printReport(cmd, r, asJSON), gateStatus(r))
				}
				if j.server, err = earlierServer(cmd, s); err != nil {
					return err
				}
				if j.client, err = dial(cmd, j.server); err != nil {
					return err
				}
				if err := restoreSecrets(cmd, e, s.gaps, args[1:]); err != nil {
					return err
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Resuming %s after %d runs.\n", e.ID, len(e.Runs))
				return j.carry(cmd, s, asJSON)
			})
		},
	}
	cmd.Flags().SortFlags = false
	more.add(cmd)
	cmd.Flags().BoolVar(&j.force, "force", false, "go on although the binary or the machine has changed")
	addServerFlag(cmd)
	addSecretFlags(cmd)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// dashOrEnd returns how many arguments stand before a command. There is one even in "resume -- ID".
func dashOrEnd(cmd *cobra.Command, args []string) int {
	if cmd.ArgsLenAtDash() > 0 {
		return cmd.ArgsLenAtDash()
	}
	return len(args)
}

// withClaim runs f on a stored experiment that may be run here, and that no other process can change meanwhile.
func withClaim(ref string, f func(*sitting) error) error {
	return withStore(func(s *store.Store) (err error) {
		id, err := s.Find(ref)
		if err != nil {
			return wrongID(err)
		}
		claim, err := s.Claim(id)
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, claim.Release()) }()
		e, gaps, err := claim.Load()
		if err != nil {
			return err
		}
		if e.Uploaded {
			return hint.With(fmt.Errorf("experiment %s was uploaded, and gotune runs no command that came over the network", id),
				"resume it where it began, or try its findings on a command of your own: gotune tune --from %s -- COMMAND", id)
		}
		return f(&sitting{store: s, claim: claim, e: e, started: time.Now(), resumed: true, gaps: gaps})
	})
}

// earlierServer returns the server that was chosen now, or else the one that the experiment went to before.
func earlierServer(cmd *cobra.Command, s *sitting) (string, error) {
	if server := chosenServer(cmd); server != "" || cmd.Flags().Changed("server") {
		return server, nil
	}
	deliveries, err := s.store.Uploads()
	for _, d := range deliveries {
		if d.ID == s.e.ID {
			return d.Server, nil
		}
	}
	return "", err
}
