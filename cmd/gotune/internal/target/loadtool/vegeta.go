package loadtool

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Vegeta has every request under a status code, and times those that fail too. Its ratio of
// success is not read, since it rounds one failure in 30,000 away.
var (
	vegetaText = layout{"vegeta", vegetaRequests, readVegeta}
	vegetaJSON = layout{"vegeta", regexp.MustCompile(`"status_codes":`), readVegetaJSON}

	vegetaRequests  = regexp.MustCompile(`(?m)^Requests +\[total, rate.*?\] +(\d+),`)
	vegetaDuration  = regexp.MustCompile(`(?m)^Duration +\[total, .*?\] +([^,]+),`)
	vegetaLatencies = regexp.MustCompile(`(?m)^Latencies +\[(.+?)\] +(.+)$`)
	vegetaBytes     = regexp.MustCompile(`(?m)(?:^Bytes In +\[total, mean\] +|"bytes_in":\s*\{\s*"total":\s*)(\d+)()`)
	vegetaStatuses  = regexp.MustCompile(`(?m)^Status Codes +\[code:count\](.*)$`)
)

func readVegeta(s *Summary, text string) {
	s.Seconds = s.duration(s.find(vegetaDuration, text, "Duration")[1])
	for pair := range strings.FieldsSeq(s.find(vegetaStatuses, text, "Status Codes")[1]) {
		status, n, _ := strings.Cut(pair, ":")
		s.addStatus(status, s.count(n))
	}
	s.checkTotal(s.count(vegetaRequests.FindStringSubmatch(text)[1]))
	s.readSize(vegetaBytes, text, 1)

	// The columns differ between versions, so they go by their names.
	m := s.find(vegetaLatencies, text, "Latencies")
	names, values := strings.Split(m[1], ", "), strings.Split(m[2], ", ")
	if len(names) != len(values) {
		s.fail("its Latencies have %d names and %d values; %s", len(names), len(values), notWhole)
		return
	}
	for i, name := range names {
		if percent, err := strconv.ParseFloat(name, 64); err == nil {
			s.setLatency(percent, s.duration(values[i]))
		}
	}
}

// readVegetaJSON reads the report of -type json, whose times are in nanoseconds.
func readVegetaJSON(s *Summary, text string) {
	var (
		requests     int64
		attack, wait time.Duration
		latencies    map[string]time.Duration
		statuses     map[string]int64
	)
	s.decode(text, map[string]any{
		"requests": &requests, "duration": &attack, "wait": &wait,
		"latencies": &latencies, "status_codes": &statuses,
	})
	s.Seconds = (attack + wait).Seconds()
	for status, n := range statuses {
		s.addStatus(status, n)
	}
	s.checkTotal(requests)
	s.readSize(vegetaBytes, text, 1)
	for name, latency := range latencies {
		if percent, is := strings.CutSuffix(name, "th"); is {
			s.setLatency(s.number(percent), latency.Seconds())
		}
	}
}
