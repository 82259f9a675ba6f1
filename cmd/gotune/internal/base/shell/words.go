package shell

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parse reads a shell line. It accepts Bash, which is /bin/sh on some systems. On an error it
// returns an empty tree.
func parse(line string) (*syntax.File, error) {
	tree, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(line), "")
	if err != nil {
		return &syntax.File{}, err
	}
	return tree, nil
}

// Words returns the words of a shell line, without their quotes and with the environment's value
// for each $NAME. It leaves out those that only running the line would tell, and returns none for
// a line that is not valid.
func Words(line string) (words []string) {
	tree, _ := parse(line)
	syntax.Walk(tree, func(node syntax.Node) bool {
		if w, isWord := node.(*syntax.Word); isWord {
			if text, err := unquote(w.Parts, false, os.Getenv); err == nil {
				words = append(words, text)
			}
		}
		return true
	})
	return words
}

// ErrOpenQuote is the error of [Split] for a quotation mark that is never closed.
var ErrOpenQuote = errors.New("the command ends inside quotes")

// A MetacharError is a character that has a meaning only if a shell runs the command.
type MetacharError byte

func (e MetacharError) Error() string {
	return fmt.Sprintf("no shell reads the command, so %c would mean nothing", byte(e))
}

// To [Split], these characters are text: a pattern like Test(A) needs no quotes, and # must not
// drop the arguments after it. The parser sees Unicode's noncharacters in their place.
var (
	hideText    = strings.NewReplacer("(", "\ufdd0", ")", "\ufdd1", "#", "\ufdd2", "\r", "\ufdd3")
	restoreText = strings.NewReplacer("\ufdd0", "(", "\ufdd1", ")", "\ufdd2", "#", "\ufdd3", "\r")
)

// Split cuts a command into its arguments at white space, with a shell's quotes and backslashes.
// It expands nothing, and returns a [MetacharError] for what only a shell could carry out.
func Split(command string) (argv []string, err error) {
	command = hideText.Replace(strings.TrimSpace(command))
	parser := syntax.NewParser(syntax.Variant(syntax.LangPOSIX))
	for word, err := range parser.WordsSeq(strings.NewReader(command)) {
		if err != nil {
			return nil, explain(err, command)
		}
		text, err := unquote(word.Parts, false, nil)
		if err != nil {
			return nil, err
		}
		argv = append(argv, restoreText.Replace(text))
	}
	return argv, nil
}

// explain turns the parser's error about a command into one of [Split]'s.
func explain(err error, command string) error {
	var parseErr syntax.ParseError
	if errors.As(err, new(syntax.LangError)) {
		return MetacharError('$') // within a word, only expansions differ between shells
	}
	if !errors.As(err, &parseErr) {
		return err
	}
	rest := command[min(int(parseErr.Pos.Offset()), len(command)):]
	if strings.IndexAny(rest, `'"`) == 0 {
		return ErrOpenQuote
	}
	if i := strings.IndexAny(rest, "|&;<>$`"); i >= 0 {
		return MetacharError(rest[i])
	}
	return err
}

var (
	escape               = regexp.MustCompile(`(?s)\\(?:\n|(.))`)
	escapeInDoubleQuotes = regexp.MustCompile("\\\\(?:\n|([\"\\\\$`]))")
)

// unquote returns the text of a word's parts, which are within double quotes if quoted is set. It
// expands $NAME unless getenv is nil, and returns a [MetacharError] for any other expansion.
func unquote(parts []syntax.WordPart, quoted bool, getenv func(string) string) (string, error) {
	escapes, metachars := escape, "$*"
	if quoted {
		escapes, metachars = escapeInDoubleQuotes, "$"
	}
	var text strings.Builder
	for _, part := range parts {
		var piece string
		var err error
		switch p := part.(type) {
		case *syntax.Lit:
			piece = escapes.ReplaceAllString(p.Value, "$1")
			bare := escapes.ReplaceAllString(p.Value, "")
			if i := strings.IndexAny(bare, metachars); i >= 0 {
				err = MetacharError(bare[i])
			}
		case *syntax.SglQuoted:
			piece = p.Value
		case *syntax.DblQuoted:
			piece, err = unquote(p.Parts, true, getenv)
		case *syntax.ParamExp:
			if getenv == nil || p.Param == nil {
				return "", MetacharError('$')
			}
			piece = getenv(p.Param.Value)
		case *syntax.CmdSubst:
			err = MetacharError('$')
			if p.Backquotes {
				err = MetacharError('`')
			}
		default:
			err = MetacharError('$')
		}
		if err != nil {
			return "", err
		}
		text.WriteString(piece)
	}
	return text.String(), nil
}
