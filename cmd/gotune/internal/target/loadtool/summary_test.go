package loadtool

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func summarize(text string) (*Summary, error) {
	var o Output
	for line := range strings.Lines(text) {
		_, _ = o.Write([]byte(line))
	}
	return o.Summary()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// A recording is what testdata/record.sh noted of one run of a real tool.
type recording struct {
	name string
	// good and bad are the server's own counts.
	good, bad int64
	stdout    string
}

func recorded(t *testing.T, pattern string) (all []recording) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/recorded/" + pattern + ".txt")
	if len(paths) == 0 {
		t.Fatalf("no recording is named %s", pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		r := recording{name: strings.TrimSuffix(filepath.Base(path), ".txt")}
		_, r.stdout, _ = strings.Cut(string(data), "\n")
		if _, err := fmt.Sscan(string(data), &r.good, &r.bad); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

func (r recording) summary(t *testing.T) *Summary {
	t.Helper()
	s, err := summarize(r.stdout)
	if err != nil {
		t.Fatalf("%s: %v", r.name, err)
	}
	return s
}

func TestCountsAgreeWithTheServers(t *testing.T) {
	for _, r := range recorded(t, "*") {
		if strings.HasPrefix(r.name, "wrk-timeout") || strings.HasPrefix(r.name, "ghz-timed") {
			continue // they count good answers as errors: see TestErrorsOfTheToolsOwnMaking
		}
		var inFlight int64 // when the time is up, one for each connection
		if strings.HasPrefix(r.name, "wrk") || strings.Contains(r.name, "timed") {
			inFlight = 2
		}
		s := r.summary(t)
		if good, bad := r.good-s.Succeeded, r.bad-s.Failed; good < 0 || bad < 0 || good+bad > inFlight ||
			!strings.HasPrefix(r.name, s.Tool) || len(s.Warnings) > 0 {
			t.Errorf("%s: got %+v, but the server gave %d good answers and %d bad", r.name, s, r.good, r.bad)
		}
	}
}

// The server takes 2 ms for an answer, or in a slow run 1.1 s for one in fifty. A wrong unit would
// be off by a thousand.
func TestTimesAreInSeconds(t *testing.T) {
	for _, r := range recorded(t, "*") {
		s := r.summary(t)
		if s.Seconds < 0.02 || s.Seconds > 20 {
			t.Errorf("%s took %v s", r.name, s.Seconds)
		}
		if r.good < 100 && !strings.HasPrefix(r.name, "ghz-json") || r.good == 0 || strings.HasPrefix(r.name, "wrk-") {
			continue
		}
		least := 0.002
		if strings.HasSuffix(r.name, "slow") {
			least = 1.1
		}
		p50, p90, p99 := s.Latency["p50"], s.Latency["p90"], s.Latency["p99"]
		if p50 < 0.002 || p50 > 1 || p90 < p50 || p99 < max(p90, least) || p99 > s.Seconds || s.Need("p99") != nil {
			t.Errorf("%s: got %v in %v s", r.name, s.Latency, s.Seconds)
		}
		if _, has := s.Latency["p99.9"]; has != (s.Tool == "oha") {
			t.Errorf("%s: got %v", r.name, s.Latency)
		}
	}
}

func TestErrorsOfTheToolsOwnMaking(t *testing.T) {
	for name, advice := range map[string]string{"wrk-timeout.slow": "--timeout", "ghz-timed.clean": "--duration-stop=wait"} {
		r := recorded(t, name)[0]
		s := r.summary(t)
		if s.Failed == 0 || math.Abs(float64(s.Succeeded+s.Failed-r.good)) > 2 || !strings.Contains(fmt.Sprint(s.Warnings), advice) {
			t.Errorf("%s: got %+v, from %d good answers", name, s, r.good)
		}
	}
}

func TestAPercentileThatIsNotPrinted(t *testing.T) {
	wantError(t, recorded(t, "wrk-plain.clean")[0].summary(t).Need("p99"), "--latency")
	wantError(t, recorded(t, "hey-few.clean")[0].summary(t).Need("p99"), "100 answers")
	wantError(t, recorded(t, "vegeta.clean")[0].summary(t).Need("p99.9"), "another percentile")
}

func TestAPercentileThatIsMostlyRounding(t *testing.T) {
	s := recorded(t, "hey.clean")[0].summary(t)
	s.Latency["p50"], s.Latency["p90"] = 0, 0.0003
	wantError(t, s.Need("p50"), "as 0")
	if err := s.Need("p90"); err != nil || !strings.Contains(fmt.Sprint(s.Warnings), "rounds latencies to 0.1 ms") {
		t.Errorf("got %v, %q", err, s.Warnings)
	}
}

func TestWhatStandsAroundASummaryChangesNothing(t *testing.T) {
	const log = "{\"level\": \"info\", \"count\": 7, \"requests\": 7}\nstarting\n"
	for _, r := range recorded(t, "*.mixed") {
		colored := "\x1b[1;32m" + strings.ReplaceAll(r.stdout, "\n", "\x1b[0m\r\n\x1b[32m")
		for _, text := range []string{log + r.stdout + "\n" + log, colored} {
			if s, err := summarize(text); err != nil || fmt.Sprint(s) != fmt.Sprint(r.summary(t)) {
				t.Errorf("%s: got %+v, %v from %q", r.name, s, err, text)
			}
		}
	}
}

func TestBothEndsOfALongOutputAreRead(t *testing.T) {
	filler := strings.Repeat(`{"status":"OK"},`, 4*kept/16)
	wrk, ghz := recorded(t, "wrk.mixed")[0], recorded(t, "ghz-json.mixed")[0]
	for r, text := range map[recording]string{
		wrk: filler + "\n" + wrk.stdout,
		ghz: strings.Replace(ghz.stdout, `"details":[`, `"details":[`+filler, 1),
	} {
		if s, err := summarize(text); err != nil || len(text) < 4*kept || s.Failed != r.summary(t).Failed {
			t.Errorf("%s: got %+v, %v", r.name, s, err)
		}
	}
}

// Failures come last in most layouts, so a summary that is cut short could pass for a clean one.
func TestASummaryThatIsCutShortHidesNoFailure(t *testing.T) {
	for _, r := range recorded(t, "*.mixed") {
		whole := r.summary(t)
		for end, c := range r.stdout {
			if c != '\n' && c != ',' {
				continue
			}
			if s, err := summarize(r.stdout[:end]); err == nil && (s.Failed != whole.Failed || s.Succeeded != whole.Succeeded) {
				t.Errorf("%s: got %+v from its first %d bytes", r.name, s, end)
			}
		}
	}
}

func TestOutputsThatAreRefused(t *testing.T) {
	for _, r := range recorded(t, "*.clean") {
		_, err := summarize(r.stdout + "\n" + r.stdout)
		wantError(t, err, "2 summaries")
	}
	if _, err := summarize("200 requests in 1s\n"); !errors.Is(err, ErrNoSummary) {
		t.Errorf("got %v", err)
	}
	for _, c := range []struct{ name, old, changed, want string }{
		{"hey.clean", "200 responses", "1000000 responses", "first million"},
		{"wrk.mixed", "responses: ", "responses: 999", "do not fit"},
		{"vegeta.clean", "[min, ", "[", "6 names and 7 values"},
		{"vegeta-json.clean", `"latencies":{`, `"latencies":{"1th":"2ms",`, "unknown form"},
	} {
		_, err := summarize(strings.Replace(recorded(t, c.name)[0].stdout, c.old, c.changed, 1))
		wantError(t, err, c.want)
	}
}

func TestLinesThatPlainlyPrintASummary(t *testing.T) {
	for line, want := range map[string]bool{
		"wrk -d3s --latency {url}":                                  true,
		"/opt/bin/hey -z 3s -H 'Cookie: a=1; b=2' {url} 2>&1":       true,
		"echo GET {url} | vegeta attack | vegeta report -type=json": true,
		`k6 run --summary-trend-stats "med,p(99)" load.js`:          true,
		"oha -z 3s --output-format json {url}":                      true,

		"wrk -d3s {url}":                   false,
		"k6 run load.js":                   false,
		"wrk --latency {url} >/dev/null":   false,
		"hey {url} | tail -1":              false,
		"hey {url} && hey {url}":           false,
		"hey -o csv {url}":                 false,
		"vegeta report -type=hdrplot data": false,
		"./they {url}":                     false,
	} {
		if PrintsSummary(line) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}

// The server's answer has 5 bytes, and wrk counts 115 of headers too.
func TestTheSizeOfResponses(t *testing.T) {
	for _, r := range recorded(t, "*") {
		s := r.summary(t)
		got, want := s.Responses(), 5.0
		if s.Tool == "wrk" {
			want = 120
		}
		if s.Tool == "ghz" || s.Failed > 0 {
			if got != nil {
				t.Errorf("%s: got %+v", r.name, got)
			}
		} else if got == nil || math.Abs(float64(got.Bytes)/float64(s.Succeeded)/want-1) > 0.01 {
			t.Errorf("%s: got %+v for %d", r.name, got, s.Succeeded)
		}
	}
	s, err := summarize("  data_received....: 1.2 MB 40 kB/s\n  http_req_duration..: med=1ms\n" +
		"  http_req_failed..: 0.00% 0 out of 10\n  http_reqs..: 10 1000/s\n")
	if err != nil || s.Responses().Bytes != 1.2e6 {
		t.Errorf("k6: got %+v, %v", s, err)
	}
}
