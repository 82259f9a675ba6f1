// Package advice holds, as plain data, what was observed of programs in production and what gotune
// advises for them.
//
// A source fills in an [Observed] for each workload. Package advise turns that into a [Workload],
// and a [Record] holds those of one run of "gotune advise". What was observed and what is predicted
// are kept apart, and nothing that is unknown is given a default: see [Value].
package advice

import (
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// A Record is the answer of one run of "gotune advise".
type Record struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Source  Source    `json:"source"`
	// Growth is the multiple of the peak live heap that the settings leave room for.
	Growth float64 `json:"growth"`
	// Workloads is ordered by what is at stake.
	Workloads []Workload `json:"workloads"`
	Warnings  []string   `json:"warnings"`
}

// A Source says where the metrics came from. It holds no credentials.
type Source struct {
	Kind    SourceKind `json:"kind"`
	Address string     `json:"address"` // a URL or a file's name
	// Selector and Since, in seconds, say what was asked of a Prometheus.
	Selector string  `json:"selector,omitempty"`
	Since    float64 `json:"since,omitempty"`
}

// A SourceKind is a way to get metrics.
type SourceKind string

// The kinds of source.
const (
	Endpoint SourceKind = "endpoint" // a process, watched for a while
	File     SourceKind = "file"     // a saved scrape or a log
	// Prometheus is the query API of a server that holds a fleet's metrics.
	Prometheus SourceKind = "prometheus"
)

// A Workload is the advice for one workload.
type Workload struct {
	Name string `json:"name"`
	// LiveHeap is the largest live heap that was seen. LiveHeapEstimated says that it was worked out
	// from the heap goal.
	LiveHeap          Value `json:"live_heap"`
	LiveHeapEstimated bool  `json:"live_heap_estimated,omitempty"`
	// Collector is the collector's share of the CPU now, or nil if that is unknown.
	Collector *Share `json:"collector_share"`

	Findings []Finding `json:"findings"`
	Verdict  Verdict   `json:"verdict"`
	// Summary gives the reason for the verdict, in a sentence.
	Summary string `json:"summary"`
	// Settings holds the variables to set, and is empty unless the verdict is [Change].
	Settings space.Settings `json:"settings"`
	// Memory is the memory limit that the container should have, if that is to change. The settings
	// count on it.
	Memory int64 `json:"container_memory,omitempty"`
	// Predicted is nil unless the verdict is [Change], and also if there is too little to go by.
	Predicted *Prediction `json:"predicted"`
	Stake     Stake       `json:"at_stake"`
	// Gaps says what is missing: for [TooLittle] why there is no answer, and otherwise what would
	// make it more exact.
	Gaps []Gap `json:"gaps"`
	// Prove is the "gotune tune" line that would put the settings to the test.
	Prove string `json:"prove,omitempty"`

	Observed Observed `json:"observed"`
}

// Problems counts the findings that call for a change.
func (w Workload) Problems() (n int) {
	for _, f := range w.Findings {
		if f.Severity == Problem {
			n++
		}
	}
	return n
}

// A Verdict is the kind of answer that a workload gets.
type Verdict string

// The verdicts.
const (
	Change    Verdict = "change"
	Keep      Verdict = "keep"            // nothing is worth changing
	FixFirst  Verdict = "fix-first"       // no setting helps, as with a leak: see the findings
	TooLittle Verdict = "too-little-data" // see the gaps
)

// A Finding is something amiss. Text holds the evidence.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Text     string   `json:"text"`
	Fix      string   `json:"fix"`
}

// A Code names a kind of finding for scripts. Beside those below there are doctor's.
type Code string

// The codes.
const (
	Thrashing   Code = "thrashing"
	OOMRisk     Code = "oom-risk"
	HeapGrowing Code = "heap-growing"
	Throttled   Code = "throttled"
	Oversized   Code = "oversized"
)

// A Severity says whether a finding calls for a change.
type Severity string

// The severities, as doctor has them.
const (
	Problem Severity = "problem"
	Note    Severity = "note"
)

// A Gap is something that the data lacks, and how to get it.
type Gap struct {
	Text    string `json:"text"`
	Collect string `json:"collect"`
}

// An Interval is an estimate with the range that the truth is expected in.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// A Share is the collector's part of a process's CPU time.
type Share struct {
	Interval
	Basis Basis `json:"basis"`
}

// A Basis says what the collector's CPU time was taken from.
type Basis string

// The bases, best first.
const (
	FromProfile  Basis = "profile"  // a CPU profile
	FromRuntime  Basis = "runtime"  // the runtime's own account, with idle marking
	FromFraction Basis = "fraction" // GCCPUFraction, which leaves idle marking out
	FromModel    Basis = "model"    // the number of cycles and the heap's size
)

// A Prediction is what one replica should do under the settings, at the same load.
type Prediction struct {
	// CPU is its CPU time over that of today. It is nil if the source does not tell the latter.
	CPU *Interval `json:"cpu"`
	// RSS is its peak resident memory, once the heap has filled.
	RSS Value `json:"rss"`
	// RSSChange is how much more that is than with today's settings. It is known even where the RSS is not.
	RSSChange float64 `json:"rss_change"`
	// Needs is the least memory limit that the settings are safe under, where today's is unknown.
	Needs int64 `json:"needs_memory,omitempty"`
	// Cycles is the number of its collections over that of today.
	Cycles float64 `json:"cycles"`
}

// A Stake is what taking the advice is predicted to free, over all replicas. It is negative where
// the advice needs more.
type Stake struct {
	Cores float64 `json:"cores"`
	// GiB is the fall in the containers' memory limits.
	GiB float64 `json:"gib"`
}
