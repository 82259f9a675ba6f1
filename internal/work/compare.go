package work

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/internal/space"
)

const (
	// Where the baseline's output varies, a run may print as little as looseShare of its shortest. If its size is steady,
	// which is within steadySpread, the run must print steadyShare. Timings that are a digit shorter take slackBytes.
	looseShare, steadyShare = 0.5, 0.75
	steadySpread            = 1.05
	slackBytes              = 16
	// A long output whose lines are always as many may have lineShare of them, since its middle may hold asides.
	lineShare = 0.95

	// A program that prints less than briefOutput does its work elsewhere. If it writes leastWritten there, a run that
	// writes under writtenShare of that has not done it. The share is low, since a knob may well compress a file.
	briefOutput, leastWritten = 256, 4 << 10
	writtenShare              = 0.02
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
	same := o.matches(first)
	// A program that prints its result as ever has not given up, whatever it warns of.
	proved := same && first.Bytes > briefOutput
	switch {
	case !proved && o.Complains && !slices.ContainsFunc(baseline, func(b *Output) bool { return b.Complains }):
		return "it printed an error that the baseline does not, though its status was 0"
	case !proved && first.Bytes <= briefOutput && written >= leastWritten && float64(o.Written) < writtenShare*float64(written)+runtimeWrites:
		return fmt.Sprintf("it wrote %s to files, and the baseline %s", size(o.Written), size(written))
	case same:
		return ""
	case repeats && o.Lines == first.Lines:
		return "its output differs from the baseline's, which is the same in every run"
	case repeats:
		return fmt.Sprintf("it printed %d lines, and the baseline prints the same %d in every run", o.Lines, first.Lines)
	}
	return o.lacks(baseline)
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
		outerResult := func(l Line) bool { return !l.Inner && !l.Aside }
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

// excused reports whether two lines that differ do so only as measurements and settings may.
func excused(a, b Line) bool {
	free := func(w Word) bool { return w.kind() == measurement || w.kind() == setting }
	return (slices.ContainsFunc(a.Words, free) || slices.ContainsFunc(b.Words, free)) && alike(a.Words, b.Words)
}

// spare reports whether a line needs no counterpart among others: it is an aside, or one more report of progress.
func (l Line) spare(others []Line) bool {
	measures := slices.ContainsFunc(l.Words, func(w Word) bool { return w.kind() == measurement })
	return l.Aside || measures && slices.ContainsFunc(others, func(other Line) bool { return alike(l.Words, other.Words) })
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
			if !l.Aside && o.whole() && lacking(o) && !slices.ContainsFunc(baseline, lacking) {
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
		if l.Aside || o.whole() && l.spare(o.Edges[:i]) {
			bytes, lines = bytes-int64(l.Size), lines-1
		}
	}
	return max(bytes, 0), lines
}
