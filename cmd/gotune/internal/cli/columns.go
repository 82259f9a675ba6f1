package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// writeColumns aligns rows whose cells may hold foreign text. Empty cells at a row's end leave no blanks behind.
func writeColumns(w io.Writer, indent string, rows [][]string) error {
	var table strings.Builder
	tw := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(tw, printableCell(cell), "\t")
		}
		fmt.Fprintln(tw)
	}
	_ = tw.Flush() // a Builder takes everything
	for line := range strings.Lines(table.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(indent+line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func printableCell(text string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(shell.Printable(text))
}

// formatOr formats *v, or returns absent if there is none.
func formatOr[T any](v *T, format func(T) string, absent string) string {
	if v == nil {
		return absent
	}
	return format(*v)
}
