package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/source"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

func init() { register(newAdvise) }

// adviseFlags holds the flags of "gotune advise".
type adviseFlags struct {
	growth float64
	asJSON bool
	// project is what the advice is stored under.
	project string
}

func newAdvise() *cobra.Command {
	var f adviseFlags
	cmd := &cobra.Command{
		Use:     "advise URL|FILE",
		Short:   "Predict what to set, from the metrics of a program in production",
		Long:    `Read a Go program's metrics, and say what is wrong and what to set.`,
		Example: `  gotune advise scrape.txt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := dial(cmd, chosenServer(cmd))
			if err != nil {
				return err
			}
			r := &advice.Record{Created: time.Now().UTC(), Growth: f.growth, Warnings: []string{}}
			if err := f.adviseProcess(cmd, args, r); err != nil {
				return err
			}
			advise.Sort(r.Workloads)
			keepAdvice(cmd, r, f.project, server)
			return printAdvice(cmd, r, f.asJSON)
		},
	}
	cmd.Flags().Float64Var(&f.growth, "growth", advise.DefaultGrowth, "leave room for `N` times the peak live heap")
	cmd.Flags().StringVar(&f.project, "project", "", "file the advice under the project `NAME`")
	complete(cmd, "project")
	addServerFlag(cmd)
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

// adviseProcess fills in r's source and workloads from an endpoint or a file.
func (f *adviseFlags) adviseProcess(cmd *cobra.Command, args []string, r *advice.Record) error {
	if err := cobra.ExactArgs(1)(cmd, args); err != nil {
		return err
	}
	o, err := source.ReadFile(cmd.Context(), args[0])
	r.Source = advice.Source{Kind: advice.File, Address: args[0]}
	r.Workloads = append(r.Workloads, advise.Workload(args[0], o, r.Growth))
	return err
}

func printAdvice(cmd *cobra.Command, r *advice.Record, _ bool) error {
	return writeJSON(cmd.OutOrStdout(), r)
}
