package cli

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/shell"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/store"
	"github.com/gotune/gotune/internal/upload"
)

// leads is how many of an earlier experiment's settings a new one tries first. More would leave a search of
// twenty runs little of its own.
const leads = 4

// storeFlags tie a new experiment to a project, an earlier experiment and a server.
type storeFlags struct{ project, from, server string }

func (f *storeFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "try the best settings of the experiment `ID` first")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("from", completeID))
	f.addPlaces(cmd)
}

// addPlaces adds those that say where the experiment is kept.
func (f *storeFlags) addPlaces(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.project, "project", "", "file the experiment under the project `NAME`")
	complete(cmd, "project")
	addServerFlag(cmd, &f.server)
}

func addServerFlag(cmd *cobra.Command, server *string) {
	cmd.Flags().StringVar(server, "server", "", "send the trials to the 'gotune serve' at `URL` (default $GOTUNE_SERVER)")
	complete(cmd, "server")
}

// apply adds what the flags say to a job, and the line that repeats it.
func (f *storeFlags) apply(cmd *cobra.Command, args []string, j *job) (err error) {
	if j.server, err = dial(cmd, chosenServer(cmd, f.server)); err != nil {
		return err
	}
	if cmd.Flags().Changed("project") {
		j.plan.Project = f.project
	}
	if cmd.Flags().Changed("from") {
		if err := withStore(func(s *store.Store) error { return f.startFrom(s, j) }); err != nil {
			return err
		}
	}
	j.invocation = invocation(cmd, args, j)
	return nil
}

func (f *storeFlags) startFrom(s *store.Store, j *job) error {
	earlier, err := load(s, f.from)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	f.from = earlier.ID // "last" will soon mean another
	tuned := func(name string) bool {
		_, named := j.plan.Knobs.Find(name)
		return named || len(j.plan.Knobs) == 0 && slices.Contains([]string{space.GOGC, space.GOMAXPROCS, space.GOMEMLIMIT}, name)
	}
	found := false
	for _, settings := range earlier.Promising(leads) {
		for name := range settings {
			if !tuned(name) {
				delete(settings, name)
			}
		}
		if len(settings) > 0 {
			j.plan.Start, found = append(j.plan.Start, settings), true
		}
	}
	if !found {
		j.warnings = append(j.warnings, fmt.Sprintf("Experiment %s found nothing better than its baseline for these knobs, so the search starts afresh.", earlier.ID))
	}
	return nil
}

// chosenServer returns the flag's server, or else the environment's. An empty flag switches that off.
func chosenServer(cmd *cobra.Command, flag string) string {
	if cmd.Flags().Changed("server") {
		return flag
	}
	return os.Getenv("GOTUNE_SERVER")
}

// dial returns a client for server, or nil for none. Either way it takes the token out of the environment, which
// the program under test inherits.
func dial(cmd *cobra.Command, server string) (*upload.Client, error) {
	token := os.Getenv(upload.TokenVariable)
	if err := os.Unsetenv(upload.TokenVariable); err != nil || server == "" {
		return nil, err
	}
	client, err := upload.NewClient(server, token)
	if err == nil && client.Exposed() {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: the token goes to %s unencrypted; serve it with --tls-cert and --tls-key, and use https.\n", shell.Printable(client.Server))
	}
	return client, hint.Usage(err)
}

// invocation returns the shell line that repeats a command with the same seed. It leaves out where the results
// went, and blanks what may be secret.
func invocation(cmd *cobra.Command, args []string, j *job) string {
	argv := strings.Fields(cmd.CommandPath())
	cmd.Flags().Visit(func(f *pflag.Flag) {
		for _, value := range valuesOf(f) {
			switch {
			case f.Name == "json" || f.Name == "server" || f.Name == "seed":
			case f.NoOptDefVal == "":
				argv = append(argv, "--"+f.Name, withoutSecrets(f.Name, value))
			case value == f.NoOptDefVal:
				argv = append(argv, "--"+f.Name)
			default:
				argv = append(argv, "--"+f.Name+"="+value)
			}
		}
	})
	argv = append(argv, "--seed", strconv.FormatUint(j.plan.Seed, 10))
	if len(args) > 0 && j.plan.Target.Benchmark == nil {
		argv = append(argv, "--")
	}
	baseline := space.Settings{}
	for _, k := range append(space.Space{{Name: space.GOGC}, {Name: space.GOMAXPROCS}, {Name: space.GOMEMLIMIT}}, j.plan.Knobs...) {
		if value := os.Getenv(k.Name); value != "" && j.plan.Kube == nil {
			baseline[k.Name] = value
		}
	}
	line := shell.Line(baseline.Entries(), append(argv, args...))
	if dir, err := os.Getwd(); err == nil {
		line = "cd " + shell.Quote(dir) + " && " + line
	}
	return line
}
