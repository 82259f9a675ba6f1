package yamledit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The limits on a document. Each is far beyond what a workload needs, and keeps a malicious one
// from taking minutes or gigabytes.
const (
	maxNesting = 64
	// maxValues counts every key and value, with aliases written out.
	maxValues = 200_000
)

// A Document is one document of a file.
type Document struct {
	Text string
	// Root is nil if there are only comments.
	Root *Node
}

// A SyntaxError says why a text is not YAML that can be read. It quotes none of the text's values.
type SyntaxError struct {
	Line    int
	Problem string
}

func (e SyntaxError) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Problem) }

var newlines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n")

// Parse reads one document, without its --- line. The error is a [SyntaxError].
func Parse(text string) (d *Document, err error) {
	defer func() {
		if recover() != nil { // the parser is known to panic on some malformed input
			d, err = nil, SyntaxError{1, "this is not well-formed YAML"}
		}
	}()
	c := converter{text: text, spans: map[*token.Token]span{}, anchors: map[string]*Node{}}
	tokens := lexer.Tokenize(newlines.Replace(text))
	if err := c.locate(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, c.syntaxError(err)
	}
	d = &Document{Text: text}
	for _, doc := range file.Docs {
		if doc.Body == nil {
			continue
		}
		if d.Root != nil {
			return nil, c.errorAt(c.spans[doc.Body.GetToken()].start, "a second document begins here, with no --- before it")
		}
		if d.Root, err = c.convert(doc.Body); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Line returns the number of the line that n begins on.
func (d *Document) Line(n *Node) int { return 1 + strings.Count(d.Text[:n.start], "\n") }

type span struct{ start, end int }

// A converter turns the parser's syntax tree into nodes.
type converter struct {
	text    string
	spans   map[*token.Token]span
	anchors map[string]*Node
}

func (c *converter) errorAt(offset int, problem string) error {
	return SyntaxError{1 + strings.Count(c.text[:offset], "\n"), problem}
}

func (c *converter) syntaxError(err error) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return SyntaxError{1, "this is not well-formed YAML"}
	}
	return SyntaxError{syntax.GetToken().Position.Line, syntax.GetMessage()}
}

const blanks = " \t\r\n"

// locate finds each token's bytes, by following the tokens through the text. The lexer's own
// offsets drift after comments, escapes and tags. This also proves that it has skipped nothing.
func (c *converter) locate(tokens token.Tokens) error {
	at, brackets, onLine := 0, 0, 0
	skipBlanks := func() { at = len(c.text) - len(strings.TrimLeft(c.text[at:], blanks)) }
	for i, t := range tokens {
		if t.Type == token.InvalidType {
			return SyntaxError{t.Position.Line, t.Error}
		}
		isQuoted := t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		words := strings.FieldsFunc(t.Value, func(r rune) bool { return strings.ContainsRune(blanks, r) })
		before := at
		if len(words) > 0 || isQuoted || t.Type == token.CommentType {
			skipBlanks()
		}
		start := at
		switch {
		case t.Type == token.CommentType:
			at = lineEnd(c.text, at)
		case isQuoted:
			at = closingQuote(c.text, at)
		default:
			for _, b := range []byte(strings.Join(words, "")) {
				if skipBlanks(); at == len(c.text) || c.text[at] != b {
					return c.errorAt(at, "this is not well-formed YAML")
				}
				at++
			}
		}
		c.spans[t] = span{start, at}

		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			onLine++ // as in "- - - x"
		}
		if brackets > 0 || strings.Contains(c.text[before:at], "\n") {
			onLine = 0
		}
		if brackets+onLine > maxNesting {
			return c.errorAt(at, fmt.Sprintf("the document is nested more than the %d levels allowed", maxNesting))
		}
		if i > maxValues {
			return c.errorAt(at, fmt.Sprintf("the document holds more than the %d values allowed", maxValues))
		}
	}
	if skipBlanks(); at < len(c.text) {
		return c.errorAt(at, "this is not well-formed YAML")
	}
	return nil
}

// closingQuote returns the offset after the quoted scalar that begins at start.
func closingQuote(text string, start int) int {
	quote := text[start]
	for i := start + 1; i < len(text); i++ {
		switch {
		case quote == '"' && text[i] == '\\', quote == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

func (c *converter) convert(from ast.Node) (n *Node, err error) {
	at := c.spans[from.GetToken()]
	n = &Node{kind: Scalar, start: at.start, end: at.end, size: 1}
	switch v := from.(type) {
	case *ast.NullNode:
		n.kind = Null
	case *ast.LiteralNode:
		n.text, n.style, n.end = v.Value.Value, c.text[at.start], max(at.end, c.spans[v.Value.GetToken()].end)
	case *ast.TagNode:
		if n, err = c.decorated(v.Value, at.end); err == nil {
			n.tag = v.Start.Value
		}
	case *ast.AnchorNode:
		name := v.Name.GetToken()
		if n, err = c.decorated(v.Value, c.spans[name].end); err == nil {
			n.anchor, c.anchors[name.Value] = name.Value, n
		}
	case *ast.AliasNode:
		name := v.Value.GetToken()
		anchor := c.anchors[name.Value]
		if anchor == nil {
			return nil, c.errorAt(at.start, "no anchor stands before this alias in its document")
		}
		*n = *anchor
		n.alias, n.anchor, n.start, n.end = name.Value, "", at.start, c.spans[name].end
	case *ast.SequenceNode:
		err = c.list(n, v)
	case *ast.MappingNode:
		if err = c.mapping(n, v.Values); v.IsFlowStyle {
			n.style, n.start, n.end = '{', at.start, c.spans[v.End].end
		}
	case *ast.MappingValueNode:
		err = c.mapping(n, []*ast.MappingValueNode{v})
	case *ast.MappingKeyNode:
		return nil, c.errorAt(at.start, "a key after ? is not supported")
	default:
		n.text = from.GetToken().Value
		if at.end > at.start && strings.ContainsRune(`"'`, rune(c.text[at.start])) {
			n.style = c.text[at.start]
		}
	}
	if err == nil && n.size > maxValues {
		err = c.errorAt(at.start, fmt.Sprintf("with its aliases written out, the document holds more than the %d values allowed", maxValues))
	}
	return n, err
}

// decorated converts what follows a colon, a dash, a tag or an anchor that ends at offset.
func (c *converter) decorated(from ast.Node, offset int) (*Node, error) {
	n, err := c.convert(from)
	if err == nil && n.end == 0 { // the parser has made up a token for a value that is left out
		n.kind, n.text, n.start, n.end = Null, "", offset, offset
	}
	return n, err
}

func (c *converter) list(n *Node, from *ast.SequenceNode) error {
	n.kind = List
	for i, item := range from.Values {
		at := c.spans[item.GetToken()]
		if !from.IsFlowStyle {
			at = c.spans[from.Entries[i].Start]
		}
		value, err := c.decorated(item, at.end)
		if err != nil {
			return err
		}
		if from.IsFlowStyle {
			at = span{min(at.start, value.start), value.start}
		}
		n.add(Entry{Key: strconv.Itoa(i), Value: value, start: at.start, mark: at.end})
	}
	if from.IsFlowStyle {
		n.style, n.start, n.end = '[', c.spans[from.Start].start, c.spans[from.End].end
	}
	return nil
}

func (n *Node) add(e Entry) {
	n.entries = append(n.entries, e)
	n.start, n.end, n.size = n.entries[0].start, e.end(), n.size+e.Value.size
}

func (c *converter) mapping(n *Node, from []*ast.MappingValueNode) error {
	n.kind = Map
	has := map[string]bool{}
	for _, pair := range from {
		key, err := c.convert(pair.Key)
		if err != nil {
			return err
		}
		if key.isCollection() {
			return c.errorAt(key.start, "a key must be a single value")
		}
		mark := max(key.end, c.spans[pair.Start].end)
		value, err := c.decorated(pair.Value, mark)
		if err != nil {
			return err
		}
		has[key.text] = true
		n.add(Entry{Key: key.text, Value: value, start: c.spans[pair.Key.GetToken()].start, mark: mark, keyStyle: key.style})
	}
	merge := n.Get(mergeKey)
	sources := []Entry{{Value: merge}}
	if merge.Kind() == List {
		sources = merge.entries
	}
	for _, source := range sources {
		for _, e := range source.Value.Entries() {
			if !has[e.Key] {
				has[e.Key], n.merged = true, append(n.merged, e)
			}
		}
	}
	return nil
}

// lineStart returns the offset at which the line around offset begins.
func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns the offset of the line ending that follows offset, or the end of the text.
func lineEnd(text string, offset int) int {
	rest, _, _ := strings.Cut(text[offset:], "\n")
	return offset + len(strings.TrimRight(rest, "\r"))
}
