package loadtool

import (
	"maps"
	"math"
	"strings"
	"testing"
)

// These summaries are not recorded. They are written in the layouts that k6's manual shows, and all
// tell of one load: 400 requests in 2 s, of which 30 failed.
const (
	k6Compact = `
  █ THRESHOLDS

    http_req_duration
    ✓ 'p(99)<500' p(99)=1.5s

  █ TOTAL RESULTS

    HTTP
    http_req_duration..............: avg=9ms min=101µs med=812.5µs max=1.6s p(90)=4.25ms p(99)=1.5s
      { expected_response:true }...: avg=2ms min=101µs med=700µs   max=9ms  p(90)=3ms    p(99)=8ms
    http_req_failed................: 7.50%  30 out of 400
    http_reqs......................: 400    200/s

    EXECUTION
    iteration_duration.............: avg=19ms min=1ms med=11ms max=1.7s p(90)=14ms p(99)=1.6s
`
	k6Scenario = `
  █ SCENARIO: browse

    HTTP
    http_req_duration..............: avg=1ms min=101µs med=1ms max=2ms p(90)=2ms p(99)=2ms
    http_req_failed................: 0.00%  0 out of 100
    http_reqs......................: 100    50/s
`
	k6Legacy = `
     █ checkout

     browser_http_req_failed........: 0.00%  ✓ 0      ✗ 7
     checks.........................: 100.00% ✓ 400   ✗ 0
   ✓ http_req_duration..............: avg=9ms min=101µs med=812.5µs max=1.6s p(90)=4.25ms p(99)=1.5s
       { expected_response:true }...: avg=2ms min=101µs med=700µs   max=9ms  p(90)=3ms    p(99)=8ms
   ✗ http_req_failed................: 7.50%  ✓ 30     ✗ 370
     http_reqs......................: 400    200/s
`
	k6Export = `{
    "metrics": {
        "http_req_duration{expected_response:true}": {"med": 0.7, "p(90)": 3, "p(99)": 8},
        "http_req_duration": {"avg": 9, "med": 0.8125, "p(90)": 4.25, "p(99)": 1500, "thresholds": {"p(99)<500": true}},
        "http_req_failed": {"passes": 30, "fails": 370, "value": 0.075},
        "http_reqs": {"count": 400, "rate": 200}
    }
}`
	k6Handled = `{"root_group":{"name":""},"metrics":{` +
		`"http_req_duration":{"type":"trend","contains":"time","values":{"med":0.8125,"p(90)":4.25,"p(99)":1500}},` +
		`"http_req_failed":{"type":"rate","values":{"rate":0.075,"passes":30,"fails":370}},` +
		`"http_reqs":{"type":"counter","values":{"count":400,"rate":200}}}}`
)

func TestK6(t *testing.T) {
	colored := strings.NewReplacer("=", "=\x1b[36m", "s ", "s\x1b[0m ", "....:", "\x1b[2m....:\x1b[0m")
	want := map[string]float64{"p50": 812.5e-6, "p90": 4.25e-3, "p99": 1.5}
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }
	for _, text := range []string{k6Compact, k6Compact + k6Scenario, colored.Replace(k6Compact), k6Legacy, k6Export, k6Handled} {
		s, err := summarize(text)
		if err != nil || s.Tool != "k6" || s.Succeeded != 370 || s.Failed != 30 || s.Seconds != 2 ||
			!maps.EqualFunc(s.Latency, want, near) || len(s.Warnings) > 0 {
			t.Errorf("got %+v, %v from %s", s, err, text)
		}
	}
}

func TestWhatK6LeavesOut(t *testing.T) {
	export := func(metric string) string { return strings.Replace(k6Export, `"http_reqs"`, metric+`, "http_reqs"`, 1) }
	for _, c := range [][2]string{
		{k6Compact + "    dropped_iterations.............: 12     6/s\n", "dropped"},
		{k6Compact + "    checks_failed..................: 0.25%  1 out of 400\n", "checks"},
		{strings.Replace(k6Legacy, "100.00%", "99.75%", 1), "checks"},
		{export(`"dropped_iterations": {"count": 12}`), "dropped"},
		{export(`"checks": {"passes": 399, "fails": 1}`), "checks"},
	} {
		if s, err := summarize(c[0]); err != nil || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], c[1]) {
			t.Errorf("got %+v, %v from %s", s, err, c[0])
		}
	}
	s, err := summarize(strings.ReplaceAll(k6Compact, "p(99)", "p(95)"))
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, s.Need("p99"), "--summary-trend-stats")

	for _, text := range []string{k6Compact, k6Export} {
		_, err = summarize(strings.Replace(text, "http_req_failed", "other", 1))
		wantError(t, err, "http_req_failed")
	}
	_, err = summarize(k6Compact + k6Scenario + k6Compact)
	wantError(t, err, "2 summaries")
}
