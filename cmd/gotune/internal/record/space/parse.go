package space

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/internal/policy"
)

const knobForms = "write NAME=a,b,c or NAME=low..high or NAME=low..high:log"

// ParseKnob reads NAME=a,b,c, NAME=low..high or NAME=low..high:log. In a list, \, stands for a
// comma. An error shows the text with a caret under the mistake.
func ParseKnob(text string) (Knob, error) {
	k, offset, err := parseKnob(text)
	if err != nil {
		if len(hint.Steps(err)) == 0 {
			err = hint.With(err, knobForms)
		}
		return Knob{}, hint.At(err, text, offset)
	}
	return k, nil
}

func parseKnob(text string) (k Knob, offset int, err error) {
	name, values, found := strings.Cut(text, "=")
	if !found {
		return k, len(text), errors.New("the knob has no values")
	}
	if err := checkName(name); err != nil {
		return k, 0, err
	}
	start := len(name) + 1
	words, offsets := splitList(values)
	// Two dots between numbers make a range; in ../data they are part of a word.
	if low, rest, found := strings.Cut(values, ".."); found && len(words) == 1 && looksLikeRange(low, rest) {
		high, scale, scaled := strings.Cut(rest, ":")
		if scaled && scale != "log" {
			return k, len(text) - len(scale), fmt.Errorf("%q is not a scale: the only one is log", scale)
		}
		k, i, err := newRange(name, low, high, scaled)
		return k, start + i*(len(low)+2), err
	}
	for i, word := range words {
		if low, rest, found := strings.Cut(word, ".."); found && looksLikeRange(low, rest) {
			return k, start + offsets[i], errors.New("a list cannot hold a range")
		}
	}
	k, i, err := newList(name, words)
	return k, start + offsets[i], err
}

func looksLikeRange(low, high string) bool {
	return !strings.Contains(low+high, "/") &&
		(quantity.MatchString(strings.TrimSpace(low)) || quantity.MatchString(strings.TrimSpace(high)))
}

// SplitList cuts a list at its unescaped commas, and leaves each word as it is written.
func SplitList(list string) (words []string) {
	_, offsets := splitList(list)
	for i, start := range offsets {
		end := len(list)
		if i+1 < len(offsets) {
			end = offsets[i+1] - 1
		}
		words = append(words, list[start:end])
	}
	return words
}

// splitList cuts text at unescaped commas, and says where each word starts.
func splitList(text string) (words []string, offsets []int) {
	start := 0
	for i := 0; i <= len(text); i++ {
		if i == len(text) || text[i] == ',' && (i == 0 || text[i-1] != '\\') {
			words = append(words, strings.TrimSpace(strings.ReplaceAll(text[start:i], `\,`, ",")))
			offsets = append(offsets, start)
			start = i + 1
		}
	}
	return words, offsets
}

func checkName(name string) error {
	if name == "" {
		return errors.New("the knob has no name")
	}
	if name != strings.TrimSpace(name) || strings.ContainsAny(name, "={}") ||
		strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%q cannot name a knob: leave out =, braces, control characters and outer spaces", name)
	}
	return nil
}

// List returns a knob that takes exactly these values. They are handed to the program as they are
// written, except that GOMEMLIMIT's are rewritten in the only form that Go reads.
func List(name string, values []string) (Knob, error) {
	if err := checkName(name); err != nil {
		return Knob{}, err
	}
	k, _, err := newList(name, values)
	return k, err
}

// newList also returns the index of the value at fault.
func newList(name string, words []string) (Knob, int, error) {
	if len(words) == 0 {
		return Knob{}, 0, errors.New("the knob has no values")
	}
	if len(words) > MaxValues {
		return Knob{}, 0, hint.With(fmt.Errorf("%d values are too many: the most is %d", len(words), MaxValues),
			"give a range instead, as in %s=low..high", name)
	}
	k := Knob{Name: name, Kind: kindOf(name, words)}
	for i, word := range words {
		value, err := Normalize(name, word)
		if err != nil {
			return Knob{}, i, err
		}
		if slices.Contains(k.Values, value) {
			return Knob{}, i, hint.With(fmt.Errorf("the value %s is given twice", word), "remove one of them")
		}
		k.Values = append(k.Values, value)
	}
	return k, 0, nil
}

// Range returns a knob that takes any value from low to high.
func Range(name, low, high string, log bool) (Knob, error) {
	if err := checkName(name); err != nil {
		return Knob{}, err
	}
	k, _, err := newRange(name, low, high, log)
	return k, err
}

// newRange also returns which bound is at fault: 0 or 1.
func newRange(name, low, high string, log bool) (Knob, int, error) {
	bounds := []string{strings.TrimSpace(low), strings.TrimSpace(high)}
	k := Knob{Name: name, Kind: kindOf(name, bounds), Log: log}
	var numbers [2]float64
	for i, bound := range bounds {
		normal, err := Normalize(name, bound)
		if err != nil {
			return Knob{}, i, err
		}
		if name == policy.TargetVariable {
			bound = normal // it may be a percentage
		}
		if k.Kind == Word {
			if _, _, err := Number.Parse(bound); err != nil {
				return Knob{}, i, err
			}
			continue
		}
		// Beyond these, a float64 skips integers and a time.Duration overflows.
		limit := float64(1 << 53)
		if k.Kind == Duration {
			limit = math.MaxInt64 / 2e9
		}
		numbers[i], _ = k.Number(bound)
		if math.Abs(numbers[i]) >= limit {
			return Knob{}, i, fmt.Errorf("%s cannot bound a range: it is too large", bound)
		}
	}
	k.Low, k.High = numbers[0], numbers[1]
	if k.Kind == Duration {
		k.Low, k.High = math.Round(k.Low*1e9)/1e9, math.Round(k.High*1e9)/1e9
	}
	switch {
	case k.Kind == Word:
		return Knob{}, 1, hint.With(fmt.Errorf("%s and %s are not of one kind", bounds[0], bounds[1]),
			"give both ends as numbers, as sizes or as durations")
	case k.Low >= k.High:
		return Knob{}, 1, hint.With(fmt.Errorf("the range's end, %s, is not above its start", bounds[1]),
			"put the lower value first")
	case log && k.Low <= 0:
		return Knob{}, 0, hint.With(errors.New("a log range must start above zero"),
			"raise the start, or leave out :log")
	}
	return k, 0, nil
}

// kindOf returns the narrowest kind that holds all the values.
func kindOf(name string, values []string) Kind {
	switch name {
	case GOGC, GOMAXPROCS:
		return Integer
	case GOMEMLIMIT:
		return Size
	case policy.TargetVariable:
		return Real
	}
	all := func(ok func(string) bool) bool {
		return !slices.ContainsFunc(values, func(v string) bool { return !ok(v) })
	}
	if all(func(v string) bool { _, err := strconv.ParseInt(v, 10, 64); return err == nil }) {
		return Integer
	}
	for _, kind := range []Kind{Real, Duration, Size} {
		// Beside 2s, a bare 1 could be in any unit. Only 0 is the same in all.
		if all(func(v string) bool {
			n, ok := Knob{Kind: kind}.Number(v)
			_, suffix, _ := splitQuantity(v)
			return ok && (kind != Duration || suffix != "" || n == 0)
		}) {
			return kind
		}
	}
	return Word
}

// Normalize checks a value for the named knob, and returns it as the program must be given it. Go
// silently ignores a bad GOGC or GOMAXPROCS, and crashes on a bad GOMEMLIMIT, so those are checked
// against what it accepts.
func Normalize(name, value string) (string, error) {
	switch {
	case value == "":
		return "", errors.New("a value is missing")
	case strings.ContainsRune(value, 0):
		return "", errors.New("a value cannot hold a NUL byte")
	case value == "off" && (name == GOGC || name == GOMEMLIMIT):
		return value, nil
	}
	switch n, err := strconv.ParseInt(value, 10, 32); name {
	case GOGC:
		if err != nil || n < 1 {
			return "", hint.With(fmt.Errorf("%q is not a usable GOGC", value), "use a whole number from 1, or off")
		}
		return strconv.FormatInt(n, 10), nil
	case GOMAXPROCS:
		if err != nil || n < 1 {
			err := fmt.Errorf("Go would ignore GOMAXPROCS=%s", value) //nolint:staticcheck // Go is a name
			return "", hint.With(err, "use a whole number from 1")
		}
		return strconv.FormatInt(n, 10), nil
	case GOMEMLIMIT:
		bytes, err := ParseSize(value)
		if err == nil && bytes < MiB {
			err = hint.With(fmt.Errorf("GOMEMLIMIT=%s is under 1 MiB, less than any Go program needs", value),
				"add a unit, as in 512MiB")
		}
		return FormatSize(bytes), err
	case policy.TargetVariable:
		var p policy.Policy
		if advice := p.Set(name, value); advice != "" {
			return "", hint.With(fmt.Errorf("gotune's library would ignore %s=%s", name, value), "%s", advice)
		}
		return strconv.FormatFloat(p.Target, 'g', 12, 64), nil
	}
	return value, nil
}

// String writes k in the form that [ParseKnob] reads.
func (k Knob) String() string {
	if len(k.Values) > 0 {
		escaped := make([]string, len(k.Values))
		for i, v := range k.Values {
			escaped[i] = cmp.Or(strings.ReplaceAll(v, ",", `\,`), Unset)
		}
		return k.Name + "=" + strings.Join(escaped, ",")
	}
	low, high := k.Bounds()
	if k.Kind == Real && !strings.Contains(low+high, ".") {
		high += ".0" // or it would be read back as a range of integers
	}
	text := k.Name + "=" + low + ".." + high
	if k.Log {
		text += ":log"
	}
	return text
}
