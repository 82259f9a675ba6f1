package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestHelpStaysTextInAPage(t *testing.T) {
	cmd := &cobra.Command{
		Use: "try A\n  gotune try B", Short: "Try it", DisableFlagsInUseLine: true,
		Long:    "It reads\n.env and\n'quotes'.\n\n  one  row\n  two  rows",
		Example: "  gotune try --metric '(\\d+)' \\\n      ./app",
	}
	cmd.Flags().StringP("format", "f", "env", "the `FORMAT` to write")
	cmd.Flags().Bool("json", false, "print JSON")
	cmd.Flags().Bool("secret", false, "not for users")
	cmd.Flag("secret").Hidden = true
	(&cobra.Command{Use: "gotune"}).AddCommand(cmd)

	got := string(manPage(cmd, edition{"v1.2.3", "2026-01-02"}))
	for _, want := range []string{
		`.TH GOTUNE\-TRY 1 2026-01-02 "gotune v1.2.3"`,
		".SH NAME\ngotune\\-try \\- Try it\n",
		".nf\ngotune try A\ngotune try B\n.fi\n",
		"\n\\&.env and\n\\(aqquotes\\(aq.\n",
		".nf\n  one  row\n  two  rows\n.fi\n",
		`\fB\-f\fR, \fB\-\-format\fR \fIFORMAT\fR` + "\nthe FORMAT to write (default env)\n",
		`\fB\-\-json\fR` + "\nprint JSON\n",
		`gotune try \-\-metric \(aq(\ed+)\(aq \e` + "\n    ./app\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the page lacks %q:\n%s", want, got)
		}
	}
	if strings.Contains(got, "secret") {
		t.Error("the page has a hidden flag")
	}
}
