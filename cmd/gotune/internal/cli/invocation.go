package cli

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// invocation returns the shell line that repeats a command with the same seed. It leaves out where the results
// went, and masks secrets word by word, since quoting would disguise them.
func invocation(cmd *cobra.Command, args []string, p record.Plan, from string) string {
	argv := strings.Fields(cmd.CommandPath())
	cmd.Flags().Visit(func(f *pflag.Flag) {
		for _, value := range valuesOf(f) {
			switch {
			case slices.Contains([]string{"json", "server", "from", "seed"}, f.Name):
			case f.NoOptDefVal == "":
				argv = append(argv, "--"+f.Name, value)
			case value == f.NoOptDefVal:
				argv = append(argv, "--"+f.Name)
			default:
				argv = append(argv, "--"+f.Name+"="+value)
			}
		}
	})
	if from != "" {
		argv = append(argv, "--from", from)
	}
	argv = append(argv, "--seed", strconv.FormatUint(p.Seed, 10))
	if dash := cmd.ArgsLenAtDash(); p.Study() == record.CompareStudy && dash > 0 {
		argv, args = append(argv, args[:dash]...), args[dash:]
	}
	if len(args) > 0 && p.Target.Benchmark == nil {
		argv = append(argv, "--")
	}
	baseline := space.Settings{}
	for _, k := range append(space.Space{{Name: space.GOGC}, {Name: space.GOMAXPROCS}, {Name: space.GOMEMLIMIT}}, p.Knobs...) {
		if value := os.Getenv(k.Name); value != "" && p.Kube == nil {
			baseline[k.Name] = value
		}
	}
	secrets := secretsOf(cmd)
	secrets.Learn(p)
	line := shell.Line(secrets.Words(baseline.Entries()), secrets.Words(append(argv, args...)))
	if dir, err := os.Getwd(); err == nil {
		line = shell.InDir(dir, line)
	}
	return line
}
