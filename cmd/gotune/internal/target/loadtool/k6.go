package loadtool

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// k6 counts the requests that failed in http_req_failed, as the script defines failure. That is a
// rate of true values, so its passes and its tick marks are the requests that failed.
var (
	k6Text = layout{"k6", k6Requests, readK6}
	k6JSON = layout{"k6", regexp.MustCompile(`"http_reqs":`), readK6JSON}

	// Before 1.0, a metric with a threshold has a mark in front of it.
	k6Requests = regexp.MustCompile(`(?m)^[ ✓✗]*http_reqs\.*: +(\d+) +([\d.]+)/s`)
	k6Failed   = regexp.MustCompile(`(?m)^[ ✓✗]*http_req_failed\.*: +[\d.]+% +(?:✓ (\d+) +✗|(\d+) +out of)`)
	k6Duration = regexp.MustCompile(`(?m)^[ ✓✗]*http_req_duration\.*: (.*)$`)
	k6Received = regexp.MustCompile(`(?m)^[ ✓✗]*data_received\.*: +([\d.]+) ([kMGT]?)B`)
	k6Dropped  = regexp.MustCompile(`(?m)^[ ✓✗]*dropped_iterations\.*: +[1-9]`)
	k6Checks   = regexp.MustCompile(`(?m)^[ ✓✗]*(?:checks_failed\.*: +[\d.]+% +[1-9]|checks\.*: +\d\d?\.\d+%)`)
	// k6Details are the sections in which the full summary repeats its metrics.
	k6Details = regexp.MustCompile(`(?s)█ (?:SCENARIO|GROUP): .*?(?:█ TOTAL RESULTS|\z)`)
)

// K6Thresholds is the status that k6 exits with if one of the script's thresholds fails.
const K6Thresholds = 99

func withoutK6Details(text string) string {
	if !strings.Contains(text, "█ TOTAL RESULTS") {
		return text
	}
	return k6Details.ReplaceAllString(text, "")
}

func readK6(s *Summary, text string) {
	requests := k6Requests.FindStringSubmatch(text)
	failed := s.find(k6Failed, text, "http_req_failed")
	s.setK6Counts(s.count(requests[1]), s.count(cmp.Or(failed[1:]...)), s.number(requests[2]))
	for stat := range strings.FieldsSeq(s.find(k6Duration, text, "http_req_duration")[1]) {
		name, value, _ := strings.Cut(stat, "=")
		if percent, is := s.k6Percent(name); is {
			s.setLatency(percent, s.duration(value))
		}
	}
	s.readSize(k6Received, text, 1000)
	s.rough = true
	s.adviseOnK6(k6Dropped.MatchString(text), k6Checks.MatchString(text))
}

// readK6JSON reads what --summary-export writes, and the data that handleSummary is given. Times
// are in milliseconds in both.
func readK6JSON(s *Summary, text string) {
	var metrics map[string]map[string]any
	s.decode(text, map[string]any{"metrics": &metrics})
	values := func(metric string) map[string]any {
		if nested, is := metrics[metric]["values"].(map[string]any); is {
			return nested
		}
		return metrics[metric]
	}
	need := func(metric, key string) float64 {
		v, is := values(metric)[key].(float64)
		if !is {
			s.fail("it has no %s of %s; %s", key, metric, notWhole)
		}
		return v
	}
	s.setK6Counts(int64(need("http_reqs", "count")), int64(need("http_req_failed", "passes")),
		need("http_reqs", "rate"))
	for name := range values("http_req_duration") {
		if percent, is := s.k6Percent(name); is {
			s.setLatency(percent, need("http_req_duration", name)/1e3)
		}
	}
	s.received, s.hasSize = values("data_received")["count"].(float64)
	dropped, _ := values("dropped_iterations")["count"].(float64)
	failedChecks, _ := values("checks")["fails"].(float64)
	s.adviseOnK6(dropped > 0, failedChecks > 0)
}

func (s *Summary) setK6Counts(requests, failed int64, rate float64) {
	s.Succeeded, s.Failed = requests-failed, failed
	if rate > 0 {
		s.Seconds = float64(requests) / rate
	}
}

// k6Percent returns the percentile that a statistic such as med or p(99.9) is, if it is one.
func (s *Summary) k6Percent(stat string) (percent float64, is bool) {
	if inner, is := strings.CutPrefix(stat, "p("); is {
		return s.number(strings.TrimSuffix(inner, ")")), true
	}
	return 50, stat == "med"
}

func (s *Summary) adviseOnK6(dropped, failedChecks bool) {
	const flag = `add --summary-trend-stats "med,p(90),p(99),p(99.9)" to its flags`
	s.more = map[string]string{trial.P50: flag, trial.P90: flag, trial.P99: flag, trial.P999: flag}
	if dropped {
		s.warn("k6 dropped iterations, so some runs had less load than the script asks for. " +
			"Raise preAllocatedVUs, or lower the rate.")
	}
	if failedChecks {
		s.warn("Some of k6's checks failed, and those do not count as errors. " +
			"To fail such a run, give the script the threshold checks: ['rate==1'].")
	}
}
