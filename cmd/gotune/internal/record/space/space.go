// Package space describes what an experiment may vary.
//
// A [Knob] is one thing to vary, over a list or a range. [ParseKnob] reads one as the flag --knob
// writes it, and [List] and [Range] build one from parts. A [Space] is an experiment's knobs, and
// [Settings] gives each a value for one run.
//
// [Unit] and the functions [ParseSize], [ParseCPUs] and [ParseDuration] read and write quantities
// in the spellings of Go, Kubernetes and Docker.
package space

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

const (
	// MaxKnobs bounds a space. A few hundred noisy runs cannot inform more dimensions than this.
	MaxKnobs = 32
	// MaxValues bounds one knob's list; a range serves for more.
	MaxValues = 1000
)

// Unset is how people write the empty value, which leaves a knob out.
const Unset = "unset"

// Settings gives knobs their values, by name. A knob that is absent or has the empty value is
// unset. In a set of changes, the empty value removes the baseline's.
type Settings map[string]string

// Entries returns NAME=value for each knob that is set, sorted by name.
func (s Settings) Entries() []string {
	entries := make([]string, 0, len(s))
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if s[name] != "" {
			entries = append(entries, name+"="+s[name])
		}
	}
	return entries
}

// Line writes the settings on one line, with their values quoted for a shell.
func (s Settings) Line() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		words = append(words, name+"="+shell.Quote(cmp.Or(s[name], Unset)))
	}
	return strings.Join(words, " ")
}

// Key returns a string that is the same for equal settings only.
func (s Settings) Key() string { return strings.Join(s.Entries(), "\x00") }

// With returns a copy of s with changes laid over it.
func (s Settings) With(changes Settings) Settings {
	merged := make(Settings, len(s)+len(changes))
	maps.Copy(merged, s)
	maps.Copy(merged, changes)
	return merged
}

// SameBut reports whether s and other agree in everything but the named knob.
func (s Settings) SameBut(other Settings, name string) bool {
	without := Settings{name: ""}
	return s.With(without).Key() == other.With(without).Key()
}

// A Space is the knobs of one experiment.
type Space []Knob

// Find returns the knob with that name.
func (s Space) Find(name string) (Knob, bool) {
	i := slices.IndexFunc(s, func(k Knob) bool { return k.Name == name })
	if i < 0 {
		return Knob{}, false
	}
	return s[i], true
}

// Baseline returns the settings that the program has today.
func (s Space) Baseline() Settings {
	base := Settings{}
	for _, k := range s {
		if k.Baseline != "" {
			base[k.Name] = k.Baseline
		}
	}
	return base
}

// Changes returns the settings that differ from the baseline's. It is never nil.
func (s Space) Changes(settings Settings) Settings {
	changes := Settings{}
	for name, value := range settings {
		if k, _ := s.Find(name); !k.Same(value, k.Baseline) {
			changes[name] = value
		}
	}
	for _, k := range s {
		if k.Baseline != "" && settings[k.Name] == "" && slices.Contains(k.Values, "") {
			changes[k.Name] = ""
		}
	}
	return changes
}

// Validate refuses a space that is too large or names a knob twice.
func (s Space) Validate() error {
	if len(s) > MaxKnobs {
		return hint.With(fmt.Errorf("%d knobs are too many: the most is %d", len(s), MaxKnobs),
			"tune the knobs that matter most first, and the rest in a second experiment")
	}
	for i, k := range s {
		if _, twice := s[:i].Find(k.Name); twice {
			return hint.With(fmt.Errorf("the knob %s is given twice", k.Name), "put all its values in one list")
		}
	}
	return nil
}
