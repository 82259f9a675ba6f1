package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

func init() { register(newExport) }

func newExport() *cobra.Command {
	var name, output string
	var options export.Options
	var into intoFlags
	var names []string
	list := ""
	for _, f := range export.Formats() {
		names, list = append(names, f.Name), list+fmt.Sprintf("\n  %-11s %s", f.Name, f.Description)
	}
	cmd := &cobra.Command{
		Use:   "export ID",
		Short: "Write an experiment's settings for deployment, or its runs for analysis",
		Long: "Export writes an experiment in the format of another tool:\n" + list + `

The first six hold the settings and limits that the gain was measured with.
The go format holds what is safe to ship in a program that others run.
They change nothing unless the verdict is improved or rescued.

With --into it edits a Kubernetes manifest, a Compose file or a Dockerfile in
place, and prints the diff. It changes only what was decided, and writes nothing
if the file's limits are not those that the answer was proved under.` + idHelp,
		Example: `  gotune export last >> .env
  gotune export last --into compose.yaml
  gotune export last --format kubernetes --name api -o patch.yaml
  kubectl patch deployment api --patch-file patch.yaml

  # A second opinion
  gotune export last --format benchstat | benchstat -col settings -`,
		Args: oneID, ValidArgsFunction: completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := export.Find(name)
			if err != nil {
				return err
			}
			return withExperiment(cmd, args[0], func(e *record.Experiment) error {
				if into.given(cmd) {
					return into.edit(cmd, e, options)
				}
				return writeOutput(cmd, e, output, func(w io.Writer) error {
					notes, err := format.Write(w, e, options)
					printNotes(cmd, notes...)
					return err
				})
			})
		},
	}
	cmd.Flags().StringVar(&name, "format", "env", "the `FORMAT`, from the list above")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, not to stdout")
	cmd.Flags().StringVar(&options.Name, "name", "", "the `NAME` of the Compose service or Kubernetes container, which may be KIND/WORKLOAD/NAME (default the manifest's, or the program's)")
	cmd.Flags().BoolVar(&options.Candidate, "candidate", false, "export the search's pick even if it is not recommended")
	into.add(cmd)
	complete(cmd, "format", names...)
	complete(cmd, "name")
	addWorkloadFlag(cmd)
	return cmd
}
