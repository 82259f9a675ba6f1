package work

import (
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Expected describes what may differ between the outputs of runs that did the same work.
type Expected struct {
	Settings space.Settings
	// Metrics are the patterns whose first group is a measurement. With AnyNumber, every number may
	// be one.
	Metrics   []*regexp.Regexp
	AnyNumber bool
	// Now tells a Unix time from another long number.
	Now time.Time
}

// A Line is one line of output, as hashes.
type Line struct {
	Hash  uint16 `json:"h"`
	Size  int    `json:"n"`
	Words []Word `json:"w,omitempty"`
	// Incidental marks a line about the settings, progress or one worker, which another run may
	// lack.
	Incidental bool `json:"a,omitempty"`
	// Rounded marks a line with a fraction whose last digits were dropped.
	Rounded bool `json:"r,omitempty"`
	// Inner marks a line that is nearer to the middle of a long output than to its end.
	Inner bool `json:"i,omitempty"`
	// Total is the first word that counts the work done, as in "imported 500 rows", or else zero.
	Total Word `json:"t,omitempty"`
}

// A Word is a word or a number: its kind in the high byte, and in the low one a hash that is too
// short to reveal it.
type Word uint16

// The kinds of word.
const (
	text Word = iota << 8
	number
	zero
	// A measurement is a time, a size, a rate, or a figure of the runtime's. A setting is a knob's
	// value.
	measurement
	setting
	// A settingTotal counts the work done, and equals a knob's value. The knob may be the input's size,
	// or the program may have stopped after one batch.
	settingTotal
)

func (w Word) kind() Word { return w &^ 0xff }

// mayVary reports whether another run that does the same work may have another word of this kind.
func (w Word) mayVary() bool { return w.kind() >= measurement }

func (w Word) same(other Word) bool { return w&0xff == other&0xff }

const (
	times = `ns|us|µs|μs|ms|s|sec|secs|seconds?|milliseconds?|microseconds?|nanoseconds?|min|minutes?|%`
	sizes = `[kmgt]i?b|b|bytes`
)

var (
	word   = lazy(`[\pL\pN_]+(?:[.:,+-]\pN[\pL\pN]*)*%?`)
	unit   = lazy(`^(?i:` + times + `|` + sizes + `)$`)
	isTime = lazy(`^(?i:` + times + `)$`)
	// A size is a result, as in "copied 5 MB", unless its line is about memory.
	isSize      = lazy(`^(?i:[\d.,]*(?:` + sizes + `))$`)
	aboutMemory = lazy(`(?i)heap|alloc|mem|rss|resident|peak|buf|cache|chunk|limit|stack|\bsys\b`)
	withUnit    = lazy(`^(?i:(?:[\d.]+[hm])*[\d.,]+(?:` + times + `)|\d+h\d+m)$|\d:\d\d|^\d{4}-\d\d-\d\d`)
	perTime     = lazy(`^(?i:\s*\pL*\s*(?:/|per )(?:s|sec|second|ms|min|op)\b)`)
	namePart    = lazy(`\p{Lu}?\p{Ll}+|\p{Lu}+`)
	// measured are the names that a measurement follows, and counted those that follow one.
	measured = lazy(`^(?i:gc|heap|alloc|allocated|malloc|mem|memory|rss|sys|pause|` +
		`cycle|collection|goroutine|thread|proc|maxproc|worker|cpu|core|parallelism|concurrency|pid|time|` +
		`took|elapsed|duration|latency|uptime|wall|rate|speed|throughput|qps|rps|second|ms|ns)s?$`)
	// timed matches what comes before a time with no unit, if that has a fraction.
	timed   = lazy(`(?i)^(?:real|user|in|after)$`)
	counted = lazy(`^(?i:gc|cycle|collection|goroutine|thread|proc|processor|worker|cpu|core)s?$`)
	// incidentalLine matches a line about one worker, a report of progress, and a bar or a row of
	// dots.
	incidentalLine = lazy(`(?i)\b(?:worker|thread|goroutine|shard)[ #-]?\d+\b|^\W*progress\b|\r.|^\W+$`)
	// finished matches what comes before the time that something took.
	finished = lazy(`(?i)\b(?:finished|done|completed|ran) (?:in|after) $`)
	noValue  = []string{"off", "unset", "default", "auto", "none", "unlimited"}
)

// lines splits some whole lines of output into words, and hashes them.
func (e Expected) lines(output string) (lines []Line) {
	var metrics [][]int
	for _, pattern := range e.Metrics {
		for _, match := range pattern.FindAllStringSubmatchIndex(output, -1) {
			metrics = append(metrics, match[2:4])
		}
	}
	start := 0
	var heading []string // the last line that had no number, as over a table's columns
	for line := range strings.Lines(output) {
		isMetric := func(from, to int) bool {
			return slices.ContainsFunc(metrics, func(span []int) bool {
				return span[0] < start+to && start+from < span[1]
			})
		}
		lines = append(lines, e.line(strings.TrimSuffix(line, "\n"), heading, isMetric))
		if names := word().FindAllString(line, -1); len(names) > 0 && !strings.ContainsAny(line, "0123456789") {
			heading = names
		}
		start += len(line)
	}
	return lines
}

func (e Expected) line(line string, heading []string, isMetric func(from, to int) bool) Line {
	l := Line{Hash: lineHash(crc32.Checksum([]byte(line), table)), Size: len(line) + 1}
	spans := word().FindAllStringIndex(line, -1)
	if cells := strings.Split(line, ","); len(cells) > 1 && len(cells) == len(heading) { // CSV
		spans = word().FindAllStringIndex(strings.Join(cells, " "), -1)
	}
	at := func(i int) string {
		if i < 0 || i >= len(spans) {
			return ""
		}
		return line[spans[i][0]:spans[i][1]]
	}
	namesKnob, hasResult := false, false
	for i, span := range spans {
		w, kind := at(i), text
		numeric := '0' <= w[0] && w[0] <= '9'
		previous, next := at(i-1), at(i+1)
		total := numeric && !e.isName(previous) && isTotal(line[:span[0]], line[span[1]:])
		switch {
		case unit().MatchString(w) && len(l.Words) > 0 && l.Words[len(l.Words)-1].kind() == measurement:
			continue // 950 ms and 1.2 s are alike
		case e.isValue(w) && !total, strings.HasPrefix(w, "go1."),
			e.isName(previous) && (numeric || slices.Contains(noValue, strings.ToLower(w))):
			kind = setting
		case isMetric(span[0], span[1]):
			kind = measurement
		case !numeric:
			namesKnob = namesKnob || e.isName(w) && len(w) > 2
		case e.AnyNumber, e.isNow(w),
			withUnit().MatchString(w), isTime().MatchString(next), // 1.2s, 950 ms
			perTime().MatchString(line[span[1]:]), // 300 rows/s
			(isSize().MatchString(w) || isSize().MatchString(next)) && aboutMemory().MatchString(line),
			namesMeasurement(previous, w), finished().MatchString(line[:span[0]]), // NumGC=7, done in 3
			len(heading) == len(spans) && namesMeasurement(heading[i], w),
			counted().MatchString(next) && strings.TrimSpace(line[span[1]:spans[i+1][0]]) == "" &&
				!assigned(line[spans[i+1][1]:]): // 8 workers
			kind = measurement
		case e.isValue(w):
			kind = settingTotal
		default:
			kind, w = result(w)
			hasResult = true
			l.Rounded = l.Rounded || w != at(i)
		}
		l.Words = append(l.Words, kind|Word(lineHash(crc32.Checksum([]byte(w), table))&0xff))
		if total && l.Total == 0 && kind != measurement && kind != setting {
			l.Total = l.Words[len(l.Words)-1]
		}
	}
	l.Incidental = namesKnob && !hasResult || incidentalLine().MatchString(line)
	return l
}

// result returns the kind of a number that is no measurement, and how to spell it. The last digits
// of a long fraction depend on the order in which it was added up.
func result(w string) (Word, string) {
	const digits = 9
	n, err := strconv.ParseFloat(w, 64)
	switch {
	case err == nil && n == 0:
		return zero, w
	case err == nil && strings.Contains(w, "."):
		return number, strconv.FormatFloat(n, 'g', digits, 64)
	}
	return number, w
}

// assigned reports whether the word before rest is the name of what follows, as in "sum=5
// workers=2".
func assigned(rest string) bool { return strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":") }

// namesMeasurement reports whether a name such as NumGC or elapsed_ms makes a number a measurement.
func namesMeasurement(name, number string) bool {
	parts := namePart().FindAllString(name, -1)
	return slices.ContainsFunc(parts, measured().MatchString) ||
		strings.Contains(number, ".") && slices.ContainsFunc(parts, timed().MatchString)
}

// isName reports whether w names one of the run's knobs, or of Go's.
func (e Expected) isName(w string) bool {
	for name := range e.Settings {
		if w == name || len(w) > 2 && strings.EqualFold(w, name) {
			return true
		}
	}
	return slices.Contains([]string{space.GOGC, space.GOMAXPROCS, space.GOMEMLIMIT}, strings.ToUpper(w))
}

// isValue reports whether w is the value of one of the run's knobs, or a part of it, as it was
// given or in bytes.
func (e Expected) isValue(w string) bool {
	for _, value := range e.Settings {
		bytes, err := space.ParseSize(value)
		if err == nil && w == strconv.FormatInt(bytes, 10) || slices.Contains(word().FindAllString(value, -1), w) {
			return true
		}
	}
	return false
}

// isNow reports whether w is the present Unix time, in seconds or in any part of one.
func (e Expected) isNow(w string) bool {
	const digits, day = 10, 24 * 60 * 60
	seconds, err := strconv.ParseInt(w[:min(len(w), digits)], 10, 64)
	return err == nil && max(seconds-e.Now.Unix(), e.Now.Unix()-seconds) < day
}

// alike reports whether two lines differ only in measurements and settings. A setting may stand for
// any word of the other line, or for none, since a knob that is unset prints as its default or as
// nothing.
func alike(a, b []Word) bool {
	// rest[j] says whether a[i:] and b[j:] are alike, for the i at hand.
	rest, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	for i := len(a); i >= 0; i-- {
		rest, next = next, rest
		for j := len(b); j >= 0; j-- {
			moreA, moreB := i < len(a), j < len(b)
			rest[j] = !moreA && !moreB ||
				moreA && a[i].kind() == setting && next[j] ||
				moreB && b[j].kind() == setting && rest[j+1] ||
				moreA && moreB && next[j+1] && wordsAlike(a[i], b[j])
		}
	}
	return rest[0]
}

func wordsAlike(a, b Word) bool {
	return a.same(b) || a.kind() == setting || b.kind() == setting || a.kind() == b.kind() && a.mayVary()
}

// lazy compiles a pattern when it is first used. These would add a millisecond to every start of 'gotune run'.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
