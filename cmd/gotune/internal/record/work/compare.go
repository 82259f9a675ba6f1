package work

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// How much less than the baseline a run may print or write. Higher shares catch more runs that skip
// work, and reject more whose output merely varies.
const (
	// If the baseline's output varies, a run must print looseShare of its shortest, less slackBytes
	// for timings with fewer digits. If its longest is within steadySpread of its shortest, the
	// share is steadyShare.
	looseShare, steadyShare = 0.5, 0.75
	steadySpread            = 1.05
	slackBytes              = 16
	// If the baseline always prints the same number of lines, a run must print lineShare of them.
	// It is below 1 because the middle of a long output may hold incidental lines.
	lineShare = 0.95

	// An output of more than briefOutput bytes counts as a result, whatever it holds.
	briefOutput = 256
	// If a program prints no result and writes at least minWritten bytes to files, a run must write
	// looseShare of that, plus the runtimeWrites that Go's runtime makes to wake its poller.
	minWritten    = 4 << 10
	runtimeWrites = 256
)

// Differs returns how o shows different work from the baseline's runs, or "" if it does not.
//
// If those all printed the same, so must o. If not, it must have the lines that they have in
// common, and about their size. The order of lines, measurements and the values of knobs never
// count.
func (o *Output) Differs(baseline []*Output) string {
	if len(baseline) == 0 {
		return ""
	}
	first, written := baseline[0], baseline[0].Saved
	repeats := len(baseline) > 1
	for _, b := range baseline[1:] {
		repeats = repeats && b.matches(first)
		written = min(written, b.Saved)
	}
	lostWrites := written >= minWritten && float64(o.Written) < looseShare*float64(written)+runtimeWrites
	matches := o.matches(first)
	switch {
	// A program that still prints its result may only have done without a temporary file.
	case lostWrites && (!first.hasResult() || o.reportsNewError(baseline)):
		return fmt.Sprintf("it wrote at most %s to files, and the baseline %s", size(o.Written), size(written))
	case !first.hasResult() && hasNewZero(o, baseline, (*Output).stderr):
		return "a count on its stderr is 0, and the baseline's is not"
	case hasOtherTotal(o, baseline, (*Output).stderr):
		return "a count on its stderr differs from the baseline's, which is the same in every run"
	case !first.hasResult() && o.lacksFindings(baseline):
		return fmt.Sprintf("it printed %d lines on stderr, and the baseline %d", o.Findings, first.Findings)
	case (matches || !repeats) && hasNewZero(o, baseline, (*Output).stdout):
		return "a count in its output is 0, and the baseline's is not"
	case matches:
		return ""
	case repeats && o.Lines == first.Lines:
		return "its output differs from the baseline's, which is the same in every run"
	case repeats:
		return fmt.Sprintf("it printed %d lines, and the baseline prints %d in every run", o.Lines, first.Lines)
	case hasOtherTotal(o, baseline, (*Output).stdout):
		return "a count in its output differs from the baseline's, which is the same in every run"
	}
	return o.lacksStablePart(baseline)
}

// Suspect returns why o may have given up although it does not differ, or "". That is a program
// that prints little, and a new error; or no result, and anything new on stderr. A transient fault can
// cause that too, so the caller should count it only if it happens again.
func (o *Output) Suspect(baseline []*Output) string {
	if len(baseline) == 0 || baseline[0].Bytes > briefOutput {
		return ""
	}
	hasStderr := func(o *Output) bool {
		return slices.ContainsFunc(o.Stderr, func(l Line) bool { return !l.Incidental && len(l.Words) > 0 })
	}
	switch {
	case o.reportsNewError(baseline):
		return "it printed an error that the baseline does not"
	case !baseline[0].hasResult() && hasStderr(o) && !slices.ContainsFunc(baseline, func(b *Output) bool { return len(b.Stderr) > 0 }):
		return "it wrote to stderr where the baseline is silent, and printed no result"
	}
	return ""
}

func (o *Output) lacksFindings(baseline []*Output) bool {
	fewest, most := baseline[0].Findings, baseline[0].Findings
	for _, b := range baseline {
		fewest, most = min(fewest, b.Findings), max(most, b.Findings)
	}
	if len(baseline) > 1 && fewest == most {
		return float64(o.Findings) < lineShare*float64(fewest)
	}
	return float64(o.Findings) < looseShare*float64(fewest)
}

func (o *Output) reportsNewError(baseline []*Output) bool {
	return o.ReportsError && !slices.ContainsFunc(baseline, func(b *Output) bool { return b.ReportsError })
}

// hasResult reports whether stdout holds evidence of the work done. A timing or an "ok" is none.
func (o *Output) hasResult() bool {
	return o.Bytes > briefOutput || slices.ContainsFunc(o.Edges, func(l Line) bool {
		return slices.ContainsFunc(l.Words, func(w Word) bool { return w.kind() == number })
	})
}

// hasNewZero reports whether one of o's lines has a 0 where similar lines of the baseline always
// have another number. Whatever else varies in that line, such a count says that nothing was done.
// Among lines about workers or progress it does so only if they all have it.
func hasNewZero(o *Output, baseline []*Output, lines func(*Output) []Line) bool {
	for _, l := range lines(o) {
		for i, w := range l.Words {
			if w.kind() != zero {
				continue
			}
			has := func(b *Output, kind Word) bool {
				return slices.ContainsFunc(lines(b), func(other Line) bool {
					return l.resembles(other) && other.Words[i].kind() == kind
				})
			}
			if l.Incidental && (w != l.Total || has(o, number)) {
				continue
			}
			if !slices.ContainsFunc(baseline, func(b *Output) bool { return !has(b, number) || has(b, zero) }) {
				return true
			}
		}
	}
	return false
}

// resembles reports whether two lines are of one form: as long, and with most of their words the
// same.
func (l Line) resembles(other Line) bool {
	if len(l.Words) != len(other.Words) {
		return false
	}
	same, texts := 0, 0
	for i, w := range l.Words {
		if w.kind() != text {
			continue
		}
		texts++
		if w == other.Words[i] {
			same++
		}
	}
	return texts > 0 && 2*same > texts
}

func size(bytes int64) string { return space.Bytes.Format(float64(bytes)) }

// matches reports whether two outputs have the same lines, apart from measurements, settings and
// incidental lines. It takes those out of the difference of the sums, which must then be zero.
func (o *Output) matches(other *Output) bool {
	if o.Sum == other.Sum && o.Bytes == other.Bytes && o.Lines == other.Lines {
		return true
	}
	sum, lines, reachesMiddle := o.Sum-other.Sum, o.Lines-other.Lines, false
	ours, theirs := unpaired(o.Edges, other.Edges, func(a, b Line) bool {
		return a.Hash == b.Hash && a.Size == b.Size
	})
	ours, theirs = unpaired(ours, theirs, func(a, b Line) bool {
		if !equivalent(a, b) {
			return false
		}
		sum += b.Hash - a.Hash
		reachesMiddle = reachesMiddle || a.Inner && b.Inner
		return true
	})
	if reachesMiddle { // every line may have a time stamp, so the middle's sum is of no use
		outerResult := func(l Line) bool { return !l.Inner && !l.Incidental }
		return lines == 0 && !slices.ContainsFunc(slices.Concat(ours, theirs), outerResult)
	}
	for _, l := range ours {
		if l.isOptional(other.Edges) {
			sum, lines = sum-l.Hash, lines-1
		}
	}
	for _, l := range theirs {
		if l.isOptional(o.Edges) {
			sum, lines = sum+l.Hash, lines+1
		}
	}
	return sum == 0 && lines == 0
}

// equivalent reports whether two lines that differ do so only as measurements and settings may, or
// in the order of their words.
func equivalent(a, b Line) bool {
	if a.mayVary() || b.mayVary() || a.Rounded && b.Rounded {
		return alike(a.Words, b.Words)
	}
	// Reordered numbers are a different result, but reordered words may be the keys of a map.
	isNumber := func(w Word) bool { return w.kind() != text }
	sorted := func(l Line) []Word { return slices.Sorted(slices.Values(l.Words)) }
	return a.Size == b.Size && !slices.ContainsFunc(a.Words, isNumber) &&
		!slices.Equal(a.Words, b.Words) && slices.Equal(sorted(a), sorted(b))
}

// mayVary reports whether the line holds a measurement or a setting.
func (l Line) mayVary() bool {
	return slices.ContainsFunc(l.Words, Word.mayVary)
}

// isOptional reports whether a line needs no counterpart among others: it is incidental, or it is
// one more progress report.
func (l Line) isOptional(others []Line) bool {
	measures := slices.ContainsFunc(l.Words, func(w Word) bool { return w.kind() == measurement })
	return l.Incidental || measures && slices.ContainsFunc(others, func(other Line) bool {
		return alike(l.Words, other.Words)
	})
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

// lacksStablePart returns what o lacks of the stable part of a baseline whose output varies, or "".
func (o *Output) lacksStablePart(baseline []*Output) string {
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
	case several && first.isComplete():
		for _, l := range first.Edges {
			lacking := func(b *Output) bool { return !b.has(l) }
			if !l.Incidental && o.isComplete() && lacking(o) && !slices.ContainsFunc(baseline, lacking) {
				return "its output lacks a line that the baseline prints in every run"
			}
		}
	}
	return ""
}

func (o *Output) has(l Line) bool {
	return slices.ContainsFunc(o.Edges, func(own Line) bool { return own.Hash == l.Hash || equivalent(own, l) })
}

// results returns the size of the output without incidental lines, and with each progress report
// counted once.
func (o *Output) results() (bytes, lines int64) {
	bytes, lines = o.Bytes, o.Lines
	for i, l := range o.Edges {
		if l.Incidental || o.isComplete() && l.isOptional(o.Edges[:i]) {
			bytes, lines = bytes-int64(l.Size), lines-1
		}
	}
	return max(bytes, 0), lines
}
