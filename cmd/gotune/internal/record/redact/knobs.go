package redact

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// longestSetting is the length above which words are more likely a passphrase than the name of a mode.
const longestSetting = 20

var plainWords = compile(`^(?:[A-Z]?[a-z]+|[A-Z]+)(?:[-_](?:[A-Z]?[a-z]+|[A-Z]+))*$`)

// learnKnobs notes the knobs whose values may be taken for secrets, by their name or by their place in the command.
func (s *Set) learnKnobs(p record.Plan) {
	for _, k := range p.Knobs {
		if level := suspect(k.Name); level < certain && (level > innocent || p.Target.HasPlaceholder(k.Name)) {
			s.knobs[k.Name] = k
		}
	}
}

// isSetting reports whether a text, or each item of a list, is a plain word among a knob's values or a number in its
// range. Those are the answer of an experiment, so only a name that is certain makes them secrets.
func (s *Set) isSetting(text string) bool {
	for item := range strings.SplitSeq(strings.TrimRight(text, ",.:)"), ",") {
		found := false
		for _, k := range s.knobs {
			found = found || isSettingOf(k, item)
		}
		if !found {
			return false
		}
	}
	return true
}

func isSettingOf(k space.Knob, value string) bool {
	if n, err := strconv.ParseFloat(value, 64); err == nil && len(k.Values) == 0 {
		return value == k.Baseline || k.Low <= n && n <= k.High
	}
	return len(value) <= longestSetting && plainWords().MatchString(value) && (value == k.Baseline || slices.Contains(k.Values, value))
}

// toMask returns, in order, the places in text of the known secrets and of those found spans that are no settings.
func (s *Set) toMask(text string, found []span, doubtfulToo bool) []span {
	found = slices.DeleteFunc(slices.Clone(found), func(at span) bool { return at.unsure && s.isSetting(text[at.from:at.to]) })
	return merge(append(found, s.search(text, doubtfulToo)...))
}
