package load

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
)

// Counts are numbers of requests.
type Counts struct {
	// Planned counts those whose time has come. Each ends as Succeeded or Failed.
	Planned, Succeeded, Failed int64
	// Expired counts the failed ones that got no answer in time.
	Expired int64
	// Rejected counts the failed ones that got a status of 4xx.
	Rejected int64
	// Redirected counts those that succeeded with a redirect, which is never followed.
	Redirected int64
	// Resent counts those that succeeded only when they were sent a second time.
	Resent int64
	// Drained counts those that succeeded after planning had ended, while the generator stopped.
	Drained int64
}

// Behind returns how many more requests were planned than the server has dealt with.
func (c Counts) Behind() int64 { return c.Planned - c.Succeeded - c.Failed + c.Expired }

// A Tally is what was measured over a span of time.
type Tally struct {
	Counts
	// Elapsed is the span in which requests were planned.
	Elapsed time.Duration
	// Answers counts the requests that succeeded by their status, as in "200", or "200 empty" for
	// one with no body. Bytes adds up their bodies, unpacked. Encoded says that some could not be.
	Answers map[string]int64
	Bytes   int64
	Encoded bool
	Sizes   work.Sizes

	began        time.Time
	causes       map[string]int64
	latency, lag *hdrhistogram.Histogram
}

func newTally() *Tally {
	// Three digits from a tenth of a microsecond to an hour take about 200 KiB.
	histogram := func() *hdrhistogram.Histogram { return hdrhistogram.New(100, int64(time.Hour), 3) }
	return &Tally{Answers: map[string]int64{}, causes: map[string]int64{}, latency: histogram(), lag: histogram(), began: time.Now()}
}

func record(h *hdrhistogram.Histogram, d time.Duration) {
	_ = h.RecordValue(int64(min(max(d, 0), time.Hour))) // it is in range
}

// add counts a failed request as taking the whole time-out, so that failing is never a way to be
// fast.
func (t *Tally) add(a answer, timeout time.Duration) {
	if a.cause != "" {
		t.Failed++
		t.causes[a.cause]++
		if a.cause == TimedOut {
			t.Expired++
		}
		if a.status/100 == 4 {
			t.Rejected++
		}
		record(t.latency, max(a.latency, timeout))
		return
	}
	kind := strconv.Itoa(a.status)
	if a.size == 0 {
		kind += " empty"
	}
	t.Succeeded++
	t.Answers[kind]++
	t.Bytes += a.size
	t.Sizes.Add(a.size)
	if t.Elapsed > 0 {
		t.Drained++
	}
	t.Encoded = t.Encoded || a.encoded
	if a.status >= http.StatusMultipleChoices && a.status != http.StatusNotModified {
		t.Redirected++
	}
	if a.resent {
		t.Resent++
	}
	record(t.latency, a.latency)
}

// Latency returns the time within which that percentage of the requests succeeded.
func (t *Tally) Latency(percent float64) time.Duration {
	return time.Duration(t.latency.ValueAtPercentile(percent))
}

// Lag returns how late the generator itself was for all but the rest of that percentage of the
// requests. It is a part of their latency.
func (t *Tally) Lag(percent float64) time.Duration {
	return time.Duration(t.lag.ValueAtPercentile(percent))
}

// Cause returns why most of the failed requests failed, or "" if none did.
func (t *Tally) Cause() string {
	if len(t.causes) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(t.causes)),
		func(a, b string) int { return cmp.Compare(t.causes[a], t.causes[b]) })
}
