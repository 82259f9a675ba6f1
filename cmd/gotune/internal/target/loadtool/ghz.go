package loadtool

import (
	"maps"
	"regexp"
	"slices"
	"time"
)

// In ghz's summary every call has a status of gRPC, so its errors are no further calls. It times
// those with the status OK.
var (
	ghzText = layout{"ghz", ghzCount, readGhz}
	ghzJSON = layout{"ghz", regexp.MustCompile(`"latencyDistribution":`), readGhzJSON}

	ghzCount = regexp.MustCompile(`(?m)^Summary:\n(?:  Name:.*\n)?  Count:\s+(\d+)$`)
	// ghzClosed matches the errors of calls that are in flight when ghz closes its connections. A
	// server that closes them gives some of the same.
	ghzClosed = regexp.MustCompile(`(?:transport|connection) is closing|use of closed network connection`)
)

func readGhz(s *Summary, text string) {
	s.readTimes(text, "Latency distribution")
	s.addGhzCounts(s.statusCounts(text), s.errorCounts(text))
	s.checkTotal(s.count(ghzCount.FindStringSubmatch(text)[1]))
	s.step = 10e-6
}

// readGhzJSON reads the formats json and pretty, whose times are in nanoseconds.
func readGhzJSON(s *Summary, text string) {
	var (
		count     int64
		total     time.Duration
		latencies []struct {
			Percentage float64
			Latency    time.Duration
		}
		statuses, errors map[string]int64
	)
	s.decode(text, map[string]any{
		"count": &count, "total": &total, "latencyDistribution": &latencies,
		"statusCodeDistribution": &statuses, "errorDistribution": &errors,
	})
	s.Seconds = total.Seconds()
	s.addGhzCounts(statuses, errors)
	s.checkTotal(count)
	for _, l := range latencies {
		s.setLatency(l.Percentage, l.Latency.Seconds())
	}
}

func (s *Summary) addGhzCounts(statuses, errors map[string]int64) {
	for status, n := range statuses {
		if status == "OK" {
			s.Succeeded += n
		} else {
			s.Failed += n
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(errors)), ghzClosed.MatchString) {
		s.warn("Some of ghz's calls failed because their connection closed. " +
			"With -z, ghz closes it on the last calls itself, unless you add --duration-stop=wait.")
	}
}
