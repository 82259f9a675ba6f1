package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// HasPlaceholder reports whether a shell line holds {name}. ${name} is the shell's own.
func HasPlaceholder(line, name string) bool {
	return strings.Count(line, "{"+name+"}") > strings.Count(line, "${"+name+"}")
}

var (
	placeholder    = regexp.MustCompile(`\{([^{}]+)\}`)
	inSingleQuotes = strings.NewReplacer(`'`, `'\''`)
	inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

// Fill puts each value where a shell line says {name}, quoted for that place so that it stays
// text. Comments, ${name} and \{name} are left alone. If a value cannot be made safe where it
// stands, as in arithmetic, Fill returns a line that says so and fails.
func Fill(line string, values map[string]string) string {
	// The parser gets a stand-in of the same length for each placeholder, so that offsets hold.
	// Zeros are valid in arithmetic and percent signs are not.
	masked := []byte(line)
	var found [][]int
	for _, at := range placeholder.FindAllStringSubmatchIndex(line, -1) {
		value, known := values[line[at[2]:at[3]]]
		if !known || strings.HasSuffix(line[:at[0]], "$") {
			continue
		}
		standIn := "%"
		if plain.MatchString(value) {
			standIn = "0"
		}
		copy(masked[at[0]:], strings.Repeat(standIn, at[1]-at[0]))
		found = append(found, at)
	}
	if len(found) == 0 {
		return line
	}
	tree, parseErr := parse(string(masked))

	var assignments, filled strings.Builder
	done := 0
	for i, at := range found {
		before, name := line[:at[0]], line[at[2]:at[3]]
		value, p := values[name], placeAt(tree, at[0])
		backslashes := len(before) - len(strings.TrimRight(before, `\`))
		switch {
		case p.comment, backslashes%2 == 1 && p.quote != '\'' && !p.literalDocument:
			continue
		case p.literalDocument && slices.ContainsFunc(strings.Split(value, "\n"), p.endsDocument):
			return refuse(name, "its value would end the here-document")
		case plain.MatchString(value):
		case parseErr != nil:
			return refuse(name, "its value needs quotes, and at "+parseErr.Error())
		case p.unquotable:
			return refuse(name, "its value needs quotes, which do not work there")
		case p.literalDocument:
		case p.nested:
			variable := fmt.Sprint("gotune_value_", i)
			fmt.Fprintf(&assignments, "%s='%s'; ", variable, inSingleQuotes.Replace(value))
			value = p.reference(variable)
		case p.quote == '"':
			value = inDoubleQuotes.Replace(value)
		case p.quote == '\'':
			value = inSingleQuotes.Replace(value)
		default:
			value = "'" + inSingleQuotes.Replace(value) + "'"
		}
		filled.WriteString(line[done:at[0]] + value)
		done = at[1]
	}
	return assignments.String() + filled.String() + line[done:]
}

// refuse returns a line that fails, and says why the named placeholder was not filled in.
func refuse(name, why string) string {
	message := fmt.Sprintf("gotune cannot fill in {%s}: %s", name, Printable(why))
	return Line(nil, []string{"printf", `%s\n`, message}) + " >&2; exit 2"
}

// A place is how the shell reads the text at one offset of a line.
type place struct {
	comment bool
	// quote is the innermost quotation mark, or zero. A here-document is like double quotes.
	quote byte
	// nested is set within backquotes, ${…} and here-documents. Shells differ in how they read
	// escapes there, so a value comes by way of a variable.
	nested bool
	// unquotable is set where no quoting works in every shell: within $'…'.
	unquotable bool
	// literalDocument is set in a here-document in which nothing is expanded.
	literalDocument bool
	// delimiter is the line that ends the here-document.
	delimiter string
}

func (p place) endsDocument(line string) bool { return strings.TrimLeft(line, "\t") == p.delimiter }

// reference returns the text that expands to a variable's value as one piece.
func (p place) reference(variable string) string {
	switch p.quote {
	case '"':
		return "${" + variable + "}"
	case '\'':
		return `'"${` + variable + `}"'`
	}
	return `"${` + variable + `}"`
}

// placeAt returns the place at an offset of the line that tree was parsed from.
func placeAt(tree *syntax.File, offset int) (p place) {
	holds := func(n syntax.Node) bool {
		return int(n.Pos().Offset()) <= offset && offset < int(n.End().Offset())
	}
	// Outer nodes come first, so the innermost has the last word.
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Comment:
			p.comment = p.comment || holds(n)
		case *syntax.Redirect:
			if n.Hdoc != nil && holds(n.Hdoc) {
				p.quote, p.nested = '"', true
				p.delimiter, _ = unquote(n.Word.Parts, false, nil)
				p.literalDocument = p.delimiter != n.Word.Lit()
			}
		case *syntax.SglQuoted:
			if holds(n) {
				p.quote, p.unquotable = '\'', n.Dollar
			}
		case *syntax.DblQuoted:
			if holds(n) {
				p.quote = '"'
			}
		case *syntax.CmdSubst:
			if holds(n) {
				p.quote, p.nested = 0, p.nested || n.Backquotes
			}
		case *syntax.ParamExp:
			if holds(n) {
				p.quote, p.nested = 0, true
			}
		}
		return true
	})
	return p
}
