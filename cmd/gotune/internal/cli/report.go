package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func init() { register(newReport) }

func newReport() *cobra.Command {
	var format, output string
	cmd := &cobra.Command{
		Use:   "report ID",
		Short: "Write an experiment's evidence as one HTML file, or as Markdown",
		Long: `Report writes a page for a reviewer: the verdict, the confirmation pairs, what
memory buys, each knob's effect, why it helped, and the command that repeats it.
The HTML is one file that needs no network. The Markdown fits a pull request.

It goes to stdout, except that HTML meant for a terminal goes to gotune-ID.html.` + idHelp,
		Example: `  gotune report last -o report.html
  gotune report last --format markdown | gh pr comment --body-file -`,
		Args: oneID, ValidArgsFunction: completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			if format == "" && strings.EqualFold(filepath.Ext(output), ".md") {
				format = "markdown"
			}
			markdown := format == "markdown" || format == "md"
			if !markdown && format != "" && format != "html" {
				return hint.Usage(hint.With(fmt.Errorf("a report cannot be in %q", format), "use html or markdown; 'gotune export' has the other formats"))
			}
			return withExperiment(cmd, args[0], func(e *record.Experiment) error {
				if markdown {
					return writeOutput(cmd, e, output, func(w io.Writer) error { return page.Markdown(w, e) })
				}
				if output == "" && term.Open(cmd.OutOrStdout()).Width > 0 {
					output = "gotune-" + e.ID + ".html"
				}
				return writeOutput(cmd, e, output, func(w io.Writer) error { return page.HTML(w, e, page.Options{}) })
			})
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "the `FORMAT`: html, or markdown, which a FILE ending in .md implies")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`")
	complete(cmd, "format", "html", "markdown")
	addWorkloadFlag(cmd)
	return cmd
}
