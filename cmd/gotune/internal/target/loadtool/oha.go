package loadtool

import (
	"regexp"
	"strings"
)

// In oha's summary a request has either a status, and is timed, or an error. Its rate of success is
// not read, since any status passes for a success there.
var (
	ohaText = layout{"oha", regexp.MustCompile(`(?m)^Summary:\n  Success rate:`), readOha}
	ohaJSON = layout{"oha", regexp.MustCompile(`"latencyPercentiles":`), readOhaJSON}
)

// ohaDeadline is the error of the requests that are in flight when the time of -z is up. They
// neither succeed nor fail.
const ohaDeadline = "aborted due to deadline"

func readOha(s *Summary, text string) {
	unit := s.readTimes(text, "Response time distribution")
	s.step = s.duration("0.0001" + unit) // all its times are in one unit
	s.readSize(dataLine, text, 1024)
	s.rough = true // it accepts compression
	errors := s.errorCounts(text)
	s.addOhaCounts(s.statusCounts(text), errors)
	s.checkRate(text, s.Succeeded+s.Failed+errors[ohaDeadline])
}

// readOhaJSON reads the JSON summary, whose times are in seconds.
func readOhaJSON(s *Summary, text string) {
	var (
		summary          struct{ Total, TotalData float64 }
		latencies        map[string]*float64 // null if nothing was timed
		statuses, errors map[string]int64
	)
	s.decode(text, map[string]any{
		"summary": &summary, "latencyPercentiles": &latencies,
		"statusCodeDistribution": &statuses, "errorDistribution": &errors,
	})
	s.Seconds = summary.Total
	s.received, s.hasSize, s.rough = summary.TotalData, true, true
	s.addOhaCounts(statuses, errors)
	for name, latency := range latencies {
		if latency != nil {
			s.setLatency(s.number(strings.TrimPrefix(name, "p")), *latency)
		}
	}
}

func (s *Summary) addOhaCounts(statuses, errors map[string]int64) {
	for status, n := range statuses {
		s.addStatus(status, n)
	}
	for message, n := range errors {
		if message != ohaDeadline {
			s.Failed += n
		}
	}
}
