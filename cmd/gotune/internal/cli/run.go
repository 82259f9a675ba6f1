package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/policy"
)

func init() { register(newRun) }

// The statuses of a shell for a program that does not start, which keep them apart from most programs' own.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
)

// policyFlags are the flags of run that stand for the library's variables. They are passed on as those variables, so
// that a program with the library in it goes on as it was started.
var policyFlags = []struct{ name, variable, usage string }{
	{"round", policy.RoundVariable, "round the CPU quota `up|down` (default: up, and to at least 2, as Go does)"},
	{"min-procs", policy.MinProcsVariable, "keep GOMAXPROCS at `N` or more"},
	{"memory-ratio", policy.RatioVariable, "the `SHARE` of the memory limit that Go may use (default 0.9)"},
	{"memory-reserve", policy.ReserveVariable, "keep at least `SIZE` for memory outside Go (default 16MiB)"},
}

func newRun() *cobra.Command {
	var (
		root, profile  string
		lines, verbose bool
	)
	cmd := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARG...]",
		Short: "Start a program with GOMAXPROCS and GOMEMLIMIT set from the limits",
		Long: `Set GOMAXPROCS and GOMEMLIMIT from the container's limits, and become the program: signals, exit status and
process ID are its own. It is an entry point for binaries that cannot be rebuilt, of any Go version.

A variable that is already set wins. GOMAXPROCS is left out where the program's own runtime will get it right, so that
it can follow a resize. What was set is listed in GOTUNE_SET, so that gotune's library may take over from there.

A profile, from 'gotune export --format profile', adds the settings that were proved. If it is damaged, or was proved
with another Go release or other limits, run says so and starts the program without it.

The exit status is 127 if the program is not found, and 126 if it cannot be started.`,
		Example: `  gotune run -- /app/server --port 8080
  gotune run --memory-reserve 150Mi -- ./uses-cgo
  gotune run --profile gotune.profile.json -- /app/server
  eval "$(gotune run --print)"`,
		RunE: func(cmd *cobra.Command, argv []string) error {
			if len(argv) == 0 && !lines {
				return hint.Usage(hint.With(errors.New("no program to run"),
					"name one, as in 'gotune run -- ./server', or ask for a shell's lines with --print"))
			}
			chosen, err := policyVariables(cmd)
			if err != nil {
				return err
			}
			stderr := cmd.ErrOrStderr()
			var program string
			var build gobin.Info
			if len(argv) > 0 {
				if program, err = exec.LookPath(argv[0]); err != nil {
					return cannotRun(stderr, argv[0], err)
				}
				build, _ = gobin.Read(program) // a script may start any Go, so it counts as one that knows no quota
			}
			limits, err := limitsBelow(cmd.Context(), root)
			if err != nil {
				return err
			}
			start := planStart(limits, startRequest{program, build, chosen, cmp.Or(profile, os.Getenv(policy.ProfileVariable))}, os.Getenv)
			printLimitWarnings(stderr, start.warnings)
			if verbose {
				for _, reason := range start.reasons {
					fmt.Fprintf(stderr, "gotune: %s\n", shell.Printable(reason))
				}
			}
			if lines {
				return start.writeShell(cmd.OutOrStdout())
			}
			err = become(program, argv, start.environ(os.Environ()))
			if errors.As(err, new(exitStatus)) {
				return err
			}
			return cannotRun(stderr, argv[0], err)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program's name is the program's
	flags.BoolVar(&lines, "print", false, "write export lines for a shell, and run nothing")
	flags.BoolVarP(&verbose, "verbose", "v", false, "say on stderr what is set, and why")
	flags.StringVar(&profile, "profile", "", "apply the profile in `FILE` if its conditions hold (default $GOTUNE_PROFILE)")
	for _, f := range policyFlags {
		flags.String(f.name, "", f.usage)
	}
	addRootFlag(cmd, &root)
	return cmd
}

// policyVariables returns the policy flags that were given, as NAME=value entries.
func policyVariables(cmd *cobra.Command) ([]string, error) {
	var entries []string
	for _, f := range policyFlags {
		flag := cmd.Flags().Lookup(f.name)
		if !flag.Changed {
			continue
		}
		text := flag.Value.String()
		switch f.variable { // flags take the spellings of the other commands, which the library has no room for
		case policy.ReserveVariable:
			bytes, err := space.ParseSize(text)
			if err != nil {
				return nil, hint.Usage(fmt.Errorf("--%s: %w", f.name, err))
			}
			text = space.FormatSize(bytes)
		case policy.RatioVariable:
			if share, _, err := space.Share.Parse(text); err == nil {
				text = strconv.FormatFloat(share, 'f', -1, 64)
			}
		}
		if advice := new(policy.Policy).Set(f.variable, text); advice != "" {
			return nil, hint.Usage(hint.With(fmt.Errorf("--%s cannot be %q", f.name, flag.Value), "%s", advice))
		}
		entries = append(entries, f.variable+"="+text)
	}
	return entries, nil
}

// cannotRun reports a program that did not start, and returns the status for it.
func cannotRun(stderr io.Writer, name string, err error) error {
	status, next := exitCannotExecute, "check that it is an executable file, built for this system or starting with a #! line"
	_, missing := os.Stat(name)
	local := missing == nil && !strings.ContainsRune(name, '/')
	switch {
	case errors.Is(err, exec.ErrDot) || errors.Is(err, exec.ErrNotFound) && local:
		status, next = exitNotFound, "for the file in this folder, write "+shell.Quote("./"+name)
	case errors.Is(err, exec.ErrNotFound) || errors.As(err, new(*exec.Error)) && errors.Is(err, fs.ErrNotExist):
		status, next = exitNotFound, "check the spelling, and give the whole path if it is not on PATH"
	case errors.Is(err, fs.ErrNotExist):
		status, next = exitNotFound, "the file is there, so it is its interpreter or dynamic loader that is missing"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // the outer ones repeat the name
	}
	fmt.Fprintf(stderr, "gotune: cannot run %s: %v\nhint: %s\n", shell.Quote(name), err, next)
	return exitStatus(status)
}
