package metric

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// A frame is the text that a pattern spells out on either side of its first group. It tells the
// comma between two columns from the one inside a number, and a unit that the user has reckoned
// with from one that was cut off.
type frame struct{ before, after string }

func frameOf(re *syntax.Regexp) frame {
	for i, sub := range re.Sub {
		if re.Op == syntax.OpConcat && sub.Op == syntax.OpCapture && sub.Cap == 1 {
			var f frame
			if i > 0 {
				f.before = edge(re.Sub[i-1], true)
			}
			if i+1 < len(re.Sub) {
				f.after = edge(re.Sub[i+1], false)
			}
			if f.after == " " && i+2 < len(re.Sub) {
				f.after += edge(re.Sub[i+2], false)
			}
			return f
		}
		if f := frameOf(sub); f != (frame{}) {
			return f
		}
	}
	return frame{}
}

// edge returns the plain text that every match of re begins with, or ends with. Any white space
// reads as one space.
func edge(re *syntax.Regexp, end bool) string {
	switch {
	case re.Op == syntax.OpLiteral:
		return string(re.Rune)
	case re.Op == syntax.OpCharClass && len(re.Rune) > 0 && slices.Max(re.Rune) == ' ':
		return " "
	case re.Op == syntax.OpStar && edge(re.Sub[0], end) == " ":
		return " "
	case re.Op == syntax.OpConcat && end:
		return edge(re.Sub[len(re.Sub)-1], end)
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		return edge(re.Sub[0], end)
	}
	return ""
}

// numberReach is how far beside a match the rest of its number is looked for.
const numberReach = 64

var (
	// plainNumber has decimals and an exponent. Further dots make it one that is refused.
	plainNumber = regexp.MustCompile(`(?:\d+|\B\.\d+)(?:\.\d+)*(?:\.?[eE][+-]?\d+)?`)
	// The marks that join digits: those of thousands, the decimal comma, and the colon of minutes
	// and seconds.
	joinedBefore = regexp.MustCompile(`(?:^|[^\pL\d.])((?:\d[\d.]*[,_'’:\x{a0}\x{202f}\x{2009}])+)$`)
	joinedAfter  = regexp.MustCompile(`^(?:[,_'’:\x{a0}\x{202f}\x{2009}]\d+(?:\.\d+)*)+`)
	// A plain space joins thousands too, but more often parts columns.
	spacedBefore    = regexp.MustCompile(`(?:^|[^\w.,:/ ]| *[^\d ] +|^ +)((?:\d{1,3} )+)$`)
	spacedAfter     = regexp.MustCompile(`^((?: \d{3})+(?:[.,]\d+)?)(?:$|[^\d ]| +[^\d ])`)
	spacedThousands = regexp.MustCompile(`^[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d+)?$`)
	commaThousands  = regexp.MustCompile(`^[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$`)
	quotedField     = regexp.MustCompile(`"[^"]*"`)
	signBefore      = regexp.MustCompile(`(?:^|[^\pL\d\-−])([-−])$`)
	// A duration may have several parts, as in 1m30s.
	largerUnits  = regexp.MustCompile(`(?:^|[^\pL\d.])((?:\d+[hm] ?)+)$`)
	smallerUnits = regexp.MustCompile(`^[hm](?: ?\d+m)?(?: ?[\d.]+s)?\b`)
	wordAfter    = regexp.MustCompile(`^([ \x{a0}\x{202f}]?)(\pL+|%)([=:\d]?)`)
	// scaledWord is a unit with a scale that cannot be read for certain.
	scaledWord = regexp.MustCompile(`^(?:(?i:[kmgt]i?(?:b|bits?|bytes|bps|ops|rps|qps|req))|m|x[[:xdigit:]]*[a-fA-F])$`)
)

// whole returns text[from:to] with all of the number that it has a part of: its other digits, its
// sign, its exponent and its unit. The metric's own unit decides which words are units.
func (f frame) whole(text []byte, from, to int, unit space.Unit) string {
	offset := max(from-numberReach, 0)
	line := string(text[offset:min(to+numberReach, len(text))])
	from, to = from-offset, to-offset
	if i := strings.LastIndexByte(line[:from], '\n') + 1; i > 0 {
		line, from, to = line[i:], from-i, to-i
	}
	low, high, found := f.digits(line, from, to)
	if !found {
		return line[from:to]
	}
	rest := line[high:]
	if m := largerUnits.FindStringSubmatch(line[:low]); m != nil &&
		(strings.HasPrefix(rest, "s") || smallerUnits.MatchString(rest)) {
		low -= len(m[1])
		high += max(len(smallerUnits.FindString(rest)), 1)
	} else if parts := smallerUnits.FindString(rest); len(parts) > 1 {
		high += len(parts)
	}
	if m := signBefore.FindStringSubmatch(line[:low]); m != nil && !strings.HasSuffix(f.before, m[1]) {
		low -= len(m[1])
	}
	number := strings.Replace(line[min(low, from):high], "−", "-", 1)
	if suffix, end := f.unit(line, high, to, unit); end >= to {
		return number + suffix
	}
	return number + line[high:to]
}

// digits returns the bounds of the first number that line[from:to] has digits of.
func (f frame) digits(line string, from, to int) (low, high int, found bool) {
	numbers := plainNumber.FindAllStringIndex(line, -1)
	i := slices.IndexFunc(numbers, func(at []int) bool { return at[0] < to && at[1] > from })
	if i < 0 || from == to {
		return 0, 0, false
	}
	low, high = numbers[i][0], numbers[i][1]
	if strings.HasSuffix(line[:low], ".") && line[low] == '.' {
		low++ // the last of a row of dots
	}
	before, after := "", joinedAfter.FindString(line[high:])
	if m := joinedBefore.FindStringSubmatch(line[:low]); m != nil {
		before = m[1]
	}
	if start, end := low-len(before), high+len(after); commaThousands.MatchString(line[start:end]) && !areColumns(line, start, end) {
		return start, end, true
	}
	// A mark that the pattern spells out beside its group parts columns.
	for _, mark := range []string{",", ":", "_"} {
		leads := strings.HasSuffix(f.before, mark) && low == from && mark == ","
		trails := strings.HasPrefix(f.after, mark) && !strings.HasPrefix(f.after, mark+" ") && high == to
		if strings.HasSuffix(before, mark) && (trails || strings.HasSuffix(f.before, mark)) {
			before = ""
		}
		if strings.HasPrefix(after, mark) && (trails || leads) {
			after = ""
		}
	}
	if before+after != "" {
		return low - len(before), high + len(after), true
	}
	if m := spacedBefore.FindStringSubmatch(line[:low]); m != nil && !strings.HasSuffix(f.before, " ") {
		before = m[1]
	}
	if m := spacedAfter.FindStringSubmatch(line[high:]); m != nil && !strings.HasPrefix(f.after, " ") {
		after = m[1]
	}
	if spacedThousands.MatchString(before + line[low:high] + after) {
		return low - len(before), high + len(after), true
	}
	return low, high, true
}

// areColumns reports whether line[from:to] is whole fields of a line of CSV, which has no space
// after its commas.
func areColumns(line string, from, to int) bool {
	before := strings.TrimLeft(line[:from], " \t")
	after, _, _ := strings.Cut(line[to:], "\n")
	after = strings.TrimRight(after, " \t\r")
	return (before == "" || strings.HasSuffix(before, ",")) &&
		(after == "" || strings.HasPrefix(after, ",")) &&
		!strings.Contains(quotedField.ReplaceAllString(before+"0"+after, ""), ", ")
}

// unit returns the unit that follows a number which ends at high, and where it ends. There is none
// if the pattern spells it out after its group, which ends at to: then it is the same in every
// match.
func (f frame) unit(line string, high, to int, own space.Unit) (suffix string, end int) {
	m := wordAfter.FindStringSubmatch(line[high:])
	if m == nil {
		return "", high
	}
	gap, word, next := m[1], m[2], m[3]
	end = high + len(gap+word)
	spelled := strings.HasPrefix(strings.ToLower(strings.TrimSpace(f.after)), strings.ToLower(word))
	short := shortUnit(word)
	_, _, unknown := own.Parse("1" + word)
	switch {
	case to > high+len(gap): // the group has some of it
		return gap + word, end
	case spelled, gap != "" && next != "", word == "%" && own != space.Share:
	case short != "" && own != space.Bytes && (gap == "" || !strings.EqualFold(word, "min")):
		return short, end
	case unknown == nil, scaledWord.MatchString(word) && (gap == "" || len(word) > 1):
		return gap + word, end
	case word == "x" && next != "" && line[high-1] == '0': // hexadecimal
		return word + next, end
	}
	return "", high
}
