package metric

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	// backlog is how much output is held before any of it is searched. Most programs print less,
	// and so are searched only after their time has been taken.
	backlog = 1 << 20
	// The backlog is searched from its end, a window at a time, since only the last match counts. A
	// match may reach as far as margin to either side of its number.
	window = 32 << 10
	margin = 4 << 10
)

// A Scanner finds the user's metrics in a program's stdout, in bounded memory. Every kind of line
// ending reads as a newline, and ^ and $ match at each line. Colour codes are left out. A match
// that has part of a number gives all of it.
type Scanner struct {
	searches []search
	text     []byte
	// searched is the length of the start of text that is there as a margin only.
	searched int
	afterCR  bool
	// keepColor is set if a pattern spells out colour codes.
	keepColor bool
}

type search struct {
	name, unit string
	re         *regexp.Regexp
	// literal is text that every match holds. Looking for that first is a hundred times faster.
	literal []byte
	frame   frame
	found   bool
	// last is the whole number of the last match, and group what the pattern itself had of it.
	last, group string
	// label is the text before that number, in its line.
	label string
}

// NewScanner returns a Scanner for the metrics that are a pattern on stdout.
func NewScanner(metrics []trial.Metric) (*Scanner, error) {
	s := &Scanner{}
	for _, m := range metrics {
		if !isScanned(m) {
			continue
		}
		re, err := regexp.Compile("(?m)" + m.Pattern)
		if err != nil {
			return nil, fmt.Errorf("the pattern of %s: %w", m.Name, err)
		}
		if re.NumSubexp() == 0 {
			return nil, fmt.Errorf("the pattern of %s has no group", m.Name)
		}
		parsed, _ := syntax.Parse(re.String(), syntax.Perl) // it has just compiled
		s.keepColor = s.keepColor || spellsColor.MatchString(m.Pattern)
		s.searches = append(s.searches, search{name: m.Name, unit: m.Unit, re: re, literal: []byte(requiredLiteral(parsed)), frame: frameOf(parsed)})
	}
	return s, nil
}

// requiredLiteral returns the longest plain text that re cannot match without.
func requiredLiteral(re *syntax.Regexp) (longest string) {
	switch re.Op {
	case syntax.OpLiteral:
		// The replacement character also matches any byte that is not UTF-8.
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 &&
			!strings.ContainsRune(text, utf8.RuneError) {
			return text
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if text := requiredLiteral(sub); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

// Write never fails.
func (s *Scanner) Write(p []byte) (int, error) {
	n := len(p)
	for len(p) > 0 && len(s.searches) > 0 {
		if s.afterCR && p[0] == '\n' {
			p = p[1:]
		}
		var part []byte
		part, _, s.afterCR = bytes.Cut(p[:min(len(p), backlog)], []byte("\r"))
		s.text, p = append(s.text, part...), p[len(part):]
		if s.afterCR {
			s.text, p = append(s.text, '\n'), p[1:]
		}
		if len(s.text) < backlog {
			continue
		}
		s.dropColor()
		if len(s.text) >= 2*margin {
			s.search(len(s.text) - margin)
			s.text, s.searched = append(s.text[:0], s.text[len(s.text)-2*margin:]...), margin
		}
	}
	return n, nil
}

// dropColor takes the colour codes out of the text that is new. One that is not yet whole stays in
// the margin, for the next time.
func (s *Scanner) dropColor() {
	if fresh := s.text[s.searched:]; !s.keepColor && bytes.IndexByte(fresh, '\x1b') >= 0 {
		s.text = append(s.text[:s.searched], WithoutColor(fresh)...)
	}
}

// search finds each metric's last match whose number ends in the text that is new, up to end.
func (s *Scanner) search(end int) {
	for i := range s.searches {
		for high := end; high > s.searched; high -= window {
			if s.searches[i].look(s.text, max(high-window, s.searched), high) {
				break
			}
		}
	}
}

// look notes the last match whose number ends after low and no later than high. Its margins may cut
// a number in two, but never such a one.
func (s *search) look(text []byte, low, high int) bool {
	offset := max(low-margin, 0)
	text = text[offset:min(high+margin, len(text))]
	if !bytes.Contains(text, s.literal) {
		return false
	}
	matches := s.re.FindAllSubmatchIndex(text, -1)
	for i := len(matches) - 1; i >= 0; i-- {
		from, to := matches[i][2], matches[i][3]
		if from < 0 { // the group took no part
			from, to = matches[i][1], matches[i][1]
		}
		if low < offset+to && offset+to <= high {
			s.found, s.group, s.last = true, string(text[from:to]), s.frame.whole(text, from, to,
				trial.UnitOf(s.name))
			s.label = string(text[max(from-numberReach, bytes.LastIndexByte(text[:from], '\n')+1):from])
			return true
		}
	}
	return false
}

// Fill puts the metrics into r, once the output has ended. The error tells of the first one that
// never appeared or was no finite number. A built-in metric of that name is taken out then, so that
// it cannot pass for the user's. Only errors may be absent, if a load tool's summary gave them:
// some tools print that line only when there are any.
func (s *Scanner) Fill(r *trial.Result) error { return s.fill(r, onStdout) }

func (s *Scanner) fill(r *trial.Result, where source) (first error) {
	s.dropColor()
	s.search(len(s.text))
	for _, m := range s.searches {
		if !m.found && m.name == trial.Errors && where == onStdout && hasSummary(r) {
			continue
		}
		err := storeMetric(r, m.name, cmp.Or(m.unit, labelUnit(m.name, m.label)), m.last)
		if !m.found {
			err = where.notFound("the metric %s never appeared: nothing %s matches %s", m.name,
				where, strings.TrimPrefix(m.re.String(), "(?m)"))
		}
		if _, own, _ := space.Number.Parse(m.group); own == space.Number && m.unit == "" &&
			r.Units[m.name] != space.Number {
			r.Warnings = append(r.Warnings, fmt.Sprintf("The pattern of %s leaves out the unit that is printed, which is read all the same: "+
				"the metric, and a bound with no unit, are in %s. Put the unit in the pattern, inside the group or after it.", m.name, r.Units[m.name]))
		}
		first = cmp.Or(first, err)
	}
	return first
}

// hasSummary reports whether r has its errors from a load tool's summary. Of a service's runs, only
// those under a load command have a time.
func hasSummary(r *trial.Result) bool {
	_, hasErrors := r.Metrics[trial.Errors]
	_, hasTime := r.Metrics[trial.Time]
	return hasErrors && hasTime
}
