package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/engine"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func init() { register(newResume) }

func newResume() *cobra.Command {
	var flags resumeFlags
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
			return withStore(func(s *store.Store) error {
				id, err := s.Find(args[0])
				if err != nil {
					return wrongID(err)
				}
				session, err := engine.Open(s, id)
				if err != nil {
					return err
				}
				err = flags.resume(cmd, s, session, args[1:])
				return cmp.Or(err, session.Close())
			})
		},
	}
	flags.add(cmd)
	return cmd
}

type resumeFlags struct {
	runs, confirm, budget string
	force, asJSON         bool
}

func (f *resumeFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.runs, "runs", "", "at most `N` runs before confirmation in all, or +N more than so far")
	flags.StringVar(&f.confirm, "confirm", "", "confirm afresh, with at most `N` pairs")
	flags.StringVar(&f.budget, "budget", "", "real `TIME` in all, or +TIME more than was used; 0 for no limit")
	for _, name := range []string{"runs", "confirm", "budget"} {
		complete(cmd, name)
	}
	flags.BoolVar(&f.force, "force", false, "go on although the binary, the requests or the machine have changed")
	addServerFlag(cmd)
	addSecretFlags(cmd)
	addJSONFlag(cmd, &f.asJSON)
}

// more returns what the flags add to the experiment.
func (f *resumeFlags) more() (more study.More, err error) {
	pairs := func(text string) (*int, error) {
		n, err := space.ParseCount(text)
		return &n, err
	}
	err = cmp.Or(
		parseFlag("runs", f.runs, study.AmountParser(space.ParseCount), &more.Runs),
		parseFlag("confirm", f.confirm, pairs, &more.Confirm),
		parseFlag("budget", f.budget, study.AmountParser(space.ParseDuration), &more.Budget),
	)
	return more, hint.Usage(err)
}

// resume goes on with a session's experiment. command is what stood after --, if anything.
func (f *resumeFlags) resume(cmd *cobra.Command, s *store.Store, session *engine.Session, command []string) error {
	e := session.Experiment
	more, err := f.more()
	if err != nil {
		return err
	}
	hasWork, err := session.Extend(more)
	if err != nil {
		return err
	}
	if !hasWork {
		fmt.Fprintf(cmd.ErrOrStderr(), "Experiment %s has finished. To give it more, add --runs +N%s.\n\n", e.ID, when(e.Plan.Study() == record.TuneStudy, " or --confirm N"))
		r := report.New(secretsOf(cmd).Experiment(e))
		return cmp.Or(printReport(cmd, r, f.asJSON), gateStatus(r))
	}
	address, err := earlierServer(cmd, s, e.ID)
	if err != nil {
		return err
	}
	server, err := dial(cmd, address)
	if err != nil {
		return err
	}
	if err := restoreSecrets(cmd, e, session.Withheld, command); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Resuming %s after %d runs.\n", e.ID, len(e.Runs))
	return runSession(cmd, session, engine.Options{Server: server, Force: f.force}, f.asJSON)
}

// dashOrEnd returns how many arguments stand before a command. There is one even in "resume -- ID".
func dashOrEnd(cmd *cobra.Command, args []string) int {
	if cmd.ArgsLenAtDash() > 0 {
		return cmd.ArgsLenAtDash()
	}
	return len(args)
}

// earlierServer returns the server that was chosen now, or else the one that the experiment went to before.
func earlierServer(cmd *cobra.Command, s *store.Store, id string) (string, error) {
	if server := chosenServer(cmd); server != "" || cmd.Flags().Changed("server") {
		return server, nil
	}
	uploads, err := s.Uploads()
	for _, u := range uploads {
		if _, invalid := upload.Canonical(u.Server); u.ID == id && invalid == nil {
			return u.Server, nil
		}
	}
	return "", err
}
