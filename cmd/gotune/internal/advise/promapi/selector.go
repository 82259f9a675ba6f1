package promapi

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// Labels identify a series.
type Labels map[string]string

// NameLabel holds a series' name.
const NameLabel = "__name__"

// Key returns a text that only equal labels share. It leaves out the series' name and those named.
func (l Labels) Key(without ...string) string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if name != NameLabel && !slices.Contains(without, name) {
			key = append(append(append(append(key, name...), 0xff), l[name]...), 0xff) // never in UTF-8
		}
	}
	return string(key)
}

// A Matcher is a condition on one label. Op is =, !=, =~ or !~.
type Matcher struct{ Label, Op, Value string }

// OneOf returns the matcher for a label that has one of these values, whatever they hold.
func OneOf(label string, values ...string) Matcher {
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	if len(values) == 1 {
		return Matcher{label, "=", values[0]}
	}
	for i, value := range values {
		values[i] = regexp.QuoteMeta(value)
	}
	return Matcher{label, "=~", strings.Join(values, "|")}
}

// A Selector matches the series for which all its matchers hold.
type Selector []Matcher

// String returns the matchers as PromQL, without braces.
func (s Selector) String() string {
	texts := make([]string, len(s))
	for i, m := range s {
		texts[i] = m.Label + m.Op + strconv.Quote(m.Value)
	}
	return strings.Join(texts, ",")
}

// Of returns the PromQL for the series of a metric that s and more match.
func (s Selector) Of(metric string, more ...Matcher) string {
	return metric + "{" + slices.Concat(s, more).String() + "}"
}

// matcherSyntax has a label, an operator and a value. The value may lack its quotes if it is one
// word, since a shell takes them from namespace="shop".
var matcherSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^'\\]*'|` + "`[^`]*`|[^\\s,\"'`{}=~][^\\s,\"'`{}=]*" + `)\s*(?:,\s*|$)`)
})

// ParseSelector reads matchers as PromQL has them, with or without braces. It takes nothing else,
// so a selector can narrow a query, but cannot change what it does.
func ParseSelector(text string) (Selector, error) {
	const form = `write label matchers alone, as in --selector 'namespace="shop",pod=~"api-.*"'`
	rest, offset := strings.TrimSpace(text), len(text)-len(strings.TrimLeft(text, " \t\r\n"))
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest, offset = strings.TrimRight(rest[1:len(rest)-1], " "), offset+1
	}
	var s Selector
	for rest != "" {
		parts := matcherSyntax().FindStringSubmatch(rest)
		if parts == nil {
			return nil, hint.With(hint.At(errors.New("the selector has no label matcher here"), text, offset), form)
		}
		m, err := newMatcher(parts[1], parts[2], parts[3])
		if err != nil {
			return nil, hint.With(hint.At(err, text, offset), form)
		}
		s, rest, offset = append(s, m), rest[len(parts[0]):], offset+len(parts[0])
	}
	return s, nil
}

func newMatcher(label, op, value string) (m Matcher, err error) {
	switch value[0] {
	case '"':
		if value, err = strconv.Unquote(value); err != nil {
			return m, errors.New("the selector's value has an escape that PromQL does not know; a backslash is written twice")
		}
	case '\'', '`':
		value = value[1 : len(value)-1]
	}
	if label == NameLabel {
		return m, errors.New("the selector cannot choose metrics by name")
	}
	if _, err := regexp.Compile(value); err != nil && strings.HasSuffix(op, "~") {
		return m, fmt.Errorf("the selector's pattern is wrong: %w", err)
	}
	return Matcher{label, op, value}, nil
}
