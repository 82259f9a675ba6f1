package loadtool

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var objectStart = regexp.MustCompile(`(?m)^[ \t]*\{`)

// decode finds the JSON object in text that has all the keys of fields, and decodes each of their
// values into its field. Other lines may stand around the object. It reads only as far as it must,
// so the rest of the object may be missing.
func (s *Summary) decode(text string, fields map[string]any) {
	for _, at := range objectStart.FindAllStringIndex(text, -1) {
		values := firstValues(text[at[0]:], fields)
		if len(values) < len(fields) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if json.Unmarshal(values[key], fields[key]) != nil {
				s.fail("its %s has an unknown form; %s", key, byHand)
			}
		}
		return
	}
	s.fail("no JSON object has all of %s; %s",
		strings.Join(slices.Sorted(maps.Keys(fields)), ", "), notWhole)
}

// firstValues returns the values of the wanted keys, in the object that text begins with.
func firstValues(text string, wanted map[string]any) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	decoder := json.NewDecoder(strings.NewReader(text))
	_, _ = decoder.Token() // the brace
	for len(values) < len(wanted) {
		token, _ := decoder.Token()
		key, isKey := token.(string)
		var value json.RawMessage
		if !isKey || decoder.Decode(&value) != nil {
			break
		}
		if wanted[key] != nil {
			values[key] = value
		}
	}
	return values
}
