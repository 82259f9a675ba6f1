package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// isUnset reports whether a word takes the named knob away: unset, or for a limit none too.
func isUnset(name, word string) bool {
	word = strings.TrimSpace(word)
	return word == space.Unset || word == "none" && trial.IsLimit(name)
}

// literal returns a value with the backslash taken off that keeps unset a plain word.
func literal(word string) string {
	if strings.TrimSpace(word) == `\`+space.Unset {
		return space.Unset
	}
	return word
}

// listKnob returns the knob that has these words as its values. Unset becomes the empty value, and parse is given the rest.
func listKnob(name string, words []string, parse func(words []string) (space.Knob, error)) (k space.Knob, err error) {
	at := slices.IndexFunc(words, func(word string) bool { return isUnset(name, word) })
	var rest []string
	for i, word := range words {
		if i != at && isUnset(name, word) {
			return k, hint.With(fmt.Errorf("the value %s is given twice", word), "remove one of them")
		} else if i != at {
			rest = append(rest, literal(word))
		}
	}
	switch {
	case at < 0:
		return parse(rest)
	case len(rest) == 0:
		k, err = space.List(name, []string{"1048576"}) // any knob can take that value, so only the name is checked
		k.Values = nil
	default:
		if k, err = parse(rest); err == nil && len(k.Values) == 0 {
			err = errOnlyLists
		}
	}
	k.Values = slices.Insert(k.Values, min(at, len(k.Values)), "")
	return k, err
}

var errOnlyLists = hint.With(errors.New("only a list can hold unset"), "write out the values")

// giveBaseline sets a knob's baseline by name, which may be to have it unset.
func (d *Draft) giveBaseline(k *space.Knob, word string) (err error) {
	k.Baseline, d.places["baseline "+k.Name] = "", d.at
	if !isUnset(k.Name, word) {
		k.Baseline, err = normalize(k.Name, literal(word))
	}
	return err
}

// finishUnset checks that k can be left unset if it is to be, and lists a baseline that was given by name where
// that makes it a value to run.
func (d *Draft) finishUnset(k *space.Knob) error {
	named := d.said("baseline " + k.Name)
	unsetBaseline := named && k.Baseline == ""
	switch listed := slices.ContainsFunc(k.Values, func(v string) bool { return k.Same(v, k.Baseline) }); {
	case !unsetBaseline && !slices.Contains(k.Values, ""):
		if named && d.sweeps() && !listed && len(k.Values) > 0 {
			k.Values = slices.Insert(k.Values, 0, k.Baseline)
		}
	case d.Plan.Target.HasPlaceholder(k.Name):
		return hint.With(fmt.Errorf("{%s} cannot be left unset", k.Name), `give it a value in every run; for the word itself, write \unset`)
	case trial.IsLimit(k.Name) && !d.sweeps():
		return hint.With(fmt.Errorf("%s cannot be none in a search, which goes by the cost of the limits", k.Name), "give the machine's whole size instead, or use 'gotune sweep'")
	case unsetBaseline && d.inImage() && !d.sweeps():
		return hint.With(fmt.Errorf("with --kube the baseline has the image's own %s", k.Name), "leave the baseline out, and list unset among the values")
	case !unsetBaseline || listed:
	case len(k.Values) > 0:
		k.Values = slices.Insert(k.Values, 0, "")
	case d.sweeps() || d.getenv(k.Name) != "":
		return errOnlyLists
	}
	return nil
}
