package report

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// A deadLevel is a knob's value with which no run succeeded.
type deadLevel struct {
	level int
	runs  []record.Run
	// excuse names another knob's value that may be the cause, or is empty.
	excuse string
}

func (d deadLevel) String() string {
	text := "every run " + ending(d.runs)
	if d.excuse != "" {
		text += ", but it was only tried with " + d.excuse
	}
	return text
}

// findDead returns the dead levels of each knob that varied.
func (v *tuneView) findDead() [][]deadLevel {
	dead := make([][]deadLevel, len(v.varied))
	for k, l := range v.varied {
		runs := make([][]record.Run, len(l.labels))
		for _, r := range v.searched {
			runs[l.of(r)] = append(runs[l.of(r)], r)
		}
		for level, own := range runs {
			if len(own) > 0 && !slices.ContainsFunc(own, record.Run.Succeeded) {
				dead[k] = append(dead[k], deadLevel{level: level, runs: own})
			}
		}
	}
	for k := range dead {
		for i, d := range dead[k] {
			dead[k][i].excuse = v.excuse(k, d, dead)
		}
	}
	return dead
}

// excuse names the dead values of another knob, if the level d of the knob own ran only with those.
func (v *tuneView) excuse(own int, d deadLevel, dead [][]deadLevel) string {
	for k, l := range v.varied {
		var labels []string
		shared := 0
		for _, other := range dead[k] {
			before := shared
			for _, r := range d.runs {
				if l.of(r) == other.level {
					shared++
				}
			}
			if shared > before {
				labels = append(labels, l.labels[other.level])
			}
		}
		if k != own && shared == len(d.runs) {
			return l.knob.Name + "=" + either(labels)
		}
	}
	return ""
}
