package yamledit

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// A writer writes new nodes in the style of those around them.
type writer struct {
	json bool
	// step is how far a map is indented below its key, and listStep a list.
	step, listStep int
	// gap is the distance from an item's dash to its value.
	gap int
	// style is that of the neighbouring scalars: a quote, or zero for none.
	style byte
	// quote is for the scalars that need one.
	quote byte
}

// writer returns the writer for new entries of n.
func (d *Document) writer(n *Node) writer {
	w := writer{step: 2, listStep: 2, gap: 2, quote: '"'}
	w.json = d.Root.isFlow() && len(d.Root.entries) > 0 && d.Root.entries[0].keyStyle == '"'
	// The nearest example before the end of n counts.
	d.Root.Walk(func(parent *Node, e Entry) {
		switch v := e.Value; {
		case e.start > n.end || v.alias != "":
		case v.style == '"' || v.style == '\'':
			w.quote = v.style
		case parent.isFlow() || v.isFlow():
		case parent.kind == List && v.kind == Map && lineStart(d.Text, v.start) <= e.start:
			w.gap = v.start - e.start
		case parent.kind == Map && v.kind == Map:
			w.step = d.column(v.start) - d.column(e.start)
		case parent.kind == Map && v.kind == List:
			w.listStep = d.column(v.start) - d.column(e.start)
		}
	})
	if n.kind == List && len(n.entries) > 0 {
		last := n.entries[len(n.entries)-1].Value
		if last.style == '"' || last.style == '\'' {
			w.style = last.style
		}
	}
	return w
}

func (w writer) block(n *Node, column int) (lines []string) {
	for _, e := range n.entries {
		lines = append(lines, w.entry(n.kind, e, column)...)
	}
	return lines
}

// below returns the lines of the value of a key that stands at column.
func (w writer) below(n *Node, column int) []string {
	if n.kind == List {
		return w.block(n, column+w.listStep)
	}
	return w.block(n, column+w.step)
}

func (w writer) entry(of Kind, e Entry, column int) []string {
	indent := strings.Repeat(" ", column)
	switch {
	case of == List && e.Value.isCollection():
		lines := w.block(e.Value, column+w.gap)
		lines[0] = indent + "-" + lines[0][column+1:]
		return lines
	case of == List:
		return []string{indent + "- " + w.flow(e.Value)}
	case e.Value.isCollection():
		return append([]string{indent + w.key(e.Key) + ":"}, w.below(e.Value, column)...)
	}
	return []string{indent + w.flowEntry(Map, e)}
}

func (w writer) flow(n *Node) string {
	var entries []string
	for _, e := range n.entries {
		entries = append(entries, w.flowEntry(n.kind, e))
	}
	switch {
	case n.alias != "":
		return "*" + n.alias
	case n.kind == Null:
		return "null"
	case n.kind == List:
		return "[" + strings.Join(entries, ", ") + "]"
	case n.kind == Map:
		return "{" + strings.Join(entries, ", ") + "}"
	}
	return w.scalar(n, w.style)
}

func (w writer) flowEntry(of Kind, e Entry) string {
	if of == List {
		return w.flow(e.Value)
	}
	return w.key(e.Key) + ": " + w.flow(e.Value)
}

func (w writer) key(key string) string {
	if key == mergeKey {
		return key
	}
	return w.scalar(String(key), 0)
}

var (
	// plainText matches what no version of YAML takes for anything but text, unless it is a keyword.
	plainText = regexp.MustCompile(`^(?:\$?[A-Za-z_][\w./=-]*|[1-9]\d*(?:[kmg]|[KMGT]iB?))$`)
	keyword   = regexp.MustCompile(`(?i)^(?:y|n|yes|no|on|off|true|false|null)$`)
	// plainNumber matches the numbers that every reader gives back with the same digits.
	plainNumber = regexp.MustCompile(`^(?:0|[1-9]\d{0,11})$|^(?:0|[1-9]\d{0,2})\.\d{0,2}[1-9]$`)
)

// scalar writes n in that style, or in quotes if it would otherwise mean something else.
func (w writer) scalar(n *Node, style byte) string {
	isNumber := n.tag != stringTag && plainNumber.MatchString(n.text)
	isText := !w.json && plainText.MatchString(n.text) && !keyword.MatchString(n.text)
	if style != '"' && style != '\'' {
		if isNumber || isText {
			return n.text
		}
		style = w.quote
	}
	switch isPrintable := !strings.ContainsFunc(n.text, func(r rune) bool { return !strconv.IsPrint(r) }); {
	case w.json:
		text, _ := json.Marshal(n.text) // a string cannot fail
		return string(text)
	case style == '\'' && isPrintable:
		return "'" + strings.ReplaceAll(n.text, "'", "''") + "'"
	}
	return strconv.Quote(n.text) // every escape that Go writes for valid text means the same in YAML
}
