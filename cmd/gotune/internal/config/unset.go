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

// A knob's value "unset" runs the program without that variable or limit. A plan holds it as "".

var errUnsetInRange = hint.With(errors.New("only a list can hold unset"), "write out the values")

// isUnset reports whether a word means unset for the named knob. A limit may also say none.
func isUnset(name, word string) bool {
	word = strings.TrimSpace(word)
	return word == space.Unset || word == "none" && trial.IsLimit(name)
}

// unescapeUnset turns \unset, which stands for the word itself, into that word.
func unescapeUnset(word string) string {
	if strings.TrimSpace(word) == `\`+space.Unset {
		return space.Unset
	}
	return word
}

// listKnob returns the knob that has these words as its values. parse is given all but unset.
func listKnob(name string, words []string, parse func([]string) (space.Knob, error)) (k space.Knob, err error) {
	unsetAt := -1
	var rest []string
	for i, word := range words {
		switch {
		case !isUnset(name, word):
			rest = append(rest, unescapeUnset(word))
		case unsetAt >= 0:
			return k, hint.With(fmt.Errorf("the value %s is given twice", word), "remove one of them")
		default:
			unsetAt = i
		}
	}
	if unsetAt < 0 {
		return parse(rest)
	}
	if len(rest) == 0 {
		k, err = space.List(name, []string{anyKnobsValue})
		k.Values = []string{""}
		return k, err
	}
	k, err = parse(rest)
	if err == nil && len(k.Values) == 0 {
		err = errUnsetInRange
	}
	k.Values = slices.Insert(k.Values, min(unsetAt, len(k.Values)), "")
	return k, err
}

// anyKnobsValue is valid for every knob, so parsing a knob with it checks only the name.
const anyKnobsValue = "1048576"

// hasUnsetBaseline reports whether the user has asked for a baseline without k.
func (d *Draft) hasUnsetBaseline(k space.Knob) bool {
	return d.given("baseline "+k.Name) && k.Baseline == ""
}

// mayBeUnset reports whether the user has asked for any run without k.
func (d *Draft) mayBeUnset(k space.Knob) bool {
	return d.hasUnsetBaseline(k) || slices.Contains(k.Values, "")
}

// listBaseline makes a list's baseline its first value, if it is not in the list yet.
func listBaseline(k *space.Knob) {
	listed := slices.ContainsFunc(k.Values, func(v string) bool { return k.Same(v, k.Baseline) })
	if !listed && len(k.Values) > 0 {
		k.Values = slices.Insert(k.Values, 0, k.Baseline)
	}
}
