package work

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// Where the baseline's output varies, a run may print as little as looseShare of its shortest. If its size is steady,
	// which is within steadySpread, the run must print steadyShare. Timings that are a digit shorter take slackBytes.
	looseShare, steadyShare = 0.5, 0.75
	steadySpread            = 1.05
	slackBytes              = 16
	// A long output whose lines are always as many may have lineShare of them, since its middle may hold asides.
	lineShare = 0.95

	// A program that prints no result does its work elsewhere. If it writes leastWritten there, a run must write
	// looseShare of that. An output of more than briefOutput is a result, whatever it holds.
	briefOutput, leastWritten = 256, 4 << 10
	// runtimeWrites is what Go's runtime writes to wake its own poller.
	runtimeWrites = 256
)

// Differs says how o shows other work than the baseline's runs do, or returns "".
//
// If those all printed the same, so must o. If not, it must have what they have in common: the lines that repeat, and
// about their size. Either way the order of lines does not count, nor do measurements and the values of knobs.
func (o *Output) Differs(baseline []*Output) string {
	if len(baseline) == 0 {
		return ""
	}
	first, written := baseline[0], baseline[0].Written
	repeats := len(baseline) > 1
	for _, b := range baseline[1:] {
		repeats, written = repeats && b.matches(first), min(written, b.Written)
	}
	lostWrites := written >= leastWritten && float64(o.Written) < looseShare*float64(written)+runtimeWrites
	switch {
	// A program that prints its result as ever may have done without a temporary file.
	case lostWrites && (!first.hasResult() || o.complainsAlone(baseline)):
		return fmt.Sprintf("it wrote %s to files, and the baseline %s", size(o.Written), size(written))
	case !first.hasResult() && fallsToZero(o, baseline, func(o *Output) []Line { return o.Stderr }):
		return "a count on its stderr is 0, and the baseline's is not"
	case o.matches(first):
		return ""
	case repeats && o.Lines == first.Lines:
		return "its output differs from the baseline's, which repeats"
	case repeats:
		return fmt.Sprintf("it printed %d lines, and the baseline prints %d in every run", o.Lines, first.Lines)
	case fallsToZero(o, baseline, func(o *Output) []Line { return o.Edges }):
		return "a count in its output is 0, and the baseline's is not"
	}
	return o.lacks(baseline)
}

// Suspect says why o may have given up, though nothing shows it, or returns "". That is a program with no result on its
// stdout which has something new to say. A passing fault can do that too, so it counts only if it happens again.
func (o *Output) Suspect(baseline []*Output) string {
	if len(baseline) == 0 || baseline[0].hasResult() {
		return ""
	}
	speaks := func(o *Output) bool {
		return slices.ContainsFunc(o.Stderr, func(l Line) bool { return !l.Incidental && len(l.Words) > 0 })
	}
	switch {
	case o.complainsAlone(baseline):
		return "it printed an error that the baseline does not, though its status was 0"
	case speaks(o) && !slices.ContainsFunc(baseline, func(b *Output) bool { return len(b.Stderr) > 0 }):
		return "it wrote to stderr where the baseline is silent, and printed no result"
	}
	return ""
}

func (o *Output) complainsAlone(baseline []*Output) bool {
	return o.ReportsError && !slices.ContainsFunc(baseline, func(b *Output) bool { return b.ReportsError })
}

// hasResult reports whether stdout can vouch for a run. A timing and an "ok" cannot.
func (o *Output) hasResult() bool {
	return o.Bytes > briefOutput || slices.ContainsFunc(o.Edges, func(l Line) bool {
		return slices.ContainsFunc(l.Words, func(w Word) bool { return w.kind() == number })
	})
}

// fallsToZero reports whether one of o's lines has a 0 where a line like it has another number in every run of the
// baseline, and never a 0. Whatever else varies in that line, such a count says that nothing was done.
func fallsToZero(o *Output, baseline []*Output, lines func(*Output) []Line) bool {
	for _, l := range lines(o) {
		for i, w := range l.Words {
			has := func(kind Word) func(*Output) bool {
				return func(b *Output) bool {
					return slices.ContainsFunc(lines(b), func(other Line) bool { return l.resembles(other) && other.Words[i].kind() == kind })
				}
			}
			lacks := func(b *Output) bool { return !has(number)(b) }
			if w.kind() == zero && !l.Incidental && !slices.ContainsFunc(baseline, lacks) && !slices.ContainsFunc(baseline, has(zero)) {
				return true
			}
		}
	}
	return false
}

// resembles reports whether two lines are of one form: as long, and with most of their words the same.
func (l Line) resembles(other Line) bool {
	if len(l.Words) != len(other.Words) {
		return false
	}
	same, texts := 0, 0
	for i, w := range l.Words {
		if w.kind() == text {
			if texts++; w == other.Words[i] {
				same++
			}
		}
	}
	return texts > 0 && 2*same > texts
}

func size(bytes int64) string { return space.Bytes.Format(float64(bytes)) }

// matches reports whether two outputs have the same lines, but for measurements, settings and asides.
func (o *Output) matches(other *Output) bool {
	if o.Sum == other.Sum && o.Bytes == other.Bytes && o.Lines == other.Lines {
		return true
	}
	sum, lines, reachesMiddle := o.Sum-other.Sum, o.Lines-other.Lines, false
	ours, theirs := unpaired(o.Edges, other.Edges, func(a, b Line) bool { return a.Hash == b.Hash && a.Size == b.Size })
	ours, theirs = unpaired(ours, theirs, func(a, b Line) bool {
		if !excused(a, b) {
			return false
		}
		sum, reachesMiddle = sum-a.Hash+b.Hash, reachesMiddle || a.Inner && b.Inner
		return true
	})
	if reachesMiddle { // every line may have a time stamp, and no sum can see past those
		outerResult := func(l Line) bool { return !l.Inner && !l.Incidental }
		return lines == 0 && !slices.ContainsFunc(slices.Concat(ours, theirs), outerResult)
	}
	for _, l := range ours {
		if l.spare(other.Edges) {
			sum, lines = sum-l.Hash, lines-1
		}
	}
	for _, l := range theirs {
		if l.spare(o.Edges) {
			sum, lines = sum+l.Hash, lines+1
		}
	}
	return sum == 0 && lines == 0
}

// excused reports whether two lines that differ do so only as measurements and settings may, or in the order of their
// words.
func excused(a, b Line) bool {
	if a.free() || b.free() || a.Rounded && b.Rounded {
		return alike(a.Words, b.Words)
	}
	// Numbers that have changed places are another result. Words that have are a map's keys.
	isNumber := func(w Word) bool { return w.kind() != text }
	sorted := func(l Line) []Word { return slices.Sorted(slices.Values(l.Words)) }
	return a.Size == b.Size && !slices.ContainsFunc(a.Words, isNumber) && !slices.Equal(a.Words, b.Words) && slices.Equal(sorted(a), sorted(b))
}

// free reports whether the line holds a measurement or a setting.
func (l Line) free() bool {
	return slices.ContainsFunc(l.Words, func(w Word) bool { return w.kind() == measurement || w.kind() == setting })
}

// spare reports whether a line needs no counterpart among others: it is an aside, or one more report of progress.
func (l Line) spare(others []Line) bool {
	measures := slices.ContainsFunc(l.Words, func(w Word) bool { return w.kind() == measurement })
	return l.Incidental || measures && slices.ContainsFunc(others, func(other Line) bool { return alike(l.Words, other.Words) })
}

// unpaired pairs lines off, and returns those of each side that are left.
func unpaired(ours, theirs []Line, pair func(a, b Line) bool) (left, right []Line) {
	right = slices.Clone(theirs)
	for _, a := range ours {
		if i := slices.IndexFunc(right, func(b Line) bool { return pair(a, b) }); i >= 0 {
			right = slices.Delete(right, i, i+1)
		} else {
			left = append(left, a)
		}
	}
	return left, right
}

// lacks says what o does not have of all that is stable in a baseline whose output varies, or returns "".
func (o *Output) lacks(baseline []*Output) string {
	var sizes, counts []int64
	for _, b := range baseline {
		bytes, lines := b.results()
		sizes, counts = append(sizes, bytes), append(counts, lines)
	}
	bytes, lines := o.results()
	share, several := looseShare, len(baseline) > 1
	if several && float64(slices.Max(sizes)) <= steadySpread*float64(slices.Min(sizes)) {
		share = steadyShare
	}
	switch first := baseline[0]; {
	case float64(bytes) < share*float64(slices.Min(sizes))-slackBytes, bytes == 0 && slices.Min(sizes) > 0:
		return fmt.Sprintf("it printed %s, and the baseline at least %s", size(bytes), size(slices.Min(sizes)))
	case several && slices.Min(counts) == slices.Max(counts) && float64(lines) < lineShare*float64(counts[0]):
		return fmt.Sprintf("it printed %d lines, and the baseline %d in every run", o.Lines, first.Lines)
	case several && first.whole():
		for _, l := range first.Edges {
			lacking := func(b *Output) bool { return !b.has(l) }
			if !l.Incidental && o.whole() && lacking(o) && !slices.ContainsFunc(baseline, lacking) {
				return "its output lacks a line that the baseline prints in every run"
			}
		}
	}
	return ""
}

func (o *Output) has(l Line) bool {
	return slices.ContainsFunc(o.Edges, func(own Line) bool { return own.Hash == l.Hash || excused(own, l) })
}

// results returns the size of the output without its asides, and with each report of progress counted once.
func (o *Output) results() (bytes, lines int64) {
	bytes, lines = o.Bytes, o.Lines
	for i, l := range o.Edges {
		if l.Incidental || o.whole() && l.spare(o.Edges[:i]) {
			bytes, lines = bytes-int64(l.Size), lines-1
		}
	}
	return max(bytes, 0), lines
}
