package loadtool

import (
	"regexp"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

var (
	wrkText = layout{"wrk", wrkRequests, readWrk}

	wrkRequests = regexp.MustCompile(`(?m)^ *(\d+) requests in (\S+), \S+ read$`)
	wrkRead     = regexp.MustCompile(`(?m)^ *\d+ requests in \S+, ([\d.]+)([KMGT]?)B read$`)
	wrkRate     = regexp.MustCompile(`(?m)^Requests/sec: +([\d.]+)$`)
	wrkLatency  = regexp.MustCompile(`(?m)^ +([\d.]+)% +([\d.]+[a-z]+) *$`)
	// These two lines are there only if something failed. They stand before the rate.
	wrkSockets  = regexp.MustCompile(`Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)`)
	wrkStatuses = regexp.MustCompile(`Non-2xx or 3xx responses: (\d+)`)
)

// readWrk reads wrk's summary. What it calls requests are the answers, whatever their status. A
// time-out is one of those that came late, and is left out of the latencies. Each other socket
// error is a request more.
func readWrk(s *Summary, text string) {
	m := wrkRequests.FindStringSubmatch(text)
	answers := s.count(m[1])
	s.Seconds = s.duration(m[2])
	if rate := s.number(s.find(wrkRate, text, "Requests/sec")[1]); rate >= 10 {
		s.Seconds = float64(answers) / rate // it has more digits than "1.00m"
	}
	s.readSize(wrkRead, text, 1024)
	var bad, late int64
	if m := wrkStatuses.FindStringSubmatch(text); m != nil {
		bad = s.count(m[1])
	}
	if m := wrkSockets.FindStringSubmatch(text); m != nil {
		s.Failed, late = s.count(m[1])+s.count(m[2])+s.count(m[3]), s.count(m[4])
	}
	if late > 0 {
		s.warn("wrk leaves answers that come after its --timeout out of its latencies. " +
			"They count as errors. Raise that time-out to have them timed.")
		late = min(late, max(answers-bad, 0)) // an answer may be both late and bad
	}
	s.Succeeded = answers - bad - late
	s.Failed += bad + late

	for _, m := range wrkLatency.FindAllStringSubmatch(text, -1) {
		s.setLatency(s.number(m[1]), s.duration(m[2]))
	}
	const flag = "add --latency to its flags"
	s.more = map[string]string{trial.P50: flag, trial.P90: flag, trial.P99: flag}
}
