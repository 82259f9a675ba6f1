// Package loadtool reads the summaries that wrk, vegeta, hey, oha, k6 and ghz print, as text or as
// JSON. It starts no process.
//
// An [Output] takes what a load command prints, and [Output.Summary] finds the summary in it. The
// layout tells which tool it is, so a script may run the tool. Each tool has a file here, which
// says how that tool counts.
package loadtool

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// Names lists the tools, for a message.
const Names = "wrk, vegeta, hey, oha, k6 or ghz"

// ErrNoSummary says that an output holds nothing that is known for a summary.
var ErrNoSummary = errors.New("the load command printed no summary of " + Names)

// A Summary is what a tool says of one round of load.
type Summary struct {
	Tool string
	// Every request either Succeeded or Failed, with a bad status or with no answer.
	Succeeded, Failed int64
	// Seconds is how long the load took, by the tool's own clock.
	Seconds float64
	// Latency holds those of [trial.Percentiles] that the tool printed, in seconds.
	Latency map[string]float64
	// Warnings are sentences about what these figures leave out.
	Warnings []string

	// more says how to make the tool print a percentile that it can print, by metric.
	more map[string]string
	// step is the seconds that latencies are rounded to, if that does not depend on their size.
	step float64
	// received is the bytes that were read, with or without headers. hasSize says that the tool
	// tells them, and rough that they may be compressed or have only two digits.
	received       float64
	hasSize, rough bool
	// err is the first thing that could not be read.
	err error
}

// A layout is one way in which one tool writes its summary.
type layout struct {
	tool string
	// mark matches once in each summary of this layout, and in no other.
	mark *regexp.Regexp
	// read is given the whole output, which holds one summary.
	read func(s *Summary, text string)
}

var layouts = []layout{
	wrkText, vegetaText, vegetaJSON, heyText, ohaText, ohaJSON, k6Text, k6JSON, ghzText, ghzJSON,
}

// read returns the one summary in text.
func read(text string) (*Summary, error) {
	text = withoutK6Details(text)
	var found layout
	count := 0
	for _, l := range layouts {
		if n := len(l.mark.FindAllStringIndex(text, -1)); n > 0 {
			found, count = l, count+n
		}
	}
	if count == 0 {
		return nil, ErrNoSummary
	}
	if count > 1 {
		return nil, fmt.Errorf("the load command printed %d summaries, and a run is measured by one; "+
			"have it load the server once and report once, and leave warming up to --warmup-time", count)
	}
	s := &Summary{Tool: found.tool, Latency: map[string]float64{}}
	found.read(s, text)
	if s.Succeeded < 0 || s.Failed < 0 || s.Succeeded > 0 && !(s.Seconds > 0) {
		s.fail("its counts and its duration do not fit together; %s", byHand)
	}
	if s.err != nil {
		return nil, fmt.Errorf("the summary of %s cannot be read: %w", s.Tool, s.err)
	}
	return s, nil
}

// Need checks that the summary has a percentile that an experiment is judged by. It adds a warning
// if the tool's rounding is a large part of it.
func (s *Summary) Need(percentile string) error {
	const fewSteps = 20 // below that, one step is over 5%
	value, has := s.Latency[percentile]
	switch {
	case !has:
		return fmt.Errorf("%s printed no %s; %s", s.Tool, percentile, cmp.Or(s.more[percentile],
			"it has none to give for this load, so bound another percentile, as in --require 'p90<=1.1x'"))
	case value == 0:
		return fmt.Errorf("%s gives %s as 0, which is no measurement; "+
			"bound a higher percentile, or use a tool that prints more digits", s.Tool, percentile)
	case value < fewSteps*s.step:
		s.warn("%s rounds latencies to %g ms, which is over 5%% of %s. "+
			"A bound on it may hold or fail by rounding alone.", s.Tool, 1e3*s.step, percentile)
	}
	return nil
}

// These are the next steps for a summary in an unknown form, and for one with a part missing.
const (
	byHand   = "read the numbers with --metric"
	notWhole = "let the tool print all of it, or " + byHand
)

func (s *Summary) fail(format string, args ...any) {
	s.err = cmp.Or(s.err, fmt.Errorf(format, args...))
}

func (s *Summary) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// find returns the first match of re, with its groups. If there is none, the summary lacks the part
// that is named, and the groups are empty.
func (s *Summary) find(re *regexp.Regexp, text, part string) []string {
	m := re.FindStringSubmatch(text)
	if m == nil {
		s.fail("it has no %s; %s", part, notWhole)
		return make([]string, re.NumSubexp()+1)
	}
	return m
}

func (s *Summary) count(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 48) // so that no sum overflows
	if err != nil {
		s.fail("%.30q is not a count; %s", text, byHand)
	}
	return n
}

func (s *Summary) number(text string) float64 {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		s.fail("%.30q is not a number; %s", text, byHand)
	}
	return v
}

func (s *Summary) duration(text string) float64 {
	v, err := metric.ParseSeconds(text)
	if err != nil {
		s.fail("%.30q is not a duration; %s", text, byHand)
	}
	return v
}

// addStatus counts n answers with an HTTP status. As under gotune's own load, a redirect succeeds.
// Vegeta files a request with no answer under 0.
func (s *Summary) addStatus(status string, n int64) {
	if code := s.count(status); code >= 200 && code < 400 {
		s.Succeeded += n
	} else {
		s.Failed += n
	}
}

// setLatency keeps a percentile, if it is one that gotune has a metric for.
func (s *Summary) setLatency(percent, seconds float64) {
	for _, p := range trial.Percentiles {
		if p.Percent == percent {
			s.Latency[p.Metric] = seconds
		}
	}
}

// checkTotal compares the requests that were counted one kind at a time with the tool's own total.
func (s *Summary) checkTotal(total int64) {
	if counted := s.Succeeded + s.Failed; counted != total {
		s.fail("it accounts for %d of its %d requests; %s", counted, total, notWhole)
	}
}
