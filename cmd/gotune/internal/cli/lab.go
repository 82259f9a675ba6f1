package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/machine"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/host"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab"
)

func init() { register(newLab) }

// labOptions are those of a sweep's options that a study leaves open.
var labOptions = config.Select(config.SweepOptions(), "go", "runs", "budget", "timeout", "seed", "project", "server")

func newLab() *cobra.Command {
	var start startFlags
	var quick, full, path bool
	var names []string
	list := ""
	for _, s := range lab.Studies {
		names, list = append(names, s.Name), list+fmt.Sprintf("  %-11s %s\n", s.Name, s.Question)
	}
	cmd := &cobra.Command{
		Use:   "lab [STUDY]",
		Short: "Run a ready study of the scheduler or the collector on this machine",
		Long: "A study is a sweep of programs that gotune carries, and ends with its conclusion:\n\n" + list + `
The programs are compiled by each toolchain that --go names, or by the go on the
PATH. For each toolchain a study takes under 2 minutes on 2 cores.`,
		Example: `  gotune lab scheduler --quick
  gotune lab gc --go 1.24.9,1.26.8

  # The workloads, and one of them as a target
  "$(gotune lab --path)"
  gotune tune -- "$(gotune lab --path)" parser`,
		Args: cobra.MaximumNArgs(1), ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case quick && full:
				return hint.Usage(hint.With(errors.New("a study has one size, not both --quick and --full"), "leave one out"))
			case path && len(args) > 0:
				return hint.Usage(hint.With(errors.New("--path takes no study: one program has every workload"), "use 'gotune lab --path' alone"))
			case !path && len(args) == 0 && cmd.Flags().NFlag() > 0:
				return hint.Usage(hint.With(errors.New("no study is named"), "use one of %s", strings.Join(names, ", ")))
			case !path && len(args) == 0:
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\nRun one with 'gotune lab STUDY', and add --quick for a first look.\n", list)
				return err
			}
			var study lab.Study
			if !path {
				var found bool
				if study, found = lab.Find(args[0]); !found {
					return hint.Usage(hint.Unknown("study", args[0], names))
				}
			}
			d, err := labDraft(cmd)
			if err != nil {
				return err
			}
			if path {
				return printWorkloads(cmd, d.Plan.Sweep.Toolchains)
			}
			size := lab.Standard
			if quick {
				size = lab.Quick
			} else if full {
				size = lab.Full
			}
			if err := study.AddCells(&d.Plan, size, host.This(cmd.Context())); err != nil {
				return err
			}
			return start.start(cmd, args, d)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&quick, "quick", false, "small sizes and few rounds: under 20 seconds once built")
	cmd.Flags().BoolVar(&full, "full", false, "the published sizes, which take many minutes")
	cmd.Flags().BoolVar(&path, "path", false, "build the program that has the workloads, and print its path")
	for _, o := range labOptions {
		addOption(cmd, o)
	}
	start.add(cmd)
	return cmd
}

// labDraft returns a draft with the toolchains and all else that the flags say, but no cells yet.
func labDraft(cmd *cobra.Command) (*config.Draft, error) {
	d, err := config.New(lab.NewPlan(), true)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(setOptions(cmd, d, labOptions), d.Finish()); err != nil {
		return nil, hint.Usage(err)
	}
	names, err := toolchainNames(cmp.Or(d.Layout.Go, record.LocalGo))
	if err != nil {
		return nil, err
	}
	for _, name := range record.RuntimeKnobs {
		if value := os.Getenv(name); value != "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "The lab runs without the %s=%s of your environment.\n", name, shell.Printable(value))
			if err := os.Unsetenv(name); err != nil {
				return nil, err
			}
		}
	}
	d.Plan.Target.Dir = os.TempDir() // the workloads need no folder of the user's
	d.Plan.Sweep.Toolchains, err = findToolchains(cmd, names)
	return d, err
}

func printWorkloads(cmd *cobra.Command, toolchains []record.Toolchain) error {
	home, err := store.Home()
	if err != nil {
		return err
	}
	for _, t := range toolchains {
		binary, err := machine.BuildWorkloads(cmd.Context(), t, lab.Study{}, home, func(step string) { fmt.Fprintln(cmd.ErrOrStderr(), step) })
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), binary)
	}
	return nil
}
