package redact

import (
	"cmp"
	"slices"
	"strings"
)

// ellipsis marks where gotune has shortened a long line.
const ellipsis = "…"

// search returns where the known secrets are in text, even if shortening has cut off one end.
func (s *Set) search(text string, precautionaryToo bool) (spans []span) {
	for secret, e := range s.known {
		if e.precautionary && !precautionaryToo || e.maybeSetting && s.isSetting(secret) {
			continue
		}
		spans = append(spans, searchStarts(text, secret)...)
		spans = append(spans, searchEnds(text, secret)...)
	}
	return spans
}

// searchStarts finds a secret, whole or with its end cut off.
func searchStarts(text, secret string) (spans []span) {
	// Messages that quote a program's output shorten it without an ellipsis. There, a match shorter
	// than this could be a coincidence.
	const minQuotedLength = 8
	for from := 0; ; from++ {
		i := strings.Index(text[from:], secret[:minSecretLength])
		if i < 0 {
			return spans
		}
		from += i
		n := minSecretLength
		for n < len(secret) && from+n < len(text) && text[from+n] == secret[n] {
			n++
		}
		before, after := text[:from], text[from+n:]
		whole := n == len(secret) && (!isWord(secret) || !withinWord(before, after))
		shortened := strings.HasPrefix(strings.TrimPrefix(after, " "), ellipsis) ||
			strings.HasPrefix(after, `"`) && n >= minQuotedLength && looksRandom(secret[:n])
		if whole || shortened {
			spans = append(spans, span{from: from, to: from + n})
		}
	}
}

// withinWord reports whether what stands between before and after is only a part of a longer word
// or number.
func withinWord(before, after string) bool {
	joins := func(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
	return before != "" && joins(before[len(before)-1]) || after != "" && joins(after[0])
}

// searchEnds finds a secret whose start was cut off.
func searchEnds(text, secret string) (spans []span) {
	for from := 0; ; {
		i := strings.Index(text[from:], ellipsis+" ")
		if i < 0 {
			return spans
		}
		from += i + len(ellipsis+" ")
		for end := secret; len(end) >= minSecretLength; end = end[1:] {
			if strings.HasPrefix(text[from:], end) {
				spans = append(spans, span{from: from, to: from + len(end)})
				break
			}
		}
	}
}

// merge returns the spans in order, with those that touch made one.
func merge(spans []span) (merged []span) {
	byStart := func(a, b span) int { return cmp.Compare(a.from, b.from) }
	for _, next := range slices.SortedFunc(slices.Values(spans), byStart) {
		if last := len(merged) - 1; last >= 0 && next.from <= merged[last].to {
			merged[last].to = max(merged[last].to, next.to)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// maskSpans replaces each span with the mask. The spans must be merged.
func maskSpans(text string, spans []span) string {
	var b strings.Builder
	end := 0
	for _, at := range spans {
		b.WriteString(text[end:at.from] + Mask)
		end = at.to
	}
	return b.String() + text[end:]
}
