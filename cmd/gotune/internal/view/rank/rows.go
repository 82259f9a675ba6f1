// Package rank computes what there is to say about two experiments: how their set-ups differ, and
// whose answer is better. It does no I/O.
//
// [Setups] walks the two plans, so an option that is added to [record.Plan] is compared with no change
// here. [Rank] claims little, because the runs of two experiments were never paired.
package rank

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// A Row is one part of the set-up, on both sides.
type Row struct {
	Name string
	// Values is empty on a side that does not have it.
	Values [2]string
	// Differs is never set for what differs between any two experiments, such as the seed.
	Differs bool

	path string
}

// Setups returns all that either experiment was asked to do, and what it ran on.
func Setups(a, b *record.Experiment) []Row {
	var rows []Row
	var sides [][2]setting
	for side, e := range []*record.Experiment{a, b} {
		next := 0 // what only the second has goes after the last part that they share
		for _, s := range settingsOf(e) {
			i := slices.IndexFunc(rows, func(r Row) bool { return r.path == s.path })
			if i < 0 {
				i = next
				rows = slices.Insert(rows, i, Row{Name: s.name, path: s.path})
				sides = slices.Insert(sides, i, [2]setting{})
			}
			sides[i][side], next = s, i+1
		}
	}
	for i, pair := range sides {
		x, y := pair[0], pair[1]
		rows[i].Values = [2]string{x.text, y.text}
		rows[i].Differs = x.exact != y.exact
		if rows[i].Differs && x.text == y.text { // rounding has hidden it
			rows[i].Values = [2]string{x.exact, y.exact}
		}
	}
	return rows
}
