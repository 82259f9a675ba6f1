package yamledit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrShared is in the error for a value that cannot change in one place alone.
var ErrShared = errors.New("is shared through a YAML anchor")

// Set returns the document with value at path. It adds the maps on the way that are missing. The
// index after a list's last appends to it.
func (d *Document) Set(path []string, value *Node) (*Document, error) {
	text, err := d.set(path, value)
	return d.check(text, err, path, value)
}

// Remove returns the document without the entry at path. That must not be the only one in its list
// or map.
func (d *Document) Remove(path []string) (*Document, error) {
	text, err := d.remove(path)
	return d.check(text, err, path, nil)
}

// check parses an edit's text, and compares it with the data that the edit should have made.
func (d *Document) check(text string, err error, path []string, value *Node) (*Document, error) {
	if err != nil {
		return nil, err
	}
	edited, err := Parse(text)
	if err == nil && sameData(edited.Root, d.Root.with(path, value)) {
		return edited, nil
	}
	for i := range path {
		if n := d.Root.Get(path[:i+1]...); n != nil && n.anchor != "" && strings.Contains(d.Text, "*"+n.anchor) {
			return nil, shared(path[:i+1], n.anchor)
		}
	}
	return nil, fmt.Errorf("%s is written in a way that gotune cannot edit without changing something else", describe(path))
}

func shared(path []string, anchor string) error {
	if anchor == "" {
		return fmt.Errorf("%s %w, by way of a << key", describe(path), ErrShared)
	}
	return fmt.Errorf("%s %w, &%s", describe(path), ErrShared, anchor)
}

func describe(path []string) string { return strings.Join(path, ".") }

// descend follows path as far as its entries are written in place. It returns the last of those
// entries with its parent, and how many keys that took.
func (d *Document) descend(path []string) (parent *Node, e Entry, depth int) {
	e.Value = d.Root
	for ; depth < len(path) && e.Value.alias == ""; depth++ {
		i := indexOf(e.Value.entries, path[depth])
		if i < 0 {
			break
		}
		parent, e = e.Value, e.Value.entries[i]
	}
	return parent, e, depth
}

func (d *Document) set(path []string, value *Node) (string, error) {
	parent, e, depth := d.descend(path)
	n, rest := e.Value, path[depth:]
	switch {
	case len(rest) == 0:
		return d.replace(parent, e, value), nil
	case n.alias != "":
		own, err := override(n, path, depth, value)
		if err != nil {
			return "", err
		}
		return d.replace(parent, e, own), nil
	case n.kind == Null:
		return d.replace(parent, e, nest(rest, value)), nil
	case n.kind == Scalar:
		return "", fmt.Errorf("%s is a single value, not a map", describe(path[:depth]))
	}
	inner, err := override(n.Get(rest[0]), path, depth+1, value)
	if err != nil {
		return "", err
	}
	added := Entry{Key: rest[0], Value: inner}
	if len(n.entries) == 0 && parent != nil {
		return d.replace(parent, e, &Node{kind: n.kind, entries: []Entry{added}}), nil
	}
	return d.add(n, added), nil
}

// override returns a node to write at path[:depth]. It holds what the shared node n holds, but for
// value at the rest of the path. It refers to n and copies nothing, so n must be a map with a name.
func override(n *Node, path []string, depth int, value *Node) (*Node, error) {
	if depth == len(path) || n.Kind() == Null {
		return nest(path[depth:], value), nil
	}
	name := n.alias + n.anchor // it has at most one of them
	if n.kind != Map || name == "" {
		return nil, shared(path[:depth], name)
	}
	inner, err := override(n.Get(path[depth]), path, depth+1, value)
	return NewMap(Entry{Key: mergeKey, Value: &Node{alias: name}}, Entry{Key: path[depth], Value: inner}), err
}

func (d *Document) splice(start, end int, text string) string {
	return d.Text[:start] + text + d.Text[end:]
}

// replace writes value in place of e's.
func (d *Document) replace(parent *Node, e Entry, value *Node) string {
	old, w := e.Value, d.writer(parent)
	if value.isCollection() && !parent.isFlow() && parent.kind == Map {
		// The value goes below the key, and a comment stays beside that.
		start, end := len(strings.TrimRight(d.Text[:old.start], blanks)), lineEnd(d.Text, old.end)
		lines := w.below(value, d.column(e.start))
		return d.splice(start, end, d.Text[old.end:end]+d.lines(end, lines))
	}
	text := w.flow(value)
	switch {
	case value.isCollection() && !parent.isFlow():
		lines := w.block(value, d.column(old.start))
		text = strings.TrimLeft(lines[0], " ") + d.lines(old.end, lines[1:])
	case value.kind == Scalar && old.kind == Scalar && old.alias == "":
		text = w.scalar(value, old.style)
	}
	if old.start == old.end {
		text = " " + text
	}
	if old.style == '|' || old.style == '>' { // a comment may follow the block's header
		header := d.Text[old.start:lineEnd(d.Text, old.start)]
		text += strings.TrimLeft(header, "|>+-0123456789")
		return d.splice(old.start, lineEnd(d.Text, old.end), text)
	}
	return d.splice(old.start, old.end, text)
}

// add writes an entry after the last of n's.
func (d *Document) add(n *Node, e Entry) string {
	w, last := d.writer(n), n.entries[len(n.entries)-1]
	end := lineEnd(d.Text, last.end())
	if !n.isFlow() {
		return d.splice(end, end, d.lines(end, w.entry(n.kind, e, d.column(last.start))))
	}
	text, indent := w.flowEntry(n.kind, e), d.Text[lineStart(d.Text, last.start):last.start]
	if strings.Trim(indent, blanks) != "" || n.end <= end {
		return d.splice(last.end(), last.end(), ", "+text)
	}
	// Each entry has a line of its own.
	rest := d.Text[last.end():end]
	if strings.HasPrefix(strings.TrimLeft(rest, blanks), ",") {
		return d.splice(end, end, d.lines(end, []string{indent + text + ","}))
	}
	return d.splice(last.end(), end, ","+rest+d.lines(end, []string{indent + text}))
}

func (d *Document) remove(path []string) (string, error) {
	parent, e, depth := d.descend(path)
	if depth < len(path) {
		return "", shared(path[:min(depth+1, len(path))], e.Value.alias)
	}
	i := indexOf(parent.entries, e.Key)
	isLast := i == len(parent.entries)-1
	start := lineStart(d.Text, e.start)
	switch ownsLine := strings.Trim(d.Text[start:e.start], blanks) == ""; {
	case !parent.isFlow() && ownsLine && start > 0:
		before := lineEnd(d.Text, lineStart(d.Text, start-1))
		return d.splice(before, lineEnd(d.Text, e.end()), ""), nil
	case !isLast:
		return d.splice(e.start, parent.entries[i+1].start, ""), nil
	case i > 0:
		return d.splice(parent.entries[i-1].end(), e.end(), ""), nil
	}
	return d.splice(e.start, e.end(), ""), nil
}

func (d *Document) column(offset int) int { return offset - lineStart(d.Text, offset) }

// lines returns text to insert at the end of a line: each of these lines, after a line ending like
// those around offset.
func (d *Document) lines(offset int, lines []string) string {
	return strings.Join(slices.Insert(lines, 0, ""), LineEnding(d.Text, offset))
}

// LineEnding returns that of the line around offset, or of the line before if it has none.
func LineEnding(text string, offset int) string {
	end := strings.LastIndexByte(text, '\n')
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	if end < 0 {
		return "\n"
	}
	return text[len(strings.TrimRight(text[:end], "\r")) : end+1]
}
