package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/host"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/target/toolchain"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func init() { register(newSweep) }

func newSweep() *cobra.Command {
	flags := planFlags{sweep: true}
	var start startFlags
	cmd := &cobra.Command{
		Use:   "sweep [flags] -- COMMAND...\n  gotune sweep [flags] --bench REGEX [PACKAGE]\n  gotune sweep [flags] --url URL -- SERVER...\n  gotune sweep [flags] -f FILE [-- COMMAND...]",
		Short: "Measure every combination of knobs, quotas and Go versions",
		Long: fmt.Sprintf(`Sweep runs every combination of the values that you list, on any target that tune
takes. Each of %d rounds runs every cell once, in a shuffled order. A cell is
marked better or worse than the reference only where that holds after correcting
for the number of comparisons. With nothing to vary, it varies GOMAXPROCS.

The reference has each knob's first value, unless --baseline or the environment
picks another. In a list, unset leaves a variable out. A sweep has at most %d
cells; one that fails is shown as failed, and the rest go on.`, sweep.DefaultRuns, sweep.MaxCells),
		Example: `  # How does it scale, and where is the knee?
  gotune sweep --knob GOMAXPROCS=1..16 -- ./indexer data/

  # Quota by GOMAXPROCS, compared within each quota
  gotune sweep --cpus 0.5,1,2 --knob GOMAXPROCS=unset,1,2,8 --per limits.cpus -- ./app

  # What did the new Go change?
  gotune sweep --go 1.24.9,1.26.8 --bench 'BenchmarkParse$' ./parser
  gotune sweep --go 1.24.9,1.26.8 --build 'go build -o {binary} .' -- {binary} input

  # A gate for CI
  gotune sweep --knob app=./old,./new --fail-if-slower 5% --runs 20 -- {app} input`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := flags.draft(cmd, args)
			if err != nil {
				return hint.Usage(err)
			}
			if d.Plan.Kube != nil {
				if err := layOnKube(d); err != nil {
					return err
				}
				return start.start(cmd, args, d)
			}
			names, err := toolchainNames(d.Layout.Go)
			if err != nil {
				return err
			}
			if err := sweep.LayOut(&d.Plan, host.This(cmd.Context()), names, d.Layout.Per, d.Getenv); err != nil {
				return err
			}
			if d.Plan.Sweep.Toolchains, err = findToolchains(cmd, names); err != nil {
				return err
			}
			return start.start(cmd, args, d)
		},
	}
	flags.add(cmd)
	start.add(cmd)
	cmd.SetFlagErrorFunc(explainUnknownFlag)
	return cmd
}

func toolchainNames(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	names, err := toolchain.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("--go: %w", err)
	}
	return names, nil
}

func findToolchains(cmd *cobra.Command, names []string) ([]record.Toolchain, error) {
	meter := term.NewMeter(term.Open(cmd.ErrOrStderr()))
	defer meter.Clear()
	return toolchain.Find(cmd.Context(), names, meter.Step)
}
