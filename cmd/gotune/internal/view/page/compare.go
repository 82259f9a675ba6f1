package page

import (
	"io"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/rank"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// A comparison holds two experiments, with their set-ups and matching sections side by side.
type comparison struct {
	rank.Ranking
	Sides [2]*document
	// Differences are the parts of the set-up that differ, and Others the rest.
	Differences []difference
	Others      []rank.Row
	Parts       []sectionPair
}

type sectionPair struct {
	ID, Title string
	// A side that lacks the section has nil.
	Sides [2]*report.Section
}

// A difference is a row of the set-up, with the part of each value that is marked.
type difference struct {
	Name   string
	Values [2]markedText
}

type markedText struct{ Before, Marked, After string }

// Compare writes two experiments side by side.
func Compare(w io.Writer, a, b *record.Experiment, options Options) error {
	c := comparison{Ranking: rank.Rank(a, b), Sides: [2]*document{newDocument(a), newDocument(b)}}
	for _, row := range rank.Setups(a, b) {
		if row.Differs {
			c.Differences = append(c.Differences, difference{row.Name, mark(row.Values)})
		} else {
			c.Others = append(c.Others, row)
		}
	}
	for side, d := range c.Sides {
		next := 0 // what only the second has goes after the last part that they share
		for _, s := range d.Sections {
			i := slices.IndexFunc(c.Parts, func(p sectionPair) bool { return p.ID == s.ID })
			if i < 0 {
				i = next
				c.Parts = slices.Insert(c.Parts, i, sectionPair{ID: s.ID, Title: s.Title})
			}
			c.Parts[i].Sides[side] = &s
			next = i + 1
		}
	}
	return render(w, "compare", a.ID+" and "+b.ID, options, c)
}

// mark marks short values whole. In long ones it leaves out the words that both begin and end with,
// so that one changed argument stands out.
func mark(values [2]string) (marked [2]markedText) {
	const short = 60
	a, b := strings.SplitAfter(values[0], " "), strings.SplitAfter(values[1], " ")
	head, tail := 0, 0
	if most := min(len(a), len(b)) - 1; max(len(values[0]), len(values[1])) > short {
		for head < most && a[head] == b[head] {
			head++
		}
		for head+tail < most && a[len(a)-1-tail] == b[len(b)-1-tail] {
			tail++
		}
	}
	for i, words := range [][]string{a, b} {
		end := len(words) - tail
		marked[i] = markedText{strings.Join(words[:head], ""), strings.Join(words[head:end], ""), strings.Join(words[end:], "")}
	}
	return marked
}
