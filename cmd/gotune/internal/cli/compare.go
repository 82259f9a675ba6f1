package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/revision"
)

func init() { register(newCompare) }

func newCompare() *cobra.Command {
	var kube kubeFlags
	var start startFlags
	cmd := &cobra.Command{
		Use: "compare OLD [NEW] [flags] --bench REGEX [PACKAGES]\n" +
			"  gotune compare OLD [NEW] [flags] --build LINE -- {binary} ARGS...\n" +
			"  gotune compare PROGRAM PROGRAM [flags] -- {binary} ARGS...\n" +
			"  gotune compare IMAGE IMAGE [flags] --kube -- COMMAND...",
		Short: "Tell whether a change made a program slower",
		Long: `Compare runs two versions of a program in pairs, and says whether the new one is
faster, slower, the same, or too close to tell. OLD and NEW are git revisions or
built programs. NEW is by default the working tree, with its uncommitted changes.
Revisions are built in copies, so your own files and branches stay as they are.

The exit status is 3 if a gate finds a regression, 1 if something could not be
built or run, 2 for bad usage, and otherwise 0.`,
		Example: `  # Did my edits slow any benchmark down?
  gotune compare HEAD --bench . ./...

  # A command, between two releases
  gotune compare v1.4.0 v1.5.0 --build 'go build -o {binary} .' -- {binary} input.json

  # A gate for a pull request, against where the branch began
  gotune compare origin/main... --fail-if-slower 2% --bench . ./...

  # Two servers that are built already
  gotune compare ./old ./new --url 'http://127.0.0.1:{port}/' -- {binary} -addr :{port}`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := draftComparison(cmd, args, &kube)
			if err != nil {
				return err
			}
			return start.start(cmd, args, d)
		},
	}
	cmd.Flags().SortFlags = false
	for _, o := range config.CompareOptions() {
		if !o.FileOnly {
			addOption(cmd, o)
		}
	}
	kube.imagesAreArguments = true
	kube.add(cmd)
	start.add(cmd)
	cmd.SetFlagErrorFunc(explainUnknownFlag)
	return cmd
}

// draftComparison turns the flags and the arguments into a comparison to run.
func draftComparison(cmd *cobra.Command, args []string, kube *kubeFlags) (*config.Draft, error) {
	cluster, err := kube.plan()
	if err != nil {
		return nil, hint.Usage(err)
	}
	d, err := config.New(record.Plan{Comparison: &record.Comparison{}, Limits: trial.Limits{Enforce: "auto"}, Kube: cluster}, true)
	if err != nil {
		return nil, err
	}
	if err := setOptions(cmd, d, config.CompareOptions()); err != nil {
		return nil, hint.Usage(err)
	}
	names, command := args, []string(nil)
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		names, command = args[:dash], args[dash:]
	}
	rest, err := findSides(cmd.Context(), &d.Plan, names)
	switch isBench := d.Plan.Target.Benchmark != nil; {
	case err != nil:
		return nil, err
	case isBench:
		d.SetPackages(append(rest, command...))
	case len(rest) > 0:
		err = hint.With(fmt.Errorf("%s stands before --, and belongs to no flag", shell.Quote(rest[0])),
			"put quotes around a flag's value that has spaces, and the whole command after --")
	default:
		err = d.SetCommand(command, true)
	}
	if err == nil {
		err = d.Finish()
	}
	if err == nil {
		err = cmp.Or(revision.CheckRelative(cmd.Context(), d.Plan), resolveStdin(cmd.Context(), d))
	}
	if err != nil {
		return nil, hint.Usage(err)
	}
	if d.Plan.Kube != nil { // nothing is built there, so the cases are known already
		d.Plan.Comparison.Cases = d.Plan.CommandCases()
	}
	return d, fitKube(d)
}

// findSides fills in the sides that the first one or two arguments name, and returns the others.
func findSides(ctx context.Context, p *record.Plan, args []string) (rest []string, err error) {
	c := p.Comparison
	switch {
	case p.Kube != nil && (len(args) < 2 || args[0] == args[1]):
		return nil, hint.Usage(hint.With(errors.New("with --kube, OLD and NEW are two images"),
			"write it like: gotune compare --kube shop/api:1.4 shop/api:1.5 -- /api ARGS"))
	case p.Kube != nil:
		c.Old, c.New = record.Side{Name: args[0], Image: args[0]}, record.Side{Name: args[1], Image: args[1]}
		c.Layouts = 1
		return args[2:], nil
	case len(args) == 0:
		return nil, hint.Usage(hint.With(errors.New("there is nothing to compare with"),
			"name a revision or a program first, as in: gotune compare main --bench . ./..."))
	}
	return revision.FindSides(ctx, c, p.Target, args)
}
