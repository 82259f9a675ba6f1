package metric

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

var pathStep = regexp.MustCompile(`^(?:\.?\[(?:"([^"]+)"|'([^']+)'|(-?\d+))\]|\."([^"]+)"|\.([^.\["]+))`)

// ParseJSONPath reads a path such as latency.p99, $.runs[0].ops or .metrics["p(99.9)"] into its
// keys and indexes.
func ParseJSONPath(path string) (steps []string, err error) {
	rest := strings.TrimPrefix(path, "$")
	if !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	for rest != "" {
		m := pathStep.FindStringSubmatch(rest)
		if m == nil {
			err := hint.At(errors.New("this is not a path into JSON"), path, len(path)-len(rest))
			return nil, hint.With(err, `write it like latency.p99, runs[0].ops or metrics["p(99.9)"]`)
		}
		steps, rest = append(steps, cmp.Or(m[1:]...)), rest[len(m[0]):]
	}
	return steps, nil
}

// findJSON returns the value at path in the last document that has one. Lines of other text may
// stand between them.
func findJSON(text, path string) (found string, err error) {
	steps, err := ParseJSONPath(path)
	if err != nil {
		return "", err
	}
	missing, whole, seen := errors.New("there is no whole JSON document"), false, false
	for text != "" {
		skip := strings.IndexByte(text, '\n') + 1
		if line := strings.TrimLeft(text, " \t"); strings.HasPrefix(line, "{") ||
			strings.HasPrefix(line, "[") {
			var document any
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			var syntax *json.SyntaxError
			switch err := decoder.Decode(&document); {
			case err == nil:
				skip, whole = int(decoder.InputOffset()), true
				if value, err := follow(document, steps); err == nil {
					found, seen = value, true
				} else {
					missing = err
				}
			case errors.As(err, &syntax):
				if !whole {
					missing = fmt.Errorf("its JSON is malformed near %.20q: %w",
						text[max(min(int(syntax.Offset), len(text))-1, 0):], err)
				}
				// What lies inside a broken document is not one of its own.
				skip = max(skip, strings.LastIndexByte(text[:min(int(syntax.Offset), len(text))], '\n')+1)
			default:
				skip = 0 // it was cut short
			}
		}
		if skip == 0 {
			break
		}
		text = text[skip:]
	}
	if !seen {
		return "", missing
	}
	return found, nil
}

func follow(value any, steps []string) (string, error) {
	for _, step := range steps {
		switch v := value.(type) {
		case map[string]any:
			var has bool
			if value, has = v[step]; !has {
				if near := hint.Nearest(step, slices.Sorted(maps.Keys(v))); near != "" {
					return "", fmt.Errorf("the JSON has no key %q there, but it has %q", step, near)
				}
				return "", fmt.Errorf("the JSON has no key %q there", step)
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i >= len(v) || i < -len(v) {
				return "", fmt.Errorf("the JSON has a list of %d there, with no item %s", len(v), step)
			}
			value = v[(i+len(v))%len(v)]
		default:
			return "", fmt.Errorf("the JSON ends before %q", step)
		}
	}
	text, err := json.Marshal(value)
	return string(text), err
}
