package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest/yamledit"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// A stage is a FROM instruction with those that follow it.
type stage struct {
	name, base   string
	instructions []instruction
	escape       byte // that continues a line: \ or `
}

type instruction struct {
	keyword string // in capitals
	// start is the offset of its first line, and end that of the line ending after its last, with any
	// here-documents.
	start, end int
	// arguments is the rest with its lines joined, and offsets holds the place of each of its bytes.
	arguments string
	offsets   []int
	pairs     []pair // of an ENV
}

// A pair is one NAME=value of an ENV instruction.
type pair struct {
	name string
	Variable
	// start, value and end are offsets in the file: of the name, of the value, and after it.
	start, value, end int
}

var (
	dockerfileName  = regexp.MustCompile(`(?i)(?:^|\.)(?:docker|container)file(?:$|\.)`)
	dockerfileStart = regexp.MustCompile(`(?i)^(?:\s*#.*\n)*\s*(?:FROM|ARG)[ \t]+[^\s:]`)
	escapeDirective = regexp.MustCompile("(?i)^(?:[ \t]*#[ \t]*(?:syntax|check)[ \t]*=.*\n)*[ \t]*#[ \t]*escape[ \t]*=[ \t]*`")
	// hereDocument matches the quoted strings too, so that a << inside one is passed over.
	hereDocument = regexp.MustCompile(`(?:^|\s)\d*<<(-?)\s*["']?([A-Za-z_][\w.-]*)["']?|"(?:[^"\\]|\\.)*"|'[^']*'`)
	keywords     = strings.Fields("ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL MAINTAINER ONBUILD RUN SHELL STOPSIGNAL USER VOLUME WORKDIR")
)

// IsDockerfile reports whether a file has the name of one.
func IsDockerfile(path string) bool { return dockerfileName.MatchString(filepath.Base(path)) }

// A lineReader returns a text's lines without their endings.
type lineReader struct {
	text string
	// start and end bound the current line, and next is the offset of the one after it.
	start, end, next int
}

func (r *lineReader) scan() bool {
	if r.next >= len(r.text) {
		return false
	}
	line, _, _ := strings.Cut(r.text[r.next:], "\n")
	r.start, r.end, r.next = r.next, r.next+len(strings.TrimRight(line, "\r")), r.next+len(line)+1
	return true
}

func (r *lineReader) line() string { return r.text[r.start:r.end] }

// scanCode goes to the next line that is neither empty nor a comment.
func (r *lineReader) scanCode() bool {
	for r.scan() {
		if line := strings.TrimSpace(r.line()); line != "" && line[0] != '#' {
			return true
		}
	}
	return false
}

func parseDockerfile(path, text string) (stages []stage, err error) {
	escape := byte('\\')
	if escapeDirective.MatchString(text) {
		escape = '`'
	}
	for r := (&lineReader{text: text}); r.scanCode(); {
		in, err := readInstruction(r, escape)
		if err != nil {
			line := 1 + strings.Count(text[:in.start], "\n")
			if templateAction.MatchString(text[in.start:r.end]) {
				return nil, fmt.Errorf("%s %w (line %d), which only its own tool can fill in", path, ErrTemplate, line)
			}
			return nil, hint.With(fmt.Errorf("%s:%d: %w", path, line, err), "correct the Dockerfile at that line")
		}
		if in.keyword == "FROM" {
			words := slices.DeleteFunc(strings.Fields(in.arguments), func(word string) bool { return strings.HasPrefix(word, "--") })
			words = append(words, "", "", "") // IMAGE AS NAME
			stages = append(stages, stage{base: words[0], name: cmp.Or(words[2], strconv.Itoa(len(stages))), escape: escape})
		}
		if last := len(stages) - 1; last >= 0 {
			stages[last].instructions = append(stages[last].instructions, in)
		}
	}
	return stages, nil
}

// readInstruction reads the instruction that begins on the current line.
func readInstruction(r *lineReader, escape byte) (in instruction, err error) {
	in.start = r.start
	var joined strings.Builder
	for {
		line, continues := strings.CutSuffix(strings.TrimRight(r.line(), " \t"), string(escape))
		joined.WriteString(line)
		for i := range len(line) {
			in.offsets = append(in.offsets, r.start+i)
		}
		if !continues {
			break
		}
		if !r.scanCode() {
			return in, errors.New("the last line is continued")
		}
	}
	whole := strings.TrimLeft(joined.String(), " \t")
	keyword := whole[:strings.IndexAny(whole+" ", " \t")]
	in.keyword, in.arguments = strings.ToUpper(keyword), strings.TrimLeft(whole[len(keyword):], " \t")
	in.offsets = in.offsets[len(in.offsets)-len(in.arguments):]
	switch in.keyword {
	case "ENV":
		err = in.readPairs(escape)
	case "RUN", "COPY", "ADD", "ONBUILD":
		err = skipHereDocuments(r, in.arguments)
	default:
		if !slices.Contains(keywords, in.keyword) {
			err = errors.New("the line begins with no instruction")
		}
	}
	in.end = r.end
	return in, err
}

func skipHereDocuments(r *lineReader, arguments string) error {
	for _, m := range hereDocument.FindAllStringSubmatch(arguments, -1) {
		indent := strings.ReplaceAll(m[1], "-", "\t") // <<- allows tabs before the last line
		for ended := m[2] == ""; !ended; ended = strings.TrimLeft(r.line(), indent) == m[2] {
			if !r.scan() {
				return errors.New("the here-document has no end")
			}
		}
	}
	return nil
}

// readPairs reads "A=1 B=2", or the older form "A the value".
func (in *instruction) readPairs(escape byte) error {
	text := in.arguments
	for at := 0; at < len(text); at = len(text) - len(strings.TrimLeft(text[at:], " \t")) {
		nameEnd := at + strings.IndexAny(text[at:]+" ", "= \t")
		isOldForm := !strings.HasPrefix(text[nameEnd:], "=")
		from := nameEnd + 1
		if isOldForm {
			from = len(text) - len(strings.TrimLeft(text[nameEnd:], " \t"))
		}
		if nameEnd == at || isOldForm && (at > 0 || from == len(text)) {
			return errors.New("ENV takes NAME=value")
		}
		v, length, err := readWord(text[from:], escape, isOldForm)
		if err != nil {
			return err
		}
		p := pair{name: strings.Trim(text[at:nameEnd], `"'`), Variable: v, start: in.offsets[at], end: in.offsets[from+length-1] + 1}
		if p.value = p.end; length > 0 {
			p.value = in.offsets[from]
		}
		in.pairs, at = append(in.pairs, p), from+length
	}
	return nil
}

// readWord reads a value up to the first space outside quotes, or else all of text.
func readWord(text string, escape byte, all bool) (v Variable, length int, err error) {
	var value strings.Builder
	var quote byte
	for ; length < len(text); length++ {
		b, rest := text[length], text[length+1:]
		if quote == 0 && !all && (b == ' ' || b == '\t') {
			break
		}
		switch {
		case b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		case b == escape && rest != "" && (quote == 0 || quote == '"' && strings.ContainsRune(`"$`+string(escape), rune(rest[0]))):
			length++
			value.WriteByte(rest[0])
		case b == '$' && quote != '\'':
			v.Unknown = cmp.Or(v.Unknown, filledInLater(text[length:]), "it is filled in by the build")
		default:
			value.WriteByte(b)
		}
	}
	if quote != 0 {
		return v, length, errors.New("a quote is not closed")
	}
	if v.Unknown == "" {
		v.Value = value.String()
	}
	return v, length, nil
}

// stageContainer returns the container that a stage's image would run.
func (f *File) stageContainer(i int) *Container {
	s := f.stages[i]
	c := &Container{Container: record.Container{Name: s.name}, format: dockerfile, document: i}
	if base := slices.IndexFunc(f.Containers, func(c *Container) bool { return strings.EqualFold(c.Name, s.base) }); base >= 0 {
		c.assignments, c.command = slices.Clone(f.Containers[base].assignments), slices.Clone(f.Containers[base].command)
	}
	for _, in := range s.instructions {
		for _, p := range in.pairs {
			c.assignments = append(c.assignments, assignment{name: p.name, Variable: p.Variable})
		}
		if in.keyword == "CMD" || in.keyword == "ENTRYPOINT" {
			c.command = append(c.command, in.arguments)
		}
	}
	for _, r := range Resources {
		c.Limits[r].Unknown = "an image has no limits"
	}
	return c
}

// title returns c's name for a sentence. A Dockerfile's stage may have only a number.
func (c *Container) title() string {
	if c.format == dockerfile {
		return "the image of stage " + c.Name
	}
	return c.String()
}

// setStageVariable returns the text of a Dockerfile in which a stage leaves the variable with that
// value.
func (f *File) setStageVariable(index int, name, value string) (string, error) {
	if !shell.IsName(name) || strings.Contains(value, "\n") || shell.Printable(value) != value {
		return "", fmt.Errorf("a Dockerfile has no way to write %s with its value", shell.Quote(name))
	}
	s, text := f.stages[index], f.text
	for _, in := range slices.Backward(s.instructions) {
		for i, p := range slices.Backward(in.pairs) {
			switch {
			case p.name != name:
			case value != "":
				return text[:p.value] + s.quote(value, text[p.value:p.end]) + text[p.end:], nil
			case len(in.pairs) == 1:
				return text[:len(strings.TrimRight(text[:in.start-1], "\r"))] + text[in.end:], nil
			case i > 0:
				return text[:in.pairs[i-1].end] + text[p.end:], nil
			default:
				return text[:p.start] + text[in.pairs[1].start:], nil
			}
		}
	}
	if value == "" {
		return text, nil
	}
	before := s.placeForEnv()
	keyword := "ENV"
	if first := s.instructions[0]; strings.HasPrefix(strings.TrimLeft(text[first.start:], " \t"), "from") {
		keyword = "env"
	}
	line := keyword + " " + name + "=" + s.quote(value, "")
	return text[:before.end] + yamledit.LineEnding(text, before.end) + line + text[before.end:], nil
}

// placeForEnv returns the instruction that a new ENV follows. No RUN comes after it, since the
// variable is not meant for the build.
func (s stage) placeForEnv() instruction {
	place := len(s.instructions) - 1
	for slices.Contains([]string{"CMD", "ENTRYPOINT"}, s.instructions[place].keyword) {
		place--
	}
	for i := place; i > 0 && s.instructions[i].keyword != "RUN"; i-- {
		if s.instructions[i].keyword == "ENV" {
			return s.instructions[i]
		}
	}
	return s.instructions[place]
}

var plainWord = regexp.MustCompile(`^[\w.,:/=+@%-]+$`)

// quote writes a value in the quotes of the one that it replaces, or in those that it needs.
func (s stage) quote(value, old string) string {
	switch {
	case strings.HasPrefix(old, "'") && !strings.Contains(value, "'"):
		return "'" + value + "'"
	case !strings.HasPrefix(old, `"`) && plainWord.MatchString(value):
		return value
	}
	e := string(s.escape)
	return `"` + strings.NewReplacer(e, e+e, `"`, e+`"`, `$`, e+`$`).Replace(value) + `"`
}

// otherInstructions returns all that a Dockerfile says, but for one variable of one stage.
func (f *File) otherInstructions(index int, name string) (all []string) {
	for i, s := range f.stages {
		for _, in := range s.instructions {
			if in.keyword != "ENV" {
				all = append(all, f.text[in.start:in.end])
			}
			for _, p := range in.pairs {
				if i != index || p.name != name {
					all = append(all, f.text[p.start:p.end])
				}
			}
		}
	}
	return all
}
