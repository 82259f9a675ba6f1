package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
)

// The limits on a file. Each is far beyond what a real file needs, and keeps a malicious one from
// taking minutes or gigabytes.
const (
	maxBytes      = 256 << 10
	maxNesting    = 32
	maxAliasDepth = 8
	// maxValues counts every key and value, with aliases written out.
	maxValues = 20000
)

type kind string

const (
	nothing  kind = "nothing"
	scalar   kind = "a single value"
	sequence kind = "a list"
	mapping  kind = "a map"
)

// A node is a part of a YAML file. A scalar is the text that was written, whatever type YAML would
// guess for it: off stays off, and 010 stays 010.
type node struct {
	kind kind
	text string
	// items holds a list's items, or a map's values in the order of keys.
	items, keys []*node
	origin      origin
	// size counts the values in the node, and aliases is how deeply aliases are nested in it.
	size, aliases int
}

func (n *node) errorf(format string, args ...any) error {
	return n.origin.wrap(fmt.Errorf(format, args...))
}

// get returns the value of a map's key, or nil if it has none.
func (n *node) get(key string) *node {
	i := slices.IndexFunc(n.keys, func(k *node) bool { return k.text == key })
	if i >= 0 && n.items[i].kind != nothing {
		return n.items[i]
	}
	return nil
}

// want fails unless n is of that kind. An empty value passes for an empty map or list.
func (n *node) want(k kind, what string) error {
	if n.kind == k || n.kind == nothing && k != scalar {
		return nil
	}
	err := n.errorf("%s takes %s, not %s", what, k, n.kind)
	switch {
	case k == scalar && n.kind == mapping:
		return hint.With(err, quotingHint)
	case k == mapping && n.kind == scalar && strings.Contains(n.text, ":"):
		return hint.With(err, "put a space after each colon")
	}
	return err
}

// scalars returns a list's values, or a single value as a list of one.
func (n *node) scalars(what string) ([]*node, error) {
	if n.kind == scalar {
		return []*node{n}, nil
	}
	if err := n.want(sequence, what); err != nil {
		return nil, err
	}
	for _, item := range n.items {
		if err := item.want(scalar, "an item of "+what); err != nil {
			return nil, err
		}
	}
	return n.items, nil
}

// eachEntry reads a map's entries, up to the first error.
func (n *node) eachEntry(what string, read func(key, value *node) error) error {
	err := n.want(mapping, what)
	for i := 0; i < len(n.keys) && err == nil; i++ {
		err = read(n.keys[i], n.items[i])
	}
	return err
}

const quotingHint = "put quotes around a value that begins with {, [ or @, " +
	"that holds a colon and a space, or that has a {placeholder} inside [ ]"

// A converter turns the parser's syntax tree into nodes, resolving aliases and merge keys.
type converter struct {
	file    string
	lines   []string
	anchors map[string]*node
}

func (c *converter) at(t *token.Token) origin {
	if t == nil || t.Position == nil {
		return origin(c.file + ":1:1")
	}
	return origin(fmt.Sprintf("%s:%d:%d", c.file, t.Position.Line, max(t.Position.Column, 1)))
}

// parseYAML returns the one document in text.
func parseYAML(file, text string) (root *node, err error) {
	c := &converter{file: file, lines: strings.Split(text, "\n"), anchors: map[string]*node{}}
	defer func() {
		if recover() != nil { // the parser is known to panic on some malformed input
			root, err = nil, c.at(nil).wrap(errors.New("this is not well-formed YAML"))
		}
	}()
	tokens := lexer.Tokenize(textfile.WithoutEmptyDocuments(text))
	if err := c.checkBounds(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, c.syntaxError(err)
	}
	root = &node{kind: nothing, origin: c.at(nil)}
	for _, doc := range parsed.Docs {
		if _, isDirective := doc.Body.(*ast.DirectiveNode); doc.Body == nil || isDirective {
			continue
		}
		if root.kind != nothing {
			return nil, c.at(doc.Body.GetToken()).fail("a second document begins here",
				"give each experiment a file of its own")
		}
		if root, err = c.convert(doc.Body, 0); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// checkBounds rejects input that the parser would take too long over.
func (c *converter) checkBounds(tokens token.Tokens) error {
	flow := 0   // open brackets
	onLine := 0 // levels opened on this line without brackets, as in "- - - x"
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			onLine++
		}
		if flow > 0 || i > 0 && tokens[i-1].Position.Line != t.Position.Line {
			onLine = 0
		}
		if flow+onLine > maxNesting {
			return c.at(t).wrap(fmt.Errorf("the file is nested more than the %d levels allowed", maxNesting))
		}
		if i > 2*maxValues {
			return c.at(t).wrap(fmt.Errorf("the file holds more than the %d values allowed", maxValues))
		}
	}
	return nil
}

// syntaxError gives a parser's error its position, and a hint for the common mistakes.
func (c *converter) syntaxError(err error) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return c.at(nil).wrap(err)
	}
	t, line := syntax.GetToken(), ""
	if n := t.Position.Line; n >= 1 && n <= len(c.lines) {
		line = c.lines[n-1]
	}
	noBreakAt := slices.IndexFunc(c.lines, func(line string) bool { return strings.Contains(line, ":\u00a0") })
	// The line itself is not shown, since it may hold a secret.
	err = c.at(t).wrap(errors.New(syntax.GetMessage()))
	switch indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]; {
	case strings.HasPrefix(line, "```"):
		return hint.With(err, "take out the ``` lines, which are Markdown's")
	case strings.Contains(indent, "\t"):
		return hint.With(err, "indent with spaces: YAML takes no tabs")
	case strings.Contains(line, "\u00a0"):
		return hint.With(err, "the line has a no-break space; type a plain one")
	case noBreakAt >= 0: // the parser notices only at the next key
		return hint.With(err, "line %d has a no-break space after a colon; type a plain one", noBreakAt+1)
	case strings.Contains(syntax.GetMessage(), "already defined"):
		return hint.With(err, "keep one of the two")
	case strings.Contains(syntax.GetMessage(), "escape"):
		return hint.With(err, "put single quotes around a value with backslashes")
	}
	return hint.With(err, "check the indentation, and "+quotingHint)
}

func (c *converter) convert(from ast.Node, depth int) (*node, error) {
	n := &node{kind: scalar, origin: c.at(from.GetToken()), size: 1}
	if depth > maxNesting {
		return nil, n.errorf("the file is nested more than the %d levels allowed", maxNesting)
	}
	var err error
	switch v := from.(type) {
	case *ast.NullNode:
		n.kind = nothing
	case *ast.StringNode:
		n.text = v.Value
	case *ast.LiteralNode:
		n.text = v.Value.Value
	case *ast.TagNode:
		return c.convert(v.Value, depth+1)
	case *ast.MappingKeyNode:
		return c.convert(v.Value, depth+1)
	case *ast.AnchorNode:
		n, err = c.convert(v.Value, depth+1)
		c.anchors[v.Name.GetToken().Value] = n
	case *ast.AliasNode:
		return c.alias(n, v.Value.GetToken().Value)
	case *ast.SequenceNode:
		n.kind = sequence
		for i := 0; i < len(v.Values) && err == nil; i++ {
			_, err = c.addItem(n, v.Values[i], depth)
		}
	case *ast.MappingNode:
		err = c.entries(n, v.Values, depth)
	case *ast.MappingValueNode:
		err = c.entries(n, []*ast.MappingValueNode{v}, depth)
	default:
		n.text = from.GetToken().Value
	}
	return n, err
}

func (c *converter) alias(at *node, name string) (*node, error) {
	anchor := c.anchors[name]
	if anchor == nil {
		return nil, hint.With(at.errorf("no anchor &%s stands before this alias", name),
			"put quotes around a value that begins with *")
	}
	n := *anchor
	n.aliases++
	if n.aliases > maxAliasDepth {
		return nil, at.errorf("aliases go more than the %d levels deep that are allowed", maxAliasDepth)
	}
	return &n, nil
}

// addItem converts a value, and adds it to n's items.
func (c *converter) addItem(n *node, from ast.Node, depth int) (*node, error) {
	item, err := c.convert(from, depth+1)
	if err != nil {
		return nil, err
	}
	n.items = append(n.items, item)
	n.size += item.size
	n.aliases = max(n.aliases, item.aliases)
	if n.size > maxValues {
		return nil, n.errorf("with its aliases written out, the file holds more than the %d values allowed", maxValues)
	}
	return item, nil
}

func (c *converter) entries(n *node, entries []*ast.MappingValueNode, depth int) error {
	n.kind = mapping
	var merged []*node
	for _, entry := range entries {
		value, err := c.addItem(n, entry.Value, depth)
		if err != nil {
			return err
		}
		if entry.Key.IsMergeKey() {
			n.items = n.items[:len(n.items)-1] // it counts toward the size, but is not an entry
			if value.kind == sequence {
				merged = append(merged, value.items...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		key, err := c.convert(entry.Key, depth+1)
		if err != nil {
			return err
		}
		n.keys = append(n.keys, key)
		if len(n.keys) == 1 {
			n.origin = key.origin // the parser puts a map at its first colon
		}
	}
	return n.merge(merged)
}

// merge gives n the entries of other maps, for the keys that it lacks.
func (n *node) merge(others []*node) error {
	has := map[string]bool{}
	for _, key := range n.keys {
		if has[key.text] {
			return hint.With(key.errorf("the key %q is given twice", key.text), "keep one of the two")
		}
		has[key.text] = true
	}
	for _, other := range others {
		if err := other.want(mapping, "<<"); err != nil {
			return err
		}
		for i, key := range other.keys {
			if !has[key.text] {
				has[key.text] = true
				n.keys = append(n.keys, key)
				n.items = append(n.items, other.items[i])
			}
		}
	}
	return nil
}
