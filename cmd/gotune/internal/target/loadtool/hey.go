package loadtool

import (
	"regexp"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

var heyText = layout{"hey", regexp.MustCompile(`(?m)^Summary:\n  Total:\s+\S+ secs$`), readHey}

// heyMostAnswers is how many answers hey keeps the status and the latency of.
const heyMostAnswers = 1_000_000

// readHey reads hey's summary. A request has either a status, and is timed, or an error.
func readHey(s *Summary, text string) {
	s.readTimes(text, "Latency distribution")
	s.step = 100e-6
	s.readSize(dataLine, text, 1)
	s.hasSize = true // it adds up Content-Length, and leaves the line out if that comes to 0
	for status, n := range s.statusCounts(text) {
		s.addStatus(status, n)
	}
	if s.Succeeded+s.Failed >= heyMostAnswers {
		s.fail("it tells of the first million answers only; lower -z or -n")
	}
	for _, n := range s.errorCounts(text) {
		s.Failed += n
	}
	s.checkRate(text, s.Succeeded+s.Failed)
	const tooFew = "it needs 100 answers for all its percentiles, so raise -z or -n"
	s.more = map[string]string{trial.P50: tooFew, trial.P90: tooFew, trial.P99: tooFew}
}
