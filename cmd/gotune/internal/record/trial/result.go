package trial

import (
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
)

// A Status says how a run ended.
type Status string

// The ways a run can end.
const (
	OK Status = "ok"
	// Crashed is an exit with an error or by a signal, or a failed prepare command.
	Crashed  Status = "crashed"
	TimedOut Status = "timeout"
	// OutOfMemory is a kill by the kernel, or by gotune at the memory limit or the spec's ceiling.
	OutOfMemory Status = "oom"
	// BadMetric means that a metric never appeared or was not a finite number.
	BadMetric   Status = "bad-metric"
	WrongOutput Status = "wrong-output"
	// Invalid means that the program gave the word invalid for a metric, to say that this sample is
	// void.
	Invalid Status = "invalid"
	// Overloaded means that a service fell behind the rate, or that its collector had no room to
	// work in.
	Overloaded Status = "overloaded"
	// Outrun means that the run was ended at its spec's cutoff, far behind the best so far. That is
	// no failure: it says only that the run would have taken longer.
	Outrun Status = "outrun"
)

// Failed reports whether a run that ended so counts against its setting.
func (s Status) Failed() bool { return s != OK && s != Outrun }

// A Cause narrows down a [Status], for code that acts on why a run failed. Most failures need none.
type Cause string

// The causes.
const (
	// NotReady means that a server never became ready.
	NotReady Cause = "not-ready"
	// NoMetricOnStdout means that a metric which is read from stdout was not found there.
	NoMetricOnStdout Cause = "no-metric-on-stdout"
	// These three mean that one of the user's shell lines failed, and not the program.
	PrepareFailed Cause = "prepare-failed"
	CleanupFailed Cause = "cleanup-failed"
	CheckFailed   Cause = "check-failed"
	// ExitNotAccepted means that a command ended by itself, with no sign of a crash, and with a
	// status that the user could accept.
	ExitNotAccepted Cause = "exit-not-accepted"
	// ExitDiffers means that a command's exit status is accepted, but is not the baseline's.
	ExitDiffers Cause = "exit-differs"
	// NotKilled means that a run went to its end, and counts as out of memory for its peak or its predicted peak.
	NotKilled Cause = "not-killed"
	// RequestsRejected means that a server answered most requests with a status of 4xx.
	RequestsRejected Cause = "requests-rejected"
)

// A Result is what came of one run.
type Result struct {
	Status Status `json:"status"`
	Cause  Cause  `json:"cause,omitempty"`
	// Reason says in a few words why the run failed, as in "exit status 2".
	Reason string `json:"reason,omitempty"`
	// ExitStatus is that of a command which ended by itself, with no sign of a crash.
	ExitStatus int `json:"exit_status,omitempty"`
	// Metrics holds finite values by name: the built-in ones, as far as the run got, and the
	// target's own.
	Metrics map[string]float64 `json:"metrics,omitempty"`
	// Units gives the unit of each metric that showed one and is not built in.
	Units map[string]space.Unit `json:"units,omitempty"`
	// Cases holds each Go benchmark's own metrics by its name. Metrics has their geometric means.
	Cases map[string]map[string]float64 `json:"cases,omitempty"`
	// Wall, CPU and PeakRSS are what gotune measured, even where a metric of the user's replaces
	// the built-in one.
	Wall    time.Duration `json:"wall"`
	CPU     time.Duration `json:"cpu"`
	PeakRSS int64         `json:"peak_rss"`
	// System is the part of CPU that was spent in the kernel.
	System time.Duration `json:"system,omitempty"`
	// Window is set for a service that got as far as its load. Wall, CPU and GC cover the server's
	// whole life.
	Window *Window `json:"window,omitempty"`
	// GC is nil when tracing was off, or no collection showed.
	GC *gctrace.Summary `json:"gc,omitempty"`
	// Processes has an entry for each Go process that was seen alive at the same time: the bytes
	// that the largest held, then the second largest, and so on. GoVersion is the oldest Go among
	// them, if any told.
	Processes []int64 `json:"processes,omitempty"`
	GoVersion string  `json:"go_version,omitempty"`
	// FillsBenchtime says that one of them ran Go benchmarks for a set time.
	FillsBenchtime bool `json:"fills_benchtime,omitempty"`
	// Periods and Throttled count the CPU quota's periods, and those in which the run was stopped.
	Periods   int64 `json:"periods,omitempty"`
	Throttled int64 `json:"throttled,omitempty"`
	OOMKills  int64 `json:"oom_kills,omitempty"`
	// Activity is set for a run that was observed or took turns, where the system shows it.
	Activity *Activity `json:"activity,omitempty"`
	// Digest is the hash of stdout, where the target asked for one.
	Digest string `json:"digest,omitempty"`
	// Printed sums up a command's stdout, and Answers a service's responses, so that a run's work
	// can be compared with the baseline's. Only some of the baseline's runs keep them.
	Printed *work.Output    `json:"printed,omitempty"`
	Answers *work.Responses `json:"answers,omitempty"`
	// Output is the last lines that a failed run wrote, without the trace.
	Output string `json:"output,omitempty"`
	// Warnings are whole sentences for the user. The same text from many runs is shown once.
	Warnings []string `json:"warnings,omitempty"`
}

// MeasuredRSS returns the run's metric of RSS, or what was measured where that metric is a
// prediction.
func (r Result) MeasuredRSS() float64 {
	if r.Window != nil && r.Window.Predicted {
		return float64(r.PeakRSS)
	}
	return r.Metrics[RSS]
}
