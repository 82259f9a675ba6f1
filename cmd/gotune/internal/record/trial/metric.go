package trial

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// The metrics that gotune measures itself.
const (
	Time = "time" // real time
	CPU  = "cpu"  // user and system time
	RSS  = "rss"  // peak resident memory
	// Throttled is the share of the CPU quota's periods in which the run was stopped. It needs a
	// quota.
	Throttled = "throttled"
	// SecPerOp is a Go benchmark's ns/op, in seconds.
	SecPerOp = "sec/op"
	// Cost is the price of the run's limits. It needs [Prices].
	Cost = "cost"
)

// UnitOf returns the unit of a built-in metric, and [space.Number] for any other.
func UnitOf(metric string) space.Unit {
	switch metric {
	case Time, CPU, SecPerOp, P50, P90, P99, P999, CPUPerRequest:
		return space.Seconds
	case RSS, "B/op":
		return space.Bytes
	case Throttled, Errors:
		return space.Share
	}
	return space.Number
}

// A Metric is a number in the program's stdout, or else in a File or in what a Command prints. It
// is the first group of Pattern's last match, or the value at the path JSON, or with neither the
// last line that is not blank. One with nothing but a Name is that unit of the Go benchmarks whose
// results the program prints.
type Metric struct {
	Name    string `json:"name"`
	Pattern string `json:"pattern,omitempty"`
	JSON    string `json:"json,omitempty"`
	// File must be written during the run. Command is a shell line that runs after it, or for a
	// service after the load and before the server is stopped.
	File    string `json:"file,omitempty"`
	Command string `json:"command,omitempty"`
	// Unit is that of a number which is printed without one, such as ns or %.
	Unit string `json:"unit,omitempty"`
}

// ParseMetric reads NAME=REGEX.
func ParseMetric(text string) (Metric, error) {
	const form = `write NAME=REGEX with a group around the number, as in 'ops=(\d+) ops/s'`
	name, pattern, _ := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if name == "" || pattern == "" {
		return Metric{}, hint.With(errors.New("a metric needs a name and a pattern"), form)
	}
	if err := CheckPattern(name, pattern); err != nil {
		return Metric{}, hint.With(err, form)
	}
	return Metric{Name: name, Pattern: pattern}, nil
}

// CheckPattern finds what is wrong with the pattern of the named metric.
func CheckPattern(name, pattern string) error {
	re, err := regexp.Compile(pattern)
	if err == nil && re.NumSubexp() == 0 {
		return fmt.Errorf("the pattern of %s has no group", name)
	}
	return err
}

// MetricNames returns the metrics that a run of t can have, other than a benchmark's own.
func (t Target) MetricNames() []string {
	names := []string{CPU, RSS, Throttled}
	switch s := t.Service; {
	case s == nil:
		names = append(names, Time)
	case s.Load == "":
		names = append(names, CPUPerRequest, P50, P90, P99, P999, Throughput, Errors, Collections)
	case s.ReadSummary:
		names = append(names, Time, Requests, CPUPerRequest, P50, P90, P99, P999, Throughput, Errors, Collections)
	case t.Defines(Requests):
		names = append(names, Time, Collections, CPUPerRequest, Throughput)
	default:
		names = append(names, Time, Collections)
	}
	for _, m := range t.Metrics {
		names = append(names, m.Name)
	}
	return names
}

// Defines reports whether one of the target's own metrics has that name.
func (t Target) Defines(name string) bool {
	return slices.ContainsFunc(t.Metrics, func(m Metric) bool { return m.Name == name })
}

// IsReported reports whether m has no source of its own, and so is a unit that Go benchmarks print
// on stdout.
func (m Metric) IsReported() bool { return m == Metric{Name: m.Name} }
