package redact

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// maxSettingLength is the length above which plain words are more likely a passphrase than a mode.
const maxSettingLength = 20

var plainWords = compile(`^(?:[A-Z]?[a-z]+|[A-Z]+)(?:[-_](?:[A-Z]?[a-z]+|[A-Z]+))*$`)

// learnKnobs records the knobs whose values could be mistaken for secrets, because of the knob's
// name or of what precedes its placeholder.
func (s *Set) learnKnobs(p record.Plan) {
	for _, k := range p.Knobs {
		level := suspicionOf(k.Name)
		if level < certain && (level > harmless || p.Target.HasPlaceholder(k.Name)) {
			s.knobs[k.Name] = k
		}
	}
}

// isSetting reports whether text, or each item of a list, is a plain word among a knob's values or
// a number in its range. Masking those would hide the experiment's answer, as in PASS=inline.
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
	listed := value == k.Baseline || slices.Contains(k.Values, value)
	return listed && len(value) <= maxSettingLength && plainWords().MatchString(value)
}

// toMask returns the merged spans to mask in text: the known secrets, and those of the found spans
// that are not a knob's settings.
func (s *Set) toMask(text string, found []span, precautionaryToo bool) []span {
	spans := s.search(text, precautionaryToo)
	for _, at := range found {
		if !at.maybeSetting || !s.isSetting(at.in(text)) {
			spans = append(spans, at)
		}
	}
	return merge(spans)
}
