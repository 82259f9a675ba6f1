package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
)

// planFlags are the flags that say what experiment to run: an experiment file, and one for each of config.Options.
type planFlags struct {
	file string
	// sweep says that they are a sweep's.
	sweep bool
	kube  kubeFlags
}

// options returns the options that have a flag, and the plan that they start from.
func (f *planFlags) options() ([]config.Option, record.Plan) {
	limits := trial.Limits{Enforce: "auto"}
	if f.sweep {
		return config.SweepOptions(), record.Plan{Sweep: &record.Sweep{}, Warmup: 1, Limits: limits}
	}
	return config.Options, record.Plan{Confirm: tune.DefaultConfirm, Search: search.Bayes, Limits: limits}
}

func (f *planFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.file, "file", "f", "", "read the experiment from `FILE`, which flags override (default "+config.DefaultFile+", if nothing else is named)")
	cobra.CheckErr(cmd.MarkFlagFilename("file", "yaml", "yml"))
	options, _ := f.options()
	for _, o := range options {
		if !o.FileOnly {
			addOption(cmd, o)
		}
	}
	f.kube.add(cmd)
}

func addOption(cmd *cobra.Command, o config.Option) {
	switch o.Type {
	case config.Switch:
		cmd.Flags().Bool(o.Name, false, o.Usage)
	case config.List:
		cmd.Flags().StringArray(o.Name, nil, o.Usage)
	default:
		cmd.Flags().String(o.Name, "", o.Usage)
	}
	switch {
	case o.Name == "knob" || o.Name == "baseline":
		names := []string{space.GOGC + "=", space.GOMAXPROCS + "=", space.GOMEMLIMIT + "=", trial.CPULimit + "=", trial.MemoryLimit + "="}
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(o.Name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace)))
	case o.Name == "from":
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(o.Name, completeID))
	case o.Type != config.Path && o.Type != config.Switch:
		complete(cmd, o.Name, o.Choices...)
	}
}

// setOptions gives a draft every option that the command line has.
func setOptions(cmd *cobra.Command, d *config.Draft, options []config.Option) error {
	for _, o := range options {
		flag := cmd.Flags().Lookup(o.Name)
		if o.FileOnly || flag == nil || !flag.Changed {
			continue
		}
		for _, value := range valuesOf(flag) {
			if err := d.Set(o, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// draft turns the file, the flags and the arguments into an experiment to run.
func (f *planFlags) draft(cmd *cobra.Command, args []string) (*config.Draft, error) {
	isBench := cmd.Flags().Changed("bench")
	if cmd.ArgsLenAtDash() > 0 && !isBench {
		return nil, hint.With(fmt.Errorf("%q stands before --, and belongs to no flag", args[0]),
			"put quotes around a flag's value that has spaces, and the whole command after --")
	}
	commanded := len(args) > 0 || isBench
	options, defaults := f.options()
	var err error
	if defaults.Kube, err = f.kube.plan(); err != nil {
		return nil, err
	}
	d, err := config.New(defaults, commanded)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(config.DefaultFile); err == nil && !commanded && !cmd.Flags().Changed("file") {
		f.file = config.DefaultFile
	}
	if f.file != "" || cmd.Flags().Changed("file") {
		if err := d.Read(f.file); err != nil {
			return nil, err
		}
	}
	if err := setOptions(cmd, d, options); err != nil {
		return nil, err
	}
	if err := d.SetCommand(args, cmd.ArgsLenAtDash() == 0); err != nil {
		return nil, err
	}
	if err := d.Finish(); err != nil {
		return nil, err
	}
	return d, resolveStdin(cmd.Context(), d)
}
