package redact

import (
	"cmp"
	"slices"
	"strings"
)

// cut is what stands where a long line was shortened.
const cut = "…"

// search returns the places of the known secrets in text, and of what a cut has left of them.
func (s *Set) search(text string, doubtfulToo bool) (spans []span) {
	for secret, doubtful := range s.known {
		if doubtful && !doubtfulToo || !s.sure[secret] && s.isSetting(secret) {
			continue
		}
		spans = append(append(spans, searchStarts(text, secret)...), searchEnds(text, secret)...)
	}
	return spans
}

// searchStarts finds a secret, whole or with its end cut off.
func searchStarts(text, secret string) (spans []span) {
	// Messages that quote a program's output cut it with no mark. Less than this could be a coincidence there.
	const shortestQuoted = 8
	for from := 0; ; from++ {
		i := strings.Index(text[from:], secret[:shortest])
		if i < 0 {
			return spans
		}
		from += i
		n := shortest
		for n < len(secret) && from+n < len(text) && text[from+n] == secret[n] {
			n++
		}
		before, after := text[:from], text[from+n:]
		whole := n == len(secret) && (!isWord(secret) || !withinWord(before, after))
		if whole || strings.HasPrefix(strings.TrimPrefix(after, " "), cut) || n >= shortestQuoted && looksRandom(secret[:n]) && strings.HasPrefix(after, `"`) {
			spans = append(spans, span{from: from, to: from + n})
		}
	}
}

// withinWord reports whether what stands between before and after is only a part of a longer word or number.
func withinWord(before, after string) bool {
	joins := func(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
	return before != "" && joins(before[len(before)-1]) || after != "" && joins(after[0])
}

// searchEnds finds a secret whose start was cut off.
func searchEnds(text, secret string) (spans []span) {
	for from := 0; ; {
		i := strings.Index(text[from:], cut+" ")
		if i < 0 {
			return spans
		}
		from += i + len(cut+" ")
		for end := secret; len(end) >= shortest; end = end[1:] {
			if strings.HasPrefix(text[from:], end) {
				spans = append(spans, span{from: from, to: from + len(end)})
				break
			}
		}
	}
}

// merge returns the spans in order, with those that touch made one.
func merge(spans []span) (merged []span) {
	for _, next := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.from, b.from) }) {
		if last := len(merged) - 1; last >= 0 && next.from <= merged[last].to {
			merged[last].to = max(merged[last].to, next.to)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// cover puts the mask over merged spans.
func cover(text string, spans []span) string {
	var b strings.Builder
	end := 0
	for _, at := range spans {
		b.WriteString(text[end:at.from] + Mask)
		end = at.to
	}
	return b.String() + text[end:]
}
