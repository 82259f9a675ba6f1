package loadtool

import (
	"math"
	"regexp"
	"strings"
)

// oha and ghz took their layout from hey: sections, each a heading with indented lines below it.
var (
	totalLine      = regexp.MustCompile(`(?m)^  Total:\s+([\d.]+ (\S+))$`)
	dataLine       = regexp.MustCompile(`(?m)^  Total data:\s+([\d.]+) ([KMGT]?)(?:i?B|bytes)$`)
	rateLine       = regexp.MustCompile(`(?m)^  Requests/sec:\s+(\S+)$`)
	percentileLine = regexp.MustCompile(`(?m)^  ([\d.]+) ?%+ in ([\d.]+ \S+)`)
	statusLine     = regexp.MustCompile(`(?m)^  \[([\w()]+)\]\s+(\d+) responses`)
	errorLine      = regexp.MustCompile(`(?m)^  \[(\d+)\]\s+(.*)$`)
)

// section returns the lines under a heading, up to the first empty one.
func section(text, heading string) string {
	_, rest, _ := strings.Cut(text, "\n"+heading+":")
	lines, _, _ := strings.Cut(rest, "\n\n")
	return lines
}

// readTimes reads the duration, and the percentiles under a heading. It returns the duration's unit.
func (s *Summary) readTimes(text, heading string) (unit string) {
	total := s.find(totalLine, section("\n"+text, "Summary"), "Total")
	s.Seconds = s.duration(total[1])
	for _, m := range percentileLine.FindAllStringSubmatch(section(text, heading), -1) {
		s.setLatency(s.number(m[1]), s.duration(m[2]))
	}
	return total[2]
}

// statusCounts returns the number of answers with each status.
func (s *Summary) statusCounts(text string) map[string]int64 {
	counts := map[string]int64{}
	for _, m := range statusLine.FindAllStringSubmatch(section(text, "Status code distribution"), -1) {
		counts[m[1]] += s.count(m[2])
	}
	return counts
}

// errorCounts returns how often each error came. The section is there only if there are any.
func (s *Summary) errorCounts(text string) map[string]int64 {
	counts := map[string]int64{}
	for _, m := range errorLine.FindAllStringSubmatch(section(text, "Error distribution"), -1) {
		counts[m[2]] += s.count(m[1])
	}
	return counts
}

// checkRate compares the requests that were counted with the rate, for a tool that prints no total.
// That shows whether the last sections, which hold the failures, were cut off.
func (s *Summary) checkRate(text string, counted int64) {
	const rateStep = 0.0001
	rate := s.number(s.find(rateLine, text, "Requests/sec")[1])
	total := rate * s.Seconds
	if math.Abs(total-float64(counted)) > (1+rate*s.step+s.Seconds*rateStep)/2 {
		s.fail("it accounts for %d of about %.0f requests; %s", counted, total, notWhole)
	}
}
