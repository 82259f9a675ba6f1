// Package source reads what one Go process tells of itself, and sums that up for package advise.
//
// [Watch] follows an endpoint for a while, and [ReadFile] takes a saved scrape or a log. Both tell
// the format by the content: Prometheus's text (scrape.go), expvar's JSON (expvar.go), or the lines
// of GODEBUG=gctrace=1 (trace.go). Each format gives readings, and a tally (tally.go) turns those
// into an [advice.Observed]. [ReadProfile] and [FetchProfile] add a CPU profile.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// maxFile holds over a million lines of a trace.
const maxFile = 256 * space.MiB

// A Result is what a source has told.
type Result struct {
	Processes []Process
	Warnings  []string
}

// A Process is one Go process of a source.
type Process struct {
	// Name tells it from the source's other processes. It is empty for the only one.
	Name     string
	Observed advice.Observed
}

// lastCycle is when the last collection ended, in Unix seconds. A scrape has no other clock.
const lastCycle advice.Quantity = "last_cycle"

// firstGo is the year of Go's first release, in Unix seconds. An earlier start is a clock that was not set.
const firstGo = 1.23e9

// A reading is one process's figures at one moment. Counters run from its start.
type reading struct {
	name    string
	labels  map[string]string
	version string
	values  map[advice.Quantity]float64
	// age is the seconds since the process started, where it does not tell when that was.
	age float64
}

// live returns the live heap, or what the heap goal implies of it, or zero if neither is known.
func (r reading) live() float64 {
	if percent := r.values[series.GOGC]; r.values[advice.Live] == 0 && percent > 0 {
		return math.Round(r.values[advice.Goal] / (1 + percent/100))
	}
	return r.values[advice.Live]
}

// ReadFile reads a saved scrape, expvar's JSON, or a log with the lines of a GC trace.
func ReadFile(path string) (Result, error) {
	data, err := textfile.Bytes(path, maxFile)
	if errors.As(err, new(*fs.PathError)) {
		return Result{}, hint.With(err, "name a saved scrape or a gctrace log, or a URL that begins with http:// or https://")
	} else if err != nil {
		return Result{}, hint.With(err, "of a log, give only the trace: grep ' ms clock, '")
	}
	text, err := textfile.Decode(data)
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return Result{}, hint.With(fmt.Errorf("%s is compressed", path), "unpack it with gunzip; a CPU profile goes after --cpu-profile")
	case err != nil && !hasTrace(string(data)):
		return Result{}, fmt.Errorf("%s:%w", path, err)
	case err != nil: // the program's own lines in a log may hold any bytes
		text = string(data)
	}
	result, err := parseFile(text)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func parseFile(text string) (Result, error) {
	if hasTrace(text) {
		return parseTrace(text)
	}
	readings, warnings, err := parseMetrics(text)
	result := Result{Warnings: warnings}
	for _, r := range readings {
		result.Processes = append(result.Processes, Process{r.name, r.snapshot()})
	}
	return result, err
}

// parseMetrics returns a reading for each Go process in an endpoint's answer.
func parseMetrics(text string) (readings []reading, warnings []string, err error) {
	text = withoutHTTPHeaders(text)
	switch start := strings.TrimSpace(text); {
	case start == "":
		return nil, nil, hint.With(errors.New("it is empty"), whatToGive)
	case strings.HasPrefix(start, "<"):
		return nil, nil, hint.With(errors.New("this is a web page, not metrics"),
			"they are usually at /metrics or /debug/vars; if the page is a login, give credentials with --user, --token-file or --header")
	case strings.HasPrefix(start, "{"):
		r, err := parseExpvar(start)
		if err != nil {
			return nil, nil, err
		}
		return []reading{r}, nil, nil
	}
	return parseScrape(text)
}

const whatToGive = "give a Go program's /metrics or /debug/vars, or its log with GODEBUG=gctrace=1 set"

// withoutHTTPHeaders drops what "curl -i" saves before the body.
func withoutHTTPHeaders(text string) string {
	for strings.HasPrefix(text, "HTTP/") {
		_, text, _ = strings.Cut(text, "\n\n")
	}
	return text
}

// snapshot returns what a single reading tells: the sizes at that moment, and the mean rates since
// the process started. Without a clock it tells no rates.
func (r reading) snapshot() advice.Observed {
	o := advice.Observed{Labels: r.labels, GoVersion: r.version, Replicas: 1, Snapshot: true, Seconds: r.age}
	if last := r.values[lastCycle]; last > 0 && last < math.MaxUint32 {
		o.End = time.UnixMilli(int64(last * 1e3)).UTC()
		if started := r.values[series.Started]; started > firstGo && started < last {
			o.Seconds = last - started
		}
	}
	for q, v := range r.values {
		switch {
		case q == lastCycle, q == series.Started && v <= firstGo:
		case kinds[q] != series.Counter:
			series.Set(&o, q, advice.Stat{Mean: v})
		case o.Seconds > 0:
			series.Set(&o, q, advice.Stat{Mean: v / o.Seconds})
		}
	}
	if cycles := r.values[advice.Cycles]; o.Seconds == 0 && cycles > 0 {
		series.Set(&o, advice.PerCycle, advice.Stat{Mean: r.values[advice.Allocated] / cycles})
	}
	return o
}

// kinds has the kind of each quantity in [series.Table].
var kinds = func() map[advice.Quantity]series.Kind {
	kinds := map[advice.Quantity]series.Kind{}
	for _, row := range series.Table {
		kinds[row.Quantity] = row.Kind
	}
	return kinds
}()
