package cli

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gotune/gotune/internal/shell"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/trial"
)

// invocation returns the shell line that repeats a command with the same seed. It leaves out where the results
// went, and blanks what may be secret.
func invocation(cmd *cobra.Command, args []string, j *job) string {
	argv := strings.Fields(cmd.CommandPath())
	cmd.Flags().Visit(func(f *pflag.Flag) {
		for _, value := range valuesOf(f) {
			switch {
			case slices.Contains([]string{"json", "server", "from", "seed"}, f.Name):
			case f.NoOptDefVal == "":
				argv = append(argv, "--"+f.Name, withoutSecrets(f.Name, value))
			case value == f.NoOptDefVal:
				argv = append(argv, "--"+f.Name)
			default:
				argv = append(argv, "--"+f.Name+"="+value)
			}
		}
	})
	if j.from != "" {
		argv = append(argv, "--from", j.from)
	}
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

// withoutSecrets returns a flag's value as it may be stored.
func withoutSecrets(flag, value string) string {
	s := trial.Service{Headers: []string{""}}
	field := map[string]*string{"url": &s.URL, "ready": &s.Ready, "body": &s.Body, "load": &s.Load, "header": &s.Headers[0]}[flag]
	if field == nil {
		return value
	}
	*field = value
	s.Conceal()
	return s.URL + s.Ready + s.Body + s.Load + s.Headers[0]
}
