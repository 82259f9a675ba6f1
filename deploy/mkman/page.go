package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// An edition is the version and date in every page's footer.
type edition struct{ version, date string }

// general is what holds for every command, and so is in no command's help. It is roff.
const general = `.SH EXIT STATUS
0 for a finished experiment whatever its verdict, 1 for a failure, 2 for bad usage and 130 for an interrupt.
.BR gotune\-doctor (1),
.BR gotune\-run (1)
and
.BR gotune\-sweep (1)
have more.
.SH ENVIRONMENT
.TP
.B GOTUNE_HOME
Where experiments are stored, by default gotune in the user's state folder.
.TP
.BR GOTUNE_SERVER ", " GOTUNE_TOKEN
A dashboard to send experiments to, and its token.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I gotune.yaml
The experiment that tune and sweep read when the command line names none.
.TP
.I share/doc/gotune
The manual, below the prefix that gotune is installed in.
`

func subcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// manPage sets a command's help in man(7). Cobra's own generator reads help as Markdown, which runs the rows of its
// tables and the forms of its usage together.
func manPage(cmd *cobra.Command, e edition) []byte {
	var p page
	p.macro(`.TH %s 1 %s "gotune %s" "gotune manual"`, escape(strings.ToUpper(pageName(cmd))), e.date, escape(e.version))
	p.macro(".nh\n.ad l\n.SH NAME") // a flag that is broken over two lines cannot be searched for
	p.text(pageName(cmd) + " - " + cmd.Short)
	p.macro(".SH SYNOPSIS")
	if cmd.HasAvailableSubCommands() {
		p.verbatim(cmd.CommandPath() + " COMMAND [flags]")
	} else {
		p.verbatim(strings.ReplaceAll(cmd.UseLine(), "\n  ", "\n"))
	}
	p.macro(".SH DESCRIPTION")
	for i, paragraph := range strings.Split(strings.TrimSpace(cmd.Long), "\n\n") {
		if i > 0 {
			p.macro(".PP")
		}
		if strings.HasPrefix(paragraph, " ") {
			p.verbatim(paragraph)
		} else {
			p.text(paragraph)
		}
	}
	if cmd.HasAvailableSubCommands() {
		p.macro(".SH COMMANDS")
	}
	for _, sub := range subcommands(cmd) {
		if cmd.HasParent() {
			p.macro(".TP\n.B %s", escape(sub.Name()))
		} else {
			p.macro(".TP\n.BR %s (1)", escape(pageName(sub)))
		}
		p.text(sub.Short)
	}
	p.macro(".SH OPTIONS")
	cmd.InitDefaultHelpFlag()
	cmd.Flags().VisitAll(p.option)
	if cmd.Example != "" {
		p.macro(".SH EXAMPLES")
		p.verbatim(strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
	}
	if cmd.HasParent() {
		p.macro(".SH SEE ALSO\n.BR gotune (1)")
	} else {
		p.WriteString(general)
	}
	return p.Bytes()
}

type page struct{ bytes.Buffer }

func (p *page) macro(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// text writes plain text, escaped so that roff does not read it as commands.
func (p *page) text(s string) {
	for line := range strings.SplitSeq(escape(s), "\n") {
		if strings.HasPrefix(line, ".") {
			p.WriteString(`\&`)
		}
		p.WriteString(line + "\n")
	}
}

func (p *page) verbatim(s string) {
	p.macro(".nf")
	p.text(s)
	p.macro(".fi")
}

func (p *page) option(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	value, usage := pflag.UnquoteUsage(f)
	head := `\fB` + escape("--"+f.Name) + `\fR`
	if f.Shorthand != "" {
		head = `\fB` + escape("-"+f.Shorthand) + `\fR, ` + head
	}
	if f.NoOptDefVal == "" {
		head += ` \fI` + escape(value) + `\fR`
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	p.macro(".TP\n%s", head)
	p.text(usage)
}

// escape keeps roff from turning quotes, hyphens and the like into typographic characters, which a
// shell would not accept.
var escape = strings.NewReplacer(`\`, `\e`, `-`, `\-`, `'`, `\(aq`, "`", `\(ga`, `"`, `\(dq`, `~`, `\(ti`, `^`, `\(ha`).Replace
