// Package yamledit changes single values in a YAML or JSON document, and leaves every other byte
// as it is.
//
// [Parse] returns a [Document], whose nodes know where they stand in the text. [Document.Set] and
// [Document.Remove] each return a new one. They parse the text that they have made, and fail unless
// its data differ from the old in exactly what was asked.
package yamledit

import (
	"slices"
	"strconv"
)

// A Kind is the form of a node.
type Kind int

// The kinds. A node that is absent is Null.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// A Node is a value in a document. Its methods accept a nil node, which stands for an absent one.
type Node struct {
	kind Kind
	// text is a scalar as it was written, whatever type YAML would guess: off stays off.
	text string
	// entries are those written in a list or a map, and merged those that its << keys add.
	entries, merged []Entry
	tag, anchor     string
	// alias is the name after the *, if the node is one. It then shares the anchor's entries.
	alias string
	// style is the first byte of a quoted or block scalar, or of a list or map in brackets.
	style byte
	// start and end bound the value in the text, without its tag and anchor. They are equal for a
	// value that is left out.
	start, end int
	// size counts the values in the node, with aliases written out.
	size int
}

// An Entry is a key with its value, or an item of a list, whose key is its index.
type Entry struct {
	Key   string
	Value *Node
	// start is the offset of the key or the dash, and mark that after the colon or the dash.
	start, mark int
	keyStyle    byte
}

func (e Entry) end() int { return max(e.mark, e.Value.end) }

const mergeKey = "<<"

// Kind returns the form of n.
func (n *Node) Kind() Kind {
	if n == nil {
		return Null
	}
	return n.kind
}

// Text returns a scalar's value, and "" for anything else.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Tag returns n's tag, such as !reset, or "".
func (n *Node) Tag() string {
	if n == nil {
		return ""
	}
	return n.tag
}

// Span returns the offsets between which n stands in its document's text.
func (n *Node) Span() (start, end int) { return n.start, n.end }

// IsAlias reports whether n only refers to a value that is written elsewhere.
func (n *Node) IsAlias() bool { return n != nil && n.alias != "" }

// Entries returns a list's items, or a map's entries with those that it merges in.
func (n *Node) Entries() []Entry {
	if n == nil {
		return nil
	}
	own := slices.DeleteFunc(slices.Clone(n.entries), func(e Entry) bool { return e.Key == mergeKey })
	return append(own, n.merged...)
}

// Get follows keys and indexes down from n. It returns nil if one is absent.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if n == nil {
			break
		}
		if i := indexOf(n.entries, key); i >= 0 {
			n = n.entries[i].Value
		} else if i := indexOf(n.merged, key); i >= 0 {
			n = n.merged[i].Value
		} else {
			n = nil
		}
	}
	return n
}

// Walk calls visit for each entry that is written below n, so for none twice.
func (n *Node) Walk(visit func(parent *Node, e Entry)) {
	if n == nil || n.alias != "" {
		return
	}
	for _, e := range n.entries {
		visit(n, e)
		e.Value.Walk(visit)
	}
}

func indexOf(entries []Entry, key string) int {
	return slices.IndexFunc(entries, func(e Entry) bool { return e.Key == key })
}

func (n *Node) isFlow() bool { return n.style == '[' || n.style == '{' }

func (n *Node) isCollection() bool { return n.Kind() == List || n.Kind() == Map }

// String returns a new scalar that every reader takes for text.
func String(text string) *Node { return &Node{kind: Scalar, text: text, tag: stringTag} }

// Amount returns a new scalar for a place where a number means the same as its digits in quotes.
func Amount(text string) *Node { return &Node{kind: Scalar, text: text} }

const stringTag = "!!str"

// NewList returns a new list.
func NewList(items ...*Node) *Node {
	n := &Node{kind: List}
	for i, item := range items {
		n.entries = append(n.entries, Entry{Key: strconv.Itoa(i), Value: item})
	}
	return n
}

// NewMap returns a new map.
func NewMap(entries ...Entry) *Node { return &Node{kind: Map, entries: entries} }

// nest returns value inside a new map for each key.
func nest(path []string, value *Node) *Node {
	for _, key := range slices.Backward(path) {
		value = NewMap(Entry{Key: key, Value: value})
	}
	return value
}

// with returns the data that n would hold with value at path, or without that entry if value is nil.
func (n *Node) with(path []string, value *Node) *Node {
	if len(path) == 0 {
		return value
	}
	if !n.isCollection() {
		return nest(path, value)
	}
	changed := &Node{kind: n.kind, entries: n.Entries()}
	inner := n.Get(path[0]).with(path[1:], value)
	switch i := indexOf(changed.entries, path[0]); {
	case i < 0:
		changed.entries = append(changed.entries, Entry{Key: path[0], Value: inner})
	case inner == nil:
		changed.entries = slices.Delete(changed.entries, i, i+1)
	default:
		changed.entries[i].Value = inner
	}
	return changed
}

// sameData reports whether a and b hold the same, however they are written.
func sameData(a, b *Node) bool {
	x, y := a.Entries(), b.Entries()
	if a.Kind() != b.Kind() || a.Text() != b.Text() || len(x) != len(y) {
		return false
	}
	for i, e := range x {
		if a.kind == Map && e.Key != y[i].Key {
			i = indexOf(y, e.Key)
		}
		if i < 0 || !sameData(e.Value, y[i].Value) {
			return false
		}
	}
	return true
}
